//===- Print.h - Pieces of the printed syntax -------------------*- C++ -*-===//
//
// MLIR prints the dialect, and frontend/text reads it. MLIR's own parser
// cannot, since the syntax leaves out the types of operands.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_DIALECT_TILE_PRINT_H
#define TILEWRIGHT_DIALECT_TILE_PRINT_H

#include "dialect/Tile.h"

namespace tilewright::tile {

/// A type without its `!tile.` prefix.
void printShortType(mlir::AsmPrinter &printer, mlir::Type type);
inline void printShortType(mlir::AsmPrinter &printer, mlir::Operation *,
                           mlir::Type type) {
  printShortType(printer, type);
}
/// Prints ` : type`.
void printTrailer(mlir::OpAsmPrinter &printer, mlir::Type type);
void printNumber(mlir::AsmPrinter &printer, mlir::Attribute number);
void printAxes(mlir::AsmPrinter &printer, llvm::ArrayRef<int32_t> axes);
void printElementwise(mlir::OpAsmPrinter &printer, ElementwiseOp op);

/// MLIR wants a parser beside each printer, and gets this one, which refuses.
mlir::ParseResult leaveToFrontEnd(mlir::AsmParser &parser);
inline mlir::ParseResult parseShortType(mlir::AsmParser &parser, mlir::Type &) {
  return leaveToFrontEnd(parser);
}

} // namespace tilewright::tile

#endif
