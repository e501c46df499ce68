//===- Signature.cpp - An op's signature as C structs ---------------------===//

#include "runtime/api/Signature.h"

#include "runtime/call/Frame.h"

namespace tilewright::rt {

static_assert(TW_I1 == int(DType::I1) && TW_I64 == int(DType::I64) &&
              TW_BF16 == int(DType::BF16) && TW_F64 == int(DType::F64) &&
              TW_U64 == int(DType::U64) && TW_F8E5M2 == int(DType::F8E5M2));
static_assert(TW_ROLE_OUT == int(Param::Role::Out));
static_assert(TW_SYMBOL_TUNABLE == 1 + int(SizeSymbol::Kind::Tunable));

Signature::Signature(const OpPlan &op) {
  for (const TypeSymbol &symbol : op.types) {
    std::vector<int64_t> &choices = typeChoices.emplace_back();
    for (DType type : symbol.choices)
      choices.push_back(static_cast<int64_t>(type));
    symbols.push_back(
        {symbol.name.c_str(), TW_SYMBOL_TYPE, choices.size(), choices.data()});
  }
  for (const SizeSymbol &symbol : op.sizes)
    symbols.push_back({symbol.name.c_str(),
                       tw_symbol_kind(1 + int(symbol.kind)),
                       symbol.choices.size(), symbol.choices.data()});

  for (const Param &param : op.params) {
    Axes &own = axes.emplace_back();
    own.texts.reserve(param.axes.size());
    for (const Axis &axis : param.axes) {
      own.texts.push_back(exprText(op, axis.extent));
      own.pointers.push_back(own.texts.back().c_str());
      own.folds.push_back(axis.folds);
    }
    tw_arg fallback = tw_arg_of_kind(TW_ARG_NONE);
    if (const std::optional<Expr> &value = param.defaultValue)
      fallback = value->kind == Expr::Kind::Float ? tw_arg_float(value->real)
                                                  : tw_arg_int(value->integer);
    int firstSize = static_cast<int>(op.types.size());
    params.push_back({.name = param.name.c_str(),
                      .role = tw_role(param.role),
                      .is_view = param.isView,
                      .type_symbol = param.type.symbol,
                      .dtype = tw_dtype(param.type.fixed),
                      .rank = static_cast<int32_t>(param.axes.size()),
                      .axes = own.pointers.data(),
                      .folds = own.folds.data(),
                      .optional = param.optional,
                      .reuses = param.reuses,
                      .binds = param.binds < 0 ? -1 : firstSize + param.binds,
                      .default_value = fallback});
    numOutputs += param.role == Param::Role::Out;
  }
}

} // namespace tilewright::rt
