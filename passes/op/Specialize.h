//===- Specialize.h - Making one variant of a kernel ------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_OP_SPECIALIZE_H
#define TILEWRIGHT_PASSES_OP_SPECIALIZE_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// The runtime refuses a larger size.
inline constexpr int64_t kMaxSize = int64_t(1) << 48;

/// What is known of a call. A symbol that is left out takes its default, or
/// stays unknown; nothing is assumed of a view that is left out.
struct Specialization {
  llvm::DenseMap<mlir::StringAttr, mlir::Type> types;
  /// Sizes, options and tunables.
  llvm::DenseMap<mlir::StringAttr, RangeAttr> sizes;
  /// Sizes that are likely, though not promised.
  llvm::DenseMap<mlir::StringAttr, int64_t> typical;
  llvm::DenseMap<mlir::StringAttr, ViewFactsAttr> views;
  llvm::DenseSet<mlir::StringAttr> absent;
  /// The scalars that are read from the device, with the type they have there.
  llvm::DenseMap<mlir::StringAttr, mlir::Type> stored;
  bool foldedGrid = false;
  Target target = Target::named(*findArchitecture("sm_90a"));
  /// Zero lets the passes choose.
  int warps = 0;
  int cluster = 0;
  int stages = 0;
  /// See the notes of these names.
  int smsEach = 0;
  bool remarks = false;

  void setConstant(mlir::StringAttr name, int64_t value) {
    sizes[name] = RangeAttr::get(name.getContext(), value, value, 1);
  }
};

/// The largest choice that is not above `most`, or else the smallest.
int64_t choiceAtMost(ChoiceAttr tunable, int64_t most);

/// Gives each symbol of `kernel` that `known` leaves out its default.
void fillDefaults(KernelOp kernel, Specialization &known);

/// Reports a kernel that still calls a helper or derives a view.
mlir::LogicalResult requireInlined(KernelOp kernel);

mlir::LogicalResult specialize(KernelOp kernel, Specialization known);

} // namespace tilewright::tile

#endif
