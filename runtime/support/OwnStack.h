//===- OwnStack.h - Deep recursion, off the caller's stack ------*- C++ -*-===//
//
// Parsers, passes and the interpreter recurse as deep as an op file nests, and
// a caller's thread may have only 128 KiB of stack. So they run on a thread of
// their own while the caller waits.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_RUNTIME_SUPPORT_OWNSTACK_H
#define TILEWRIGHT_RUNTIME_SUPPORT_OWNSTACK_H

#include <functional>
#include <optional>

namespace tilewright::rt {

/// Runs `job` on a stack that suffices for the nesting limits, and rethrows
/// what it throws. A job that is already on one just runs.
///
/// While it waits, the calling thread runs `whileWaiting`, if given, about 20
/// times a second.
void runOnOwnStack(const std::function<void()> &job,
                   const std::function<void()> &whileWaiting = nullptr);

/// The same, for a job with a result.
template <typename Job>
auto onOwnStack(const Job &job) {
  std::optional<decltype(job())> result;
  runOnOwnStack([&] { result.emplace(job()); });
  return std::move(*result);
}

} // namespace tilewright::rt

#endif
