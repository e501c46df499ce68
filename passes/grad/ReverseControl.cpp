//===- ReverseControl.cpp - Adjoints of loops and conditions --------------===//
//
// The reverse of a body is a copy of it, and then that copy's reverse. A loop's
// trips run last to first, and a trip may need what the loop carried into it.
// That takes no memory: the loop runs again, from the nearest of three nested
// checkpoints that stay in registers.
//
//===----------------------------------------------------------------------===//

#include "passes/grad/Liveness.h"
#include "passes/grad/Reverser.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tilewright::tile {

static scf::ForOp openLoop(TileBuilder &b, Value first, Value end, Value step,
                           ValueRange carried) {
  auto loop =
      scf::ForOp::create(b, first, end, step, carried,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  return loop;
}

/// Copies `block` for these arguments, and returns what it yields.
static SmallVector<Value> copyBody(TileBuilder &b, Block &block,
                                   ValueRange args,
                                   SmallVector<Operation *> *copies = nullptr) {
  IRMapping mapping;
  mapping.map(block.getArguments(), args);
  for (Operation &op : block.without_terminator())
    if (Operation *copy = b.clone(op, mapping); copies)
      copies->push_back(copy);
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

void countTrips(scf::WhileOp op) {
  TileBuilder b(op);
  auto trip = [&](ValueRange state) {
    SmallVector<Value> tested = copyBody(b, *op.getBeforeBody(), state);
    return copyBody(b, *op.getAfterBody(), ArrayRef(tested).drop_front());
  };
  SmallVector<Value> inits(op.getInits());
  inits.push_back(b.index(0));
  SmallVector<Type> types(ValueRange(inits).getTypes());
  SmallVector<Location> locs(types.size(), b.getLoc());
  auto counter = scf::WhileOp::create(b, types, inits);
  ValueRange state =
      b.createBlock(&counter.getBefore(), {}, types, locs)->getArguments();
  scf::ConditionOp::create(
      b, copyBody(b, *op.getBeforeBody(), state.drop_back()).front(), state);
  state = b.createBlock(&counter.getAfter(), {}, types, locs)->getArguments();
  SmallVector<Value> next = trip(state.drop_back());
  next.push_back(b.apply<AddOp>(state.back(), b.index(1)));
  scf::YieldOp::create(b, next);
  counter.walk([](AccessOp access) {
    if (writes(access) && access->use_empty())
      access.erase();
  });

  b.setInsertionPoint(op);
  scf::ForOp loop = openLoop(b, b.index(0), counter.getResults().back(),
                             b.index(1), op.getInits());
  scf::YieldOp::create(b, trip(loop.getRegionIterArgs()));
  b.setInsertionPoint(op);
  op.replaceAllUsesWith(
      ArrayRef(copyBody(b, *op.getBeforeBody(), loop.getResults()))
          .drop_front());
  op.erase();
}

Reverser::Values Reverser::capturedBy(Operation *op) const {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return llvm::filter_to_vector(used, [&](Value value) {
    return isActive(value) && !isa<IntegerType>(elementOf(value));
  });
}

/// `upstream` has the adjoint of each value that `block` yields, or null.
/// Returns those of `wanted`, which go on from what they are now.
Reverser::Values Reverser::reverseBody(Block &block, ValueRange args,
                                       ValueRange upstream, ValueRange wanted) {
  Ops copies;
  Values yielded = copyBody(b, block, args, &copies);
  markActive(copies);
  for (auto [value, adjoint] : llvm::zip(yielded, upstream))
    add(value, adjoint);
  reverse(copies);
  return llvm::map_to_vector(wanted,
                             [&](Value value) { return adjointOrZero(value); });
}

void Reverser::reverseIf(scf::IfOp op) {
  Values captured = capturedBy(op),
         upstream = llvm::map_to_vector(
             op.getResults(), [&](Value result) { return adjointOf(result); });
  auto types = llvm::map_to_vector(captured, [&](Value value) {
    return withElement(value.getType(), elementFor(value));
  });
  auto branch = scf::IfOp::create(b, types, op.getCondition(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [from, to] : llvm::zip(op->getRegions(), branch->getRegions())) {
    DenseMap<Value, Value> outer = adjoints;
    b.setInsertionPointToStart(&to.front());
    scf::YieldOp::create(
        b, from.empty() ? llvm::map_to_vector(
                              captured,
                              [&](Value value) { return adjointOrZero(value); })
                        : reverseBody(from.front(), {}, upstream, captured));
    adjoints = outer;
  }
  b.setInsertionPointAfter(branch);
  for (auto [value, adjoint] : llvm::zip(captured, branch.getResults()))
    adjoints[value] = adjoint;
}

struct Reverser::Loop {
  mutable scf::ForOp op;
  /// The reverse carries the adjoints of these of the loop's values, and then
  /// of the active values from outside.
  SmallVector<unsigned> carries;
  Values captured;
};

/// Reverses `count` trips from the one numbered `first`, before which the loop
/// carries `state`. Each of `strides` is a level of checkpoints; with none, the
/// state is taken not to change.
scf::ForOp Reverser::reverseTrips(const Loop &loop, Value first, Value count,
                                  ValueRange state, ValueRange carried,
                                  ArrayRef<Value> strides) {
  auto counterAt = [&](Value trip) {
    return b.apply<AddOp>(loop.op.getLowerBound(),
                          b.apply<MulOp>(trip, loop.op.getStep()));
  };
  Value stride = strides.empty() ? b.index(1) : strides.front(),
        blocks = b.apply<CeilDivOp>(count, stride),
        last = b.apply<SubOp>(blocks, b.index(1));
  scf::ForOp reversed = openLoop(b, b.index(0), blocks, b.index(1), carried);
  Value skipped = b.apply<MulOp>(
            b.apply<SubOp>(last, reversed.getInductionVar()), stride),
        trip = b.apply<AddOp>(first, skipped);
  if (!strides.empty()) {
    auto again = cast<scf::ForOp>(b.clone(*loop.op));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(again);
    again.setLowerBound(counterAt(first));
    again.setUpperBound(counterAt(trip));
    again.getInitArgsMutable().assign(state);
    state = again.getResults();
  }
  carried = reversed.getRegionIterArgs();
  Values next;
  if (strides.size() > 1) {
    next = reverseTrips(loop, trip,
                        b.apply<MinOp>(stride, b.apply<SubOp>(count, skipped)),
                        state, carried, strides.drop_front())
               .getResults();
  } else {

    Values args = {counterAt(trip)}, wanted, upstream(state.size());
    for (Value value : state)
      args.push_back(copyOf(value));
    for (auto [place, adjoint] : llvm::zip(loop.carries, carried)) {
      activate(wanted.emplace_back(args[place + 1]));
      upstream[place] = adjoint;
    }
    for (auto [value, adjoint] :
         llvm::zip(loop.captured, carried.drop_front(wanted.size())))
      adjoints[wanted.emplace_back(value)] = adjoint;
    next = reverseBody(*loop.op.getBody(), args, upstream, wanted);
  }
  scf::YieldOp::create(b, next);
  b.setInsertionPointAfter(reversed);
  return reversed;
}

void Reverser::reverseFor(scf::ForOp op) {
  Loop loop = {op, {}, capturedBy(op)};
  Values carried;
  for (OpResult result : op.getResults()) {
    if (isActive(result)) {
      loop.carries.push_back(result.getResultNumber());
      carried.push_back(adjointOrZero(result));
    }
  }
  for (Value value : loop.captured)
    carried.push_back(adjointOrZero(value));
  Value zero = b.index(0),
        trips = b.apply<MaxOp>(
            b.apply<CeilDivOp>(
                b.apply<SubOp>(op.getUpperBound(), op.getLowerBound()),
                op.getStep()),
            zero);
  // A loop that only accumulates never looks at what it carries.
  Values unknown = llvm::map_to_vector(
      op.getInitArgs(), [&](Value init) { return copyOf(init); });
  DenseMap<Value, Value> outer = adjoints;
  DenseSet<Value> wasActive = active;
  scf::ForOp reversed = reverseTrips(loop, zero, trips, unknown, carried, {});
  if (DenseSet<Value> live = findLive(reversed); llvm::any_of(
          unknown, [&](Value value) { return live.contains(value); })) {
    reversed.erase();
    std::tie(adjoints, active) = std::tie(outer, wasActive);
    Type real = b.getF64Type();
    Value root = b.apply<PowOp>(b.cast(trips, real),
                                b.constant(b.getF64FloatAttr(1.0 / 3), real)),
          radix = b.apply<AddOp>(b.cast(root, b.getI64Type()), b.index(1));
    reversed = reverseTrips(loop, zero, trips, op.getInitArgs(), carried,
                            {b.apply<MulOp>(radix, radix), radix, b.index(1)});
  }
  for (auto [value, adjoint] :
       llvm::zip(loop.captured,
                 reversed.getResults().drop_front(loop.carries.size())))
    adjoints[value] = adjoint;
  for (auto [place, adjoint] : llvm::zip(loop.carries, reversed.getResults()))
    add(op.getInitArgs()[place], adjoint);
}

} // namespace tilewright::tile
