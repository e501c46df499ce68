//===- Xla.h - What tracing a call for XLA needs ----------------*- C++ -*-===//

#ifndef TILEWRIGHT_PYTHON_BINDING_XLA_H
#define TILEWRIGHT_PYTHON_BINDING_XLA_H

#include "Support.h"

namespace tilewright::python {

/// Adds the functions that python/tilewright/_jax/custom_call.py calls.
void bindXla(nb::module_ &m);

} // namespace tilewright::python

#endif
