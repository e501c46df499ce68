//===- Atomics.cpp - Atomic updates ---------------------------------------===//

#include "lowering/nvptx/Atomics.h"

#include "lowering/nvptx/Assembly.h"

using namespace mlir;

namespace tilewright::lowering {

using Kind = tile::AtomicKind;

static bool hasInstruction(Kind kind, Type type, const Target &target) {
  if (kind == Kind::CompareAndSwap)
    return true;
  if (kind == Kind::Add && isa<FloatType>(type))
    return !type.isBF16() || target.arch->capability >= 90;
  return tile::byteSize(type) >= 4 &&
         (type.isInteger() || kind == Kind::Exchange);
}

/// ".relaxed.gpu.global"
static std::string scopeOf(Space space) {
  return (space == Space::Global ? ".relaxed.gpu" : ".relaxed.cta") +
         nameOf(space);
}

static Value asBits(ThreadBuilder &b, Value value) {
  return regroup(b, value,
                 b.getIntegerType(value.getType().getIntOrFloatBitWidth()))[0];
}

static Value emitInstruction(ThreadBuilder &b, Space space, Destination to,
                             const Update &update) {
  Kind kind = update.kind;
  Type type = update.values[0].getType();
  Values values(update.values);
  std::string operation =
      kind == Kind::Exchange ? "exch" : tile::stringifyAtomicKind(kind).str();
  std::string suffix = (kind == Kind::Add ? (type.isInteger() ? ".u" : ".f")
                        : kind == Kind::Min || kind == Kind::Max
                            ? (update.isUnsigned ? ".u" : ".s")
                            : ".b") +
                       std::to_string(type.getIntOrFloatBitWidth());
  // Halves travel as integers, in pairs if they can.
  if (kind == Kind::Add && tile::byteSize(type) == 2) {
    bool paired = values.size() > 1;
    operation += ".noftz";
    suffix =
        std::string(type.isF16() ? ".f16" : ".bf16") + (paired ? "x2" : "");
    values = regroup(b, values, b.getIntegerType(paired ? 32 : 16));
  } else if (kind == Kind::CompareAndSwap) {
    values = {asBits(b, values[0])};
  }

  bool givesOld = update.wanted || !tile::commutes(kind);
  std::string text =
      (givesOld ? "atom" : "red") + scopeOf(space) + "." + operation +
      (values.size() > 1 ? ".v" + std::to_string(values.size()) : "") + suffix +
      " ";
  Assembly code(b);
  Values fallback;
  if (givesOld) {
    text += code.results(values[0].getType()) + ", ";
    fallback.push_back(b.constant(b.getZeroAttr(values[0].getType())));
  }
  text += code.address(to.address);
  if (update.expected)
    text += ", " + code.operands(asBits(b, update.expected));
  text += ", " + code.operands(values);
  Values old = code.emit(code.guard(to.predicate, fallback) + text, true);
  return update.wanted ? regroup(b, old, type)[0] : Value();
}

static Value emitRelaxedLoad(ThreadBuilder &b, Space space, Destination from,
                             Type bits) {
  Assembly code(b);
  std::string text = "ld" + scopeOf(space) + ".b" +
                     std::to_string(bits.getIntOrFloatBitWidth()) + " " +
                     code.results(bits);
  text += ", " + code.address(from.address);
  return code.emit(code.guard(from.predicate, b.integer(0, bits)) + text,
                   true)[0];
}

static Value combine(ThreadBuilder &b, const Update &update, Value old,
                     Value value) {
  Kind kind = update.kind;
  Type type = value.getType();
  if (kind == Kind::Exchange)
    return value;
  if (isa<FloatType>(type) && tile::byteSize(type) == 2)
    return b.pure<arith::TruncFOp>(
        type, combine(b, update, b.pure<arith::ExtFOp>(b.getF32Type(), old),
                      b.pure<arith::ExtFOp>(b.getF32Type(), value)));
  if (isa<FloatType>(type))
    return kind == Kind::Add   ? b.pure<arith::AddFOp>(old, value)
           : kind == Kind::Min ? b.pure<arith::MinimumFOp>(old, value)
                               : b.pure<arith::MaximumFOp>(old, value);
  if (update.isUnsigned && (kind == Kind::Min || kind == Kind::Max))
    return kind == Kind::Min ? b.pure<arith::MinUIOp>(old, value)
                             : b.pure<arith::MaxUIOp>(old, value);
  return kind == Kind::Add   ? b.add(old, value)
         : kind == Kind::Min ? b.min(old, value)
         : kind == Kind::Max ? b.max(old, value)
         : kind == Kind::And ? b.bitAnd(old, value)
         : kind == Kind::Or  ? b.bitOr(old, value)
                             : b.bitXor(old, value);
}

/// An update that would change nothing writes nothing, so most of a maximum's
/// are only loads. A warp leaves the loop as one: after lanes have left it one
/// by one, ptxas 13.0 may let them shuffle while they are still apart.
static Value emitLoop(ThreadBuilder &b, Space space, Destination to,
                      const Update &update) {
  Value value = update.values[0];
  Type bits = asBits(b, value).getType();
  Value first = emitRelaxedLoad(b, space, to, bits);
  SmallVector<Type> types = {bits, b.getI1Type()};
  SmallVector<Location> places(types.size(), b.getLoc());
  auto loop = scf::WhileOp::create(b, types, ValueRange{first, to.predicate});

  Block *trip = b.createBlock(&loop.getBefore(), {}, types, places);
  Value old = trip->getArgument(0), isPending = trip->getArgument(1);
  Value next =
      asBits(b, combine(b, update, regroup(b, old, value.getType())[0], value));
  Value changes = b.bitAnd(isPending, b.compare(Compare::ne, next, old));
  Value found = emitInstruction(b, space, {to.address, changes},
                                {Kind::CompareAndSwap, next, true, old});
  Value missed = b.bitAnd(changes, b.compare(Compare::ne, found, old)),
        again = emitAnyLane(b, missed), seen = b.select(changes, found, old);
  scf::ConditionOp::create(b, again, ValueRange{seen, missed});
  scf::YieldOp::create(
      b, b.createBlock(&loop.getAfter(), {}, types, places)->getArguments());

  b.setInsertionPointAfter(loop);
  return update.wanted ? regroup(b, loop.getResult(0), value.getType())[0]
                       : Value();
}

Value emitAtomic(ThreadBuilder &b, const Target &target, Space space,
                 Destination to, const Update &update) {
  // This is how a kernel polls a flag.
  if (update.kind == Kind::Or && update.wanted &&
      ThreadBuilder::asInteger(update.values[0]) == 0)
    return emitRelaxedLoad(b, space, to, update.values[0].getType());
  return hasInstruction(update.kind, update.values[0].getType(), target)
             ? emitInstruction(b, space, to, update)
             : emitLoop(b, space, to, update);
}

} // namespace tilewright::lowering
