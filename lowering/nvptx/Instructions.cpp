//===- Instructions.cpp - Single instructions of the GPU ------------------===//

#include "lowering/nvptx/Instructions.h"

#include "lowering/nvptx/Assembly.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tilewright::lowering {

/// The vector that `elements` were all taken from, in order, if any.
static Value sourceOf(ValueRange elements) {
  auto first = elements[0].getDefiningOp<LLVM::ExtractElementOp>();
  bool whole =
      first &&
      first.getVector().getType().getNumElements() == std::ssize(elements) &&
      llvm::all_of(llvm::enumerate(elements), [&](auto each) {
        auto taken =
            each.value().template getDefiningOp<LLVM::ExtractElementOp>();
        return taken && taken.getVector() == first.getVector() &&
               ThreadBuilder::asInteger(taken.getPosition()) ==
                   static_cast<int64_t>(each.index());
      });
  return whole ? first.getVector() : Value();
}

Value emitVector(ThreadBuilder &b, ValueRange elements) {
  if (Value whole = sourceOf(elements))
    return whole;
  Value vector = b.pure<LLVM::PoisonOp>(
      VectorType::get(std::ssize(elements), elements[0].getType()));
  for (auto [index, element] : llvm::enumerate(elements))
    vector = b.pure<LLVM::InsertElementOp>(vector, element,
                                           b.i32(static_cast<int64_t>(index)));
  return vector;
}

Values emitElements(ThreadBuilder &b, Value vector) {
  Values elements;
  for (int64_t index :
       llvm::seq(cast<VectorType>(vector.getType()).getNumElements()))
    elements.push_back(b.pure<LLVM::ExtractElementOp>(vector, b.i32(index)));
  return elements;
}

Values regroup(ThreadBuilder &b, ValueRange values, Type to) {
  unsigned fromBits = values[0].getType().getIntOrFloatBitWidth(),
           toBits = to.getIntOrFloatBitWidth();
  Values results;
  size_t step = std::max(toBits / fromBits, 1U);
  for (size_t i = 0; i < values.size(); i += step) {
    if (fromBits == toBits)
      results.push_back(values[i].getType() == to
                            ? values[i]
                            : b.pure<arith::BitcastOp>(to, values[i]));
    else if (fromBits < toBits)
      results.push_back(
          b.pure<LLVM::BitcastOp>(to, emitVector(b, values.slice(i, step))));
    else
      results.append(emitElements(
          b, b.pure<LLVM::BitcastOp>(VectorType::get(fromBits / toBits, to),
                                     values[i])));
  }
  return results;
}

namespace {
/// How elements sit in the registers of one memory instruction. A boolean is a
/// byte in memory, and a lone byte travels in a 16-bit register.
struct Packing {
  Packing(ThreadBuilder &b, Type element, int64_t count)
      : b(b), element(element), bytes(count * tile::byteSize(element)),
        stored(element.isInteger(1) ? b.getI8Type() : element),
        word(b.getIntegerType(8 * std::min<int64_t>(bytes, 4))) {}

  Values pack(ValueRange elements) const {
    Values words =
        regroup(b,
                llvm::map_to_vector(elements,
                                    [&](Value value) {
                                      return element == stored
                                                 ? value
                                                 : b.resize(value, stored);
                                    }),
                word);
    if (bytes == 1)
      words[0] = b.resize(words[0], b.getI16Type());
    return words;
  }

  Values unpack(Values words) const {
    if (bytes == 1)
      words[0] = b.resize(words[0], word);
    Values elements = regroup(b, words, stored);
    if (element != stored)
      for (Value &value : elements)
        value = b.compare(Compare::ne, value, b.like(value, 0));
    return elements;
  }

  /// ".v4.b32"
  std::string suffix() const {
    return (bytes > 4 ? ".v" + std::to_string(bytes / 4) : "") + ".b" +
           std::to_string(word.getIntOrFloatBitWidth());
  }

  ThreadBuilder &b;
  Type element;
  int64_t bytes;
  Type stored, word;
};

} // namespace

std::string nameOf(Space space) {
  return space == Space::Global   ? ".global"
         : space == Space::Shared ? ".shared"
                                  : ".shared::cluster";
}

Values emitLoad(ThreadBuilder &b, Space space, Destination from, int64_t count,
                Value fallback) {
  Values fallbacks(count, fallback);
  if (ThreadBuilder::asInteger(from.predicate) == 0)
    return fallbacks;
  Packing packing(b, fallback.getType(), count);
  Values words = packing.pack(fallbacks);
  Assembly code(b);
  std::string text = "ld" + nameOf(space) + packing.suffix() + " " +
                     code.results(ValueRange(words).getTypes());
  text += ", " + code.address(from.address);
  return packing.unpack(
      code.emit(code.guard(from.predicate, words) + text, true));
}

void emitStore(ThreadBuilder &b, Space space, Destination to,
               ValueRange elements) {
  if (ThreadBuilder::asInteger(to.predicate) == 0)
    return;
  Packing packing(b, elements[0].getType(), std::ssize(elements));
  Assembly code(b);
  std::string text =
      "st" + nameOf(space) + packing.suffix() + " " + code.address(to.address);
  text += ", " + code.operands(packing.pack(elements));
  code.emit(code.guard(to.predicate) + text, true);
}

void emitPrefetch(ThreadBuilder &b, Destination from) {
  Assembly code(b);
  code.emitIf(from.predicate,
              "prefetch.global.L2 " + code.address(from.address));
}

static ModuleOp moduleOf(ThreadBuilder &b) {
  return b.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
}

/// The module's symbol `name`, which `declare` makes if it is not there yet.
template <typename Op>
static Op symbolOf(ThreadBuilder &b, StringRef name,
                   function_ref<Op()> declare) {
  ModuleOp module = moduleOf(b);
  if (auto known = module.lookupSymbol<Op>(name))
    return known;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(module.getBody());
  return declare();
}

Value emitSharedBase(ThreadBuilder &b, unsigned alignment) {
  constexpr StringLiteral name = "__tw_shared";
  auto memory = symbolOf<LLVM::GlobalOp>(b, name, [&] {
    return LLVM::GlobalOp::create(b, LLVM::LLVMArrayType::get(b.getI8Type(), 0),
                                  /*isConstant=*/false, LLVM::Linkage::External,
                                  name, Attribute(), alignment,
                                  /*addrSpace=*/3);
  });
  return b.pure<LLVM::PtrToIntOp>(b.getI32Type(),
                                  b.pure<LLVM::AddressOfOp>(memory));
}

Value emitClusterAddress(ThreadBuilder &b, Value address, Value rank) {
  Assembly code(b);
  std::string text = "mapa.shared::cluster.u32 " + code.results(b.getI32Type());
  text += ", " + code.operands(address);
  text += ", " + code.operands(rank);
  return code.emit(text, false).front();
}

Value emitShuffle(ThreadBuilder &b, Value value, Value lane, bool relative) {
  if (matchPattern(value, m_Constant()))
    return value;
  Packing packing(b, value.getType(), 1);
  Values words = packing.pack(value);
  for (Value &word : words) {
    // Like a pure op, a shuffle that was made already gives the same value.
    Value moved = b.pure<NVVM::ShflOp>(
        b.getI32Type(), b.i32(-1), b.narrow(word), lane, b.i32(31),
        relative ? NVVM::ShflKind::bfly : NVVM::ShflKind::idx, UnitAttr());
    word = b.resize(moved, word.getType());
  }
  return packing.unpack(words).front();
}

Value emitMaskedOr(ThreadBuilder &b, Value value, Value mask, Value rest) {
  Assembly code(b);
  std::string text = "lop3.b32 " + code.results(b.getI32Type());
  for (Value operand : {value, mask, rest})
    text += ", " + code.operands(operand);
  // The truth table of a & b | c.
  return code.emit(text + ", 234", false).front();
}

Value emitApproximation(ThreadBuilder &b, StringRef instruction,
                        ValueRange operands) {
  Assembly code(b);
  std::string text = instruction.str() + " " + code.results(b.getF32Type());
  for (Value operand : operands)
    text += ", " + code.operands(operand);
  return code.emit(text, false).front();
}

Value emitIntrinsic(ThreadBuilder &b, StringRef name, Type result,
                    ValueRange operands) {
  return b.pure<LLVM::CallIntrinsicOp>(result, b.getStringAttr("llvm." + name),
                                       operands);
}

static LLVM::CallOp emitCall(ThreadBuilder &b, StringRef name, Type result,
                             ValueRange operands) {
  auto function = symbolOf<LLVM::LLVMFuncOp>(b, name, [&] {
    return LLVM::LLVMFuncOp::create(
        b, name,
        LLVM::LLVMFunctionType::get(result,
                                    llvm::to_vector(operands.getTypes())));
  });
  return LLVM::CallOp::create(b, function, operands);
}

Value emitMathCall(ThreadBuilder &b, StringRef name, ValueRange operands) {
  Type type = operands[0].getType();
  return b.simplify(emitCall(
      b, ("__nv_" + name + (type.isF32() ? "f" : "")).str(), type, operands));
}

void emitPrintf(ThreadBuilder &b, StringRef format, ValueRange values) {
  auto pointer = LLVM::LLVMPointerType::get(b.getContext());
  std::string name =
      "__tw_format_" + llvm::utohexstr(llvm::xxh3_64bits(format));
  auto text = symbolOf<LLVM::GlobalOp>(b, name, [&] {
    return LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI8Type(), format.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Internal, name,
        b.getStringAttr(format.str() + '\0'));
  });
  Value buffer;
  {
    // In the entry block, so that a loop does not grow the stack.
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&b.getInsertionBlock()
                                    ->getParent()
                                    ->getParentOfType<LLVM::LLVMFuncOp>()
                                    .front());
    Value count = arith::ConstantIntOp::create(b, std::ssize(values), 32);
    buffer = LLVM::AllocaOp::create(b, pointer, b.getI64Type(), count,
                                    /*alignment=*/8);
  }
  for (auto [index, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(
        b, value,
        LLVM::GEPOp::create(
            b, pointer, b.getI64Type(), buffer,
            ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(index)}));
  emitCall(b, "vprintf", b.getI32Type(),
           {b.pure<LLVM::AddressOfOp>(text), buffer});
}

Value emitRegister(ThreadBuilder &b, Register which, int64_t limit) {
  auto range = LLVM::ConstantRangeAttr::get(
      b.getContext(), APInt(32, which == Register::GridDimX), APInt(32, limit));
  Type type = b.getI32Type();
  switch (which) {
  case Register::ThreadId:
    return b.pure<NVVM::ThreadIdXOp>(type, range);
  case Register::BlockIdX:
    return b.pure<NVVM::BlockIdXOp>(type, range);
  case Register::BlockIdY:
    return b.pure<NVVM::BlockIdYOp>(type, range);
  case Register::BlockIdZ:
    return b.pure<NVVM::BlockIdZOp>(type, range);
  case Register::GridDimX:
    return b.pure<NVVM::GridDimXOp>(type, range);
  }
  llvm_unreachable("every register is handled");
}

Value emitAnyLane(ThreadBuilder &b, Value condition) {
  return NVVM::VoteSyncOp::create(b, b.getI1Type(), b.i32(-1), condition,
                                  NVVM::VoteSyncKind::any);
}

void emitSync(ThreadBuilder &b, Sync sync) {
  switch (sync) {
  case Sync::Block:
    NVVM::Barrier0Op::create(b);
    return;
  case Sync::Warp:
    NVVM::SyncWarpOp::create(b, b.i32(-1));
    return;
  case Sync::ClusterArrive:
    NVVM::ClusterArriveOp::create(b, UnitAttr());
    return;
  case Sync::PublishCounters:
    NVVM::FenceMbarrierInitOp::create(b);
    NVVM::ClusterArriveRelaxedOp::create(b, UnitAttr());
    return;
  case Sync::ClusterWait:
    NVVM::ClusterWaitOp::create(b, UnitAttr());
    return;
  case Sync::AwaitEarlierKernels:
    NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
    return;
  case Sync::AdmitNextKernel:
    NVVM::GriddepcontrolOp::create(b,
                                   NVVM::GridDepActionKind::launch_dependents);
    return;
  }
}

} // namespace tilewright::lowering
