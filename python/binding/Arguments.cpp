//===- Arguments.cpp - From Python arguments to tw_args -------------------===//

#include "Call.h"
#include "Torch.h"
#include "target/DType.h"

#include <cstring>

namespace tilewright::python {

Op::Op(const tw::Module &module, const char *name, const char *settings)
    : handle(module.op(name, settings)) {
  for (size_t i = 0; i < handle.numParams(); ++i)
    params.push_back(&handle.param(i));
  numInputs = params.size() - tw_op_num_outputs(handle.get());
}

[[noreturn]] static void refuse(const Op &op, const std::string &message) {
  refuse(std::string(op.handle.name()) + ": " + message);
}

static std::string quoted(const char *name) {
  return std::string("'") + name + "'";
}

static const Op &opOf(nb::handle self) {
  if (!nb::inst_ready(self))
    refuse("this Op was never initialized");
  return *nb::inst_ptr<Op>(self);
}

Call::Call(nb::handle self, size_t numPositional)
    : self(self), op(opOf(self)), slots(op.params.size(), &arena),
      args(op.params.size(), &arena) {
  if (numPositional > op.numInputs)
    refuse(op, "expected at most " + std::to_string(op.numInputs) +
                   " arguments, but got " + std::to_string(numPositional) +
                   "; outputs go in out=");
}

void Call::bindKeyword(nb::handle key, nb::handle value) {
  const char *name = nb::borrow<nb::str>(key).c_str();
  if (!name)
    throw nb::python_error();
  if (std::strcmp(name, "out") == 0)
    return bindOutputs(value);
  for (size_t i = 0; i < op.numInputs; ++i) {
    if (std::strcmp(name, op.params[i]->name) != 0)
      continue;
    if (slots[i].object.is_valid())
      refuse(op, quoted(name) + " was given twice");
    slots[i].object = nb::borrow(value);
    return;
  }
  refuse(op, "there is no input named " + quoted(name));
}

void Call::bindOutputs(nb::handle out) {
  if (out.is_none())
    return;
  bool several = PyTuple_Check(out.ptr()) || PyList_Check(out.ptr());
  size_t given = several ? nb::len(out) : 1;
  size_t expected = slots.size() - op.numInputs;
  if (given != expected)
    refuse(op, "'out' must have one entry for each of the " +
                   std::to_string(expected) + " outputs, but has " +
                   std::to_string(given));
  for (size_t i = 0; i < given; ++i)
    slots[op.numInputs + i].object =
        several ? nb::object(out[i]) : nb::borrow(out);
}

/// For an integer that an `int64_t` cannot hold.
static std::string convertLarge(const tw_param &param, nb::handle integer,
                                tw_arg &arg) {
  auto must = [&](const std::string &rule) {
    return rule + ", but is " + nb::repr(integer).c_str();
  };
  uint64_t bits = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred()) {
    PyErr_Clear();
    return must("must fit in 64 bits");
  }
  if (param.binds >= 0)
    return must("gives a size, so it must be from 0 to 2^48");
  if (param.type_symbol >= 0)
    return must("has no fixed type, so it must be a float or below 2^63");
  if (param.dtype == TW_I64 || param.dtype == TW_U64)
    arg = tw_arg_int(static_cast<int64_t>(bits));
  else if (isFloat(static_cast<DType>(param.dtype)))
    arg = tw_arg_float(static_cast<double>(bits));
  else
    return must(std::string("must fit ") + tw_dtype_name(param.dtype));
  return {};
}

/// Takes Python's numbers, and what acts like them, such as NumPy's.
static std::string convertNumber(const tw_param &param, PyObject *object,
                                 tw_arg &arg) {
  if (!PyFloat_Check(object) && PyIndex_Check(object)) {
    int overflow = 0;
    arg = tw_arg_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow)
      return convertLarge(param, checked(PyNumber_Index(object)), arg);
    if (param.dtype == TW_U64 && param.type_symbol < 0 && arg.as.integer < 0 &&
        !PyErr_Occurred())
      return "must fit u64, but is " + std::to_string(arg.as.integer);
  } else {
    arg = tw_arg_float(PyFloat_AsDouble(object));
  }
  if (!PyErr_Occurred())
    return {};
  if (!PyErr_ExceptionMatches(PyExc_TypeError))
    throw nb::python_error();
  PyErr_Clear();
  return "must be a number or a 0-d tensor, but is a " + typeNameOf(object);
}

std::string Call::convert() {
  for (size_t i = 0; i < slots.size(); ++i)
    if (std::string problem = convert(i); !problem.empty())
      return std::string(op.handle.name()) + ": " + quoted(op.params[i]->name) +
             " " + problem;
  return {};
}

std::string Call::convert(size_t index) {
  Slot &slot = slots[index];
  const tw_param &param = *op.params[index];
  if (!slot.object.is_valid() || slot.object.is_none())
    return {};
  if (param.role == TW_ROLE_OUT && slot.object.ptr() == Py_True) {
    args[index].kind = TW_ARG_ALLOCATE;
    return {};
  }

  static const nb::handle viewType = nb::type<View>();
  nb::handle tensor = slot.object;
  if (tensor.type().is(viewType)) {
    slot.view = nb::inst_ptr<View>(tensor);
    tensor = slot.view->tensor;
  }
  const Framework &framework = Framework::of(tensor);
  if (framework.kind != Framework::Kind::None)
    return lend(index, tensor, framework);
  if (!param.is_view)
    return convertNumber(param, tensor.ptr(), args[index]);
  return "must be a tensor with __dlpack__, but is a " + typeNameOf(tensor);
}

std::string Call::lend(size_t index, nb::handle tensor,
                       const Framework &framework) {
  Slot &slot = slots[index];
  const tw_param &param = *op.params[index];
  bool written = param.role != TW_ROLE_IN;
  if (written && framework.immutable && !slot.view)
    return "must be writable, but its framework's arrays are immutable";
  if (slot.view && slot.view->fold &&
      std::ssize(*slot.view->fold) != param.rank)
    return "has a fold of the wrong length";
  if (std::string problem =
          slot.loan.take(tensor, framework, written, slot.view, slot.exported);
      !problem.empty())
    return problem;
  if (framework.isTorch())
    if (const char *problem = torch::objection(tensor, slot.loan.isComplex))
      return problem;

  // Each framework has its own current stream, and a call runs on one.
  if (slot.loan.tensor.device != TW_DEVICE_CPU) {
    if (gpuFramework && !gpuFramework->adapter.is(framework.adapter))
      return nb::str("must come from {} like the GPU tensors before it, but "
                     "comes from {}; convert it with from_dlpack")
          .format(gpuFramework->adapter.attr("name"),
                  framework.adapter.attr("name"))
          .c_str();
    gpuFramework = &framework;
  }

  slot.tensor = tensor;
  slot.framework = &framework;
  args[index] = tw_arg_tensor(slot.loan.tensor);
  if (!lead && param.is_view)
    lead = &slot;
  return {};
}

} // namespace tilewright::python
