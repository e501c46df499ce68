//===- LowerPtx.cpp - The author's own instructions -----------------------===//

#include "lowering/KernelLowering.h"
#include "lowering/nvptx/Assembly.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

/// PTX has no register of 8 bits, and takes halves as plain bits.
static Value toRegister(KernelLowering &k, Value tile, int64_t reg) {
  ThreadBuilder &b = k.b;
  Value value = k.valuesOf(tile)[reg];
  Type element = elementOf(tile);
  if (element.isInteger(1) || tile::byteSize(element) > 2)
    return value;
  if (tile::byteSize(element) == 2)
    return regroup(b, value, b.getI16Type())[0];
  return element.isSignlessInteger() ? b.resize(value, b.getI16Type())
                                     : b.resizeUnsigned(value, b.getI16Type());
}

void lowerPtx(KernelLowering &k, PtxOp op) {
  ThreadBuilder &b = k.b;
  Type type = registerType(elementOf(op.getType()));
  Values registers;
  for (int64_t reg = 0; reg < k.layoutOf(op).numRegisters(); ++reg) {
    Value meaning = toRegister(k, op.getMeaning(), reg);
    Assembly code(b);
    code.results(meaning.getType());
    for (Value input : op.getInputs())
      code.operands(toRegister(k, input, reg));
    Value result = code.emitBlock(op.getText(), meaning);
    registers.push_back(type.isInteger() ? b.resize(result, type)
                                         : regroup(b, result, type)[0]);
  }
  k.define(op, registers);
}

} // namespace tilewright::lowering
