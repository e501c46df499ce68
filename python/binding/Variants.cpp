//===- Variants.cpp - Which translation of a Python op a call takes -------===//

#include "Variants.h"

#include "Call.h"

#include <bit>

namespace tilewright::python {

namespace {

enum Field : uint8_t {
  Keywords,
  Patterns,
  Guards,
  TheOp,
  Sources,
  Out,
  Results,
  ReturnsTuple
};
enum Match : uint8_t { TensorKey, Type, Value, Anything };

constexpr int64_t kNoKey = -1, kNotAsked = -2;

/// Sets `exported` to a capsule that the call may take the tensor from.
int64_t keyOf(nb::handle value, std::string &problem, nb::object &exported) {
  const Framework &framework = Framework::of(value);
  if (framework.kind == Framework::Kind::None)
    return kNoKey;
  Loan loan;
  problem = loan.take(value, framework, /*written=*/false, nullptr);
  if (!problem.empty()) {
    nb::object key = framework.isTorch() || framework.isTracedByJax(value)
                         ? nb::module_::import_("tilewright._lang.arguments")
                               .attr("key_without_memory")(value)
                         : nb::none();
    return key.is_none() ? kNoKey : nb::cast<int64_t>(key);
  }
  // On the CPU, what is exported for reading may hide that it is read-only.
  if (loan.tensor.device != TW_DEVICE_CPU)
    exported = loan.heldCapsule();
  int64_t key = loan.tensor.dtype | loan.tensor.rank << 8;
  for (int axis = 0; axis < loan.tensor.rank; ++axis)
    key |= int64_t(loan.tensor.shape[axis] == 1) << (16 + axis);
  return key;
}

bool isSequence(PyObject *object) {
  return PyTuple_CheckExact(object) || PyList_CheckExact(object);
}

/// The stable ABI has no functions for cells and methods.
struct Builtins {
  static nb::handle type(const char *name) {
    return nb::object(nb::module_::import_("types").attr(name)).release();
  }

  nb::handle cell = type("CellType"), method = type("MethodType");
  nb::handle contents = PyUnicode_InternFromString("cell_contents"),
             function = PyUnicode_InternFromString("__func__"),
             self = PyUnicode_InternFromString("__self__");
};

const Builtins &builtins() {
  // Guarded by the GIL alone, which an import may release.
  static const Builtins *instance = nullptr;
  if (!instance)
    instance = new Builtins;
  return *instance;
}

PyObject *itemOfSequence(PyObject *sequence, Py_ssize_t index) {
  return PyTuple_CheckExact(sequence) ? itemOf(sequence, index)
                                      : NB_LIST_GET_ITEM(sequence, index);
}

/// Stricter than `==`, for which 1 is True and 0.0 is -0.0, and never runs a
/// user's code.
bool isSame(PyObject *now, PyObject *known, int depth = 0) {
  constexpr int kDeepest = 32;
  if (now == known)
    return true;
  if (isSequence(now) && isSequence(known)) {
    bool same = depth < kDeepest && Py_SIZE(now) == Py_SIZE(known);
    for (Py_ssize_t i = 0; same && i < Py_SIZE(now); ++i)
      same =
          isSame(itemOfSequence(now, i), itemOfSequence(known, i), depth + 1);
    return same;
  }
  if (Py_TYPE(now) != Py_TYPE(known))
    return false;
  if (PyFloat_Check(now))
    return std::bit_cast<uint64_t>(PyFloat_AsDouble(now)) ==
           std::bit_cast<uint64_t>(PyFloat_AsDouble(known));
  if (nb::handle(now).type().is(builtins().method)) {
    auto share = [&](nb::handle name) {
      return nb::getattr(now, name).is(nb::getattr(known, name));
    };
    return share(builtins().function) && share(builtins().self);
  }
  return (PyLong_CheckExact(now) || PyUnicode_CheckExact(now)) &&
         PyObject_RichCompareBool(now, known, Py_EQ) == 1;
}

bool holds(PyObject *guard) {
  Items parts(guard);
  PyObject *holder = parts[0], *key = parts[1], *known = parts[2];
  if (key == Py_None) {
    if (!nb::handle(holder).type().is(builtins().cell))
      return isSame(holder, known);
    nb::object now =
        nb::steal(PyObject_GetAttr(holder, builtins().contents.ptr()));
    // The cell is empty.
    if (!now.is_valid())
      PyErr_Clear();
    return now.is_valid() && isSame(now.ptr(), known);
  }
  if (PyTuple_Check(key)) {
    PyObject *now = PyDict_GetItem(holder, itemOf(key, 0));
    return isSame(now ? now : Py_Ellipsis, known);
  }
  nb::object now = nb::getattr(holder, key, nb::ellipsis());
  return isSame(now.ptr(), known);
}

/// A call's arguments, with the keywords after the others.
class Given {
public:
  Given(nb::handle args, nb::handle keywords) {
    values.reserve(Items(args).size() +
                   (keywords ? NB_DICT_GET_SIZE(keywords.ptr()) : 0));
    for (PyObject *value : Items(args))
      values.push_back(value);
    PyObject *name = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0;
         keywords && PyDict_Next(keywords.ptr(), &at, &name, &value);) {
      names.push_back(name);
      values.push_back(value);
    }
    tensors.resize(values.size());
  }

  nb::object find(nb::handle variants) {
    for (nb::handle variant : nb::borrow<nb::list>(variants))
      if (fits(Items(variant)))
        return nb::borrow(variant);
    return nb::none();
  }

  nb::object call(nb::handle variant) {
    Items fields(variant);
    auto pick = [&](PyObject *index) {
      Py_ssize_t at = PyLong_AsSsize_t(index);
      return at < 0 ? Py_None : values[at];
    };
    if (fields[Results] != Py_None && pick(fields[Out]) != Py_None) {
      nb::list given;
      for (nb::handle value : values)
        given.append(value);
      return variant.attr("call")(given);
    }
    Items sources(fields[Sources]);
    std::pmr::vector<PyObject *> inputs(sources.size(), &arena);
    for (size_t i = 0; i < inputs.size(); ++i)
      inputs[i] = pick(sources[i]);
    Call call(fields[TheOp], inputs, nb::handle());
    for (size_t i = 0; i < sources.size(); ++i)
      if (Py_ssize_t at = PyLong_AsSsize_t(sources[i]); at >= 0)
        call.reuseExport(i, tensors[at].exported);
    call.bindOutputs(pick(fields[Out]));
    nb::object made = call.run();
    if (fields[Results] == Py_None)
      return made;

    auto result = [&](PyObject *index) {
      Py_ssize_t at = PyLong_AsSsize_t(index);
      if (at < std::ssize(inputs))
        return at < 0 ? Py_None : inputs[at];
      return call.numOutputs() == 1 ? made.ptr()
                                    : itemOf(made, at - inputs.size());
    };
    Items places(fields[Results]);
    if (fields[ReturnsTuple] != Py_True)
      return nb::borrow(result(places[0]));
    return makeTuple(places.size(),
                     [&](size_t i) { return nb::borrow(result(places[i])); });
  }

private:
  bool fits(Items fields) {
    Items patterns(fields[Patterns]), keywords(fields[Keywords]);
    if (patterns.size() != values.size() || keywords.size() != names.size())
      return false;
    for (size_t i = 0; i < names.size(); ++i)
      if (!isSame(names[i], keywords[i]))
        return false;
    for (size_t i = 0; i < values.size(); ++i)
      if (!matches(i, Items(patterns[i])))
        return false;
    return guardsHold(fields[Guards]);
  }

  bool matches(size_t index, Items pattern) {
    switch (PyLong_AsLong(pattern[0])) {
    case TensorKey: {
      Seen &seen = tensors[index];
      if (std::string ignored; seen.key == kNotAsked)
        seen.key = keyOf(values[index], ignored, seen.exported);
      return pattern[1] != Py_None && seen.key == PyLong_AsLongLong(pattern[1]);
    }
    case Type:
      return nb::handle(values[index]).type().is(pattern[1]);
    case Value:
      return isSame(values[index], pattern[1]);
    default:
      return true;
    }
  }

  struct Seen {
    int64_t key = kNotAsked;
    nb::object exported;
  };

  std::array<std::byte, 1024> storage;
  std::pmr::monotonic_buffer_resource arena{storage.data(), storage.size()};
  std::pmr::vector<PyObject *> values{&arena}, names{&arena};
  std::pmr::vector<Seen> tensors{&arena};
};

} // namespace

nb::object tensorKey(nb::handle value) {
  std::string problem;
  nb::object exported;
  int64_t key = keyOf(value, problem, exported);
  if (key != kNoKey)
    return nb::int_(key);
  return problem.empty() ? nb::object(nb::none()) : nb::str(problem.c_str());
}

bool guardsHold(nb::handle guards) {
  for (PyObject *guard : Items(guards))
    if (!holds(guard))
      return false;
  return true;
}

nb::object findVariant(nb::handle variants, nb::handle args,
                       nb::handle keywords) {
  return Given(args, keywords).find(variants);
}

nb::object callVariant(nb::handle self, nb::handle args, nb::handle keywords) {
  static const nb::handle name = PyUnicode_InternFromString("_variants");
  Given given(args, keywords);
  nb::object variants = nb::getattr(self, name, nb::none());
  if (variants.is_none())
    refuse("this Op was never initialized");
  nb::object variant = given.find(variants);
  if (variant.is_none())
    variant = self.attr("_select")(args, keywords ? nb::borrow(keywords)
                                                  : nb::dict());
  return given.call(variant);
}

} // namespace tilewright::python
