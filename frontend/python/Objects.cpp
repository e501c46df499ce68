//===- Objects.cpp - What Python's names stand for ------------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

#include <nlohmann/json.hpp>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

std::shared_ptr<const nlohmann::json> parseJson(StringRef text) {
  auto json = std::make_shared<nlohmann::json>(nlohmann::json::parse(
      text.begin(), text.end(), nullptr, /*allow_exceptions=*/false));
  return json->is_discarded() ? nullptr : json;
}

Node::operator bool() const { return json && !json->is_null(); }

Node Node::operator[](StringRef field) const {
  if (!json)
    return {};
  auto found = json->find(field.str());
  return found == json->end() ? nullptr : &*found;
}

std::vector<Node> Node::items() const {
  std::vector<Node> nodes;
  if (json && json->is_array())
    for (const nlohmann::json &item : *json)
      nodes.emplace_back(&item);
  return nodes;
}

StringRef Node::text() const {
  return json && json->is_string()
             ? StringRef(json->get_ref<const std::string &>())
             : "";
}

int64_t Node::integer() const {
  return json && json->is_number_integer() ? json->get<int64_t>() : 0;
}

bool Node::flag() const {
  return json && json->is_boolean() && json->get<bool>();
}

void Node::walk(function_ref<void(Node)> visit) const {
  for (Node item : items())
    item.walk(visit);
  if (kind().empty())
    return;
  visit(*this);
  if (kind() != "FunctionDef" && kind() != "Lambda")
    for (const nlohmann::json &field : *json)
      Node(&field).walk(visit);
}

Attribute Number::size() const {
  return operand.number && isSize(operand.number) ? operand.number
                                                  : Attribute();
}

std::optional<int64_t> Number::constant() const {
  if (auto truth = dyn_cast_if_present<BoolAttr>(operand.number))
    return truth.getValue();
  return size() ? asConstant(size()) : std::nullopt;
}

std::string dtypeName(Type type) {
  return std::string(infoOf(toDType(type)).arrayApiName);
}

std::string shapeText(ShapeRef shape) {
  return "(" + llvm::join(llvm::map_to_vector(shape, sizeToString), ", ") +
         (shape.size() == 1 ? ",)" : ")");
}

std::string kindName(const Object &object) {
  if (const auto *number = object.as<Number>()) {
    Type type = number->operand.element();
    return type.isF64() ? "a float" : type.isInteger(1) ? "a bool" : "an int";
  }
  if (const auto *array = object.as<Array>())
    return "an array of " + dtypeName(elementOf(array->value)) +
           " with shape " + shapeText(shapeOf(array->value));
  // In the order of the variant.
  static constexpr std::array<const char *,
                              std::variant_size_v<Object::variant>>
      names = {"None",       "'...'",      "",
               "",           "a tensor",   "",
               "a span",     "a range",    "a series of spans",
               "a grid",     "a tuple",    "a slice",
               "a function", "a function", "an object",
               "an op",      "a string",   "a dtype"};
  return names[object.index()];
}

std::string spellingHint(StringRef name) {
  StringRef ours =
      llvm::StringSwitch<StringRef>(name)
          .Case("dim", "axis= for the argument, or x.ndim for the method")
          .Case("keepdim", "keepdims=")
          .Cases({"ddof", "unbiased"}, "correction=")
          .Case("mask", "where= in tw.store and the atomics; a read needs none")
          .Cases({"to", "type", "float", "half", "double", "long", "int"},
                 "x.astype(tw.float32), with the dtype that you want")
          .Cases({"transpose", "permute", "swapaxes", "t", "trans"},
                 "x.mT, or tw.permute_dims(x, axes)")
          .Case("unsqueeze", "x[:, None], or tw.expand_dims(x, axis)")
          .Case("view", "x.reshape(shape), or tw.bitcast(x, dtype)")
          .Cases({"expand", "expand_as"}, "tw.broadcast_to(x, shape)")
          .Case("numel", "x.size")
          .Cases({"new_empty", "new_zeros"}, "tw.empty(shape, dtype=x.dtype)")
          .Cases({"contiguous", "item", "detach"}, "x itself")
          .Cases({"clamp", "clamp_min", "clamp_max"}, "tw.clip(x, min, max)")
          .Case("relu", "tw.maximum(x, 0)")
          .Case("silu", "x * tw.sigmoid(x)")
          .Case("masked_fill", "tw.where(mask, value, x)")
          .Cases({"amax", "amin"}, "tw.max or tw.min")
          .Case("cumsum", "tw.cumulative_sum")
          .Case("cumprod", "tw.cumulative_prod")
          .Cases({"cat", "concatenate"}, "tw.concat")
          .Cases({"dot", "mm", "bmm", "einsum"}, "a @ b")
          .Case("outer", "a[:, None] * b")
          .Case("power", "x ** y")
          .Case("gather", "tw.take_along_axis, or x[indices]")
          .Cases({"split", "chunk"}, "slices, as in x[:, :n] and x[:, n:]")
          .Cases({"load", "program_id"}, "x[t] in 'for t in tw.tiles(n)'")
          .Cases({"append", "extend"}, "items += [item]")
          .Default("");
  return ours.empty() ? "" : "; write " + ours.str();
}

} // namespace tilewright::frontend::python
