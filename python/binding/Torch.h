//===- Torch.h - PyTorch, through its Python functions ----------*- C++ -*-===//
//
// A PyTorch tensor is more than DLPack says: it may need a gradient, or hold
// its value lazily. These are the checks for that which run on every call.
// Nothing here links to libtorch.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_TORCH_H
#define TILEWRIGHT_PYTHON_BINDING_TORCH_H

#include "Framework.h"

namespace tilewright::python::torch {

Framework::Kind classify(nb::handle type);

/// Whether a tracer, a mode, a transform or forward-mode differentiation must
/// see this thread's ops.
bool isWatched();

/// The cheapest correct way to run a registered op. `_types.py` has the same
/// numbers.
enum class Route : uint8_t {
  Direct = 0,
  Autograd = 1,
  Dispatcher = 2,
  /// Some tensor is not PyTorch's, or none is. The call is direct, too.
  Foreign = 3,
  /// JAX is tracing the call.
  Jax = 4,
};
Route route(nb::handle args);

/// `forward(*args)`, for a tuple whose route is `Direct`, or that has come
/// through the dispatcher. The ops that it calls do not ask again whether those
/// tensors are lazy, nor whether anything is watching.
nb::object callDirectly(nb::handle forward, nb::handle args);
bool isInDirectCall();

/// Why an op that sees only memory would get this tensor wrong, or null.
const char *objection(nb::handle tensor, bool isComplex);

/// A dense tensor from PyTorch's quickest allocator, or a null object if that
/// cannot serve the request.
nb::object tryAllocate(const tw_allocation &request);

/// Tells autograd that the tensor's memory has changed.
void markWritten(nb::handle tensor);

} // namespace tilewright::python::torch

#endif
