//===- Arguments.cpp - From the caller's tensors to a frame ---------------===//

#include "runtime/call/Arguments.h"

#include <algorithm>
#include <cstdlib>

namespace tilewright::rt {

namespace {

/// Sums of offsets within this many elements cannot overflow.
constexpr int64_t kMaxReach = int64_t(1) << 56;

std::string deviceName(int device) {
  return device == TW_DEVICE_CPU ? "the CPU" : cat("CUDA device ", device);
}

std::string shapeText(const tw_tensor &tensor) {
  return cat("[", join(std::span(tensor.shape, tensor.rank)), "]");
}

std::string axesText(const OpPlan &op, const Param &param) {
  std::vector<std::string> axes;
  axes.reserve(param.axes.size());
  for (const Axis &axis : param.axes)
    axes.push_back((axis.folds ? "..." : "") + exprText(op, axis.extent));
  return cat("[", join(axes), "]");
}

/// Whether two shapes differ in more than flattening and axes of size 1.
bool conflict(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (std::ranges::equal(a, b))
    return false;
  std::vector<int64_t> first(a.begin(), a.end());
  std::vector<int64_t> second(b.begin(), b.end());
  std::erase(first, 1);
  std::erase(second, 1);
  return first.size() > 1 && second.size() > 1 && first != second;
}

} // namespace

Arguments::Arguments(Frame &frame, std::span<const tw_arg> args, Data data)
    : frame(frame), args(args), data(data) {
  const std::vector<Param> &params = frame.op.params;
  if (args.size() > params.size())
    fail(ErrorKind::Argument, frame.op.name, " takes ", params.size(),
         " arguments, but got ", args.size());
  findDevice();

  for (size_t i = 0; i < params.size(); ++i) {
    const Param &param = params[i];
    bool isOutput = param.role == Param::Role::Out;
    switch (int kind = i < args.size() ? args[i].kind : TW_ARG_NONE) {
    case TW_ARG_NONE:
      if (isOutput && !param.optional)
        frame.views[i].state = View::State::Pending;
      break;
    case TW_ARG_ALLOCATE:
      if (!isOutput)
        frame.reject(i, "is an input, so the call cannot allocate it");
      frame.views[i].state = View::State::Pending;
      break;
    case TW_ARG_INT:
    case TW_ARG_FLOAT:
      if (param.isView)
        frame.reject(i, "must be a tensor, but is a number");
      frame.scalarParam(i) = kind == TW_ARG_INT
                                 ? Scalar::ofInt(args[i].as.integer)
                                 : Scalar::ofFloat(args[i].as.real);
      break;
    case TW_ARG_TENSOR:
      checkTensor(i, args[i].as.tensor);
      if (param.isView)
        importView(i, args[i].as.tensor);
      else
        importScalar(i, args[i].as.tensor);
      break;
    default:
      frame.reject(i, "is of the unknown kind ", kind);
    }
  }
}

void Arguments::findDevice() {
  for (size_t i = 0; i < args.size(); ++i) {
    const tw_tensor *tensor = tensorAt(i);
    bool isView = frame.op.params[i].isView;
    if (!tensor || (!isView && tensor->device == TW_DEVICE_CPU))
      continue;
    callDevice = tensor->device;
    deviceOrigin = i;
    if (isView)
      return;
  }
}

void Arguments::checkTensor(size_t index, const tw_tensor &tensor) const {
  auto type = static_cast<unsigned>(tensor.dtype);
  if (type >= kDTypes.size())
    frame.reject(index, "has the unknown dtype ", type);
  if (tensor.rank < 0 || tensor.rank > TW_MAX_RANK)
    frame.reject(index, "must have a rank from 0 to ", TW_MAX_RANK,
                 ", but has ", tensor.rank);
  if (tensor.rank > 0 && !tensor.shape)
    frame.reject(index, "has rank ", tensor.rank, " and no shape");
  if (tensor.device < TW_DEVICE_CPU)
    frame.reject(index, "is on the unknown device ", tensor.device);
  if (tensor.device != callDevice &&
      (frame.op.params[index].isView || tensor.device != TW_DEVICE_CPU))
    frame.reject(index, "must be on ", deviceName(callDevice), " like '",
                 frame.op.params[deviceOrigin].name, "', but is on ",
                 deviceName(tensor.device));

  bool empty = false;
  for (int i = 0; i < tensor.rank; ++i) {
    if (tensor.shape[i] < 0)
      frame.reject(index, "has a negative size in its shape ",
                   shapeText(tensor));
    empty |= tensor.shape[i] == 0;
  }
  if (empty || data == Data::Optional)
    return;
  if (!tensor.data)
    frame.reject(index, "has shape ", shapeText(tensor), " and no data");
  int bytes = byteSize(static_cast<DType>(type));
  if (reinterpret_cast<uintptr_t>(tensor.data) & (bytes - 1))
    frame.reject(index, "must be at a multiple of ", bytes,
                 " bytes, the size of its elements");
}

void Arguments::importScalar(size_t index, const tw_tensor &tensor) {
  if (tensor.rank != 0)
    frame.reject(index, "must be a number or a 0-d tensor, but has shape ",
                 shapeText(tensor));
  auto type = static_cast<DType>(tensor.dtype);
  bool readable = tensor.device == TW_DEVICE_CPU && tensor.data;
  frame.scalarParam(index) = readable && callDevice != TW_DEVICE_CPU
                                 ? Scalar::read(tensor.data, type)
                                 : Scalar::stored(tensor.data, type, readable);
}

void Arguments::importView(size_t index, const tw_tensor &tensor) {
  const Param &param = frame.op.params[index];
  Fold fold;
  chooseFold(index, tensor, fold);

  View::Level levels[TW_MAX_RANK];
  int64_t dense = 1;
  __int128 reach = 0;
  bool valid = true;
  for (int i = tensor.rank - 1; i >= 0; --i) {
    levels[i] = {tensor.shape[i], tensor.strides ? tensor.strides[i] : dense};
    auto [size, stride] = levels[i];
    valid &= !__builtin_mul_overflow(dense, size, &dense) || tensor.strides;
    if (size > 1 && reach <= kMaxReach)
      reach += (size - 1) * (stride < 0 ? -__int128(stride) : stride);
  }

  View &view = frame.views[index];
  view.reset(tensor.data, static_cast<DType>(tensor.dtype),
             static_cast<int>(param.axes.size()));
  for (int axis = 0, first = 0; axis < view.rank; first += fold[axis++]) {
    auto count = static_cast<size_t>(fold[axis]);
    valid &= view.setAxis(axis, {levels + first, count});
    if (count != 1)
      noteFolded(index, param.axes[axis], {tensor.shape + first, count});
  }
  if (!valid || reach > kMaxReach)
    frame.reject(index, "has shape ", shapeText(tensor),
                 " and is too large: an extent may reach 2^48, and an offset "
                 "2^56");
}

void Arguments::chooseFold(size_t index, const tw_tensor &tensor,
                           Fold fold) const {
  const Param &param = frame.op.params[index];
  int rank = static_cast<int>(param.axes.size());
  if (tensor.fold) {
    int64_t sum = 0;
    for (int axis = 0; axis < rank; ++axis) {
      fold[axis] = tensor.fold[axis];
      sum += fold[axis] < 0 ? TW_MAX_RANK + 1 : fold[axis];
    }
    if (sum != tensor.rank)
      frame.reject(index, "has rank ", tensor.rank, ", which its fold [",
                   join(std::span(tensor.fold, rank)), "] must add up to");
    return;
  }
  if (param.role == Param::Role::Out && foldedSymbols &&
      foldLikeInputs(index, tensor, fold))
    return;

  for (int axis = 0; axis < rank; ++axis)
    fold[axis] = param.axesIn(axis, tensor.rank);
  if (param.takesRank(tensor.rank))
    return;
  auto numFolding = std::ranges::count(param.axes, true, &Axis::folds);
  frame.reject(index, "must have shape ", axesText(frame.op, param),
               ", of rank ",
               numFolding == 1 ? cat(rank - 1, " or more") : cat(rank),
               numFolding > 1 ? " unless a fold is given" : "", ", but has ",
               shapeText(tensor));
}

/// Takes an output that has the shape it would have been allocated with.
bool Arguments::foldLikeInputs(size_t index, const tw_tensor &tensor,
                               Fold fold) const {
  Shape rest(tensor.shape, tensor.rank);
  for (const Axis &axis : frame.op.params[index].axes) {
    std::optional<Shape> like = unfolded(axis);
    size_t count = like ? like->size() : 1;
    if (count > rest.size() ||
        (like && !std::ranges::equal(*like, rest.first(count))))
      return false;
    *fold++ = static_cast<int32_t>(count);
    rest = rest.subspan(count);
  }
  return rest.empty();
}

void Arguments::noteFolded(size_t index, const Axis &axis, Shape shape) {
  int symbol = bareSymbol(frame.op, axis.extent);
  if (symbol < 0)
    return;
  // [2, 3] and [3, 2] have one extent, but pairing them is surely a mistake.
  if (std::optional<Shape> like = unfolded(axis)) {
    size_t origin = folded[symbol].origin;
    if (!tensorAt(index)->fold && !tensorAt(origin)->fold &&
        conflict(*like, shape))
      frame.reject(index, "must have the axes [", join(*like), "] (",
                   frame.op.sizes[symbol].name, ", from '",
                   frame.op.params[origin].name, "'), but has shape ",
                   shapeText(*tensorAt(index)));
  } else if (frame.op.params[index].role != Param::Role::Out) {
    folded[symbol] = {shape.data(), shape.size(), index};
    foldedSymbols |= uint64_t(1) << symbol;
  }
}

std::optional<Arguments::Shape> Arguments::unfolded(const Axis &axis) const {
  int symbol = bareSymbol(frame.op, axis.extent);
  if (symbol < 0 || !(foldedSymbols >> symbol & 1))
    return std::nullopt;
  return Shape(folded[symbol].shape, folded[symbol].rank);
}

void Arguments::describe(size_t index, tw_output &output) const {
  const View &view = frame.views[index];
  const Param &param = frame.op.params[index];
  output.present = view.present();
  output.dtype = static_cast<tw_dtype>(frame.typeOf(param.type));
  output.rank = 0;
  auto add = [&](Shape shape) {
    if (output.rank + shape.size() > TW_MAX_RANK)
      frame.reject(index, "would have more than ", TW_MAX_RANK, " axes");
    for (int64_t size : shape)
      output.shape[output.rank++] = size;
  };
  if (const tw_tensor *tensor = tensorAt(index))
    add(Shape(tensor->shape, tensor->rank));
  else if (view.present())
    for (int axis = 0; axis < view.rank; ++axis)
      add(unfolded(param.axes[axis]).value_or(Shape(&view.extents[axis], 1)));
}

} // namespace tilewright::rt
