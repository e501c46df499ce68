//===- Variants.h - The translations of a Python op -------------*- C++ -*-===//
//
// A variant is a tuple that python/tilewright/_lang/variant.py defines. They
// stay Python objects so that the garbage collector sees what they hold.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_VARIANTS_H
#define TILEWRIGHT_PYTHON_BINDING_VARIANTS_H

#include "Support.h"

namespace tilewright::python {

/// An int that packs a tensor's dtype, its rank and which of its axes are 1; a
/// str that says why an op cannot take the tensor; or None for what is not a
/// tensor.
nb::object tensorKey(nb::handle value);

/// The first of a list of variants that fits the call, or None. `keywords` is a
/// dict or null.
nb::object findVariant(nb::handle variants, nb::handle args,
                       nb::handle keywords);

/// Whether all of a tuple of guards hold.
bool guardsHold(nb::handle guards);

/// Calls a `FunctionOp`.
nb::object callVariant(nb::handle self, nb::handle args, nb::handle keywords);

} // namespace tilewright::python

#endif
