//===- Call.cpp - One call of an op from Python ---------------------------===//

#include "Call.h"

#include "Devices.h"
#include "Torch.h"

#include <algorithm>
#include <unistd.h>

namespace tilewright::python {

void checkUsedDevices() {
  for (int32_t device = 0; device < std::ssize(usedDevices); ++device)
    if (usedDevices[device])
      tw::check(withoutGil([&] { return tw_check(device); }));
}

Call::Tracer Call::tracer() const {
  if (torch::isInDirectCall())
    return Tracer::None;
  bool anyTorch = false;
  for (const Slot &slot : slots) {
    if (!slot.object.is_valid())
      continue;
    static const nb::handle viewType = nb::type<View>();
    nb::handle tensor = slot.object;
    if (tensor.type().is(viewType))
      tensor = nb::inst_ptr<View>(tensor)->tensor;
    const Framework &framework = Framework::of(tensor);
    if (framework.kind == Framework::Kind::TorchWrapper)
      return Tracer::Torch;
    if (framework.isTracedByJax(tensor))
      return Tracer::Jax;
    anyTorch = anyTorch || framework.isTorch();
  }
  return anyTorch && torch::isWatched() ? Tracer::Torch : Tracer::None;
}

nb::list Call::objects() const {
  nb::list objects;
  for (const Slot &slot : slots)
    objects.append(slot.object.is_valid() ? slot.object : nb::none());
  return objects;
}

nb::object Call::run() {
  if (Tracer found = tracer(); found != Tracer::None)
    return nb::module_::import_(found == Tracer::Jax ? "tilewright._jax"
                                                     : "tilewright._traced")
        .attr("call")(self, objects());

  if (std::string problem = convert(); !problem.empty()) {
    // Fake and meta tensors have no memory either, and want only shapes.
    nb::object result = self.attr("_infer")(objects());
    if (result.ptr() == Py_NotImplemented)
      refuse(problem);
    return result;
  }

  allocateAhead();
  tw_call_options options = makeOptions();
  tw_status status = withoutGil([&] {
    tw_status launched =
        tw_call(op.handle.get(), args.data(), args.size(), &options);
    return launched == TW_OK && mustWait
               ? tw_synchronize(lead->loan.tensor.device, options.stream)
               : launched;
  });
  // A failed check or an interrupt may come after some stores.
  if (status == TW_OK || status == TW_ERROR_DATA ||
      status == TW_ERROR_INTERRUPTED)
    markWritten();
  finish(status);
  if (forecast)
    op.forecasts.add(std::move(forecast));
  return outputs();
}

void Call::tune(nb::handle newListener) {
  if (std::string problem = convert(); !problem.empty())
    refuse(problem);
  listener = newListener;
  tw_call_options options = makeOptions();
  options.retune = 1;
  finish(withoutGil([&] {
    return tw_tune(op.handle.get(), args.data(), args.size(), &options);
  }));
}

Form Call::form() {
  Form words(&arena);
  if (!lead || lead->framework->kind != Framework::Kind::Torch)
    return words;
  words.reserve(8 * args.size());
  for (size_t i = 0; i < args.size(); ++i) {
    const tw_arg &arg = args[i];
    const tw_param &param = *op.params[i];
    // An output that folds two axes is ambiguous once it is a given tensor.
    if (slots[i].view || (arg.kind == TW_ARG_TENSOR && param.binds >= 0) ||
        (param.is_view &&
         std::count(param.folds, param.folds + param.rank, 1) > 1))
      return Form(&arena);
    words.push_back(arg.kind);
    if (arg.kind == TW_ARG_TENSOR) {
      const tw_tensor &tensor = arg.as.tensor;
      for (int64_t word : {int32_t(tensor.dtype), tensor.device, tensor.rank})
        words.push_back(word);
      for (int64_t extent : std::span(tensor.shape, tensor.rank))
        words.push_back(extent);
    } else if (param.binds >= 0) {
      words.push_back(arg.as.integer);
    }
  }
  return words;
}

void Call::allocateAhead() {
  Form words = form();
  if (words.empty())
    return;
  std::shared_ptr<const Forecast> known = op.forecasts.find(words);
  if (!known) {
    forecast = std::make_shared<Forecast>();
    forecast->form.assign(words.begin(), words.end());
    return;
  }
  for (const Forecast::Output &output : known->outputs) {
    tw_allocation request = output.request;
    request.shape = output.shape.data();
    allocate(request);
    args[request.param] = tw_arg_tensor(slots[request.param].loan.tensor);
  }
}

bool Call::lacksOutput() const {
  for (size_t i = op.numInputs; i < args.size(); ++i)
    if (args[i].kind == TW_ARG_ALLOCATE ||
        (args[i].kind == TW_ARG_NONE && !op.params[i]->optional))
      return true;
  return false;
}

tw_call_options Call::makeOptions() {
  tw_call_options options = TW_CALL_OPTIONS_INIT;
  options.user = this;
  options.on_progress = onProgress;
  options.interrupted = onInterrupt;
  // With no framework to ask, the runtime allocates scratch itself, and
  // `allocate` says what to do about an output.
  if ((lead && lead->framework->allocates) || lacksOutput())
    options.allocate = onAllocate;
  if (!lead)
    return options;
  const Framework &framework = *lead->framework;
  options.allocates_all = framework.allocates;

  int32_t device = lead->loan.tensor.device;
  if (device == TW_DEVICE_CPU)
    return options;
  noteDevice(device);
  if (framework.exchange) {
    if (framework.exchange->currentStream(dlpack::kCuda, device,
                                          &options.stream) != 0)
      throw nb::python_error();
    return options;
  }
  nb::object stream = framework.adapter.attr("stream")(device);
  mustWait = stream.is_none();
  if (!mustWait)
    options.stream = PyLong_AsVoidPtr(stream.ptr());
  return options;
}

void Call::finish(tw_status status) {
  if (pending)
    std::rethrow_exception(pending);
  tw::check(status);
}

static bool satisfies(const tw_tensor &tensor, const tw_allocation &request) {
  if (tensor.dtype != request.dtype || tensor.device != request.device ||
      !std::equal(tensor.shape, tensor.shape + tensor.rank, request.shape,
                  request.shape + request.rank))
    return false;
  if (request.bytes == 0)
    return true;
  int64_t dense = 1;
  for (int axis = tensor.rank; axis-- > 0; dense *= tensor.shape[axis])
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense)
      return false;
  return true;
}

void *Call::allocate(const tw_allocation &request) {
  if (!lead || !lead->framework->allocates)
    refuse(nb::str("{}: pass a tensor for '{}' in out=, since {}")
               .format(tw_op_name(op.handle.get()),
                       op.params[request.param]->name,
                       lead ? "the first tensor's framework cannot allocate one"
                            : "no input tensor says which framework and device "
                              "to allocate it on")
               .c_str());
  Slot &slot = request.param < 0 ? scratch : slots[request.param];
  const char *dtype = tw_dtype_name(request.dtype);
  nb::object tensor;
  if (lead->framework->kind == Framework::Kind::Torch)
    tensor = torch::tryAllocate(request);
  if (!tensor.is_valid())
    tensor = lead->framework->adapter.attr("empty")(
        lead->tensor,
        makeTuple({request.shape, static_cast<size_t>(request.rank)}), dtype);
  slot.object = tensor;
  if (forecast && request.param >= 0) {
    Forecast::Output &output = forecast->outputs.emplace_back();
    output.request = request;
    std::copy_n(request.shape, request.rank, output.shape.begin());
  }

  // A framework may quietly give something else: JAX narrows 64-bit types.
  std::string problem =
      slot.loan.take(tensor, Framework::of(tensor), /*written=*/true, nullptr);
  if (!problem.empty() || !satisfies(slot.loan.tensor, request))
    refuse(nb::str("{}: {} did not allocate a dense, writable {} tensor for "
                   "'{}'")
               .format(tw_op_name(op.handle.get()),
                       lead->framework->adapter.attr("name"), dtype,
                       request.param < 0 ? "scratch"
                                         : op.params[request.param]->name)
               .c_str());
  return slot.loan.tensor.data;
}

int Call::onAllocate(void *user, const tw_allocation *request, void **data) {
  auto &call = *static_cast<Call *>(user);
  nb::gil_scoped_acquire held;
  try {
    *data = call.allocate(*request);
    return 0;
  } catch (...) {
    call.pending = std::current_exception();
    return 1;
  }
}

void Call::onProgress(void *user, const tw_progress *progress) {
  auto &call = *static_cast<Call *>(user);
  nb::gil_scoped_acquire held;
  if (call.pending)
    return;
  try {
    nb::object listener =
        call.listener.is_valid()
            ? nb::borrow(call.listener)
            : nb::module_::import_("tilewright._tuning").attr("report");
    listener(static_cast<int>(progress->kind), progress->kernel,
             progress->config, progress->detail, progress->done,
             progress->total, progress->microseconds);
  } catch (...) {
    call.pending = std::current_exception();
  }
}

int Call::onInterrupt(void *user) {
  // Only the main thread handles signals. Any other may be a daemon, which
  // Python would end on the spot if it took the GIL during shutdown.
  if (::gettid() != ::getpid())
    return 0;
  nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() == 0)
    return 0;
  static_cast<Call *>(user)->pending =
      std::make_exception_ptr(nb::python_error());
  return 1;
}

void Call::markWritten() {
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot &slot = slots[i];
    if (op.params[i]->role != TW_ROLE_IN && slot.framework &&
        slot.framework->isTorch() && !slot.view)
      torch::markWritten(slot.tensor);
  }
}

nb::object Call::outputs() {
  auto output = [&](size_t index) -> nb::object {
    const Slot &slot = slots[op.numInputs + index];
    if (slot.view)
      return slot.view->tensor;
    return slot.object.is_valid() ? slot.object : nb::none();
  };
  size_t count = slots.size() - op.numInputs;
  if (count <= 1)
    return count == 0 ? nb::none() : output(0);
  return makeTuple(count, output);
}

} // namespace tilewright::python
