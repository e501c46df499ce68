//===- XlaCall.h - A call of an op, as an XLA program holds it --*- C++ -*-===//
//
// In an XLA program, a call is a custom call with two attributes: `op`, a
// digest that names the op, and `words`, a list of integers that
// python/tilewright/_jax/custom_call.py writes. For each of the op's parameters
// it has a `tw_arg_kind`, and then:
//
//   TW_ARG_INT     the value
//   TW_ARG_FLOAT   the bits of a double
//   TW_ARG_TENSOR  the dtype, the rank, the shape, the strides, the length of
//                  the fold (zero for none) and the fold
//
// The tensors are the custom call's operands and then its results, in order.
// One more result, if there is one, is the scratch.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_XLACALL_H
#define TILEWRIGHT_PYTHON_BINDING_XLACALL_H

#include "tilewright/tilewright.hpp"

#include <span>
#include <vector>

namespace tilewright::python::xla {

/// The arguments that `words` describes. They point into it, and have no data.
class Arguments {
public:
  Arguments(std::span<const int64_t> words, int32_t device);
  Arguments(const Arguments &) = delete;
  Arguments &operator=(const Arguments &) = delete;

  std::vector<tw_arg> args;

private:
  std::vector<int32_t> folds;
};

/// Keeps `op` loaded for good, since a compiled program may run at any time.
void addOp(int64_t digest, const tw::Op &op);
const tw::Op &findOp(int64_t digest);

/// The handler of the custom call for XLA's CUDA or CPU platform. Null if the
/// binding was built without XLA's headers.
void *handler(bool forCuda);

} // namespace tilewright::python::xla

#endif
