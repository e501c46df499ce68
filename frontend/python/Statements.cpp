//===- Statements.cpp - Statements that do not branch ---------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

/// Of the statements and expressions that one op may run, with its loops
/// unrolled.
static constexpr int64_t kMostSteps = 1000000;

bool hasJump(Node statement, StringRef kind) {
  auto has = [&](Node inner) { return hasJump(inner, kind); };
  return statement.kind() == "If"
             ? llvm::any_of(statement["body"].items(), has) ||
                   llvm::any_of(statement["orelse"].items(), has)
             : statement.kind() == kind;
}

static bool mayLeave(Node statement) {
  bool returns = false;
  statement.walk([&](Node node) { returns |= node.kind() == "Return"; });
  return returns || hasJump(statement, "Continue") ||
         hasJump(statement, "Break");
}

Translator::Outcome Translator::run(ArrayRef<Node> statements) {
  // The next is last.
  std::vector<Node> pending(statements.rbegin(), statements.rend());
  while (!pending.empty()) {
    Node statement = pending.back();
    pending.pop_back();
    locate(statement);
    if ((steps += 4) > kMostSteps)
      fail("with its calls and short loops written out, this op is too long; "
           "use a loop over a size");
    Outcome outcome;
    if (statement.kind() == "If") {
      Operand condition = truth(evaluate(statement["test"]));
      locate(statement);
      if (condition.number) {
        bool holds = cast<BoolAttr>(condition.number).getValue();
        std::vector<Node> taken = statement[holds ? "body" : "orelse"].items();
        llvm::append_range(pending, llvm::reverse(taken));
        continue;
      }
      // A branch that may leave the block takes the rest of it along.
      if (mayLeave(statement))
        return runIf(statement, condition,
                     llvm::to_vector(llvm::reverse(pending)));
      outcome = runIf(statement, condition, {});
    } else {
      outcome = run(statement);
    }
    if (outcome.flow != Outcome::Next)
      return outcome;
  }
  return {};
}

static Objects indexItems(const Object &index) {
  return index.is<Tuple>() ? index.as<Tuple>()->items : Objects{index};
}

void Translator::assign(Node target, const Object &value) {
  if (target.kind() == "Name") {
    Value made = value.is<Array>()    ? value.as<Array>()->value
                 : value.is<Tensor>() ? value.as<Tensor>()->view
                                      : Value();
    StringRef name = target["id"].text();
    // So that the dialect's source, and an output, have the author's names.
    if (Operation *op = made ? made.getDefiningOp() : nullptr;
        op && frame->file && llvm::isASCII(name) && !isa<NameLoc>(op->getLoc()))
      op->setLoc(NameLoc::get(b.getStringAttr(name), op->getLoc()));
    frame->names[name] = value;
    return;
  }
  if (target.kind() == "Subscript") {
    Object into = evaluate(target["value"]);
    Objects index = indexItems(evaluate(target["slice"]));
    locate(target);
    const auto *array = into.as<Array>();
    if (auto whole = array && target["value"].kind() == "Subscript"
                         ? composeIndex(*array, index)
                         : std::nullopt)
      write(*whole->front().as<Tensor>(), {whole->begin() + 1, whole->end()},
            value, None());
    else if (into.is<Tensor>() && !kernel && value.is<Number>() &&
             !llvm::all_of(index, std::mem_fn(&Object::is<Number>)))
      fill(sliceTensor(*into.as<Tensor>(), index), value);
    else if (into.is<Tensor>())
      write(*into.as<Tensor>(), index, value, None());
    else
      fail("only a tensor's elements can be assigned, and this is ",
           kindName(into),
           !array ? "; make a new one, as in (*shape[:-1], n)"
           : array->origin
               ? "; to write to the tensor that it was read from, give all "
                 "the indices at once, as in y[i, t] = v"
               : "; make a new array with tw.where");
    return;
  }
  locate(target);
  if (target.kind() != "Tuple" && target.kind() != "List")
    fail("an op cannot assign to an attribute; use a variable");
  std::vector<Node> targets = target["elts"].items();
  Objects items = itemsOf(value);
  bool hasStar =
      llvm::any_of(targets, [](Node each) { return each.kind() == "Starred"; });
  if (hasStar ? items.size() + 1 < targets.size()
              : items.size() != targets.size())
    fail("this unpacks ", items.size(), " values into ", targets.size(),
         " names");
  auto next = items.begin();
  for (Node each : targets) {
    if (each.kind() != "Starred") {
      assign(each, *next++);
      continue;
    }
    auto first = std::exchange(
        next, next + (std::ssize(items) + 1 - std::ssize(targets)));
    assign(each["value"], Tuple{{first, next}});
  }
}

/// `test` is null for a `raise`.
Translator::Outcome Translator::runAssert(Node test, Node message) {
  Location loc = b.getLoc();
  Object holds = boolean(false);
  if (test.kind() == "Compare" && test["ops"].items().size() == 1 &&
      test["ops"].items()[0].kind() == "Eq" && !message && !branches) {
    // Equal sizes become one, which the signature then checks.
    Object left = evaluate(test["left"]),
           right = evaluate(test["comparators"].items().at(0));
    for (auto [first, second] : llvm::zip(indexItems(left), indexItems(right)))
      if (first.is<Number>() && second.is<Number>() &&
          first.as<Number>()->size() && second.as<Number>()->size() &&
          substituteGlobally(first.as<Number>()->size(),
                             second.as<Number>()->size()))
        throw Restart();
    holds = compare("Eq", left, right);
  } else if (test) {
    holds = evaluate(test);
  }
  b.setLoc(loc);
  bool isTile =
      holds.is<Array>() && isa<TileType>(holds.as<Array>()->value.getType());
  Operand condition =
      isTile ? Operand(b.cast(arrayOf(holds), b.getI1Type())) : truth(holds);
  if (condition.number && cast<BoolAttr>(condition.number).getValue())
    return {};
  bool isCertain = condition.number && !branches;

  std::string text = message ? ""
                     : test  ? "an assert failed"
                             : "an error was raised";
  Values args;
  for (Node part : message.kind() == "JoinedStr"
                       ? message["values"].items()
                       : std::vector<Node>(bool(message), message)) {
    Object value =
        evaluate(part.kind() == "FormattedValue" ? part["value"] : part);
    Objects items = indexItems(value);
    text += value.is<Tuple>() ? "(" : "";
    for (auto [index, item] : llvm::enumerate(items)) {
      text += index ? ", " : "";
      if (const auto *words = item.as<std::string>()) {
        for (char c : *words)
          text += c == '}' && text.ends_with('{') ? std::string(" }")
                                                  : std::string(1, c);
      } else if (item.is<Type>()) {
        text += dtypeName(*item.as<Type>());
      } else if (item.is<Number>() && item.as<Number>()->constant()) {
        text += std::to_string(*item.as<Number>()->constant());
      } else if (item.is<Number>() &&
                 (!kernel || (isCertain && item.as<Number>()->size()))) {
        text += "{}";
        args.push_back(onHost([&] {
          return b.valueOf(operandOf(item),
                           item.as<Number>()->operand.element());
        }));
      } else if (item.is<Number>() || item.is<Array>()) {
        fail("a message from inside a kernel cannot show a value; print it, or "
             "leave it out");
      } else {
        text += kindName(item);
      }
    }
    text += value.is<Tuple>() ? ")" : "";
  }
  b.setLoc(loc);
  // One of the package's own functions was called wrongly.
  if (condition.number && !frame->file && args.empty())
    fail(text);
  if (isCertain) {
    onHost(
        [&] { return CheckOp::create(b, b.valueOf(condition), text, args); });
    throw Stop();
  }
  Value passes = b.valueOf(condition, b.getI1Type());
  if (Value inside = inSpans(shapeOf(passes)))
    passes = b.apply<OrOp>(passes, b.apply<NotOp>(inside));
  CheckOp::create(b, passes, text, args);
  return {condition.number ? Outcome::Raised : Outcome::Next};
}

Translator::Outcome Translator::run(Node statement) {
  StringRef kind = statement.kind();
  if (kind == "Expr") {
    evaluate(statement["value"]);
  } else if (kind == "Assign") {
    Object value = evaluate(statement["value"]);
    for (Node target : statement["targets"].items())
      assign(target, value);
  } else if (kind == "AnnAssign") {
    if (statement["value"])
      assign(statement["target"], evaluate(statement["value"]));
  } else if (kind == "AugAssign") {
    Node target = statement["target"];
    Object before = evaluate(target);
    Object after =
        binary(statement["op"].kind(), target, before, statement["value"]);
    const auto *array = before.as<Array>();
    if (before.is<Tensor>())
      write(*before.as<Tensor>(), {}, after, None(), {}, /*updates=*/true);
    else if (target.kind() == "Subscript" && array && array->origin &&
             (target["value"].kind() != "Name" ||
              evaluate(target["value"]).is<Tensor>()))
      write(*array->origin->front().as<Tensor>(),
            {array->origin->begin() + 1, array->origin->end()}, after, None(),
            {}, /*updates=*/true);
    else
      assign(target, after);
  } else if (kind == "Return") {
    Object result = statement["value"] ? evaluate(statement["value"]) : None();
    returnedAt = b.getLoc();
    return {Outcome::Returned, result};
  } else if (kind == "Assert") {
    return runAssert(statement["test"], statement["msg"]);
  } else if (kind == "Raise") {
    std::vector<Node> args = statement["exc"]["args"].items();
    return runAssert({}, args.empty() ? Node() : args.front());
  } else if (kind == "For" || kind == "While") {
    Object outer = std::exchange(frame->names[kBroke], boolean(false));
    Outcome outcome = kind == "For" ? runFor(statement) : runWhile(statement);
    frame->names[kBroke] = outer;
    return outcome;
  } else if (kind == "FunctionDef") {
    if (!statement["decorator_list"].items().empty())
      fail("a function inside an op cannot have a decorator");
    frame->names[statement["name"].text()] = define(statement);
  } else if (kind == "Continue") {
    return {Outcome::Continued};
  } else if (kind == "Break") {
    frame->names[kBroke] = boolean(true);
    return {Outcome::Continued};
  } else if (kind == "Import" || kind == "ImportFrom") {
    fail("'import' is not supported in an op; import at the top of the file");
  } else if (kind != "Pass") {
    fail("'",
         llvm::StringSwitch<std::string>(kind)
             .Case("ClassDef", "class")
             .Case("Delete", "del")
             .Case("TryStar", "try")
             .Default(kind.lower()),
         "' is not supported in an op; do that in the function that calls it");
  }
  return {};
}

} // namespace tilewright::frontend::python
