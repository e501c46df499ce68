//===- Uses.h - The kernels that a kind of call can launch ------*- C++ -*-===//
//
// With no call at hand, a host body is run on what is known: types, options
// and which arguments are given, but perhaps not sizes. A condition that
// cannot be decided goes both ways.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_AOT_USES_H
#define TILEWRIGHT_AOT_USES_H

#include "runtime/Plan.h"
#include "runtime/Variant.h"

#include <set>
#include <span>

namespace tilewright::aot {

struct ArgUse {
  bool present = true;
  /// Set for a scalar in device memory.
  std::optional<DType> storedAs;
  /// A view's axes as a dense call lays them out, outermost first.
  std::vector<int> order;
  /// For each axis, whether it may have several levels.
  std::vector<bool> folds;
  auto operator<=>(const ArgUse &) const = default;
};

/// A kind of call of one op. The vectors follow its signature.
struct Use {
  int op = 0;
  std::vector<DType> types;
  /// Options are always known, and tunables never.
  std::vector<std::optional<int64_t>> sizes;
  std::vector<ArgUse> args;
  auto operator<=>(const Use &) const = default;
};

/// A call with each view given, each scalar by value, no size known, and the
/// first choice of each type and option.
Use plainUse(const rt::Plan &plan, int op);

/// Which of a kernel and its alternatives count as launched.
enum class Reach : uint8_t {
  /// An alternative if it is sure to run, and otherwise the kernel.
  Likeliest,
  /// The kernel, and each alternative that may run and whose tiles have known
  /// sizes.
  All,
};

/// Each launch of a kernel that `call` can lead to, once. None if the host
/// body refuses every such call. A kernel that `configs` fixes any part of has
/// no alternatives.
std::set<Use> kernelUses(const rt::Plan &plan, const Use &call, Reach reach,
                         std::span<const rt::Config> configs = {});

} // namespace tilewright::aot

#endif
