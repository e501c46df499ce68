//===- Bind.cpp - From arguments to symbols -------------------------------===//

#include "runtime/call/Bind.h"

#include "runtime/call/Overlap.h"

#include <algorithm>

namespace tilewright::rt {

namespace {

class Binder {
public:
  explicit Binder(Frame &frame)
      : frame(frame), op(frame.op), typeOrigins(op.types.size()),
        sizeOrigins(op.sizes.size()) {
    std::ranges::fill(typeOrigins, kNothing);
    std::ranges::fill(sizeOrigins, kNothing);
  }

  void fix(const FixedSymbols &fixed) {
    for (size_t i = 0; i < fixed.types.size(); ++i) {
      if (fixed.types[i]) {
        frame.types[i] = *fixed.types[i];
        typeOrigins[i] = kSetting;
      }
    }
    for (size_t i = 0; i < fixed.sizes.size(); ++i) {
      if (fixed.sizes[i]) {
        frame.scalars[i] = Scalar::ofInt(*fixed.sizes[i]);
        sizeOrigins[i] = kSetting;
      }
    }
  }

  void run() {
    int numParams = static_cast<int>(op.params.size());
    for (int i = 0; i < numParams; ++i) {
      if (op.params[i].isView)
        bindView(i);
      else if (op.params[i].binds >= 0 && frame.scalarParam(i).isSet())
        bindScalar(i);
    }
    for (size_t i = 0; i < op.types.size(); ++i)
      if (typeOrigins[i] == kNothing)
        frame.types[i] = op.types[i].choices[0];
    for (int i = 0; i < numParams; ++i)
      if (!op.params[i].isView)
        finishScalar(i);
    for (size_t i = 0; i < op.sizes.size(); ++i)
      if (sizeOrigins[i] == kNothing)
        fillUnbound(i);
    for (int i = 0; i < numParams; ++i) {
      if (frame.views[i].state == View::State::Present)
        checkExtents(i);
      else if (frame.views[i].state == View::State::Pending)
        shapeOutput(i);
    }
  }

private:
  /// A symbol's origin is a parameter's index, or one of these.
  static constexpr int kNothing = -1;
  static constexpr int kSetting = -2;

  std::string origin(int index) const {
    return index == kSetting ? "by a setting"
                             : cat("from '", op.params[index].name, "'");
  }

  void bindType(int index, DType type) {
    const TypeRef &wanted = op.params[index].type;
    if (wanted.symbol < 0) {
      if (type != wanted.fixed)
        frame.reject(index, "must have dtype ", wanted.fixed, ", but has ",
                     type);
      return;
    }
    const TypeSymbol &symbol = op.types[wanted.symbol];
    int &from = typeOrigins[wanted.symbol];
    if (from == kNothing) {
      if (std::ranges::find(symbol.choices, type) == symbol.choices.end())
        frame.reject(index, "must have a dtype in [", join(symbol.choices),
                     "], but has ", type);
      frame.types[wanted.symbol] = type;
      from = index;
    } else if (type != frame.types[wanted.symbol]) {
      frame.reject(index, "must have dtype ", frame.types[wanted.symbol], " (",
                   symbol.name, ", ", origin(from), "), but has ", type);
    }
  }

  /// `axis` is -1 for a scalar.
  void bindSize(int index, int axis, int number, int64_t value) {
    const SizeSymbol &symbol = op.sizes[number];
    auto reject = [&](const std::string &wanted) {
      if (axis < 0)
        frame.reject(index, "must be ", wanted, ", but is ", value);
      frame.reject(index, "must have extent ", wanted, " along axis ", axis,
                   ", but has ", value);
    };
    if (sizeOrigins[number] != kNothing) {
      if (int64_t known = frame.scalars[number].integer; value != known)
        reject(cat(known, " (", symbol.name, ", ", origin(sizeOrigins[number]),
                   ")"));
      return;
    }
    if (symbol.kind == SizeSymbol::Kind::Size) {
      if (value < 0 || value > kMaxSize)
        reject("from 0 to 2^48");
    } else if (std::ranges::find(symbol.choices, value) ==
               symbol.choices.end()) {
      reject(cat("in [", join(symbol.choices), "]"));
    }
    frame.scalars[number] = Scalar::ofInt(value);
    sizeOrigins[number] = index;
  }

  void bindView(int index) {
    const Param &param = op.params[index];
    const View &view = frame.views[index];
    if (view.state != View::State::Present) {
      if (!view.present() && !param.optional)
        frame.reject(index, "is missing");
      return;
    }
    if (view.rank != param.axes.size())
      frame.reject(index, "must have rank ", param.axes.size(), ", but has ",
                   view.rank);
    bindType(index, view.type);
    for (int axis = 0; axis < view.rank; ++axis)
      if (int symbol = bareSymbol(op, param.axes[axis].extent); symbol >= 0)
        bindSize(index, axis, symbol, view.extents[axis]);
  }

  void bindScalar(int index) {
    Scalar value = frame.onHost(frame.numSizes + index);
    if (value.kind != Scalar::Kind::Int)
      frame.reject(index, "must be an integer, but is the float ", value.real);
    frame.scalarParam(index) = value;
    bindSize(index, -1, op.params[index].binds, value.integer);
  }

  void fillScalar(int index) {
    const Param &param = op.params[index];
    Scalar &value = frame.scalarParam(index);
    if (param.binds >= 0 && sizeOrigins[param.binds] != kNothing)
      value = frame.scalars[param.binds];
    else if (param.defaultValue)
      value = frame.evaluate(*param.defaultValue);
    else if (param.binds >= 0 && !op.sizes[param.binds].choices.empty())
      value = Scalar::ofInt(op.sizes[param.binds].choices[0]);
    else
      frame.reject(index, "is missing");
    if (param.binds >= 0)
      bindScalar(index);
  }

  /// Leaves a value of the class of the parameter's type, and in its range.
  void finishScalar(int index) {
    Scalar &value = frame.scalarParam(index);
    if (!value.isSet())
      fillScalar(index);
    DType type = frame.typeOf(op.params[index].type);
    if (value.kind == Scalar::Kind::Stored) {
      if (isFloat(value.storedAs) && !isFloat(type))
        frame.reject(index, "must be an integer, but has dtype ",
                     value.storedAs);
    } else if (isFloat(type)) {
      value = Scalar::ofFloat(value.asReal());
    } else if (value.kind == Scalar::Kind::Float) {
      frame.reject(index, "must be an integer, but is the float ", value.real);
    } else if (type == DType::I1) {
      value.integer = value.integer != 0;
    } else if (!holds(type, value.integer)) {
      frame.reject(index, "must fit ", type, ", but is ", value.integer);
    }
  }

  void fillUnbound(size_t number) {
    const SizeSymbol &symbol = op.sizes[number];
    if (symbol.kind != SizeSymbol::Kind::Size) {
      frame.scalars[number] = Scalar::ofInt(symbol.choices[0]);
      return;
    }
    // Zero stands for the extent of a view that was left out. An output that
    // nothing sizes is an error instead.
    int needs = -1;
    bool leftOut = false;
    for (size_t i = 0; i < op.params.size(); ++i) {
      for (const Axis &axis : op.params[i].axes) {
        if (!(symbolsIn(op, axis.extent) >> number & 1))
          continue;
        if (frame.views[i].present())
          needs = static_cast<int>(i);
        else if (op.params[i].role != Param::Role::Out)
          leftOut = true;
      }
    }
    if (needs >= 0 && !leftOut)
      frame.reject(needs, "has an extent that depends on ", symbol.name,
                   ", which no argument gives; pass the output, or set ",
                   symbol.name);
    frame.scalars[number] = Scalar::ofInt(0);
  }

  void checkExtents(int index) {
    const View &view = frame.views[index];
    for (int axis = 0; axis < view.rank; ++axis) {
      const Expr &extent = op.params[index].axes[axis].extent;
      if (int64_t wanted = frame.integer(extent); wanted != view.extents[axis])
        frame.reject(index, "must have extent ", wanted,
                     extent.kind == Expr::Kind::Int
                         ? ""
                         : cat(" (", exprText(op, extent), ")"),
                     " along axis ", axis, ", but has ", view.extents[axis]);
    }
  }

  void shapeOutput(int index) {
    const Param &param = op.params[index];
    int64_t extents[kMaxAxes];
    std::span shape(extents, param.axes.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = frame.integer(param.axes[axis].extent);
      if (shape[axis] < 0)
        frame.reject(index, "would have the negative extent ", shape[axis],
                     " (", exprText(op, param.axes[axis].extent), ")");
    }
    View &view = frame.views[index];
    if (!view.setDense(nullptr, frame.typeOf(param.type), shape))
      frame.reject(index, "would have shape [", join(shape),
                   "], which is more than 2^48 elements");
    view.state = View::State::Pending;
  }

  Frame &frame;
  const OpPlan &op;
  SmallArray<int, 16> typeOrigins;
  SmallArray<int, 64> sizeOrigins;
};

const char *certainty(Overlap found) {
  return found == Overlap::Yes ? "overlaps" : "may overlap";
}

void checkPair(const Frame &frame, size_t written, size_t other) {
  const Param &param = frame.op.params[other];
  const View *view = &frame.views[other];
  View element;
  if (!param.isView) {
    const Scalar &scalar = frame.scalarParam(other);
    if (scalar.kind != Scalar::Kind::Stored)
      return;
    element.reset(scalar.address, scalar.storedAs, 0);
    view = &element;
  }
  if (!view->present())
    return;
  bool reuses = frame.op.params[written].reuses == static_cast<int>(other);
  if (reuses
          ? isReused(frame, written)
          : param.reuses == static_cast<int>(written) && isReused(frame, other))
    return;
  if (Overlap found = overlap(frame.views[written], *view);
      found != Overlap::No)
    frame.reject(written, "is written, and ", certainty(found), " '",
                 param.name, "'",
                 reuses ? " without being the very same view" : "");
}

} // namespace

void bindSymbols(Frame &frame, const FixedSymbols *fixed) {
  Binder binder(frame);
  if (fixed)
    binder.fix(*fixed);
  binder.run();
}

void setTunables(Frame &frame, const Config &config) {
  size_t position = 0;
  for (size_t i = 0; position < config.tunables.size(); ++i) {
    const SizeSymbol &symbol = frame.op.sizes[i];
    if (symbol.kind != SizeSymbol::Kind::Tunable)
      continue;
    int64_t value = config.tunables[position++];
    frame.scalars[i] =
        Scalar::ofInt(value ? value : std::ranges::min(symbol.choices));
  }
}

void checkOverlaps(const Frame &frame) {
  const std::vector<Param> &params = frame.op.params;
  auto isWritten = [&](size_t index) {
    return params[index].role != Param::Role::In &&
           frame.views[index].present();
  };
  for (size_t i = 0; i < params.size(); ++i) {
    if (!isWritten(i))
      continue;
    if (Overlap found = selfOverlap(frame.views[i]); found != Overlap::No)
      frame.reject(i, "is written, and ", certainty(found),
                   " itself; give each element an address of its own");
    for (size_t other = 0; other < params.size(); ++other)
      if (other < i || !isWritten(other))
        checkPair(frame, i, other);
  }
}

} // namespace tilewright::rt
