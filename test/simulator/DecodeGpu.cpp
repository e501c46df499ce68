//===- DecodeGpu.cpp - Registers, shuffles and printf ---------------------===//

#include "test/simulator/Decoder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <cstdio>

using namespace mlir;

namespace tilewright::sim {

MLIRContext &Decoder::context() {
  static thread_local MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<arith::ArithDialect, scf::SCFDialect, LLVM::LLVMDialect,
                      NVVM::NVVMDialect>();
  return context;
}

/// The operands are a mask of lanes, the value, a lane and a limit.
static Instruction::Action shuffle(bool relative) {
  return [relative](Machine &machine, const Instruction &self) {
    const Word *values = machine[self.operands[1]];
    Word *results = machine[self.results[0]];
    machine.forEachGroup(kWarpSize, "shuffle", [&](ArrayRef<int> warp) {
      for (int thread : warp) {
        if (machine.defined(self.operands[0], thread, "a mask") != UINT32_MAX ||
            machine.defined(self.operands[3], thread, "a limit") !=
                kWarpSize - 1)
          fault("the simulator knows only shuffles of a whole warp");
        uint64_t lane =
            machine.defined(self.operands[2], thread, "a lane") % kWarpSize;
        results[thread] = values[(relative ? thread : warp[0]) ^ lane];
      }
    });
  };
}

/// The operands are a mask of lanes and the condition.
static void voteAny(Machine &machine, const Instruction &self) {
  machine.forEachGroup(kWarpSize, "vote", [&](ArrayRef<int> warp) {
    if (machine.defined(self.operands[0], warp[0], "a mask") != UINT32_MAX)
      fault("the simulator knows only votes of a whole warp");
    uint64_t any = 0;
    for (int thread : warp)
      any |= machine.defined(self.operands[1], thread, "a vote");
    for (int thread : warp)
      machine[self.results[0]][thread] = {any};
  });
}

bool Decoder::decodeGpu(Operation *op) {
  if (isa<LLVM::InlineAsmOp>(op)) {
    decodeAssembly(op);
    return true;
  }
  if (auto move = dyn_cast<NVVM::ShflOp>(op)) {
    bool relative = move.getKind() == NVVM::ShflKind::bfly;
    if (!relative && move.getKind() != NVVM::ShflKind::idx)
      return false;
    emit(slotsOf(op->getOperands()), define(op->getResults()),
         shuffle(relative));
    return true;
  }
  if (auto vote = dyn_cast<NVVM::VoteSyncOp>(op);
      vote && vote.getKind() == NVVM::VoteSyncKind::any) {
    emit(slotsOf(op->getOperands()), define(op->getResults()), voteAny);
    return true;
  }
  if (isa<LLVM::PtrToIntOp>(op)) {
    alias(op->getResults(), slotsOf(op->getOperands()));
    return true;
  }
  if (auto address = dyn_cast<LLVM::AddressOfOp>(op)) {
    SymbolTableCollection tables;
    LLVM::GlobalOp global = address.getGlobal(tables);
    // Strings live as long as the context.
    auto text = dyn_cast_if_present<StringAttr>(global.getValueOrNull());
    if (!text)
      program.sharedBase =
          llvm::alignTo(program.sharedBase, global.getAlignment().value_or(1));
    emitConstant(
        define(op->getResults())[0],
        {text ? reinterpret_cast<uint64_t>(text.data()) : program.sharedBase});
    return text || global.getAddrSpace() == 3;
  }
  return decodeRegister(op) || decodeSync(op) || decodePrinting(op);
}

bool Decoder::decodeRegister(Operation *op) {
  using Reader = uint64_t (*)(const Machine &, int thread);
#define READ(value) [](const Machine &m, int t) -> uint64_t { return value; }
  static const llvm::StringMap<Reader> kReaders = {
      {"nvvm.read.ptx.sreg.tid.x", READ(t % m.geometry.blockSize)},
      {"nvvm.read.ptx.sreg.ctaid.x",
       READ(m.blockIndex[0] + m.ordering.blockOf(t))},
      {"nvvm.read.ptx.sreg.ctaid.y", READ(m.blockIndex[1])},
      {"nvvm.read.ptx.sreg.ctaid.z", READ(m.blockIndex[2])},
      {"nvvm.read.ptx.sreg.nctaid.x", READ(m.geometry.grid[0])}};
#undef READ
  Reader read = kReaders.lookup(op->getName().getStringRef());
  if (!read)
    return false;
  auto range = op->getAttrOfType<LLVM::ConstantRangeAttr>("range");
  uint64_t least = range ? range.getLower().getZExtValue() : 0;
  uint64_t limit = range ? range.getUpper().getZExtValue() : UINT64_MAX;
  emit({}, define(op->getResults()),
       [=](Machine &machine, const Instruction &self) {
         for (int thread : machine.active) {
           uint64_t value = read(machine, thread);
           machine[self.results[0]][thread] = {value,
                                               value < least || value >= limit};
         }
       });
  return true;
}

template <typename T>
static T *pointerIn(Machine &machine, Slot slot, int thread) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<T *>(machine.defined(slot, thread, "a pointer"));
}

/// Each conversion takes one word of `values`.
static void print(StringRef format, const uint64_t *values) {
  while (!format.empty()) {
    if (format.consume_front("%lld"))
      std::printf("%lld", static_cast<long long>(*values++));
    else if (int digits = 0; format.consume_front("%.") &&
                             !format.consumeInteger(10, digits) &&
                             format.consume_front("g"))
      std::printf("%.*g", digits, std::bit_cast<double>(*values++));
    else if (format.consume_front("%") && !format.starts_with("%"))
      fault("the simulator does not know this conversion of printf");
    else
      std::putchar(std::exchange(format, format.drop_front()).front());
  }
  std::fflush(stdout);
}

/// `vprintf`, and the array of 64-bit words that holds its arguments.
bool Decoder::decodePrinting(Operation *op) {
  Instruction::Action action;
  if (isa<LLVM::AllocaOp>(op)) {
    action = [](Machine &machine, const Instruction &self) {
      for (int thread : machine.active) {
        uint64_t count = machine.defined(self.operands[0], thread, "a size");
        machine[self.results[0]][thread] = {reinterpret_cast<uint64_t>(
            machine.locals.emplace_back(count).data())};
      }
    };
  } else if (auto element = dyn_cast<LLVM::GEPOp>(op)) {
    if (op->getNumOperands() != 1 || !element.getElemType().isInteger(64))
      return false;
    emitElementwise(op, [index = element.getRawConstantIndices()[0]](auto *x) {
      return Word{x[0] + index * sizeof(uint64_t)};
    });
    return true;
  } else if (isa<LLVM::StoreOp>(op) &&
             widthOf(op->getOperand(0).getType()) == 64) {
    action = [](Machine &machine, const Instruction &self) {
      for (int thread : machine.active)
        *pointerIn<uint64_t>(machine, self.operands[1], thread) =
            machine.defined(self.operands[0], thread, "a value to print");
    };
  } else if (auto call = dyn_cast<LLVM::CallOp>(op);
             call && call.getCallee() == "vprintf") {
    action = [](Machine &machine, const Instruction &self) {
      for (int thread : machine.active)
        print(pointerIn<char>(machine, self.operands[0], thread),
              pointerIn<uint64_t>(machine, self.operands[1], thread));
    };
  } else {
    return false;
  }
  emit(slotsOf(op->getOperands()), define(op->getResults()), action);
  return true;
}

} // namespace tilewright::sim
