//===- Memory.cpp - Interpreting accesses of views ------------------------===//

#include "dialect/interpreter/Machine.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace tilewright::tile::interpreter {

/// In elements, or none if the index is out of range.
using Offset = std::optional<int64_t>;

static Offset offsetAlong(ArrayRef<InterpreterArg::Level> levels,
                          int64_t index) {
  if (index < 0)
    return std::nullopt;
  int64_t offset = 0;
  for (const InterpreterArg::Level &level : llvm::reverse(levels)) {
    if (level.size <= 0)
      return std::nullopt;
    if (index < level.size)
      offset += std::exchange(index, 0) * level.stride;
    else
      offset +=
          std::exchange(index, index / level.size) % level.size * level.stride;
  }
  return index == 0 ? Offset(offset) : std::nullopt;
}

static char *advance(char *address, Offset offset, int64_t bytes) {
  return address && offset ? address + *offset * bytes : nullptr;
}

std::vector<char *> Machine::addresses(AccessOp op) {
  const InterpreterArg &view = argument(op.getView());
  const Tile &data = (*this)[op.getData()];
  if (!view.present || data.count == 0)
    return std::vector<char *>(data.count);

  int64_t bytes = byteSize(data.element);
  OperandRange indices = op.getIndices();
  std::vector<char *> result = {static_cast<char *>(view.data)};
  if (std::optional<ArrayRef<int32_t>> axes = blockAxes(op)) {
    for (auto [axis, index] : llvm::enumerate(indices))
      if (!llvm::is_contained(*axes, static_cast<int32_t>(axis)))
        result[0] =
            advance(result[0],
                    offsetAlong(view.axes[axis], scalar(index).integer), bytes);
    // The tile grows by one axis at a time.
    for (auto [axis, extent] : llvm::zip(*axes, data.shape)) {
      int64_t start = scalar(indices[axis]).integer;
      std::vector<Offset> offsets(extent);
      for (int64_t i = 0, index = 0; i < extent; ++i)
        if (!llvm::AddOverflow(start, i, index))
          offsets[i] = offsetAlong(view.axes[axis], index);
      std::vector<char *> grown;
      grown.reserve(result.size() * extent);
      for (char *outer : result)
        for (Offset offset : offsets)
          grown.push_back(advance(outer, offset, bytes));
      result = std::move(grown);
    }
  } else {
    result.assign(data.count, static_cast<char *>(view.data));
    for (auto [levels, tile] : llvm::zip(view.axes, indices))
      for (auto [address, index] : llvm::zip(result, (*this)[tile].elements))
        address = advance(address, offsetAlong(levels, index.integer), bytes);
  }

  if (Value mask = op.getMask())
    for (auto [address, keep] : llvm::zip(result, (*this)[mask].elements))
      if (!keep.integer)
        address = nullptr;
  return result;
}

static Scalar loadScalar(const char *address, ScalarType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, address, (type.bits + 7) / 8);
  return fromBits(bits, type);
}

static void storeScalar(Scalar value, char *address, ScalarType type) {
  uint64_t bits = toBits(value, type);
  std::memcpy(address, &bits, (type.bits + 7) / 8);
}

void Machine::read(AccessOp op, Value pad) {
  Tile &result = (*this)[op.getData()];
  ScalarType type = result.type();
  result.elements.assign(result.count, scalar(pad));
  for (auto [element, address] : llvm::zip(result.elements, addresses(op)))
    if (address)
      element = loadScalar(address, type);
}

void Machine::write(AccessOp op) {
  const Tile &data = (*this)[op.getData()];
  ScalarType type = data.type();
  for (auto [element, address] : llvm::zip(data.elements, addresses(op)))
    if (address)
      storeScalar(element, address, type);
}

static Scalar update(AtomicKind kind, ScalarType type, Scalar old,
                     Scalar value) {
  auto apply = [&](ElementwiseKind op, Scalar a, Scalar b) {
    std::array operands = {a, b};
    return evaluate(op, type, type, operands.data());
  };
  auto flush = [&](Scalar x) {
    bool tiny = type.isFloat && type.bits == 32 && std::fabs(x.real) < FLT_MIN;
    return tiny ? Scalar{.real = std::copysign(0.0, x.real)} : x;
  };
  switch (kind) {
  case AtomicKind::Add:
    return flush(apply(ElementwiseKind::Add, flush(old), flush(value)));
  case AtomicKind::Min:
    return apply(ElementwiseKind::Min, old, value);
  case AtomicKind::Max:
    return apply(ElementwiseKind::Max, old, value);
  case AtomicKind::And:
    return apply(ElementwiseKind::And, old, value);
  case AtomicKind::Or:
    return apply(ElementwiseKind::Or, old, value);
  case AtomicKind::Xor:
    return apply(ElementwiseKind::Xor, old, value);
  case AtomicKind::Exchange:
  case AtomicKind::CompareAndSwap:
    return value;
  }
  llvm_unreachable("every kind is handled");
}

void Machine::execute(AtomicOp op) {
  Tile &result = (*this)[op.getResult()];
  ScalarType type = result.type();
  AtomicKind kind = op.getKind();
  result.elements.assign(result.count, Scalar{});
  const Tile *expected =
      op.getExpected() ? &(*this)[op.getExpected()] : nullptr;
  for (auto [index, old, value, address] : llvm::enumerate(
           result.elements, (*this)[op.getValue()].elements, addresses(op))) {
    if (!address)
      continue;
    old = loadScalar(address, type);
    if (!expected ||
        toBits(old, type) == toBits(expected->elements[index], type))
      storeScalar(update(kind, type, old, value), address, type);
  }
}

} // namespace tilewright::tile::interpreter
