//===- Print.cpp - Signatures, and pieces of the printed syntax -----------===//

#include "dialect/tile/Print.h"

#include "dialect/tile/Size.h"

#include <charconv>

using namespace mlir;

namespace tilewright::tile {

ParseResult leaveToFrontEnd(AsmParser &parser) {
  return parser.emitError(parser.getNameLoc(),
                          "the tile dialect is read by Tilewright's front end");
}

void printTrailer(OpAsmPrinter &printer, Type type) {
  printer << " : ";
  printShortType(printer, type);
}

/// The fewest digits that give `number` again, when they are read as an f64 and
/// rounded to its type.
static std::string shortestText(FloatAttr number) {
  std::array<char, 32> buffer;
  char *first = buffer.data(), *last = first + buffer.size();
  double exact = number.getValueAsDouble(), read = 0;
  StringRef text;
  for (int digits = 0; digits < 17; ++digits) {
    char *end =
        std::to_chars(first, last, exact, std::chars_format::scientific, digits)
            .ptr;
    text = StringRef(first, end - first);
    if (!text.getAsDouble(read) &&
        FloatAttr::get(number.getType(), read) == number)
      break;
  }
  auto [mantissa, power] = text.split('e');
  int exponent = 0;
  power.ltrim('+').getAsInteger(10, exponent);
  if (exponent < -4 || exponent > 15)
    return (mantissa + "e" + Twine(exponent)).str();
  // A whole number has no fewer digits for being rounded.
  bool isWhole = exact == std::trunc(exact);
  char *end = std::to_chars(first, last, isWhole ? exact : read,
                            std::chars_format::fixed)
                  .ptr;
  return std::string(first, end) + (isWhole ? ".0" : "");
}

void printNumber(AsmPrinter &printer, Attribute number) {
  if (auto integer = dyn_cast<IntegerAttr>(number)) {
    if (integer.getType().isInteger(1))
      printer << (integer.getValue().isOne() ? "true" : "false");
    else if (!integer.getType().isUnsignedInteger())
      printer << integer.getInt();
    else if (uint64_t value = integer.getUInt(); value > INT64_MAX)
      printer << "0x" << llvm::utohexstr(value);
    else
      printer << value;
    return;
  }
  APFloat value = cast<FloatAttr>(number).getValue();
  if (!value.isFinite()) {
    printer << (value.isNaN() ? "nan" : value.isNegative() ? "-inf" : "inf");
    return;
  }
  printer << shortestText(cast<FloatAttr>(number));
}

void printAxes(AsmPrinter &printer, ArrayRef<int32_t> axes) {
  printer << "[";
  llvm::interleaveComma(axes, printer);
  printer << "]";
}

static void printChoices(OpAsmPrinter &printer, StringRef open,
                         ArrayAttr choices, StringRef close) {
  if (choices.empty())
    return;
  printer << open;
  llvm::interleaveComma(
      choices.getAsRange<ChoiceAttr>(), printer, [&](ChoiceAttr choice) {
        printer << choice.getName().getValue() << " in [";
        llvm::interleaveComma(choice.getValues(), printer,
                              [&](Attribute value) {
                                if (auto type = dyn_cast<TypeAttr>(value))
                                  printShortType(printer, type.getValue());
                                else
                                  printer.printAttributeWithoutType(value);
                              });
        printer << "]";
        if (choice.getPreferred())
          printer << " = " << sizeToString(choice.getPreferred());
      });
  printer << close;
}

static void printParams(OpAsmPrinter &printer, KernelOp op, bool outputs) {
  auto args = llvm::make_filter_range(
      op.getBody()->getArguments(), [&](BlockArgument arg) {
        return (op.getParam(arg.getArgNumber()).getRole() == Role::Out) ==
               outputs;
      });
  if (outputs && args.empty())
    return;
  printer << (outputs ? " -> (" : "(");
  llvm::interleaveComma(args, printer, [&](BlockArgument arg) {
    ParamAttr param = op.getParam(arg.getArgNumber());
    printer << arg << ": " << (param.getRole() == Role::InOut ? "inout " : "")
            << (param.getOptional() ? "optional " : "");
    printShortType(printer, arg.getType());
    if (param.getReuses())
      printer << " reuses %" << param.getReuses().getValue();
    if (param.getBinds())
      printer << " as " << param.getBinds().getValue();
    if (param.getDefaultValue()) {
      printer << " = ";
      printNumber(printer, param.getDefaultValue());
    }
  });
  printer << ")";
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << (isPublic() ? " " : " private ");
  printer.printSymbolName(getSymName());
  printChoices(printer, "<", getChoices(), ">");
  printParams(printer, *this, false);
  printParams(printer, *this, true);
  printChoices(printer, " tune(", getTunables(), ")");
  if (isKernel())
    printer << " grid("
            << llvm::join(llvm::map_to_vector(getGrid(), sizeToString), ", ")
            << ")";
  printer.printOptionalAttrDictWithKeyword(
      (*this)->getAttrs(),
      {getSymNameAttrName(), getSymVisibilityAttrName(), getChoicesAttrName(),
       getTunablesAttrName(), getParamsAttrName(), getGridAttrName()});
  printer << " ";
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  for (auto [arg, param] :
       llvm::zip(region.getArguments(), getParams().getAsRange<ParamAttr>()))
    setName(arg, param.getName());
}

} // namespace tilewright::tile
