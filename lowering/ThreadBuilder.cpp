//===- ThreadBuilder.cpp - Building one thread's IR -----------------------===//

#include "lowering/ThreadBuilder.h"

#include <map>

using namespace mlir;

namespace tilewright::lowering {

Type registerType(Type element) {
  return element.isUnsignedInteger() || tile::isFloat8(element)
             ? IntegerType::get(element.getContext(),
                                element.getIntOrFloatBitWidth())
             : element;
}

unsigned ThreadBuilder::SameOp::getHashValue(const Operation *op) {
  return OperationEquivalence::computeHash(
      const_cast<Operation *>(op), OperationEquivalence::directHashValue,
      OperationEquivalence::ignoreHashValue,
      OperationEquivalence::IgnoreLocations);
}

bool ThreadBuilder::SameOp::isEqual(const Operation *a, const Operation *b) {
  for (const Operation *marker : {getEmptyKey(), getTombstoneKey()})
    if (a == marker || b == marker)
      return a == b;
  return OperationEquivalence::isEquivalentTo(
      const_cast<Operation *>(a), const_cast<Operation *>(b),
      OperationEquivalence::IgnoreLocations);
}

ThreadBuilder::ThreadBuilder(Location loc, Block *entry)
    : ImplicitLocOpBuilder(loc, loc.getContext()), entry(entry) {
  setInsertionPointToEnd(entry);
}

Value ThreadBuilder::simplify(Operation *op) {
  SmallVector<OpFoldResult, 1> folded;
  if (isa<arith::ArithDialect>(op->getDialect()) &&
      succeeded(op->fold(folded)) && !folded.empty()) {
    auto number = dyn_cast<Attribute>(folded.front());
    if (!number || isa<IntegerAttr, FloatAttr>(number)) {
      op->erase();
      return number ? constant(number) : cast<Value>(folded.front());
    }
  }
  for (Block *block = op->getBlock();;
       block = block->getParentOp()->getBlock()) {
    auto &known = made[block];
    if (auto found = known.find(op); found != known.end()) {
      op->erase();
      return (*found)->getResult(0);
    }
    if (block == entry)
      break;
  }
  made[op->getBlock()].insert(op);
  return op->getResult(0);
}

Value ThreadBuilder::constant(Attribute number) {
  if (Type type = cast<TypedAttr>(number).getType(); registerType(type) != type)
    return integer(static_cast<int64_t>(tile::toBits(
                       tile::toScalar(number, type), tile::ScalarType(type))),
                   registerType(type));
  Value &value = constants[number];
  if (!value) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    value = arith::ConstantOp::create(*this, entry->getParentOp()->getLoc(),
                                      cast<TypedAttr>(number));
  }
  return value;
}

Value ThreadBuilder::integer(int64_t value, Type type) {
  return constant(tile::toAttribute({.integer = value}, type));
}

Value ThreadBuilder::real(double value, Type type) {
  return constant(getFloatAttr(type, value));
}

std::optional<int64_t> ThreadBuilder::asInteger(Value value) {
  IntegerAttr number;
  if (!matchPattern(value, m_Constant(&number)))
    return std::nullopt;
  return tile::toScalar(number, value.getType()).integer;
}

Value ThreadBuilder::resize(Value value, Type type) {
  unsigned from = value.getType().getIntOrFloatBitWidth(),
           to = type.getIntOrFloatBitWidth();
  if (from == to)
    return value;
  if (from > to)
    return pure<arith::TruncIOp>(type, value);
  return from == 1 ? pure<arith::ExtUIOp>(type, value)
                   : pure<arith::ExtSIOp>(type, value);
}

Value ThreadBuilder::resizeUnsigned(Value value, Type type) {
  return value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth()
             ? pure<arith::ExtUIOp>(type, value)
             : resize(value, type);
}

Value ThreadBuilder::applyBases(ArrayRef<int64_t> bases, Value bits) {
  // Bits that move the same distance move together.
  std::map<int, int64_t> masks;
  for (auto [bit, basis] : llvm::enumerate(bases))
    for (uint64_t rest = basis; rest; rest &= rest - 1)
      masks[llvm::countr_zero(rest) - static_cast<int>(bit)] |= int64_t(1)
                                                                << bit;
  Value result = i32(0);
  int64_t filled = 0;
  for (auto [distance, mask] : masks) {
    Value part = bitAnd(bits, i32(mask));
    part = distance >= 0 ? pure<arith::ShLIOp>(part, i32(distance))
                         : pure<arith::ShRUIOp>(part, i32(-distance));
    int64_t moved = distance >= 0 ? mask << distance : mask >> -distance;
    result = filled & moved ? bitXor(result, part) : bitOr(result, part);
    filled |= moved;
  }
  return result;
}

Values ThreadBuilder::branch(Value condition, function_ref<Values()> ifTrue,
                             function_ref<Values()> otherwise) {
  if (std::optional<int64_t> decided = asInteger(condition))
    return *decided ? ifTrue() : otherwise();
  // The result types are known only once a branch is built.
  auto draft = scf::IfOp::create(*this, TypeRange(), condition,
                                 /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [block, build] : {std::pair(draft.thenBlock(), ifTrue),
                              std::pair(draft.elseBlock(), otherwise)}) {
    setInsertionPointToEnd(block);
    scf::YieldOp::create(*this, build());
  }
  setInsertionPointAfter(draft);
  auto op = scf::IfOp::create(*this, draft.thenYield().getOperandTypes(),
                              condition, false, false);
  op.getThenRegion().takeBody(draft.getThenRegion());
  op.getElseRegion().takeBody(draft.getElseRegion());
  draft.erase();
  return op.getResults();
}

} // namespace tilewright::lowering
