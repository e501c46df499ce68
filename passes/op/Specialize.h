//===- Specialize.h - Making one variant of a kernel ------------*- C++ -*-===//

#ifndef TILEWRIGHT_PASSES_SPECIALIZE_H
#define TILEWRIGHT_PASSES_SPECIALIZE_H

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
  llvm::DenseMap<mlir::StringAttr, ViewFactsAttr> views;
  llvm::DenseSet<mlir::StringAttr> absent;
  /// The scalars that are read from the device, with the type they have there.
  llvm::DenseMap<mlir::StringAttr, mlir::Type> stored;
  bool foldedGrid = false;
  llvm::StringRef arch = "sm_90a";
  int maxCluster = 1;
  /// Zero lets the passes choose.
  int warps = 0;
  int cluster = 0;
  int stages = 0;

  void setConstant(mlir::StringAttr name, int64_t value) {
    sizes[name] = RangeAttr::get(name.getContext(), value, value, 1);
  }
};

/// Gives each symbol of `kernel` that `known` leaves out its default.
void fillDefaults(KernelOp kernel, Specialization &known);

mlir::LogicalResult specialize(KernelOp kernel, Specialization known);

} // namespace tilewright::tile

#endif
