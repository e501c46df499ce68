//===- Support.h - Helpers shared by the binding ----------------*- C++ -*-===//
//
// From Python 3.12 the binding is built for the stable ABI, so it may not look
// inside CPython's objects.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_PYTHON_BINDING_SUPPORT_H
#define TILEWRIGHT_PYTHON_BINDING_SUPPORT_H

#include "tilewright/tilewright.hpp"

#include <nanobind/nanobind.h>

#include <span>
#include <string>

namespace tilewright::python {

namespace nb = nanobind;

/// Raises `tilewright.ArgumentError`.
[[noreturn]] inline void refuse(const std::string &message) {
  throw tw::Error(TW_ERROR_ARGUMENT, message.c_str());
}

/// Takes ownership of what a CPython function returned, or raises its error.
inline nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

inline bool truth(PyObject *result) {
  return PyObject_IsTrue(checked(result).ptr()) == 1;
}

/// A borrowed reference to an item of a tuple.
inline PyObject *itemOf(nb::handle tuple, size_t index) {
  return NB_TUPLE_GET_ITEM(tuple.ptr(), static_cast<Py_ssize_t>(index));
}

/// The items of a tuple that outlives this, as borrowed references.
class Items {
public:
  explicit Items(nb::handle tuple) : tuple(tuple) {}

  size_t size() const { return NB_TUPLE_GET_SIZE(tuple.ptr()); }
  PyObject *operator[](size_t index) const { return itemOf(tuple, index); }

  struct Iterator {
    PyObject *operator*() const { return itemOf(tuple, index); }
    void operator++() { ++index; }
    bool operator!=(const Iterator &end) const { return index != end.index; }

    nb::handle tuple;
    size_t index;
  };
  Iterator begin() const { return {tuple, 0}; }
  Iterator end() const { return {tuple, size()}; }

private:
  nb::handle tuple;
};

/// A tuple of the objects that `item` gives for 0 to `size`.
template <typename Function>
nb::object makeTuple(size_t size, Function item) {
  nb::object tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(size)));
  for (size_t i = 0; i < size; ++i)
    NB_TUPLE_SET_ITEM(tuple.ptr(), i, item(i).release().ptr());
  return tuple;
}

inline nb::object makeTuple(std::span<const int64_t> values) {
  return makeTuple(values.size(), [&](size_t i) {
    return checked(PyLong_FromLongLong(values[i]));
  });
}

inline std::string typeNameOf(nb::handle object) {
  return nb::str(checked(PyType_GetName(Py_TYPE(object.ptr())))).c_str();
}

/// Calls the runtime with the GIL released. It may compile, tune or wait, and
/// its callbacks take the GIL, so holding it here could also deadlock.
template <typename Function>
auto withoutGil(Function function) {
  nb::gil_scoped_release released;
  return function();
}

} // namespace tilewright::python

#endif
