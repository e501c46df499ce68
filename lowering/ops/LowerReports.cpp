//===- LowerReports.cpp - Check and print ---------------------------------===//

#include "lowering/KernelLowering.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

std::string describeLocation(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "<unknown>";
  return (place.getFilename().getValue() + ":" + Twine(place.getLine()) + ":" +
          Twine(place.getColumn()))
      .str();
}

void lowerCheck(KernelLowering &k, CheckOp op) {
  ThreadBuilder &b = k.b;
  Value holds = b.boolean(true);
  for (Value element : k.valuesOf(op.getCondition()))
    holds = b.bitAnd(holds, element);
  k.code.checks.push_back(
      {op.getMessage().str(), describeLocation(op.getLoc())});
  Value reports = b.bitAnd(b.bitNot(holds),
                           k.holdsFirstCopy(k.layoutOf(op.getCondition())));
  k.awaitEarlierKernels();
  emitStore(b, Space::Global,
            {k.param({rt::KernelParam::Kind::ErrorWord}), reports},
            b.i32(std::ssize(k.code.checks)));
}

void lowerPrint(KernelLowering &k, PrintOp op) {
  ThreadBuilder &b = k.b;
  ShapeRef shape = shapeOf(op.getValue());
  Type element = elementOf(op.getValue());
  auto list = [](size_t count) {
    return "[" + llvm::join(SmallVector<StringRef>(count, "%lld"), ", ") + "]";
  };
  size_t gridRank = k.kernel.getGrid().size();
  std::string format = list(gridRank) + " ";
  for (char c : op.getLabel())
    format.append(c == '%' ? 2 : c != 0, c);
  format += (shape.empty() ? "" : list(shape.size())) + " = ";
  format += element.isUnsignedInteger() ? "%llu\n"
            : element.isInteger()       ? "%lld\n"
            : element.isF64()           ? "%.17g\n"
                                        : "%.9g\n";

  Layout layout = k.layoutOf(op.getValue());
  k.awaitEarlierKernels();
  for (int64_t reg = 0; reg < layout.numRegisters(); ++reg) {
    Values fields = llvm::map_to_vector<8>(
        llvm::seq<unsigned>(gridRank),
        [&](unsigned axis) { return k.programId(axis); });
    for (unsigned axis = 0; axis < shape.size(); ++axis) {
      AxisBits bits(shape, axis);
      Value thread = k.threadPart(
          layout, [&](int64_t basis) { return bits.coordinate(basis); });
      fields.push_back(b.widen(
          b.add(thread, b.i32(bits.coordinate(layout.element({reg}))))));
    }
    Value value = k.valuesOf(op.getValue())[reg];
    fields.push_back(
        emitCast(k, value, element,
                 element.isInteger() ? Type(b.getI64Type()) : b.getF64Type()));
    Value prints = b.bitAnd(k.holdsFirstCopy(layout),
                            op.getMask() ? k.valuesOf(op.getMask())[reg]
                                         : b.boolean(true));
    b.branch(
        prints,
        [&] {
          emitPrintf(b, format, fields);
          return Values();
        },
        [] { return Values(); });
  }
}

} // namespace tilewright::lowering
