//===- Framework.h - What the binding knows of a tensor type ----*- C++ -*-===//

#ifndef TILEWRIGHT_PYTHON_BINDING_FRAMEWORK_H
#define TILEWRIGHT_PYTHON_BINDING_FRAMEWORK_H

#include "DLPack.h"
#include "Support.h"

namespace tilewright::python {

struct Framework {
  enum class Kind : uint8_t {
    /// Not a tensor at all.
    None,
    Foreign,
    /// An array of JAX's, or one of its tracers.
    Jax,
    /// `torch.Tensor` or `Parameter`.
    Torch,
    /// Has data, but may override methods.
    TorchSubclass,
    /// Has `__torch_dispatch__`, so its storage, if any, is not its value.
    TorchWrapper,
  };

  Kind kind = Kind::None;
  /// A `tilewright._frameworks.Framework`, shared by all of one library's
  /// types.
  nb::object adapter;
  /// Null unless the type has one that can make views.
  const dlpack::ExchangeApi *exchange = nullptr;
  bool allocates = false;
  bool immutable = false;

  bool isTorch() const { return kind >= Kind::Torch; }

  /// Whether a call that takes `tensor` must become part of an XLA program.
  bool isTracedByJax(nb::handle tensor) const {
    return kind == Kind::Jax &&
           nb::cast<bool>(adapter.attr("is_traced")(tensor));
  }

  /// Looked up once for each type. The result lives forever.
  static const Framework &of(nb::handle object);
};

} // namespace tilewright::python

#endif
