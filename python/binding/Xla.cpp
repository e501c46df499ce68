//===- Xla.cpp - What tracing a call for XLA needs ------------------------===//

#include "Xla.h"

#include "Call.h"
#include "XlaCall.h"

#include <nanobind/stl/vector.h>

namespace tilewright::python {

/// A traced scalar has no value yet. The runtime reads those on the CPU, and
/// none on a GPU, so it is told that they are there. That needs no driver.
static constexpr int32_t kAnyGpu = 0;

/// Checks a call, and gives each output's dtype and shape, or None.
static nb::list infer(const Op &op, const std::vector<int64_t> &words) {
  xla::Arguments arguments(words, kAnyGpu);
  std::vector<tw_output> outputs(op.params.size() - op.numInputs);
  tw::check(withoutGil([&] {
    return tw_infer(op.handle.get(), arguments.args.data(),
                    arguments.args.size(), outputs.data());
  }));
  nb::list described;
  for (const tw_output &output : outputs) {
    std::span shape(output.shape, output.present ? output.rank : 0);
    described.append(output.present
                         ? nb::object(nb::make_tuple(
                               tw_dtype_name(output.dtype), makeTuple(shape)))
                         : nb::none());
  }
  return described;
}

static size_t scratchSize(const Op &op, const std::vector<int64_t> &words) {
  xla::Arguments arguments(words, kAnyGpu);
  size_t bytes = 0;
  tw::check(withoutGil([&] {
    return tw_scratch_size(op.handle.get(), arguments.args.data(),
                           arguments.args.size(), &bytes);
  }));
  return bytes;
}

void bindXla(nb::module_ &m) {
  m.def("xla_infer", infer);
  m.def("xla_scratch_size", scratchSize);
  m.def("xla_add_op",
        [](int64_t digest, const Op &op) { xla::addOp(digest, op.handle); });
  m.def("xla_handler", [](bool forCuda) {
    void *handler = xla::handler(forCuda);
    return handler ? checked(PyCapsule_New(handler, nullptr, nullptr))
                   : nb::none();
  });
}

} // namespace tilewright::python
