//===- Loops.cpp - Loops, and variables that they carry -------------------===//

#include "frontend/python/Translator.h"

#include "dialect/tile/Size.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::frontend::python {

/// A loop with no more trips than this is written out.
static constexpr int64_t kMostUnrolled = 8;

static bool hasBreak(Node loop) {
  return llvm::any_of(loop["body"].items(),
                      [](Node inner) { return hasJump(inner, "Break"); });
}

/// `+=` on a tensor writes its elements, and the name stays as it is.
Translator::Names Translator::changedIn(Node loop) {
  Names names = assignedIn(loop), rebound = assignedIn(loop, /*updates=*/false);
  names.remove_if([&](StringRef name) {
    return !rebound.contains(name) && frame->names.lookup(name).is<Tensor>();
  });
  return names;
}

void Translator::carry(
    Node statement, function_ref<Operation *(ValueRange, Enter, Leave)> build) {
  Location loc = b.getLoc();
  llvm::SaveAndRestore nested(branches, branches + 1);
  llvm::SaveAndRestore onTheHost(hostBranches, hostBranches + !kernel);
  if (branches > 64)
    fail("blocks are nested more than 64 deep");
  Names names = changedIn(statement),
        counters = assignedIn(statement["target"]);
  llvm::MapVector<StringRef, std::pair<Object, SmallVector<Slot>>> carried;
  for (StringRef name : names) {
    Object value = frame->names.lookup(name);
    auto slots =
        frame->names.contains(name) ? joinSlots(value, value) : std::nullopt;
    bool keepsPoison = value.is<Poison>() && !value.as<Poison>()->first.empty();
    if (keepsPoison || (name == kBroke && !hasBreak(statement)))
      continue;
    if (slots && !kernel)
      poison(Names(&name, &name + 1),
             "changes in a loop outside a kernel, which cannot carry a value; "
             "work it out from the loop's counter");
    else if (counters.contains(name))
      poison(Names(&name, &name + 1),
             "has no value after its loop; copy it to a variable that has a "
             "value before the loop");
    else if (slots)
      carried[name] = {value, *slots};
    else
      poison(
          Names(&name, &name + 1),
          "is first given a value inside a loop; give it one before the loop");
  }

  // A variable may start as a number, or as a smaller array, and grow on the
  // first trip. The loop is then made again, with the larger type from the
  // start.
  size_t numSpans = kernel ? kernel->spans.size() : 0;
  llvm::StringSet<> namesBefore = usedNames;
  for (llvm::StringMap<Object> before = frame->names;; frame->names = before) {
    Values inits;
    for (auto &[name, entry] : carried) {
      ArrayRef<Slot> left = entry.second;
      flatten(entry.first, left, inits);
    }
    auto enter = [&](ValueRange values) {
      for (auto &[name, entry] : carried) {
        ArrayRef<Slot> left = entry.second;
        frame->names[name] = rebuild(entry.first, left, values);
      }
    };
    llvm::StringMap<Object> atStart;
    bool isStable = true;
    auto leave = [&] {
      Values values;
      b.setLoc(loc);
      carried.remove_if([&](auto &pair) {
        auto &[name, entry] = pair;
        Object now = frame->names[name];
        auto slots = joinSlots(atStart[name], now);
        bool hasInnerSpan =
            slots && llvm::any_of(*slots, [&](Slot slot) {
              return llvm::any_of(shapeOf(slot.type), [&](Attribute extent) {
                return findSpan(extent) && findSpan(extent)->hasEnded;
              });
            });
        isStable &= slots == entry.second && !hasInnerSpan;
        if (!slots || hasInnerSpan) {
          before[name] =
              now.is<Poison>()
                  ? now
                  : unjoined(
                        atStart[name], now,
                        "'" + name + "' is " + kindName(entry.first) +
                            " before this loop, and " + kindName(now) +
                            (hasInnerSpan
                                 ? " after a trip; reduce it along the "
                                   "loop's span before it is carried"
                                 : " after a trip; a loop can only carry a "
                                   "value whose shape stays the same"));
          return true;
        }
        entry.second = *slots;
        ArrayRef<Slot> left = entry.second;
        flatten(now, left, values);
        return false;
      });
      return values;
    };
    Operation *loop = build(
        inits,
        [&](ValueRange values) {
          enter(values);
          for (auto &[name, entry] : carried)
            atStart[name] = frame->names[name];
        },
        leave);
    b.setInsertionPointAfter(loop);
    b.setLoc(loc);
    if (isStable) {
      frame->names = before;
      return enter(loop->getResults());
    }
    loop->erase();
    kernel->spans.resize(numSpans);
    usedNames = namesBefore;
  }
}

Translator::Outcome Translator::runTrip(Node statement) {
  llvm::SaveAndRestore inside(inLoop, true);
  if (statement.kind() == "While" || !hasBreak(statement))
    return run(statement["body"].items());
  Operand goesOn = truth(elementwise("not", {frame->names[kBroke]}));
  return goesOn.number ? run(statement["body"].items())
                       : runIf(statement, goesOn, {});
}

void Translator::runLoopBody(Node statement) {
  if (runTrip(statement).flow != Outcome::Returned)
    return;
  locate(statement);
  fail("'return' is not supported inside this loop, whose trips are known only "
       "at run time; set a variable, and return after the loop");
}

/// The names that a loop gives its axes, for those of their tile sizes.
static SmallVector<StringRef> targetNames(Node target) {
  SmallVector<StringRef> names;
  for (Node each :
       target["elts"] ? target["elts"].items() : std::vector<Node>{target})
    names.push_back(each["id"].text());
  return names;
}

/// A range that starts below zero is meant to count from the end.
static Object asCounter(Object item, const Object &series) {
  const auto *range = series.as<Range>();
  if (auto *number = std::get_if<Number>(&item); number && !series.is<Tuple>())
    number->isCounter = !range || range->start.constant().value_or(0) >= 0;
  return item;
}

Translator::Outcome Translator::runFor(Node statement) {
  Object series = evaluate(statement["iter"]);
  locate(statement);
  Location loc = b.getLoc();
  if (!statement["orelse"].items().empty())
    fail("'else' after a loop is not supported in an op");
  Node target = statement["target"];
  const auto *grid = series.as<Grid>();
  const auto *range = series.as<Range>();
  Objects axes = grid ? grid->axes : Objects{series};
  auto enterWith = [&](const Objects &counters) {
    Tuple marked;
    for (auto [counter, axis] : llvm::zip(counters, axes))
      marked.items.push_back(asCounter(counter, axis));
    assign(target, counters.size() == 1 && (!grid || !target["elts"])
                       ? marked.items.front()
                       : marked);
    runLoopBody(statement);
  };

  if (!kernel && (grid || series.is<Tiles>())) {
    if (hasBreak(statement))
      fail("the trips of this loop run side by side, so it cannot have a "
           "'break'; end one trip with 'continue'");
    Names names = changedIn(statement);
    names.remove(kBroke);
    poison(names, "is changed by this loop, whose trips run side by side and "
                  "so cannot hand it on; "
                  "give it its first value inside the loop, or add into a "
                  "tensor with tw.atomic_add");
    runKernel(axes, targetNames(target), enterWith);
    poison(names, "is given its value inside a kernel, which has ended; store "
                  "it in a tensor");
    return {};
  }

  bool isShort =
      range && range->start.constant() && range->stop.constant() &&
      range->step.constant() && *range->step.constant() != 0 &&
      (__int128(*range->stop.constant()) - *range->start.constant()) /
              *range->step.constant() <=
          kMostUnrolled;
  if (isShort || !(grid || range || series.is<Tiles>())) {
    auto broke = [&] { return frame->names[kBroke].as<Number>()->constant(); };
    for (const Object &item : itemsOf(series)) {
      assign(target, asCounter(item, series));
      if (Outcome outcome = runTrip(statement);
          outcome.flow == Outcome::Returned || outcome.flow == Outcome::Raised)
        return outcome;
      if (broke() == 1)
        break;
    }
    if (!broke())
      poison(assignedIn(target),
             "has no value after a loop with a 'break'; copy it to another "
             "variable inside the loop");
    return {};
  }

  if (!kernel && hasBreak(statement))
    fail("outside a kernel, a loop over a range that is long or depends on the "
         "call cannot have a 'break'; use 'continue', or shorten the range");
  // A grid inside a kernel is one loop in another.
  SmallVector<StringRef> names = targetNames(target);
  names.resize(axes.size());
  carry(statement, [&](ValueRange inits, Enter enter, Leave leave) {
    SmallVector<scf::ForOp> loops;
    Objects counters;
    for (auto [axis, name] : llvm::zip(axes, names)) {
      const auto *tiles = axis.as<Tiles>();
      Range bounds = tiles ? Range{tiles->start, tiles->stop}
                     : axis.is<Range>()
                         ? *axis.as<Range>()
                         : Range{integer(0), *axis.as<Number>(), integer(1)};
      SpanInfo *span = tiles ? &addSpan(*tiles, name, statement) : nullptr;
      Value lower = indexOf(bounds.start), upper = indexOf(bounds.stop),
            step = span ? b.size(span->size) : indexOf(bounds.step), counter;
      inits = loops.emplace_back(b.openLoop(lower, upper, step, inits, counter))
                  .getRegionIterArgs();
      if (span)
        placeSpan(*span, *tiles, counter);
      counters.push_back(span ? Object(Span{span->size})
                              : Number{Operand(counter, true)});
    }
    enter(inits);
    enterWith(counters);
    for (SpanInfo &span :
         kernel ? MutableArrayRef(kernel->spans) : MutableArrayRef<SpanInfo>())
      span.hasEnded |= llvm::any_of(counters, [&](const Object &counter) {
        return counter.is<Span>() && counter.as<Span>()->size == span.size;
      });
    Values results = leave();
    for (scf::ForOp loop : llvm::reverse(loops)) {
      b.setInsertionPointToEnd(loop.getBody());
      scf::YieldOp::create(b.at(loc), results);
      results = loop.getResults();
    }
    return loops.front();
  });
  return {};
}

Translator::Outcome Translator::runWhile(Node statement) {
  Location loc = b.getLoc();
  if (!statement["orelse"].items().empty())
    fail("'else' after a loop is not supported in an op");
  // Outside a kernel, only a loop whose trips are known now can run.
  while (!kernel) {
    Operand condition = truth(evaluate(statement["test"]));
    if (condition.number && !cast<BoolAttr>(condition.number).getValue())
      return {};
    if (Outcome outcome = condition.number ? runTrip(statement) : Outcome();
        outcome.flow == Outcome::Returned || outcome.flow == Outcome::Raised)
      return outcome;
    std::optional<int64_t> broke =
        frame->names[kBroke].as<Number>()->constant();
    if (!condition.number || !broke)
      refuse(loc, "outside a kernel, the trips of 'while' cannot depend on the "
                  "call; use 'for' over a range");
    if (*broke)
      return {};
  }
  carry(statement, [&](ValueRange inits, Enter enter, Leave leave) {
    auto loop = scf::WhileOp::create(b, inits.getTypes(), inits);
    SmallVector<Location> locs(inits.size(), loc);
    Block *before =
        b.createBlock(&loop.getBefore(), {}, inits.getTypes(), locs);
    enter(before->getArguments());
    // After a `break` the test is still worked out, so it can have no effect.
    bool breaks = hasBreak(statement);
    Operand condition = truth(breaks ? evaluatePure(statement["test"])
                                     : evaluate(statement["test"]));
    bool isEndless =
        condition.number && cast<BoolAttr>(condition.number).getValue();
    if (breaks)
      condition = truth(
          elementwise("and", {Number{condition},
                              elementwise("not", {frame->names[kBroke]})}));
    scf::ConditionOp::create(b.at(loc), b.valueOf(condition, b.getI1Type()),
                             before->getArguments());
    enter(b.createBlock(&loop.getAfter(), {}, inits.getTypes(), locs)
              ->getArguments());
    frame->names[kBroke] = boolean(false);
    runLoopBody(statement);
    if (isEndless && frame->names[kBroke].as<Number>()->constant() == 0)
      refuse(loc,
             "this loop would never end; give it a condition, or a 'break'");
    scf::YieldOp::create(b, leave());
    return loop;
  });
  return {};
}

} // namespace tilewright::frontend::python
