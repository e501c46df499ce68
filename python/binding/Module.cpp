//===- Module.cpp - The extension module tilewright._C --------------------===//

#include "Call.h"
#include "Torch.h"
#include "Variants.h"
#include "Xla.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

using namespace nanobind::literals;
using namespace tilewright::python;

/// The compiler quotes an op's source, which may be in any encoding.
static nb::object decode(const char *text) {
  return checked(PyUnicode_DecodeUTF8(text, std::strlen(text), "replace"));
}

static void setError(const tw::Error &error) {
  nb::object type = nb::module_::import_("tilewright._errors")
                        .attr("for_status")(static_cast<int>(error.status()));
  PyErr_SetObject(type.ptr(), decode(error.what()).ptr());
}

static void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const tw::Error &error) {
    setError(error);
  }
}

/// The body of a function that CPython calls directly. Those that are on the
/// path of every call skip nanobind's dispatch, which would be a tenth of it.
template <typename Function>
static PyObject *guarded(Function function) {
  try {
    try {
      return function().release().ptr();
    } catch (const tw::Error &error) {
      setError(error);
    }
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

static PyObject *callOp(PyObject *self, PyObject *args, PyObject *keywords) {
  return guarded([&] {
    // A `FunctionOp` has no op of its own.
    return nb::inst_ready(self) ? Call(self, Items(args), keywords).run()
                                : callVariant(self, args, keywords);
  });
}

/// Makes calling an instance of `type` run `callOp`, while `type.__call__`
/// stays the Python function that `torch.compile` reads.
static void skipPythonCall(const nb::type_object &type) {
  if (PyObject_IsSubclass(type.ptr(), nb::type<Op>().ptr()) != 1)
    refuse("skip_python_call takes a subclass of Op");
  // The stable ABI cannot write a slot. But assigning a slot's wrapper sets the
  // slot, and a change to the type's own dict then leaves it alone.
  auto members = nb::borrow<nb::dict>(
      checked(PyObject_GenericGetDict(type.ptr(), nullptr)));
  nb::object function = type.attr("__call__");
  bool isInherited = !members.contains("__call__");
  nb::setattr(type, "__call__", nb::type<Op>().attr("__call__"));
  if (isInherited)
    nb::del(members["__call__"]);
  else
    members["__call__"] = function;
  PyType_Modified(reinterpret_cast<PyTypeObject *>(type.ptr()));
}

/// `take_route(forward, indirect, args)` is `forward(*args)` if the route
/// allows, and else `indirect(route, args)`.
static PyObject *takeRoute(PyObject *, PyObject *const *given,
                           Py_ssize_t count) {
  return guarded([&] {
    if (count != 3 || !PyTuple_Check(given[2]))
      refuse("take_route takes two functions and a tuple");
    nb::handle forward = given[0], indirect = given[1], args = given[2];
    torch::Route route = torch::route(args);
    if (route == torch::Route::Direct)
      return torch::callDirectly(forward, args);
    if (route == torch::Route::Foreign)
      return checked(PyObject_Call(forward.ptr(), args.ptr(), nullptr));
    return indirect(static_cast<int>(route), args);
  });
}

/// The getter of `Watch.holds`, in python/tilewright/_lang/dynamo.py.
static PyObject *watchHolds(PyObject *watch, void *) {
  return guarded([&] {
    return nb::bool_(guardsHold(nb::tuple(nb::getattr(watch, "guards"))));
  });
}

static std::string toString(const nb::object &bytes) {
  auto view = nb::borrow<nb::bytes>(bytes);
  return {view.c_str(), view.size()};
}

/// The bytes that the system knows a path by, which need not be UTF-8.
static std::string pathOf(nb::handle path) {
  PyObject *bytes = nullptr;
  PyUnicode_FSConverter(path.ptr(), static_cast<void *>(&bytes));
  return toString(checked(bytes));
}

/// UTF-8, with the bytes that Python could not decode put back.
static std::string textOf(const nb::str &text) {
  return toString(checked(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
}

/// Calls a function of the C API that makes a text.
template <typename Function>
static nb::object textFrom(Function function) {
  char *text = nullptr;
  tw::check(withoutGil([&] { return function(&text); }));
  std::unique_ptr<char, void (*)(char *)> owner(text, tw_text_release);
  return decode(text);
}

static nb::object defaultOf(const tw_param &param) {
  const tw_arg &value = param.default_value;
  if (value.kind == TW_ARG_INT)
    return nb::int_(value.as.integer);
  if (value.kind == TW_ARG_FLOAT)
    return nb::float_(value.as.real);
  return nb::none();
}

/// The fields of `tilewright._signature.Param`.
static nb::dict describe(const Op &op, const tw_param &param) {
  nb::list axes, dtypes;
  nb::object foldedAxis = nb::none(), typeSymbol = nb::none(),
             binds = nb::none();
  for (int axis = 0; param.is_view && axis < param.rank; ++axis) {
    axes.append(param.axes[axis]);
    if (param.folds[axis])
      foldedAxis = nb::int_(axis);
  }
  if (param.type_symbol < 0) {
    dtypes.append(tw_dtype_name(param.dtype));
  } else {
    const tw_symbol &type = *tw_op_symbol(op.handle.get(), param.type_symbol);
    typeSymbol = nb::str(type.name);
    for (int64_t choice : std::span(type.choices, type.num_choices))
      dtypes.append(tw_dtype_name(static_cast<tw_dtype>(choice)));
  }
  if (param.binds >= 0)
    binds = nb::str(tw_op_symbol(op.handle.get(), param.binds)->name);

  nb::dict fields;
  fields["name"] = param.name;
  fields["is_output"] = param.role == TW_ROLE_OUT;
  fields["is_inout"] = param.role == TW_ROLE_INOUT;
  fields["is_view"] = param.is_view != 0;
  fields["optional"] = param.optional != 0;
  fields["axes"] = axes;
  fields["folded_axis"] = foldedAxis;
  fields["type_symbol"] = typeSymbol;
  fields["dtypes"] = dtypes;
  fields["binds"] = binds;
  fields["default"] = defaultOf(param);
  return fields;
}

/// What each option is if nothing binds it.
static nb::dict optionDefaults(const Op &op) {
  nb::dict defaults;
  for (size_t i = 0; const auto *symbol = tw_op_symbol(op.handle.get(), i); ++i)
    if (symbol->kind == TW_SYMBOL_OPTION)
      defaults[symbol->name] = symbol->choices[0];
  return defaults;
}

static void bindModule(nb::module_ &m) {
  auto options = [](bool lineInfo) {
    return tw_compile_options{sizeof(tw_compile_options), lineInfo};
  };
  nb::class_<tw::Module>(m, "Module")
      .def_static("from_file",
                  [=](nb::handle file, bool lineInfo) {
                    tw_compile_options chosen = options(lineInfo);
                    std::string path = pathOf(file);
                    return withoutGil(
                        [&] { return tw::Module::load(path, &chosen); });
                  })
      .def_static("from_source",
                  [=](const nb::str &source, bool lineInfo) {
                    tw_compile_options chosen = options(lineInfo);
                    std::string text = textOf(source);
                    return withoutGil([&] {
                      return tw::Module::fromSource(text, nullptr, &chosen);
                    });
                  })
      .def_static("from_bundle",
                  [](nb::handle file) {
                    std::string path = pathOf(file);
                    return withoutGil(
                        [&] { return tw::Module::loadBundle(path); });
                  })
      .def("warnings",
           [](const tw::Module &module) {
             nb::list all;
             while (const char *warning =
                        tw_module_warning(module.get(), all.size()))
               all.append(decode(warning));
             return all;
           })
      .def("source",
           [](const tw::Module &module) {
             return textFrom([&](char **text) {
               return tw_module_source(module.get(), text);
             });
           })
      .def("gradient",
           [](const tw::Module &module, const nb::str &name,
              const nb::str &wanted, const nb::str &settings, int level) {
             std::string op = textOf(name), inputs = textOf(wanted),
                         fixed = textOf(settings);
             return textFrom([&](char **text) {
               return tw_module_gradient(module.get(), op.c_str(),
                                         inputs.c_str(), fixed.c_str(), level,
                                         text);
             });
           })
      .def("results", [](const tw::Module &module) {
        return textFrom([&](char **text) {
          return tw_internal_python_results(module.get(), text);
        });
      });
}

static void bindOp(nb::module_ &m) {
  nb::class_<View>(m, "View")
      .def(nb::init<nb::object, std::optional<std::vector<int32_t>>, bool,
                    bool>(),
           "tensor"_a, "fold"_a = nb::none(), "swap"_a = false,
           "bits"_a = false)
      .def_ro("tensor", &View::tensor)
      .def_ro("fold", &View::fold)
      .def_ro("swap", &View::swap)
      .def_ro("bits", &View::bits);

  static const PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void *>(callOp)}, {0, nullptr}};
  nb::class_<Op>(m, "Op", nb::type_slots(slots))
      .def(
          "__init__",
          [](Op *self, const tw::Module &module,
             const std::optional<nb::str> &name, const nb::str &settings) {
            new (self) Op(module, name ? textOf(*name).c_str() : nullptr,
                          textOf(settings).c_str());
          },
          "module"_a, "name"_a.none(), "settings"_a)
      .def_prop_ro("name",
                   [](const Op &op) { return tw_op_name(op.handle.get()); })
      .def("_tune",
           [](nb::handle self, nb::handle listener, const nb::args &args,
              const nb::kwargs &kwargs) {
             Call(self, Items(args), kwargs).tune(listener);
           })
      .def("_emit",
           [](const Op &op, const std::string &arch, bool explains) {
             return textFrom([&](char **text) {
               return tw_emit(op.handle.get(), arch.c_str(),
                              explains ? TW_STAGE_EXPLANATION : TW_STAGE_PTX,
                              text);
             });
           })
      .def("_option_defaults", optionDefaults)
      .def("_describe", [](const Op &op) {
        nb::list params;
        for (const tw_param *param : op.params)
          params.append(describe(op, *param));
        return params;
      });
}

static void bindProcess(nb::module_ &m) {
  m.def("version", tw_version);
  m.def("check", checkUsedDevices);
  m.def("route", [](const nb::tuple &args) {
    return static_cast<int>(torch::route(args));
  });
  static PyMethodDef takeRouteMethod = {
      "take_route",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(takeRoute)),
      METH_FASTCALL, nullptr};
  m.attr("take_route") = checked(PyCFunction_New(&takeRouteMethod, nullptr));
  m.def("call_directly", [](nb::handle function, const nb::tuple &args) {
    return torch::callDirectly(function, args);
  });
  m.def("skip_python_call", skipPythonCall);
  m.def("tensor_key", tensorKey, "value"_a.none());
  m.def("find_variant", [](const nb::list &variants, const nb::tuple &args,
                           const nb::dict &keywords) {
    return findVariant(variants, args, keywords);
  });
  static PyGetSetDef holds = {"holds", watchHolds, nullptr, nullptr, nullptr};
  m.def("guard_check",
        [] { return checked(PyDescr_NewGetSet(&PyBaseObject_Type, &holds)); });
  m.def("get_tuning", [] { return static_cast<int>(tw_get_tuning()); });
  m.def("set_tuning", [](int mode) {
    tw::check(tw_set_tuning(static_cast<tw_tuning>(mode)));
  });
  m.def("counters", [] {
    tw_counters totals = tw::counters();
    nb::dict counters;
    counters["compiles"] = totals.compiles;
    counters["tunings"] = totals.tunings;
    counters["cache_hits"] = totals.cache_hits;
    counters["launches"] = totals.launches;
    return counters;
  });
}

NB_MODULE(_C, m) {
  // Ops sit in module globals and in PyTorch's registry until the very end.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bindModule(m);
  bindOp(m);
  bindProcess(m);
  bindXla(m);
}
