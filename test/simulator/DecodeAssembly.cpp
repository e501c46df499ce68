//===- DecodeAssembly.cpp - Single instructions of inline PTX -------------===//

#include "lowering/Lowering.h"
#include "test/simulator/Assembly.h"

#include <cfloat>

using namespace mlir;

namespace tilewright::sim {

Assembly::Assembly(Operation *op) {
  StringRef text = op->getAttrOfType<StringAttr>("asm_string").getValue();
  SmallVector<StringRef> constraints;
  op->getAttrOfType<StringAttr>("constraints")
      .getValue()
      .split(constraints, ',');
  // In `$n`, the results count first, and then the inputs.
  unsigned numResults = llvm::count_if(
      constraints, [](StringRef each) { return each.starts_with("="); });
  unsigned predicate = 0;
  bool guarded =
      text.consume_front("@$") && !text.consumeInteger(10, predicate);
  std::tie(opcode, text) = text.trim(" ;").split(' ');
  opcode.split(parts, '.');
  for (StringRef word : llvm::split(text, ", ")) {
    word = word.trim("[]{}");
    bool named = word.consume_front("$");
    if (int64_t number = 0; word.getAsInteger(10, number))
      continue;
    else if (!named)
      immediates.push_back(number);
    else if (number >= numResults)
      inputs.push_back(number - numResults);
  }
  numNamed = inputs.size();
  if (guarded) {
    guard.operand = numNamed;
    inputs.push_back(predicate - numResults);
  }
  for (auto [index, constraint] : llvm::enumerate(constraints)) {
    if (constraint != std::to_string(numTied))
      continue;
    inputs.push_back(index - numResults);
    ++numTied;
  }
}

namespace {
/// A load, store or atomic update. Its operands are the address, the words that
/// it writes, a push's counter and, if it is guarded, the predicate and the
/// fallback results.
struct MemoryInstruction {
  void operator()(Machine &machine, const Instruction &self) const;
  uint64_t update(uint64_t old, uint64_t value) const;

  AccessKind kind;
  bool global, clusterWide, guarded, pushes;
  unsigned words, wordBytes;
  /// For an atomic, such as "add" and "f32". One that only loads has no
  /// operation.
  std::string operation, type;
};
} // namespace

static double flush(double value) {
  return std::fabs(value) < FLT_MIN ? std::copysign(0.0, value) : value;
}

uint64_t MemoryInstruction::update(uint64_t old, uint64_t value) const {
  char typeLetter = type.front();
  bool below = typeLetter == 's' ? llvm::SignExtend64(value, 8 * wordBytes) <
                                       llvm::SignExtend64(old, 8 * wordBytes)
                                 : value < old;
  if (operation == "add" && StringRef(type).contains("f16")) {
    DType half = typeLetter == 'b' ? DType::BF16 : DType::F16;
    uint64_t sums = 0;
    for (unsigned shift = 0; shift < 8 * wordBytes; shift += 16)
      sums |= rt::encodeReal(half, asReal(half, old >> shift & 0xffff) +
                                       asReal(half, value >> shift & 0xffff))
              << shift;
    return sums;
  }
  if (operation == "add" && type == "f32")
    return rt::encodeReal(DType::F32, flush(flush(asReal(DType::F32, old)) +
                                            flush(asReal(DType::F32, value))));
  if (operation == "add" && typeLetter == 'f')
    return rt::encodeReal(DType::F64,
                          asReal(DType::F64, old) + asReal(DType::F64, value));
  std::optional<uint64_t> result =
      llvm::StringSwitch<std::optional<uint64_t>>(operation)
          .Case("add", old + value)
          .Case("min", below ? value : old)
          .Case("max", below ? old : value)
          .Case("and", old & value)
          .Case("or", old | value)
          .Case("xor", old ^ value)
          .Case("exch", value)
          .Default(std::nullopt);
  if (!result)
    fault("the simulator does not know the atomic ", operation);
  return *result;
}

/// Counts a push's bytes, and gives the phase that they belong to.
static Moment countPush(Machine &machine, const Access &access, Slot address) {
  SharedMemory::Place place = machine.placeOfCounter(
      machine.defined(address, access.thread, "an address"), access.thread,
      true);
  int receiver = machine.shared.resolve(access, true, machine.ordering).first;
  if (receiver != place.first)
    fault("a push goes to block ", receiver, ", but its counter is in block ",
          place.first);
  Counter &counter = machine.counterAt(place, access.thread);
  Moment phase = machine.ordering.now(Actor::Push, counter.agent);
  counter.pushedTo = true;
  counter.receive(access.bytes, machine.ordering);
  return phase;
}

void MemoryInstruction::operator()(Machine &machine,
                                   const Instruction &self) const {
  ArrayRef<Slot> operands = self.operands;
  ArrayRef<Slot> values = operands.slice(1, kind == AccessKind::Write ? words
                                            : operation == "cas"      ? 2
                                            : operation.empty()       ? 0
                                                                      : words);
  ArrayRef<Slot> guard = operands.drop_front(1 + values.size() + pushes);
  machine.forEachThread([&](int thread) {
    if (guarded && !machine.defined(guard[0], thread, "a predicate")) {
      for (auto [result, fallback] :
           llvm::zip(self.results, guard.drop_front()))
        machine[result][thread] = machine[fallback][thread];
      return;
    }
    std::array<char, 32> written = {};
    for (auto [i, slot] : llvm::enumerate(values)) {
      uint64_t bits = machine.defined(slot, thread, "a value to store");
      std::memcpy(&written[i * wordBytes], &bits, wordBytes);
    }
    Access access{kind, thread,
                  machine.defined(operands[0], thread, "an address"),
                  words * wordBytes, values.empty() ? nullptr : written.data()};
    if (pushes)
      access.later = countPush(machine, access, operands[1 + words]);
    char *place = global ? machine.locateGlobal(access)
                         : machine.locateShared(access, clusterWide);
    auto wordAt = [&](size_t i) {
      uint64_t bits = 0;
      std::memcpy(&bits, place + i * wordBytes, wordBytes);
      return bits;
    };
    for (auto [i, slot] : llvm::enumerate(self.results))
      machine[slot][thread] = {wordAt(i)};
    if (operation == "cas") {
      if (!std::memcmp(place, written.data(), wordBytes))
        std::memcpy(place, &written[wordBytes], wordBytes);
    } else if (kind == AccessKind::Atomic) {
      for (auto [i, slot] : llvm::enumerate(values)) {
        uint64_t bits = update(wordAt(i), machine[slot][thread].bits);
        std::memcpy(place + i * wordBytes, &bits, wordBytes);
      }
    } else if (kind == AccessKind::Write) {
      std::memcpy(place, written.data(), access.bytes);
    }
  });
}

static Instruction::Action asMemory(const Assembly &code) {
  StringRef verb = code.parts.front(), type = code.parts.back();
  // It changes nothing, but must stay inside its view as a load must.
  if (verb == "prefetch")
    return [guard = code.guard](Machine &machine, const Instruction &self) {
      machine.forEachThread([&](int thread) {
        if (guard.holds(machine, self, thread))
          machine.checkRange(
              {AccessKind::Read, thread,
               machine.defined(self.operands[0], thread, "an address"), 1});
      });
    };
  unsigned bits = 0;
  StringRef width = type.drop_until(llvm::isDigit);
  if (!llvm::is_contained({"ld", "st", "atom", "red"}, verb) ||
      width.consumeInteger(10, bits))
    return nullptr;
  bool updates = verb == "atom" || verb == "red";
  return MemoryInstruction{.kind = code.has("relaxed") ? AccessKind::Atomic
                                   : verb == "ld"      ? AccessKind::Read
                                                       : AccessKind::Write,
                           .global = code.has("global"),
                           .clusterWide = code.has("shared::cluster"),
                           .guarded = code.guard.operand.has_value(),
                           .pushes = code.has("async"),
                           .words = code.has("v4")   ? 4U
                                    : code.has("v2") ? 2U
                                                     : 1U,
                           .wordBytes = width == "x2" ? 4 : bits / 8,
                           .operation = updates ? code.parts[4].str() : "",
                           .type = type.str()};
}

/// The approximations are simulated as exact, but for flushing subnormals.
static Decoder::Function asFunction(const Assembly &code) {
  if (code.opcode == "lop3.b32" && code.immediates.size() == 1)
    return [table = code.immediates[0]](const uint64_t *x) {
      uint64_t result = 0;
      for (int bit = 0; bit < 32; ++bit)
        result |= (table >> ((x[0] >> bit & 1) * 4 + (x[1] >> bit & 1) * 2 +
                             (x[2] >> bit & 1)) &
                   1)
                  << bit;
      return Word{result};
    };
  if (code.opcode == "mapa.shared::cluster.u32")
    return [](const uint64_t *x) {
      return Word{SharedMemory::mapToBlock(x[0], x[1])};
    };
#define OP(value) [](double a, double b) -> double { return value; }
  static const llvm::StringMap<double (*)(double, double)> kFunctions = {
      {"div", OP(a / b)},        {"rcp", OP(1 / a)},
      {"ex2", OP(std::exp2(a))}, {"lg2", OP(std::log2(a))},
      {"sin", OP(std::sin(a))},  {"cos", OP(std::cos(a))},
      {"tanh", OP(std::tanh(a))}};
#undef OP
  auto *function = kFunctions.lookup(code.parts.front());
  if (!function || !code.has("approx") || !code.has("f32"))
    return nullptr;
  return [function, flushes = code.has("ftz")](const uint64_t *x) {
    auto pass = [&](double value) { return flushes ? flush(value) : value; };
    constexpr DType kType = DType::F32;
    return Word{rt::encodeReal(
        kType,
        pass(function(pass(asReal(kType, x[0])), pass(asReal(kType, x[1])))))};
  };
}

void Decoder::decodeAssembly(Operation *op) {
  if (op->hasAttr(lowering::kHasMeaning))
    return alias(op->getResults(), Slots(slotsOf(op->getOperands().back())));
  Assembly code(op);
  Slots inputs = slotsOf(op->getOperands()), results = define(op->getResults());
  Slots operands = llvm::map_to_vector<4>(
      code.inputs, [&](unsigned index) { return inputs[index]; });
  if (code.opcode == "elect.sync") {
    emit({}, results, [](Machine &machine, const Instruction &self) {
      machine.forEachGroup(kWarpSize, "elect", [&](ArrayRef<int> warp) {
        for (int thread : warp)
          machine[self.results[0]][thread] = {thread == warp[0]};
      });
    });
    return;
  }
  // The one such instruction reads the grid's extent.
  if (code.opcode == "mov.u32" && operands.empty()) {
    emit({}, results, [](Machine &machine, const Instruction &self) {
      for (int thread : machine.active)
        machine[self.results[0]][thread] = {machine.geometry.grid[0]};
    });
    return;
  }
  bool guarded = code.guard.operand.has_value();
  if (Function function = guarded ? nullptr : asFunction(code))
    return emitFunction(operands, results[0], function);
  if (!op->hasAttr("has_side_effects"))
    fault("LLVM is free to move this ", code.opcode, " past a barrier");
  // A result keeps the value of the input that is tied to it.
  if (guarded && code.numTied < results.size())
    fault("a result of a guarded ", code.opcode, " may be left undefined");
  if (code.opcode == "bar.sync" && !guarded && code.immediates.size() == 2)
    return emitBlockBarrier(code.immediates[0],
                            static_cast<int>(code.immediates[1]));
  if ((code.opcode == "bar.sync" || code.opcode == "bar.arrive") && !guarded &&
      code.immediates.size() == 1)
    return emitTurnBarrier(operands[0], static_cast<int>(code.immediates[0]),
                           code.has("sync"));
  for (auto *family : {asMemory, asSignal, asCopy, asMatrix})
    if (Instruction::Action action = family(code)) {
      emit(operands, results, action);
      return;
    }
  fault("the simulator does not know the instruction ", code.opcode);
}

} // namespace tilewright::sim
