//===- Selection.h - What a subscript picks ---------------------*- C++ -*-===//

#ifndef TILEWRIGHT_FRONTEND_PYTHON_SELECTION_H
#define TILEWRIGHT_FRONTEND_PYTHON_SELECTION_H

#include "frontend/python/Translator.h"

namespace tilewright::frontend::python {

/// What a subscript picks along one axis of its source.
struct Translator::Pick {
  enum Kind : uint8_t { Single, Run, Gathered } kind;
  /// The one position, the first of the run, or an array of positions.
  mlir::Value index;
  /// Of a run.
  mlir::Attribute length;
  int64_t step = 1;
  /// For a run that is all of the axis, or a span that ends with it.
  bool isWhole = false;
  /// For a span that is not shifted: its cap is the axis's end.
  bool endsWithin = false;
  /// The result's axis that a run goes along, or the last that an array does.
  size_t axis = 0;
};

struct Translator::Selection {
  llvm::SmallVector<Pick> picks;
  Shape shape;

  /// Whether a load or a store can do it, without a gather or a scatter.
  bool isBlock() const {
    return llvm::all_of(picks, [](const Pick &pick) {
      return pick.kind != Pick::Gathered && pick.step == 1;
    });
  }
  /// The shape without the axes that `None` added.
  Shape runs() const {
    Shape lengths;
    for (const Pick &pick : picks)
      if (pick.kind == Pick::Run)
        lengths.push_back(pick.length);
    return lengths;
  }
};

} // namespace tilewright::frontend::python

#endif
