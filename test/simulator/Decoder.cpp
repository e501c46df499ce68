//===- Decoder.cpp - Values, constants and vectors ------------------------===//

#include "test/simulator/Decoder.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace tilewright::sim {

unsigned widthOf(Type type) {
  return getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

DType floatTypeOf(Type type) {
  type = getElementTypeOrSelf(type);
  return type.isF16()    ? DType::F16
         : type.isBF16() ? DType::BF16
         : type.isF32()  ? DType::F32
                         : DType::F64;
}

static size_t countScalars(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements();
  auto fields = dyn_cast<LLVM::LLVMStructType>(type);
  return fields ? fields.getBody().size() : 1;
}

Program Program::decode(const std::string &text) {
  auto module = parseSourceString<ModuleOp>(text, &Decoder::context());
  if (!module)
    fault("the per-thread IR does not parse and verify");
  Program program;
  program.text = text;
  for (Operation &op : *module->getBody()) {
    if (op.getName().getStringRef() != "llvm.func" || op.getRegion(0).empty())
      continue;
    if (auto registers = op.getAttrOfType<IntegerAttr>("nvvm.maxnreg"))
      program.registersAtLaunch = registers.getInt();
    Decoder(program).decodeKernel(op.getRegion(0).front());
  }
  shareSlots(program);
  return program;
}

void Decoder::decodeKernel(mlir::Block &entry) {
  program.params = define(entry.getArguments());
  decodeOps(entry);
}

Slots Decoder::slotsOf(ValueRange values) {
  Slots all;
  for (Value value : values)
    all.append(slotsOf(value));
  return all;
}

Slots Decoder::define(ValueRange values) {
  for (Value value : values)
    for (size_t i = countScalars(value.getType()); i > 0; --i)
      slots[value].push_back(program.numSlots++);
  return slotsOf(values);
}

void Decoder::alias(ValueRange values, ArrayRef<Slot> existing) {
  for (Value value : values) {
    size_t count = countScalars(value.getType());
    slots[value] = Slots(existing.take_front(count));
    existing = existing.drop_front(count);
  }
}

Instruction &Decoder::emit(Slots operands, Slots results,
                           Instruction::Action action) {
  current->push_back({.action = std::move(action),
                      .operands = std::move(operands),
                      .results = std::move(results),
                      .line = line});
  return current->back();
}

void Decoder::emitConstant(Slot result, Word word) {
  emit({}, {result}, [word](Machine &machine, const Instruction &self) {
    Word *words = machine[self.results[0]];
    for (int thread : machine.active)
      words[thread] = word;
  });
}

void Decoder::emitCopy(const Slots &from, const Slots &to) {
  emit(from, to, [](Machine &machine, const Instruction &self) {
    // All are read first, since a loop may swap the values that it carries.
    SmallVector<Word> words(self.operands.size());
    for (int thread : machine.active) {
      for (auto [word, slot] : llvm::zip(words, self.operands))
        word = machine[slot][thread];
      for (auto [word, slot] : llvm::zip(words, self.results))
        machine[slot][thread] = word;
    }
  });
}

void Decoder::emitFunction(Slots operands, Slot result, Function function) {
  emit(std::move(operands), {result},
       [function = std::move(function)](Machine &machine,
                                        const Instruction &self) {
         size_t last = self.operands.size() - 1;
         const Word *a = machine[self.operands[0]];
         const Word *b = machine[self.operands[std::min<size_t>(1, last)]];
         const Word *c = machine[self.operands[last]];
         Word *results = machine[self.results[0]];
         machine.forEachThread([&](int i) {
           std::array bits = {a[i].bits, b[i].bits, c[i].bits};
           if (!a[i].poison && !b[i].poison && !c[i].poison) {
             results[i] = function(bits.data());
             return;
           }
           for (const Word *operand : {a, b, c})
             operand[i].checkAwaited();
           results[i] = kPoison;
         });
       });
}

void Decoder::emitElementwise(Operation *op, const Function &function) {
  Slots results = define(op->getResults());
  for (size_t i = 0; i < results.size(); ++i)
    emitFunction(llvm::map_to_vector<4>(op->getOperands(),
                                        [&](Value v) { return slotsOf(v)[i]; }),
                 results[i], function);
}

void Decoder::decodeOps(mlir::Block &block) {
  unsigned outer = line;
  for (Operation &op : block.without_terminator()) {
    line = cast<FileLineColLoc>(op.getLoc()).getLine();
    Attribute number;
    if (op.getName().getStringRef() == "arith.constant" &&
        matchPattern(&op, m_Constant(&number))) {
      auto real = dyn_cast<FloatAttr>(number);
      APInt bits = real ? real.getValue().bitcastToAPInt()
                        : cast<IntegerAttr>(number).getValue();
      emitConstant(define(op.getResults())[0], {bits.getZExtValue()});
    } else if (!decodeArithmetic(&op) && !decodeVector(&op) &&
               !decodeGpu(&op) && !decodeControl(&op)) {
      fault("the simulator does not know this op: ",
            rt::split(program.text, '\n')[line - 1]);
    }
  }
  line = outer;
}

/// A bitcast between vectors of different lengths; the first element is lowest.
static Instruction::Action regroup(unsigned from, unsigned to) {
  return [from, to](Machine &machine, const Instruction &self) {
    for (int thread : machine.active) {
      Word all;
      for (auto [i, slot] : llvm::enumerate(self.operands)) {
        all.bits |= machine[slot][thread].bits << i * from;
        all.poison |= machine[slot][thread].poison;
      }
      for (auto [i, slot] : llvm::enumerate(self.results))
        machine[slot][thread] = {all.bits >> i * to & llvm::maxUIntN(to),
                                 all.poison};
    }
  };
}

bool Decoder::decodeVector(Operation *op) {
  StringRef name = op->getName().getStringRef();
  APInt index;
  bool indexed = op->getNumOperands() > 1 &&
                 matchPattern(op->getOperands().back(), m_ConstantInt(&index));
  if (name == "llvm.mlir.poison") {
    for (Slot slot : define(op->getResults()))
      emitConstant(slot, kPoison);
  } else if (name == "llvm.insertelement" && indexed) {
    Slots elements = slotsOf(op->getOperand(0));
    elements[index.getZExtValue()] = slotsOf(op->getOperand(1))[0];
    alias(op->getResults(), elements);
  } else if (name == "llvm.extractelement" && indexed) {
    alias(op->getResults(),
          Slots{slotsOf(op->getOperand(0))[index.getZExtValue()]});
  } else if (name == "llvm.extractvalue") {
    int64_t field = op->getAttrOfType<DenseI64ArrayAttr>("position")[0];
    alias(op->getResults(), Slots{slotsOf(op->getOperand(0))[field]});
  } else if (name == "llvm.bitcast" || name == "arith.bitcast") {
    unsigned from = widthOf(op->getOperand(0).getType());
    unsigned to = widthOf(op->getResult(0).getType());
    Slots source = slotsOf(op->getOperands());
    if (from == to)
      alias(op->getResults(), source);
    else if (from * source.size() <= 64)
      emit(source, define(op->getResults()), regroup(from, to));
    else
      return false;
  } else {
    return false;
  }
  return true;
}

} // namespace tilewright::sim
