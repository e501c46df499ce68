//===- Rescale.h - Sums that need not wait for a maximum --------*- C++ -*-===//
//
// A sum of `exp(s - c) * w` has to wait for `c`, if that comes from an earlier
// reduction, so a loop would compute `s` twice. But for any `top`,
//
//     sum(exp(s - c) * w) = exp(top - c) * sum(exp(s - top) * w)
//
// With the largest `s` so far as `top`, no term overflows, and a loop only has
// to rescale its sums when that grows. A dot is such a sum too. Factors that
// are the same all along the axis, such as 1 / sum, move out of it.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PASSES_SHAPE_RESCALE_H
#define TILEWRIGHT_PASSES_SHAPE_RESCALE_H

#include "dialect/tile/Build.h"

namespace tilewright::tile {

/// Rewrites such sums along `extent`, so that they share a round with their
/// maximum. Without a dot, that is one reduction of several results. With one,
/// the ops from the maximum to the exponential are noted as `kRunning`.
void rescaleSums(KernelOp kernel, mlir::Attribute extent);

/// A maximum that the sums of its own round use as it grows.
struct RunningMax {
  /// None unless `top` is one.
  static std::optional<RunningMax> of(mlir::Value top);

  /// What a sum of terms under `from` is multiplied by, to be under `to`.
  mlir::Value decay(TileBuilder &b, mlir::Value from, mlir::Value to) const;
  /// Whether the terms of `sink` are under this maximum.
  bool scales(mlir::Operation *sink) const;

  /// The maximum, but finite. It is what the terms subtract.
  MaxOp shift;
  /// From a difference to the power of two that it stands for.
  MulOp exponent;
};

/// Whether that rewrite has seen to it that `tile` adds nothing to its sum or
/// maximum past the end of `extent`.
bool endsItself(mlir::Value tile, mlir::Attribute extent);

} // namespace tilewright::tile

#endif
