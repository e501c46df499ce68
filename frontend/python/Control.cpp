//===- Control.cpp - Conditions, and variables that they merge ------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

static bool isValue(const Object &object) {
  return object.is<Number>() || object.is<Array>();
}

static bool isSame(const Object &a, const Object &b) {
  if (a.index() != b.index())
    return false;
  if (const auto *number = a.as<Number>())
    return number->operand.value == b.as<Number>()->operand.value &&
           number->operand.number == b.as<Number>()->operand.number;
  if (const auto *array = a.as<Array>())
    return array->value == b.as<Array>()->value;
  if (const auto *tensor = a.as<Tensor>())
    return tensor->view == b.as<Tensor>()->view &&
           tensor->shape == b.as<Tensor>()->shape;
  if (const auto *tuple = a.as<Tuple>())
    return llvm::equal(tuple->items, b.as<Tuple>()->items, isSame);
  if (const auto *text = a.as<std::string>())
    return *text == *b.as<std::string>();
  return a.is<None>() || (a.is<Type>() && *a.as<Type>() == *b.as<Type>());
}

Translator::Names Translator::assignedIn(Node node, bool updates) {
  SmallVector<StringRef> found;
  // A comprehension's variables are its own.
  DenseSet<const void *> ignored;
  node.walk([&](Node inner) {
    if (inner.kind() == "Break")
      found.push_back(kBroke);
    if (inner.kind() == "comprehension" ||
        (inner.kind() == "AugAssign" && !updates))
      inner["target"].walk([&](Node name) { ignored.insert(name.raw()); });
    if (inner.kind() == "Name" && inner["ctx"].kind() == "Store" &&
        !ignored.contains(inner.raw()))
      found.push_back(inner["id"].text());
    if (inner.kind() == "FunctionDef")
      found.push_back(inner["name"].text());
  });
  // The fields of a node come in no fixed order.
  llvm::sort(found);
  return {found.begin(), found.end()};
}

void Translator::poison(const Names &names, const Twine &why) {
  for (StringRef name : names)
    frame->names[name] = Poison{("'" + name + "' " + why).str()};
}

std::optional<SmallVector<Translator::Slot>>
Translator::joinSlots(const Object &first, const Object &second) {
  if (first.is<Tuple>() && second.is<Tuple>() &&
      first.as<Tuple>()->items.size() == second.as<Tuple>()->items.size()) {
    SmallVector<Slot> slots;
    for (auto [a, c] :
         llvm::zip(first.as<Tuple>()->items, second.as<Tuple>()->items)) {
      auto more = joinSlots(a, c);
      if (!more)
        return std::nullopt;
      slots.append(*more);
    }
    return slots;
  }
  if (!isValue(first) || !isValue(second))
    return isSame(first, second) ? std::optional(SmallVector<Slot>())
                                 : std::nullopt;
  auto operand = [](const Object &object) {
    return object.is<Number>() ? object.as<Number>()->operand
                               : Operand(object.as<Array>()->value);
  };
  auto shape = [](const Object &object) {
    return object.is<Array>() ? shapeOf(object.as<Array>()->value) : ShapeRef();
  };
  Type element = b.commonElement({operand(first), operand(second)});
  if (!element) {
    Type a = operand(first).element(), c = operand(second).element();
    return {{{a.isF64() || c.isInteger(1) ? a : c, true}}};
  }
  std::optional<Shape> common = commonShape(shape(first), shape(second));
  if (!common)
    return std::nullopt;
  return {{{valueType(*common, element), false}}};
}

/// Stands for two objects that `joinSlots` has refused.
Poison Translator::unjoined(const Object &first, const Object &second,
                            const Twine &why) {
  for (const Object *side : {&second, &first})
    if (const auto *earlier = side->as<Poison>();
        earlier && !earlier->first.empty())
      return *earlier;
  if (first.is<Tuple>() && second.is<Tuple>())
    for (auto [a, c] :
         llvm::zip(first.as<Tuple>()->items, second.as<Tuple>()->items))
      if (!joinSlots(a, c))
        return unjoined(a, c, why);
  if (!first.is<Array>() || !second.is<Array>())
    return {why.str()};
  ShapeRef a = shapeOf(first.as<Array>()->value),
           c = shapeOf(second.as<Array>()->value);
  for (auto [x, y] : llvm::zip(llvm::reverse(a), llvm::reverse(c)))
    if (x != y && !isOne(x) && !isOne(y) &&
        (findSpan(x) || findSpan(y) || (asConstant(x) && asConstant(y))))
      return {why.str()};
  return {why.str(), Shape(a), Shape(c)};
}

void Translator::refuseUse(const Poison &poison) {
  // This starts the translation again, unless the shapes agree already.
  broadcastShapes(poison.first, poison.second);
  fail(poison.why);
}

void Translator::flatten(const Object &object, ArrayRef<Slot> &slots,
                         Values &values) {
  if (const auto *tuple = object.as<Tuple>())
    for (const Object &item : tuple->items)
      flatten(item, slots, values);
  if (!isValue(object))
    return;
  Type type = slots.consume_front().type;
  if (const auto *number = object.as<Number>())
    checkFits(number->operand, elementOf(type));
  values.push_back(b.broadcast(
      b.cast(b.valueOf(operandOf(object), elementOf(type)), elementOf(type)),
      type));
}

Object Translator::rebuild(const Object &like, ArrayRef<Slot> &slots,
                           ValueRange &values) {
  if (const auto *tuple = like.as<Tuple>()) {
    Tuple made;
    for (const Object &item : tuple->items)
      made.items.push_back(rebuild(item, slots, values));
    return made;
  }
  if (!isValue(like))
    return like;
  Value value = values.front();
  values = values.drop_front();
  return slots.consume_front().weak ? Object(Number{Operand(value, true)})
                                    : Array{value};
}

Object Translator::choose(const Operand &condition, const Object &yes,
                          const Object &no) {
  std::optional<SmallVector<Slot>> slots = joinSlots(yes, no);
  if (!slots)
    refuseUse(unjoined(
        yes, no,
        "which of these is chosen is known only at run time, so they must be "
        "alike; one is " +
            kindName(yes) + " and the other " + kindName(no)));
  Values a, c, chosen;
  for (auto [object, values] : {std::pair(&yes, &a), {&no, &c}}) {
    ArrayRef<Slot> left = *slots;
    flatten(*object, left, *values);
  }
  for (auto [first, second] : llvm::zip(a, c))
    chosen.push_back(b.apply<SelectOp>(condition.value, first, second));
  ArrayRef<Slot> left = *slots;
  ValueRange values = chosen;
  return rebuild(yes, left, values);
}

Translator::Outcome Translator::runIf(Node statement, const Operand &condition,
                                      ArrayRef<Node> rest) {
  Location loc = b.getLoc();
  llvm::SaveAndRestore nested(branches, branches + 1);
  llvm::SaveAndRestore onTheHost(hostBranches, hostBranches + !kernel);
  if (branches > 64)
    fail("blocks are nested more than 64 deep");
  auto draft = scf::IfOp::create(b, TypeRange(), condition.value, true, true);
  llvm::StringMap<Object> before = frame->names;
  std::array<llvm::StringMap<Object>, 2> after;
  std::array<Outcome, 2> outcomes;
  for (int side : {0, 1}) {
    std::vector<Node> statements = statement[side ? "orelse" : "body"].items();
    llvm::append_range(statements, rest);
    b.setInsertionPointToEnd(&draft->getRegion(side).front());
    outcomes[side] = run(statements);
    after[side] = std::exchange(frame->names, before);
  }
  b.setLoc(loc);

  // What follows goes on from the sides that did not raise. Its result, if the
  // function returns here, is carried as a variable with no name.
  bool returns = llvm::any_of(outcomes, [](const Outcome &each) {
    return each.flow == Outcome::Returned;
  });
  auto ends = [&](Outcome::Flow flow) {
    return outcomes[0].flow == flow || outcomes[1].flow == flow;
  };
  if (returns && inLoop && (ends(Outcome::Next) || ends(Outcome::Continued)))
    fail("inside a loop, 'return' cannot depend on a condition that is known "
         "only at run time; use 'continue' to end this trip, or set a variable "
         "and return after the loop");
  Names names = assignedIn(statement);
  for (Node later : rest)
    names.insert_range(assignedIn(later));
  if (returns) {
    names.clear();
    names.insert("");
    for (int side : {0, 1})
      after[side][""] = outcomes[side].value;
  }
  std::array<bool, 2> raised = {outcomes[0].flow == Outcome::Raised,
                                outcomes[1].flow == Outcome::Raised};
  std::array<Values, 2> yielded;
  std::vector<std::tuple<StringRef, Object, SmallVector<Slot>>> merged;
  for (StringRef name : names) {
    std::array<Object, 2> sides;
    for (int side : {0, 1})
      sides[side] = after[raised[side] ? !side : side].contains(name)
                        ? after[raised[side] ? !side : side][name]
                        : Poison();
    if (name == kBroke && isSame(sides[0], sides[1]) &&
        (!sides[0].is<Number>() || sides[0].as<Number>()->constant())) {
      frame->names[name] = sides[0];
      continue;
    }
    auto slots = joinSlots(sides[0], sides[1]);
    const auto *tensor = sides[0].as<Tensor>();
    bool escapes =
        tensor && !name.empty() &&
        draft->isAncestor(Value(tensor->view).getParentBlock()->getParentOp());
    if (!slots || escapes) {
      if (returns && tensor && sides[1].is<Tensor>())
        fail("the sides of this 'if' return different tensors, but its "
             "condition is known only at run time; allocate the result before "
             "the 'if', and return it from both");
      if (returns)
        refuseUse(unjoined(
            sides[0], sides[1],
            "the sides of this 'if' must return alike, since its condition is "
            "known only at run time; one gives " +
                kindName(sides[0]) + " and the other " + kindName(sides[1])));
      frame->names[name] = unjoined(
          sides[0], sides[1],
          "'" + name +
              "' is not alike on both sides of an 'if' whose condition is "
              "known only at run time; " +
              Twine(tensor ? "put the loops that use it inside the 'if'"
                           : "give it a value of one shape before the 'if'"));
      continue;
    }
    for (int side : {0, 1}) {
      b.setInsertionPointToEnd(&draft->getRegion(side).front());
      ArrayRef<Slot> left = *slots;
      for (Slot slot : raised[side] ? left : ArrayRef<Slot>())
        yielded[side].push_back(
            b.broadcast(b.zero(elementOf(slot.type)), slot.type));
      if (!raised[side])
        flatten(sides[side], left, yielded[side]);
    }
    merged.emplace_back(name, sides[0], *slots);
  }

  // The host's conditions have no results, so there both sides are worked out.
  b.setInsertionPointAfter(draft);
  Values results;
  if (!kernel) {
    for (auto [yes, no] : llvm::zip(yielded[0], yielded[1])) {
      IRMapping copies;
      auto same = [](Value value) { return value; };
      Value first = copyIn(yes, draft.getThenRegion(), copies, same);
      results.push_back(
          b.apply<SelectOp>(condition.value, first,
                            copyIn(no, draft.getElseRegion(), copies, same)));
    }
    yielded = {};
  }
  auto branch = scf::IfOp::create(b, ValueRange(yielded[0]).getTypes(),
                                  condition.value, false, false);
  for (int side : {0, 1}) {
    OpBuilder end = OpBuilder::atBlockEnd(&draft->getRegion(side).front());
    scf::YieldOp::create(end, loc, yielded[side]);
    branch->getRegion(side).takeBody(draft->getRegion(side));
  }
  draft.erase();
  ValueRange values =
      kernel ? ValueRange(branch.getResults()) : ValueRange(results);
  for (auto &[name, like, slots] : merged) {
    ArrayRef<Slot> left = slots;
    frame->names[name] = rebuild(like, left, values);
  }
  if (raised[0] && raised[1])
    return {Outcome::Raised};
  if (returns)
    return {Outcome::Returned, frame->names[""]};
  return {ends(Outcome::Continued) ? Outcome::Continued : Outcome::Next};
}

} // namespace tilewright::frontend::python
