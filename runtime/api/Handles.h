//===- Handles.h - What the C API's handles hold ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_API_HANDLES_H
#define TILEWRIGHT_RUNTIME_API_HANDLES_H

#include "runtime/api/Signature.h"
#include "runtime/call/Op.h"
#include "runtime/support/OwnStack.h"

#include <algorithm>
#include <cstring>

struct tw_module {
  std::shared_ptr<tilewright::rt::Module> module;
};

struct tw_op {
  tilewright::rt::Op op;
  tilewright::rt::Signature signature{op.plan()};
};

namespace tilewright::rt {

/// Keeps the message of the exception in flight for `tw_last_error`.
tw_status reportException() noexcept;

/// No exception crosses the C API.
template <typename Body>
tw_status guarded(const Body &body) noexcept {
  try {
    body();
    return TW_OK;
  } catch (...) {
    return reportException();
  }
}

/// For an entry point that recurses as deep as a file nests.
template <typename Body>
tw_status guardedOnOwnStack(const Body &body) noexcept {
  return guarded([&] { runOnOwnStack(std::cref(body)); });
}

template <typename T>
T *nonNull(T *pointer, const char *name) {
  if (!pointer)
    fail(ErrorKind::Argument, name, " is NULL");
  return pointer;
}

/// A struct of options as this release knows it. The caller's may be null, or
/// shorter, or longer if it sets nothing that this release lacks.
template <typename Options>
Options readOptions(const Options *given) {
  if (given && given->size == sizeof(Options)) [[likely]]
    return *given;
  Options options = {};
  if (!given)
    return options;
  if (given->size < sizeof(size_t) || given->size > 4096)
    fail(ErrorKind::Argument, "the options' size must be set to their sizeof");
  size_t known = std::min(given->size, sizeof(Options));
  const auto *bytes = reinterpret_cast<const char *>(given);
  if (std::any_of(bytes + known, bytes + given->size, std::identity()))
    fail(ErrorKind::Unsupported, "an option is set that Tilewright ",
         tw_version(), " does not have");
  std::memcpy(&options, given, known);
  return options;
}

} // namespace tilewright::rt

#endif
