//===- Assembly.cpp - One instruction of inline assembly ------------------===//

#include "lowering/nvptx/Assembly.h"

#include "lowering/Lowering.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace tilewright::lowering {

static std::string constraintOf(Type type) {
  if (isa<FloatType>(type))
    return type.isF64() ? "d" : "f";
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 1 ? "b" : bits == 16 ? "h" : bits == 32 ? "r" : "l";
}

static std::string group(ArrayRef<std::string> names) {
  return names.size() == 1 ? names.front()
                           : "{" + llvm::join(names, ", ") + "}";
}

std::string Assembly::next(const std::string &constraint) {
  constraints.push_back(constraint);
  return "$" + std::to_string(constraints.size() - 1);
}

std::string Assembly::results(TypeRange types) {
  return group(llvm::map_to_vector(types, [&](Type type) {
    resultTypes.push_back(type);
    return next("=" + constraintOf(type));
  }));
}

std::string Assembly::operands(ValueRange values) {
  return group(llvm::map_to_vector(values, [&](Value value) {
    inputs.push_back(value);
    return next(constraintOf(value.getType()));
  }));
}

void Assembly::tie(ValueRange values) {
  for (auto [index, value] : llvm::enumerate(values)) {
    inputs.push_back(value);
    next(std::to_string(index));
  }
}

std::string Assembly::guard(Value predicate, ValueRange fallbacks) {
  if (ThreadBuilder::asInteger(predicate) == 1)
    return "";
  tie(fallbacks);
  return "@" + operands(predicate) + " ";
}

Values Assembly::emit(const std::string &text, bool hasEffects) {
  Type type =
      resultTypes.size() > 1
          ? LLVM::LLVMStructType::getLiteral(b.getContext(), resultTypes)
      : resultTypes.empty() ? Type()
                            : resultTypes.front();
  auto op = LLVM::InlineAsmOp::create(
      b, type, inputs, text + ";", llvm::join(constraints, ","), hasEffects,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  if (resultTypes.size() <= 1)
    return hasEffects ? Values(op->getResults()) : Values{b.simplify(op)};
  return llvm::map_to_vector<8>(
      llvm::seq(std::ssize(resultTypes)), [&](int64_t index) -> Value {
        return LLVM::ExtractValueOp::create(b, op.getRes(), index);
      });
}

Value Assembly::emitBlock(StringRef text, Value meaning) {
  text = text.rtrim();
  inputs.push_back(meaning);
  // The result may be written before the last operand is read.
  constraints.front().insert(1, "&");
  auto op = LLVM::InlineAsmOp::create(
      b, resultTypes.front(), inputs,
      ("{ " + text +
       (text.ends_with(";") || text.ends_with("}") ? " }" : "; }"))
          .str(),
      llvm::join(constraints, ","), /*has_side_effects=*/false,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  op->setAttr(kHasMeaning, b.getUnitAttr());
  return b.simplify(op);
}

void Assembly::emitIf(Value predicate, const std::string &text) {
  if (ThreadBuilder::asInteger(predicate) != 0)
    emit(guard(predicate) + text, true);
}

} // namespace tilewright::lowering
