//===- PtxOp.cpp - Instructions that the author writes --------------------===//
//
// The text may only compute one element from others. That keeps an op
// memory-safe, and lets the passes copy, move and drop it as they do any
// elementwise op.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr StringLiteral kInstructions =
    "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div "
    "dp2a dp4a ex2 fma fns lg2 lop3 mad mad24 madc max min mov mul mul24 neg "
    "not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct "
    "sqrt sub subc szext tanh testp xor .reg";

void PtxOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printString(getText());
  printer << " (" << getInputs() << ") as " << getMeaning();
}

/// The numbers after each `$` in `text`; -1 where there is none.
static SmallVector<int64_t> operandsIn(StringRef text) {
  SmallVector<int64_t> numbers;
  for (StringRef rest : llvm::drop_begin(llvm::split(text, '$')))
    if (rest.take_while(llvm::isDigit).getAsInteger(10, numbers.emplace_back()))
      numbers.back() = -1;
  return numbers;
}

static LogicalResult verifyText(PtxOp op, StringRef text) {
  for (char c : text)
    if (!llvm::isAlnum(c) && !StringRef(" \t\r\n$_.,;{}@!|+-<>").contains(c))
      return op.emitError() << "ptx cannot hold '" << c
                            << "': it takes no addresses, special registers, "
                               "labels or comments";
  for (int64_t number : operandsIn(text))
    if (number < 0 || number > std::ssize(op.getInputs()))
      return op.emitError() << "this ptx can name only $0, its result, to $"
                            << op.getInputs().size();
  int64_t depth = 0;
  for (char c : text)
    if ((depth += (c == '{') - (c == '}')) < 0)
      break;
  if (depth != 0)
    return op.emitError("the braces in this ptx do not match");

  bool writesResult = false;
  for (StringRef statement : llvm::split(text, ';')) {
    statement = statement.ltrim(" \t\r\n{}");
    if (statement.starts_with("@"))
      statement = statement.drop_until(llvm::isSpace).ltrim();
    if (statement.empty())
      continue;
    StringRef name =
        statement.take_front(statement.find_first_of(". \t\r\n", 1));
    if (!llvm::is_contained(llvm::split(kInstructions, ' '), name))
      return op.emitError()
             << "ptx cannot use '" << name
             << "', only what computes on registers: " << kInstructions;
    // The destination is a register, or several in braces.
    bool isGroup = statement.find('{') < statement.find(',');
    for (int64_t number :
         operandsIn(statement.split(isGroup ? '}' : ',').first)) {
      if (number != 0)
        return op.emitError() << "ptx cannot write to its operand $" << number
                              << "; declare a register with .reg";
      writesResult = true;
    }
  }
  return writesResult ? success()
                      : op.emitError("this ptx never writes its result, $0");
}

LogicalResult PtxOp::verify() {
  if (!getText())
    return emitError("ptx needs its text");
  for (Type type : getInputs().getTypes())
    if (failed(verifyType(*this, "each operand", type,
                          withElement(getType(), elementOf(type)))))
      return failure();
  if (failed(
          verifyType(*this, "the result", getType(), getMeaning().getType())))
    return failure();
  return verifyText(*this, getText());
}

} // namespace tilewright::tile
