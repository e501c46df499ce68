//===- PlanJson.cpp - Plans as JSON ---------------------------------------===//

#include "runtime/store/Json.h"

#include <nlohmann/json.hpp>

namespace tilewright::rt {

namespace {

// These spellings are the file format. They follow the enums of Plan.h.
constexpr std::string_view kExprs[] = {
    "int", "float", "slot", "dim", "present", "bits", "mappable", "stride",
    "add", "sub",   "mul",  "div", "rem",     "cdiv", "min",      "max",
    "eq",  "ne",    "lt",   "le",  "and",     "or",   "select",   "to_float"};
constexpr std::string_view kSymbols[] = {"size", "option", "tunable"};
constexpr std::string_view kRoles[] = {"in", "inout", "out"};
constexpr std::string_view kSteps[] = {"let",   "check",   "scratch",
                                       "slice", "permute", "launch",
                                       "for",   "if",      "limit"};
static_assert(std::size(kExprs) == size_t(Expr::Kind::ToFloat) + 1);
static_assert(std::size(kSteps) == size_t(Step::Kind::Limit) + 1);

Json write(const Step &step);
void read(const Json &value, Step &step);

Json write(int64_t number) { return number; }
void read(const Json &value, int64_t &number) { number = readInteger(value); }
void read(const Json &value, int &number) { number = readInt(value); }
void read(const Json &value, std::string &text) { value.get_to(text); }
Json write(DType type) { return dtypeName(type); }
void read(const Json &value, DType &type) { type = readDType(value); }

Json write(const TypeRef &type) {
  return type.symbol < 0 ? write(type.fixed) : Json(type.symbol);
}

void read(const Json &value, TypeRef &type) {
  if (value.is_string())
    type.fixed = readDType(value);
  else
    type.symbol = readInt(value);
}

bool hasSlot(Expr::Kind kind) {
  return kind == Expr::Kind::Slot || kind == Expr::Kind::Dim ||
         kind == Expr::Kind::Present || kind == Expr::Kind::Bits ||
         kind == Expr::Kind::Mappable || kind == Expr::Kind::Stride;
}

Json write(const Expr &expr) {
  if (expr.kind == Expr::Kind::Int)
    return expr.integer;
  Json list = Json::array({kExprs[size_t(expr.kind)]});
  // As text, since JSON has no infinity.
  if (expr.kind == Expr::Kind::Float)
    list.push_back(cat(expr.real));
  if (hasSlot(expr.kind))
    list.push_back(expr.integer);
  for (const Expr &operand : expr.operands)
    list.push_back(write(operand));
  return list;
}

void read(const Json &value, Expr &expr) {
  if (!value.is_array())
    return read(value, expr.integer);
  size_t next = 1;
  expr.kind = Expr::Kind(readName(value.at(0), kExprs));
  if (expr.kind == Expr::Kind::Float) {
    std::optional<double> real = parseReal(value.at(next++).get<std::string>());
    if (!real)
      fail(ErrorKind::File, compactText(value), " is not a number");
    expr.real = *real;
  }
  if (hasSlot(expr.kind))
    read(value.at(next++), expr.integer);
  for (; next < value.size(); ++next)
    read(value[next], expr.operands.emplace_back());
}

Json write(const TypeSymbol &symbol);
Json write(const SizeSymbol &symbol);
Json write(const Axis &axis);
Json write(const Param &param);
Json write(const LaunchArg &arg);
Json write(const OpPlan &op);
void read(const Json &value, TypeSymbol &symbol);
void read(const Json &value, SizeSymbol &symbol);
void read(const Json &value, Axis &axis);
void read(const Json &value, Param &param);
void read(const Json &value, LaunchArg &arg);
void read(const Json &value, OpPlan &op);

template <typename T>
Json write(const std::vector<T> &items) {
  Json list = Json::array();
  for (const T &item : items)
    list.push_back(write(item));
  return list;
}

template <typename T>
void read(const Json &value, std::vector<T> &items) {
  for (const Json &item : value.get_ref<const Json::array_t &>())
    read(item, items.emplace_back());
}

template <typename T>
void read(const Json &value, std::optional<T> &item) {
  read(value, item.emplace());
}

/// A field that is left out keeps its default.
template <typename T>
void readField(const Json &object, const char *key, T &field) {
  if (object.contains(key))
    read(object[key], field);
}

void writeIndex(Json &object, const char *key, int index) {
  if (index >= 0)
    object[key] = index;
}

template <typename T>
void writeList(Json &object, const char *key, const std::vector<T> &items) {
  if (!items.empty())
    object[key] = write(items);
}

Json write(const TypeSymbol &symbol) {
  return {{"name", symbol.name}, {"choices", write(symbol.choices)}};
}

void read(const Json &value, TypeSymbol &symbol) {
  read(value.at("name"), symbol.name);
  read(value.at("choices"), symbol.choices);
}

Json write(const SizeSymbol &symbol) {
  Json object = {{"name", symbol.name},
                 {"kind", kSymbols[size_t(symbol.kind)]},
                 {"sizes_tile", symbol.sizesTile}};
  if (symbol.boundsLoop)
    object["bounds_loop"] = true;
  writeList(object, "choices", symbol.choices);
  return object;
}

void read(const Json &value, SizeSymbol &symbol) {
  read(value.at("name"), symbol.name);
  symbol.kind = SizeSymbol::Kind(readName(value.at("kind"), kSymbols));
  value.at("sizes_tile").get_to(symbol.sizesTile);
  symbol.boundsLoop = value.value("bounds_loop", false);
  readField(value, "choices", symbol.choices);
}

Json write(const Axis &axis) {
  return {{"extent", write(axis.extent)}, {"folds", axis.folds}};
}

void read(const Json &value, Axis &axis) {
  read(value.at("extent"), axis.extent);
  value.at("folds").get_to(axis.folds);
}

Json write(const Param &param) {
  Json object = {{"name", param.name},
                 {"role", kRoles[size_t(param.role)]},
                 {"type", write(param.type)},
                 {"optional", param.optional}};
  if (param.isView)
    object["axes"] = write(param.axes);
  writeIndex(object, "reuses", param.reuses);
  writeIndex(object, "binds", param.binds);
  if (param.defaultValue)
    object["default"] = write(*param.defaultValue);
  return object;
}

void read(const Json &value, Param &param) {
  read(value.at("name"), param.name);
  param.role = Param::Role(readName(value.at("role"), kRoles));
  read(value.at("type"), param.type);
  value.at("optional").get_to(param.optional);
  param.isView = value.contains("axes");
  readField(value, "axes", param.axes);
  readField(value, "reuses", param.reuses);
  readField(value, "binds", param.binds);
  readField(value, "default", param.defaultValue);
}

Json write(const LaunchArg &arg) {
  Json object = Json::object();
  writeIndex(object, "view", arg.view);
  if (arg.scalar)
    object["scalar"] = write(*arg.scalar);
  return object;
}

void read(const Json &value, LaunchArg &arg) {
  readField(value, "view", arg.view);
  readField(value, "scalar", arg.scalar);
}

Json write(const Step &step) {
  Json object = {{"step", kSteps[size_t(step.kind)]}};
  writeIndex(object, "result", step.result);
  writeIndex(object, "source", step.source);
  writeIndex(object, "callee", step.callee);
  if (step.kind == Step::Kind::Scratch)
    object["type"] = write(step.type);
  writeList(object, "exprs", step.exprs);
  writeList(object, "axes", step.axes);
  writeList(object, "args", step.args);
  if (!step.message.empty())
    object["message"] = step.message;
  if (!step.location.empty())
    object["location"] = step.location;
  writeList(object, "body", step.body);
  writeList(object, "else", step.elseBody);
  return object;
}

void read(const Json &value, Step &step) {
  step.kind = Step::Kind(readName(value.at("step"), kSteps));
  readField(value, "result", step.result);
  readField(value, "source", step.source);
  readField(value, "callee", step.callee);
  readField(value, "type", step.type);
  readField(value, "exprs", step.exprs);
  readField(value, "axes", step.axes);
  readField(value, "args", step.args);
  readField(value, "message", step.message);
  readField(value, "location", step.location);
  readField(value, "body", step.body);
  readField(value, "else", step.elseBody);
}

Json write(const OpPlan &op) {
  Json object = {{"name", op.name},
                 {"public", op.isPublic},
                 {"types", write(op.types)},
                 {"sizes", write(op.sizes)},
                 {"params", write(op.params)},
                 {"scalar_slots", op.numScalarSlots},
                 {"view_slots", op.numViewSlots}};
  if (op.multiplies)
    object["multiplies"] = true;
  writeList(object, "grid", op.grid);
  writeList(object, "steps", op.steps);
  return object;
}

void read(const Json &value, OpPlan &op) {
  read(value.at("name"), op.name);
  value.at("public").get_to(op.isPublic);
  op.multiplies = value.value("multiplies", false);
  read(value.at("types"), op.types);
  read(value.at("sizes"), op.sizes);
  read(value.at("params"), op.params);
  read(value.at("scalar_slots"), op.numScalarSlots);
  read(value.at("view_slots"), op.numViewSlots);
  readField(value, "grid", op.grid);
  readField(value, "steps", op.steps);
}

} // namespace

Json planToJson(const Plan &plan) { return write(plan.ops); }

Plan planFromJson(const Json &value) {
  Plan plan;
  read(value, plan.ops);
  return plan;
}

} // namespace tilewright::rt
