//===- Torch.cpp - PyTorch, through its Python functions ------------------===//

#include "Torch.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace tilewright::python::torch {
namespace {

/// The objects that `tilewright._torch` picks out.
struct Hooks {
  explicit Hooks(const nb::module_ &source)
      : source(source), isGradEnabled(source.attr("is_grad_enabled")),
        requiresGrad(source.attr("requires_grad")),
        isNeg(source.attr("is_neg")), isConj(source.attr("is_conj")),
        forwardAd(source.attr("forward_ad")),
        hasFunctionMode(source.attr("has_function_mode")),
        currentDevice(source.attr("current_device")),
        incrementVersion(source.attr("increment_version")),
        getDescriptor(reinterpret_cast<descrgetfunc>(
            PyType_GetSlot(Py_TYPE(requiresGrad.ptr()), Py_tp_descr_get))),
        dualLevel(intern("_current_level")), emptyCpu(intern("empty_cpu")),
        emptyCuda(intern("empty_cuda")) {
    for (nb::handle probe : source.attr("INTERCEPTION_PROBES"))
      interceptionProbes.push_back(nb::borrow(probe));
    for (int i = 0; const char *name = tw_dtype_name(tw_dtype(i)); ++i)
      dtypes.push_back(source.attr("DTYPES")[name]);
  }

  static nb::object intern(const char *name) {
    return checked(PyUnicode_InternFromString(name));
  }

  nb::object source, isGradEnabled, requiresGrad, isNeg, isConj, forwardAd,
      hasFunctionMode, currentDevice, incrementVersion;
  /// The `__get__` of `requiresGrad`.
  descrgetfunc getDescriptor;
  /// Names to look up each time. Tests swap in allocators with guard zones.
  nb::object dualLevel, emptyCpu, emptyCuda;
  std::vector<nb::object> interceptionProbes, dtypes;
};

} // namespace

static const Hooks &hooks() {
  // Not a guarded static: the import releases the GIL, and a thread that held
  // it while waiting on the guard would deadlock.
  static const Hooks *instance = nullptr;
  if (!instance)
    instance = new Hooks(nb::module_::import_("tilewright._torch"));
  return *instance;
}

static bool ask(nb::handle function) {
  return truth(PyObject_CallNoArgs(function.ptr()));
}

static bool ask(nb::handle function, nb::handle argument) {
  PyObject *only = argument.ptr();
  return truth(PyObject_Vectorcall(function.ptr(), &only, 1, nullptr));
}

static bool needsGradient(nb::handle tensor) {
  // The descriptor itself, which spares a lookup by name.
  PyObject *getter = hooks().requiresGrad.ptr();
  return truth(hooks().getDescriptor(getter, tensor.ptr(), nullptr)) &&
         ask(hooks().isGradEnabled);
}

Framework::Kind classify(nb::handle type) {
  if (ask(hooks().source.attr("is_plain"), type))
    return Framework::Kind::Torch;
  return ask(hooks().source.attr("is_wrapper"), type)
             ? Framework::Kind::TorchWrapper
             : Framework::Kind::TorchSubclass;
}

/// False for lazy negations and conjugates, and tensors with no storage. The
/// dispatcher turns those into ordinary ones, or finds their own kernels.
static bool isOrdinary(nb::handle tensor, const Framework &framework) {
  if (framework.kind != Framework::Kind::Torch || !framework.exchange)
    return false;
  dlpack::Tensor view;
  if (framework.exchange->view(tensor.ptr(), &view) != 0) {
    PyErr_Clear();
    return false;
  }
  return view.data && !ask(hooks().isNeg, tensor) &&
         !(view.dtype.code == dlpack::kComplex && ask(hooks().isConj, tensor));
}

bool isWatched() {
  const Hooks &known = hooks();
  return nb::cast<int>(nb::getattr(known.forwardAd, known.dualLevel)) >= 0 ||
         std::ranges::any_of(known.interceptionProbes,
                             [](nb::handle probe) { return ask(probe); }) ||
         (ask(known.hasFunctionMode) &&
          ask(known.source.attr("function_mode_watches")));
}

Route route(nb::handle args) {
  bool anyTensor = false, anyForeign = false;
  for (nb::handle arg : Items(args)) {
    const Framework &framework = Framework::of(arg);
    if (framework.isTracedByJax(arg))
      return Route::Jax;
    anyForeign = anyForeign || framework.kind == Framework::Kind::Foreign ||
                 framework.kind == Framework::Kind::Jax;
    anyTensor = anyTensor || framework.isTorch();
  }
  if (anyForeign || !anyTensor)
    return Route::Foreign;
  if (isWatched())
    return Route::Dispatcher;

  bool anyGradient = false;
  for (nb::handle arg : Items(args)) {
    const Framework &framework = Framework::of(arg);
    if (!framework.isTorch())
      continue;
    if (!isOrdinary(arg, framework))
      return Route::Dispatcher;
    anyGradient = anyGradient || needsGradient(arg);
  }
  return anyGradient ? Route::Autograd : Route::Direct;
}

/// The arguments of this thread's innermost direct call.
static thread_local PyObject *routed = nullptr;

nb::object callDirectly(nb::handle forward, nb::handle args) {
  PyObject *outer = std::exchange(routed, args.ptr());
  PyObject *result = PyObject_Call(forward.ptr(), args.ptr(), nullptr);
  routed = outer;
  return checked(result);
}

bool isInDirectCall() { return routed != nullptr; }

const char *objection(nb::handle tensor, bool isComplex) {
  if (needsGradient(tensor))
    return "requires a gradient, which this call does not record; detach it";
  if (routed)
    for (nb::handle arg : Items(routed))
      if (arg.is(tensor))
        return nullptr;
  if (ask(hooks().isNeg, tensor))
    return "is a lazily negated view; call resolve_neg() on it";
  if (isComplex && ask(hooks().isConj, tensor))
    return "is a lazily conjugated view; call resolve_conj() on it";
  return nullptr;
}

static bool isCurrent(int32_t device) {
  // A tensor is on a GPU by now, so their number is settled. Guarded by the
  // GIL.
  static int count = 0;
  if (count == 0)
    count = nb::cast<int>(hooks().source.attr("device_count")());
  return count == 1 || nb::cast<int>(hooks().currentDevice()) == device;
}

nb::object tryAllocate(const tw_allocation &request) {
  bool onCpu = request.device == TW_DEVICE_CPU;
  nb::object empty =
      nb::getattr(hooks().source, onCpu ? hooks().emptyCpu : hooks().emptyCuda);
  if (empty.is_none() || (!onCpu && !isCurrent(request.device)))
    return {};

  size_t rank = request.rank;
  std::array<int64_t, TW_MAX_RANK> strides;
  uint64_t stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(request.shape[axis], 1);
  }
  return empty(makeTuple({request.shape, rank}),
               makeTuple({strides.data(), rank}),
               hooks().dtypes[request.dtype]);
}

void markWritten(nb::handle tensor) { hooks().incrementVersion(tensor); }

} // namespace tilewright::python::torch
