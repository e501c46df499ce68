//===- Tensor.h - From a Python object to a tw_tensor -----------*- C++ -*-===//

#ifndef TILEWRIGHT_PYTHON_BINDING_TENSOR_H
#define TILEWRIGHT_PYTHON_BINDING_TENSOR_H

#include "Framework.h"

#include <array>
#include <optional>
#include <vector>

namespace tilewright::python {

/// A tensor as the op library wants an op to see it, whatever its framework.
/// As an output, it must be memory that the library has just allocated.
struct View {
  nb::object tensor;
  /// See `tw_tensor::fold`.
  std::optional<std::vector<int32_t>> fold;
  /// Exchanges the first two axes, before folding.
  bool swap = false;
  /// Treats elements as integers of the same size.
  bool bits = false;
};

/// A tensor's memory, on loan for one call. It has its own copy of the shape,
/// which other threads may change once the GIL is released.
class Loan {
public:
  /// Leaves the arrays uninitialized.
  Loan() {} // NOLINT(modernize-use-equals-default)
  Loan(const Loan &) = delete;
  Loan &operator=(const Loan &) = delete;

  /// Returns why the object cannot be lent, to follow its name in a message;
  /// or nothing, once `tensor` is set. `view` may be null. `exported`, if
  /// valid, is the capsule of an earlier loan of this object for this call.
  std::string take(nb::handle object, const Framework &framework, bool written,
                   const View *view, nb::handle exported = {});

  /// Not valid if the framework lent the memory without one.
  const nb::object &heldCapsule() const { return capsule; }

  tw_tensor tensor;
  bool isComplex = false;

private:
  std::string describe(const dlpack::Tensor &source, const View *view);

  nb::object capsule;
  std::array<int64_t, TW_MAX_RANK> shape, strides;
};

} // namespace tilewright::python

#endif
