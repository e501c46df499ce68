//===- Variants.cpp - Which translation of a Python op a call takes -------===//

#include "Variants.h"

#include "Call.h"

#include <algorithm>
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
    nb::object key = framework.isTorch()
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

/// Stricter than `==`, for which 1 is True and 0.0 is -0.0, and never runs a
/// user's code.
bool isSame(PyObject *now, PyObject *known, int depth = 0) {
  constexpr int kDeepest = 32;
  if (now == known)
    return true;
  if (isSequence(now) && isSequence(known))
    return depth < kDeepest &&
           std::ranges::equal(
               std::span(PySequence_Fast_ITEMS(now), Py_SIZE(now)),
               std::span(PySequence_Fast_ITEMS(known), Py_SIZE(known)),
               [&](PyObject *a, PyObject *b) {
                 return isSame(a, b, depth + 1);
               });
  if (Py_TYPE(now) != Py_TYPE(known))
    return false;
  if (PyFloat_Check(now))
    return std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(now)) ==
           std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(known));
  if (PyMethod_Check(now))
    return PyMethod_GET_FUNCTION(now) == PyMethod_GET_FUNCTION(known) &&
           PyMethod_GET_SELF(now) == PyMethod_GET_SELF(known);
  return (PyLong_CheckExact(now) || PyUnicode_CheckExact(now)) &&
         PyObject_RichCompareBool(now, known, Py_EQ) == 1;
}

bool holds(PyObject *guard) {
  std::span<PyObject *const> parts = itemsOf(guard);
  PyObject *holder = parts[0], *key = parts[1], *known = parts[2];
  if (key == Py_None) {
    PyObject *now = PyCell_Check(holder) ? PyCell_GET(holder) : holder;
    return now && isSame(now, known);
  }
  if (PyTuple_Check(key)) {
    PyObject *now = PyDict_GetItem(holder, PyTuple_GET_ITEM(key, 0));
    return isSame(now ? now : Py_Ellipsis, known);
  }
  nb::object now = nb::getattr(holder, key, nb::ellipsis());
  return isSame(now.ptr(), known);
}

/// A call's arguments, with the keywords after the others.
class Given {
public:
  Given(nb::handle args, nb::handle keywords) {
    values.reserve(itemsOf(args).size() +
                   (keywords ? PyDict_GET_SIZE(keywords.ptr()) : 0));
    values.assign(itemsOf(args).begin(), itemsOf(args).end());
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
      if (fits(itemsOf(variant)))
        return nb::borrow(variant);
    return nb::none();
  }

  nb::object call(nb::handle variant) {
    std::span<PyObject *const> fields = itemsOf(variant);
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
    std::span<PyObject *const> sources = itemsOf(fields[Sources]);
    std::pmr::vector<PyObject *> inputs(sources.size(), &arena);
    std::ranges::transform(sources, inputs.begin(), pick);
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
                                    : itemsOf(made)[at - inputs.size()];
    };
    std::span<PyObject *const> places = itemsOf(fields[Results]);
    if (fields[ReturnsTuple] != Py_True)
      return nb::borrow(result(places[0]));
    nb::object tuple = checked(PyTuple_New(std::ssize(places)));
    for (size_t i = 0; i < places.size(); ++i)
      PyTuple_SET_ITEM(tuple.ptr(), i, Py_NewRef(result(places[i])));
    return tuple;
  }

private:
  bool fits(std::span<PyObject *const> fields) {
    std::span<PyObject *const> patterns = itemsOf(fields[Patterns]);
    if (patterns.size() != values.size() ||
        !std::ranges::equal(
            names, itemsOf(fields[Keywords]),
            [](PyObject *a, PyObject *b) { return isSame(a, b); }))
      return false;
    for (size_t i = 0; i < values.size(); ++i)
      if (!matches(i, itemsOf(patterns[i])))
        return false;
    return guardsHold(fields[Guards]);
  }

  bool matches(size_t index, std::span<PyObject *const> pattern) {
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
  return std::ranges::all_of(itemsOf(guards), holds);
}

nb::object findVariant(nb::handle variants, nb::handle args,
                       nb::handle keywords) {
  return Given(args, keywords).find(variants);
}

nb::object callVariant(nb::handle self, nb::handle args, nb::handle keywords) {
  static const nb::handle name = PyUnicode_InternFromString("_variants");
  Given given(args, keywords);
  nb::object variant = given.find(nb::getattr(self, name));
  if (variant.is_none())
    variant = self.attr("_select")(args, keywords ? nb::borrow(keywords)
                                                  : nb::dict());
  return given.call(variant);
}

} // namespace tilewright::python
