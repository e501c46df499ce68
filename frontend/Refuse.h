//===- Refuse.h - How the front end stops at an error -----------*- C++ -*-===//

#ifndef TILEWRIGHT_FRONTEND_REFUSE_H
#define TILEWRIGHT_FRONTEND_REFUSE_H

#include "dialect/Tile.h"

namespace tilewright::frontend {

/// Thrown once an error has been reported. It never leaves the front end.
struct Refusal {};

template <typename... Parts>
[[noreturn]] void refuse(mlir::Location loc, const Parts &...parts) {
  (mlir::emitError(loc) << ... << parts);
  throw Refusal();
}

/// For checks that report their own errors.
inline void require(mlir::LogicalResult result) {
  if (mlir::failed(result))
    throw Refusal();
}

} // namespace tilewright::frontend

#endif
