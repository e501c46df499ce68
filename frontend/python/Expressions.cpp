//===- Expressions.cpp - Names, attributes and operators ------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

static constexpr unsigned kMaxDepth = 400;
/// Of a range that is turned into a tuple.
static constexpr int64_t kMostItems = 4096;

static int64_t countItems(const Object &object) {
  int64_t count = 1;
  if (const auto *tuple = object.as<Tuple>())
    for (const Object &item : tuple->items)
      count += countItems(item);
  return count;
}

Object Translator::evaluate(Node node) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  Location outer = b.getLoc();
  locate(node);
  ++steps;
  if (depth > kMaxDepth)
    fail("calls and expressions are nested too deep here; a function in an op "
         "cannot call itself without end");
  Object result = evaluateKind(node);
  if (const auto *unusable = result.as<Poison>())
    refuseUse(*unusable);
  if (countItems(result) > 16 * kMostItems)
    fail("this tuple holds more than ", 16 * kMostItems,
         " items; use a tensor");
  b.setLoc(outer);
  return result;
}

Objects Translator::evaluateAll(Node list) {
  Objects objects;
  for (Node node : list.items()) {
    if (node.kind() == "Starred")
      llvm::append_range(objects, itemsOf(evaluate(node["value"])));
    else
      objects.push_back(evaluate(node));
  }
  return objects;
}

Object Translator::lookup(StringRef name) {
  for (Frame *scope = frame; scope; scope = scope->outer) {
    if (auto found = scope->names.find(name); found != scope->names.end())
      return found->second;
    if (Node constant = scope->globals[name])
      return scope->names[name] = decode(constant);
  }
  fail("name '", name, "' is not defined");
}

Objects Translator::itemsOf(const Object &object) {
  if (const auto *tuple = object.as<Tuple>())
    return tuple->items;
  const auto *range = object.as<Range>();
  if (!range)
    fail(kindName(object), " cannot be taken apart or looped over here; ",
         object.is<Array>() ? "index it, or use tw.unstack"
         : object.is<Tiles>() || object.is<Grid>()
             ? "it must stand directly in a 'for' statement or in tw.grid"
             : "use a tuple, or a loop over range or tw.tiles");
  auto start = range->start.constant(), stop = range->stop.constant(),
       step = range->step.constant();
  if (!start || !stop || !step)
    fail("this range must be known when the op is compiled, but it depends on "
         "the call; use a 'for' statement, or fix the size, as in 'assert "
         "x.shape[1] == 4'");
  Objects items;
  for (__int128 at = *start; *step && (*step > 0 ? at < *stop : at > *stop);
       at += *step) {
    if (std::ssize(items) == kMostItems)
      fail("this range has more than ", kMostItems,
           " items; use a 'for' statement");
    items.emplace_back(integer(static_cast<int64_t>(at)));
  }
  return items;
}

Operand Translator::truth(const Object &object) {
  if (object.is<Number>() || object.is<Array>() || object.is<Tensor>())
    return operandOf(convert(object, b.getI1Type(), /*weak=*/true));
  bool isEmpty =
      object.is<None>() ||
      (object.is<Tuple>() && object.as<Tuple>()->items.empty()) ||
      (object.is<std::string>() && object.as<std::string>()->empty());
  return boolean(!isEmpty).operand;
}

Object Translator::attribute(const Object &object, StringRef name) {
  if (const auto *record = object.as<Record>()) {
    if (Node field = record->fields["value"][name])
      return decode(field);
    fail(record->fields["name"].text(), " has no attribute '", name,
         "' that an op can use", spellingHint(name));
  }
  if (const auto *span = object.as<Span>()) {
    const SpanInfo &info = *findSpan(span->size);
    Number end = name == "stop" ? spanStop(info) : info.start;
    if (name == "start" || name == "stop")
      return span->shift
                 ? elementwise("add", {end, Number{Operand(span->shift, true)}})
                 : end;
    if (name == "index")
      return Array{spanIndex(*span)};
    fail("a span has 'start', 'stop' and 'index', but no '", name, "'");
  }
  if (const auto *range = object.as<Range>();
      range && llvm::is_contained({"start", "stop", "step"}, name))
    return name == "start"  ? range->start
           : name == "stop" ? range->stop
                            : range->step;
  if (!object.is<Tensor>() && !object.is<Array>())
    fail(kindName(object), " has no attribute '", name, "' that an op can use",
         spellingHint(name));

  const auto *tensor = object.as<Tensor>();
  Value value = tensor ? tensor->view : object.as<Array>()->value;
  ShapeRef shape = tensor ? tensor->shape : shapeOf(value);
  if (name == "shape")
    return shapeObject(shape, tensor);
  if (name == "ndim")
    return integer(std::ssize(shape));
  if (name == "dtype")
    return elementOf(value);
  // All of a call's tensors are on one device.
  if (name == "device")
    return None();
  if (name == "size") {
    Object size = integer(1);
    for (const Object &extent : itemsOf(shapeObject(shape, false)))
      size = elementwise("mul", {size, extent});
    return size;
  }
  if (name == "T" || name == "mT") {
    if (name == "T" ? shape.size() != 2 : shape.size() < 2)
      fail("'.", name, "' needs ",
           name == "T" ? "two axes" : "two axes or more",
           ", but this has the shape ", shapeText(shape),
           "; use tw.permute_dims");
    Tuple order;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      order.items.emplace_back(integer(
          axis + 2 < shape.size() ? axis : 2 * shape.size() - 3 - axis));
    return permute(object, order);
  }
  Object method = decode(program["methods"][name]);
  if (!method.is<Function>())
    fail(tensor ? "a tensor" : "an array", " has no attribute '", name,
         "' in an op",
         spellingHint(name).empty()
             ? "; its functions are in tilewright, as in tw.exp(x)"
             : spellingHint(name));
  std::get<Function>(method).bound = {object};
  return method;
}

Object Translator::subscript(const Object &object, const Object &index) {
  Objects items = index.is<Tuple>() ? index.as<Tuple>()->items : Objects{index};
  if (const auto *tensor = object.as<Tensor>())
    return kernel ? read(*tensor, items) : sliceTensor(*tensor, items);
  if (const auto *array = object.as<Array>())
    return indexArray(*array, items);
  std::optional<int64_t> number =
      index.is<Number>() ? index.as<Number>()->constant() : std::nullopt;
  if (object.is<Record>() && (number || index.is<std::string>()))
    return attribute(object,
                     "[" +
                         (number ? std::to_string(*number)
                                 : "'" + *index.as<std::string>() + "'") +
                         "]");
  if (!object.is<Tuple>())
    fail(kindName(object), " cannot be indexed");

  const Objects &all = object.as<Tuple>()->items;
  int64_t size = std::ssize(all);
  if (number && (*number < -size || *number >= size))
    fail("index ", *number, " is out of range for a tuple of ", size, " items");
  if (number)
    return all[*number < 0 ? *number + size : *number];
  auto bound = [&](const Object &part) -> std::optional<int64_t> {
    if (part.is<None>())
      return std::nullopt;
    if (!part.is<Number>() || !part.as<Number>()->constant())
      fail("a tuple's index must be an int that is known when the op is "
           "compiled, but this is ",
           kindName(part),
           " that is known only at run time; a loop over the tuple itself, or "
           "over tuple(range(n)), is written out");
    return part.as<Number>()->constant();
  };
  const Objects &parts = index.is<Slice>() ? index.as<Slice>()->parts
                                           : Objects{index, index, index};
  int64_t step = bound(parts[2]).value_or(1), low = step > 0 ? 0 : -1;
  auto place = [&](const Object &part, bool isLow) {
    std::optional<int64_t> given = bound(part);
    return given   ? std::clamp(*given < 0 ? *given + size : *given, low,
                                low + size)
           : isLow ? low
                   : low + size;
  };
  Tuple picked;
  for (const Object &at :
       itemsOf(Range{integer(place(parts[0], step > 0)),
                     integer(place(parts[1], step < 0)), integer(step)}))
    picked.items.push_back(all[*at.as<Number>()->constant()]);
  return picked;
}

static bool isProduct(Node node) {
  return node.kind() == "BinOp" && node["op"].kind() == "MatMult";
}

Object Translator::binary(StringRef op, Node leftNode, const Object &left,
                          Node rightNode) {
  Object right = evaluate(rightNode);
  if (op == "MatMult")
    return matmul(left, right, /*tf32=*/false);
  auto extend = [&](Tuple &tuple, const Object &more) {
    llvm::append_range(tuple.items, more.as<Tuple>()->items);
    if (std::ssize(tuple.items) > kMostItems)
      fail("this makes more than ", kMostItems, " items; use an array");
  };
  if (op == "Add" && left.is<Tuple>() && right.is<Tuple>()) {
    Tuple both = *left.as<Tuple>();
    extend(both, right);
    return both;
  }
  if (op == "Mult" && left.is<Tuple>() && right.is<Number>()) {
    Tuple copies;
    for (size_t count =
             itemsOf(Range{integer(0), *right.as<Number>(), integer(1)}).size();
         count > 0; --count)
      extend(copies, left);
    return copies;
  }
  if (const Span *span = left.is<Span>() ? left.as<Span>() : right.as<Span>();
      span && (op == "Add" || (op == "Sub" && left.is<Span>())) &&
      left.is<Span>() != right.is<Span>()) {
    Value by = indexOf(left.is<Span>() ? right : left),
          before = span->shift ? span->shift : b.index(0);
    if (!isa<TileType>(by.getType()))
      return Span{span->size, op == "Add" ? b.apply<AddOp>(before, by)
                                          : b.apply<SubOp>(before, by)};
  }

  Object result = arithmetic(op, left, right);
  // In `acc + a @ b`, the product starts from the sum so far.
  auto sum = op == "Add" && result.is<Array>()
                 ? result.as<Array>()->value.getDefiningOp<AddOp>()
                 : AddOp();
  for (unsigned side = 0; sum && side < 2; ++side)
    if (auto dot = sum->getOperand(side).getDefiningOp<DotOp>();
        dot && isProduct(side ? rightNode : leftNode))
      return Array{DotOp::create(b, dot.getLoc(), dot.getType(), dot.getA(),
                                 dot.getB(), sum->getOperand(!side),
                                 dot.getTf32())};
  return result;
}

Object Translator::compare(StringRef op, const Object &left,
                           const Object &right) {
  if (StringRef plain = llvm::StringSwitch<StringRef>(op)
                            .Case("IsNot", "Is")
                            .Case("NotIn", "In")
                            .Default("");
      !plain.empty())
    return elementwise("not", {compare(plain, left, right)});
  if (op == "In") {
    Object found = boolean(false);
    for (const Object &item : itemsOf(right))
      found = elementwise("or", {found, compare("Eq", left, item)});
    return found;
  }
  auto isValue = [](const Object &object) {
    return object.is<Number>() || object.is<Array>() || object.is<Tensor>();
  };
  if (op == "Is" && isValue(left) && isValue(right) &&
      !(left.is<Number>() && right.is<Number>() &&
        left.as<Number>()->constant() && right.as<Number>()->constant()))
    fail("'is' cannot compare values in an op; use '=='");
  if (isValue(left) && isValue(right))
    return elementwise(llvm::StringSwitch<StringRef>(op)
                           .Case("NotEq", "ne")
                           .Case("Lt", "lt")
                           .Case("LtE", "le")
                           .Case("Gt", "gt")
                           .Case("GtE", "ge")
                           .Default("eq"),
                       {left, right});
  if (op == "NotEq" && !left.is<Span>() && !right.is<Span>())
    return elementwise("not", {compare("Eq", left, right)});
  if ((op != "Eq" && op != "Is") ||
      (left.is<Span>() ? isValue(right) : right.is<Span>() && isValue(left)))
    return arithmetic(op, left, right);

  if (left.index() != right.index())
    return boolean(false);
  if (const auto *tuple = left.as<Tuple>()) {
    Object same =
        boolean(tuple->items.size() == right.as<Tuple>()->items.size());
    for (auto [a, c] : llvm::zip(tuple->items, right.as<Tuple>()->items))
      same = elementwise("and", {same, compare("Eq", a, c)});
    return same;
  }
  if (left.is<Function>())
    return boolean(left.as<Function>()->definition.raw() ==
                       right.as<Function>()->definition.raw() &&
                   left.as<Function>()->outer == right.as<Function>()->outer);
  if (left.is<Span>())
    return boolean(left.as<Span>()->size == right.as<Span>()->size &&
                   left.as<Span>()->shift == right.as<Span>()->shift);
  if (left.is<std::string>())
    return boolean(*left.as<std::string>() == *right.as<std::string>());
  if (left.is<Type>())
    return boolean(*left.as<Type>() == *right.as<Type>());
  if (left.is<Record>())
    return boolean(left.as<Record>()->fields.raw() ==
                   right.as<Record>()->fields.raw());
  if (left.is<Intrinsic>())
    return boolean(left.as<Intrinsic>()->name == right.as<Intrinsic>()->name);
  if (!left.is<None>() && !left.is<Ellipsis>())
    fail("an op cannot compare ", kindName(left), " with another");
  return boolean(true);
}

Object Translator::comprehend(Node node) {
  Frame &scope = frames.emplace_back();
  scope.outer = frame;
  scope.file = frame->file;
  llvm::SaveAndRestore inside(frame, &scope);
  Tuple result;
  std::function<void(ArrayRef<Node>)> loop = [&](ArrayRef<Node> clauses) {
    if (clauses.empty())
      return result.items.push_back(evaluate(node["elt"]));
    for (const Object &item : itemsOf(evaluate(clauses[0]["iter"]))) {
      if (result.items.size() > kMostItems)
        fail("this makes more than ", kMostItems,
             " items; use a 'for' statement");
      assign(clauses[0]["target"], item);
      if (llvm::all_of(clauses[0]["ifs"].items(), [&](Node test) {
            Operand keeps = truth(evaluate(test));
            if (!keeps.number)
              fail("the condition of a comprehension must be known when the op "
                   "is compiled");
            return cast<BoolAttr>(keeps.number).getValue();
          }))
        loop(clauses.drop_front());
    }
  };
  loop(node["generators"].items());
  return result;
}

Object Translator::evaluateKind(Node node) {
  StringRef kind = node.kind();
  if (kind == "Constant")
    return decode(node["value"]);
  if (kind == "Name")
    return lookup(node["id"].text());
  if (kind == "Attribute")
    return attribute(evaluate(node["value"]), node["attr"].text());
  if (kind == "Tuple" || kind == "List")
    return Tuple{evaluateAll(node["elts"])};
  if (kind == "ListComp" || kind == "GeneratorExp")
    return comprehend(node);
  if (kind == "Lambda")
    return define(node);
  if (kind == "BinOp")
    return binary(node["op"].kind(), node["left"], evaluate(node["left"]),
                  node["right"]);
  if (kind == "Subscript") {
    Object object = evaluate(node["value"]);
    return subscript(object, evaluate(node["slice"]));
  }
  if (kind == "Slice") {
    Slice slice;
    for (StringRef part : {"lower", "upper", "step"})
      slice.parts.push_back(node[part] ? evaluate(node[part]) : None());
    return slice;
  }
  if (kind == "NamedExpr") {
    Object value = evaluate(node["value"]);
    assign(node["target"], value);
    return value;
  }
  if (kind == "Call") {
    Object callee = evaluate(node["func"]);
    if (callee.is<Intrinsic>() && callee.as<Intrinsic>()->name == "print") {
      print(node);
      return None();
    }
    Objects args = evaluateAll(node["args"]);
    Keywords keywords;
    for (Node keyword : node["keywords"].items()) {
      if (!keyword["arg"])
        fail("'**' in a call is not supported in an op; name each argument");
      keywords.emplace_back(keyword["arg"].text(), evaluate(keyword["value"]));
    }
    calledAs = node["func"][node["func"]["attr"] ? "attr" : "id"].text();
    return call(callee, args, keywords);
  }
  if (kind == "UnaryOp") {
    Object operand = evaluate(node["operand"]);
    StringRef op = node["op"].kind();
    if (op == "Not")
      return elementwise("not", {Number{truth(operand)}});
    return op == "UAdd" ? operand
                        : elementwise(op == "USub" ? "neg" : "not", {operand});
  }
  if (kind == "Compare") {
    Object left = evaluate(node["left"]), result;
    for (auto [op, next] :
         llvm::zip(node["ops"].items(), node["comparators"].items())) {
      if (result.is<Number>() && result.as<Number>()->constant() == 0)
        break;
      Object right = result.is<None>() ? evaluate(next) : evaluatePure(next),
             holds = compare(op.kind(), left, right);
      result = result.is<None>() ? holds : elementwise("and", {result, holds});
      left = right;
    }
    return result;
  }
  if (kind == "IfExp") {
    Operand condition = truth(evaluate(node["test"]));
    if (condition.number)
      return evaluate(
          node[cast<BoolAttr>(condition.number).getValue() ? "body"
                                                           : "orelse"]);
    Object yes = evaluatePure(node["body"]);
    return choose(condition, yes, evaluatePure(node["orelse"]));
  }
  if (kind == "BoolOp") {
    bool isAnd = node["op"].kind() == "And";
    std::function<Object(ArrayRef<Node>, bool)> join = [&](ArrayRef<Node> nodes,
                                                           bool isSure) {
      Object first =
          isSure ? evaluate(nodes.front()) : evaluatePure(nodes.front());
      if (nodes.size() == 1)
        return first;
      Operand condition = truth(first);
      if (condition.number &&
          cast<BoolAttr>(condition.number).getValue() != isAnd)
        return first;
      Object rest = join(nodes.drop_front(), isSure && condition.number);
      return condition.number ? rest
             : isAnd          ? choose(condition, rest, first)
                              : choose(condition, first, rest);
    };
    std::vector<Node> values = node["values"].items();
    if (!values.empty())
      return join(values, true);
  }
  fail(llvm::StringSwitch<std::string>(kind)
           .Cases({"Dict", "DictComp"}, "a dict")
           .Cases({"Set", "SetComp"}, "a set")
           .Case("JoinedStr", "outside assert, raise and print, an f-string")
           .Cases({"Yield", "YieldFrom"}, "'yield'")
           .Case("Starred", "'*' here")
           .Default("'" + kind.lower() + "'"),
       " is not supported in an op; use tuples and plain variables");
}

/// For a side of a choice that is made at run time: both sides are worked out.
Object Translator::evaluatePure(Node node) {
  Block *block = b.getInsertionBlock();
  Operation *last = block->empty() ? nullptr : &block->back();
  llvm::SaveAndRestore nested(branches, branches + 1);
  node.walk([&](Node inner) {
    if (inner.kind() == "NamedExpr")
      fail("':=' cannot be in a part of an expression that only some calls "
           "work out; assign before it");
  });
  Object result = evaluate(node);
  for (Operation *op = last             ? last->getNextNode()
                       : block->empty() ? nullptr
                                        : &block->front();
       op; op = op->getNextNode())
    if (isa<scf::ExecuteRegionOp>(op) || !wouldOpBeTriviallyDead(op))
      refuse(op->getLoc(),
             "this has an effect, so it cannot be one side of 'and', 'or' or "
             "'x if c else y' at run time; use an 'if' statement");
  return result;
}

} // namespace tilewright::frontend::python
