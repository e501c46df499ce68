//===- ReverseTiles.cpp - Adjoints of the ops that mix elements -----------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/grad/Places.h"
#include "passes/grad/Reverser.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tilewright::tile {

Value Reverser::reshapedLike(Value adjoint, Value like) {
  if (!isa<TileType>(adjoint.getType()) || shapeOf(adjoint) == shapeOf(like))
    return adjoint;
  return ReshapeOp::create(b, withElement(like.getType(), elementOf(adjoint)),
                           adjoint);
}

/// Undoes a broadcast of `like`.
Value Reverser::sumTo(Value adjoint, Value like) {
  ShapeRef shape = shapeOf(adjoint), to = shapeOf(like);
  size_t added = shape.size() - to.size();
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (!isOne(extent) && (axis < added || isOne(to[axis - added])))
      adjoint = b.reduce(AddOp::getOperationName(), adjoint, number(0, adjoint),
                         axis);
  return reshapedLike(adjoint, like);
}

/// The elements of `tile` at `indices`, which are broadcast to `like`.
static Value takeAt(TileBuilder &b, Value tile, ValueRange indices, Type like) {
  return TakeOp::create(b, withElement(like, elementOf(tile)), tile,
                        llvm::map_to_vector(indices, [&](Value index) {
                          return b.broadcast(index, like);
                        }));
}

static SmallVector<Value> ownIndices(TileBuilder &b, Type like) {
  return llvm::map_to_vector(llvm::seq<unsigned>(shapeOf(like).size()),
                             [&](unsigned axis) { return b.iota(like, axis); });
}

/// Each element becomes the one `by` further along, or zero.
Value Reverser::shifted(Value tile, unsigned axis, int64_t by) {
  Values indices = ownIndices(b, tile.getType());
  indices[axis] = b.apply<AddOp>(indices[axis], b.index(by));
  return takeAt(b, tile, indices, tile.getType());
}

/// Each element of the source looks for those that were taken from it. Along an
/// axis that an index follows in a straight line there is only one place to
/// look. A loop tries every place along the others.
Value Reverser::untake(Value adjoint, ValueRange indices, Value source) {
  Type like = withElement(source.getType(), elementOf(adjoint));
  ShapeRef shape = shapeOf(adjoint);
  Values own = ownIndices(b, like), from(shape.size());
  SmallVector<std::pair<Value, Value>> unchecked;
  Value found;
  for (auto [index, position] : llvm::zip(indices, own)) {
    std::optional<AxisLine> line = lineOf(b, index);
    if (!line || (line->slope && from[line->axis])) {
      unchecked.emplace_back(index, position);
      continue;
    }
    Value past =
              line->offset ? b.apply<SubOp>(position, line->offset) : position,
          slope = b.index(line->slope);
    if (line->slope)
      from[line->axis] = b.apply<DivOp>(past, slope);
    if (std::abs(line->slope) != 1)
      found = b.both(
          found, b.apply<EqOp>(line->slope ? b.apply<RemOp>(past, slope) : past,
                               b.index(0)));
  }
  Shape open;
  for (auto [extent, place] : llvm::zip(shape, from))
    if (!place)
      open.push_back(extent);
  auto termAt = [&](Value flat) {
    Values at = from;
    for (auto [extent, place] : llvm::zip(shape, at)) {
      if (place)
        continue;
      place = b.apply<RemOp>(flat, b.size(extent));
      flat = b.apply<DivOp>(flat, b.size(extent));
    }
    Value matches = found, term = takeAt(b, adjoint, at, like);
    for (auto [index, position] : unchecked)
      matches = b.both(matches, b.apply<EqOp>(b.cast(takeAt(b, index, at, like),
                                                     b.getI64Type()),
                                              position));
    return matches ? b.apply<SelectOp>(matches, term, number(0, term)) : term;
  };
  if (llvm::all_of(open, isOne))
    return termAt(b.index(0));
  auto loop =
      scf::ForOp::create(b, b.index(0), b.size(productOf(b.getContext(), open)),
                         b.index(1), b.broadcast(number(0, adjoint), like),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, b.apply<AddOp>(loop.getRegionIterArgs()[0],
                                         termAt(loop.getInductionVar())));
  return loop.getResult(0);
}

void Reverser::reverseSort(SortOp op, Value adjoint) {
  Value source = op.getSource(), positions = op.getPositions();
  unsigned axis = op.getAxis();
  Values indices = ownIndices(b, adjoint.getType());
  if (shapeOf(source) == shapeOf(adjoint)) {
    // Sorting the positions gives the way back.
    indices[axis] = SortOp::create(b, positions.getType(), positions.getType(),
                                   positions, axis, /*descending=*/false)
                        .getPositions();
    return add(source, takeAt(b, adjoint, indices, adjoint.getType()));
  }
  // Past the end of a short axis, a top-k has zeros that come from nowhere.
  indices[axis] = b.apply<SelectOp>(
      b.apply<LtOp>(indices[axis], b.size(shapeOf(source)[axis])), positions,
      b.index(-1));
  add(source, untake(adjoint, indices, source));
}

static Value transposed(TileBuilder &b, Value tile) {
  Shape shape(shapeOf(tile));
  auto order = llvm::to_vector(llvm::seq(static_cast<int32_t>(shape.size())));
  std::swap(shape.back(), shape.end()[-2]);
  std::swap(order.back(), order.end()[-2]);
  return PermuteOp::create(b, valueType(shape, elementOf(tile)), tile, order);
}

void Reverser::reverseDot(DotOp op, Value adjoint) {
  add(op.getAcc(), adjoint);
  Type element = elementOf(op.getA());
  if (element != elementOf(op.getB()) ||
      llvm::any_of(possibleTypes(op, element), isFloat8))
    element = b.getF32Type();
  unsigned rank = shapeOf(adjoint).size();
  for (unsigned side : {0, 1}) {
    Value wanted = op->getOperand(side), other = op->getOperand(1 - side);
    if (!isActive(wanted))
      continue;
    Value source = other;
    while (
        isa_and_present<CastOp, PermuteOp, ReshapeOp>(source.getDefiningOp()))
      source = source.getDefiningOp()->getOperand(0);
    // A computed row or column may be NaN where nothing uses its products.
    if (!isa_and_present<LoadOp, GatherOp>(source.getDefiningOp())) {
      Value stays = b.reduce(OrOp::getOperationName(),
                             b.apply<NeOp>(adjoint, number(0, adjoint)),
                             b.zero(b.getI1Type()), rank - 2 + side);
      // Narrow elements are slower to select.
      if (auto cast = other.getDefiningOp<CastOp>();
          cast && elementOf(other) == element &&
          elementOf(cast->getOperand(0)).isF32())
        other = cast->getOperand(0);
      if (!deriver.isOnce)
        stays = b.apply<OrOp>(stays, b.apply<LtOp>(b.apply<AbsOp>(other),
                                                   number(INFINITY, other)));
      other = b.apply<SelectOp>(stays, other, b.zero(elementOf(other)));
    }
    Value left = narrowed(b, adjoint, element),
          right = transposed(b, b.cast(other, element));
    if (side)
      std::swap(left, right);
    Shape shape(shapeOf(adjoint).drop_back(2));
    llvm::append_range(shape, shapeOf(wanted).take_back(2));
    Type type = valueType(shape, gradientType(op, element));
    Value product =
        DotOp::create(b, type, left, right,
                      b.broadcast(b.zero(elementOf(type)), type), op.getTf32());
    add(wanted, sumTo(product, wanted));
  }
}

/// The op that is all of a combiner for one tile, if any.
static Operation *onlyStep(Operation *op) {
  Block &body = op->getRegion(0).front();
  return op->getNumResults() == 1 && body.getOperations().size() == 2 &&
                 body.back().getOperand(0).getDefiningOp() == &body.front() &&
                 llvm::equal(body.front().getOperands(), body.getArguments())
             ? &body.front()
             : nullptr;
}

void Reverser::reverseReduce(ReduceOp op) {
  Operation *step = onlyStep(op);
  Value input = op.getInputs()[0], adjoint = adjointOf(op.getResult(0));
  unsigned axis = op.getAxis();
  if (isa_and_present<AddOp>(step))
    return add(input, adjoint);
  if (isa_and_present<MinOp, MaxOp>(step)) {
    // Ties share it equally.
    Value wins = b.apply<OrOp>(b.apply<EqOp>(input, op.getResult(0)),
                               b.apply<NeOp>(input, input)),
          zero = number(0, adjoint),
          count = b.reduce(AddOp::getOperationName(),
                           b.cast(wins, elementOf(adjoint)), zero, axis);
    return add(input,
               b.apply<SelectOp>(wins, b.apply<DivOp>(adjoint, count), zero));
  }
  // Any other is the last element of a scan.
  auto scan = ScanOp::create(b, op.getInputs().getTypes(), op.getInputs(),
                             op.getInits(), axis, /*reverse=*/false);
  IRMapping copies;
  op.getCombiner().cloneInto(&scan.getCombiner(), copies);
  Value isLast =
      b.apply<EqOp>(b.apply<AddOp>(b.iota(input.getType(), axis), b.index(1)),
                    b.size(shapeOf(input)[axis]));
  reverseFold(scan, llvm::map_to_vector(op.getResults(), [&](Value result) {
                Value each = adjointOf(result);
                return each ? b.apply<SelectOp>(isLast, each, number(0, each))
                            : each;
              }));
}

void Reverser::reverseScan(ScanOp op) {
  Values upstream = llvm::map_to_vector(
      op.getResults(), [&](Value result) { return adjointOf(result); });
  if (!isa_and_present<AddOp>(onlyStep(op)))
    return reverseFold(op, upstream);
  add(op.getInputs()[0],
      solveRecurrence({}, upstream, op.getAxis(), !op.getReverse()).front());
}

/// Solves `g[i] = terms[i] + factors[i] g[i - 1]` along `axis`, where each is a
/// vector or a matrix of tiles. With no factors, they are 1.
Reverser::Values Reverser::solveRecurrence(ArrayRef<Values> factors,
                                           Values terms, unsigned axis,
                                           bool reverse) {
  size_t count = terms.size();
  Values inputs = terms, inits(count, number(0, terms[0]));
  for (auto [row, tiles] : llvm::enumerate(factors)) {
    inputs.append(tiles);
    for (size_t column : llvm::seq(count))
      inits.push_back(number(row == column, terms[0]));
  }
  auto scan = ScanOp::create(b, ValueRange(inputs).getTypes(), inputs, inits,
                             axis, reverse);
  OpBuilder::InsertionGuard guard(b);
  size_t all = 2 * inputs.size();
  ValueRange args = b.createBlock(&scan.getCombiner(), {},
                                  SmallVector<Type>(all, elementOf(terms[0])),
                                  SmallVector<Location>(all, b.getLoc()))
                        ->getArguments();
  ValueRange earlier = args.take_front(all / 2),
             later = args.drop_front(all / 2);
  // The later matrix times the earlier vector or column that starts at `first`.
  auto apply = [&](size_t row, size_t first, size_t stride, Value sum) {
    for (size_t k : llvm::seq(count)) {
      Value term = earlier[first + k * stride];
      if (!factors.empty())
        term = times(term, later[count * (1 + row) + k]);
      sum = sum ? b.apply<AddOp>(term, sum) : term;
    }
    return sum;
  };
  Values results;
  for (size_t row : llvm::seq(count))
    results.push_back(apply(row, 0, 1, later[row]));
  for (size_t row : llvm::seq(factors.size()))
    for (size_t column : llvm::seq(count))
      results.push_back(apply(row, count + column, count, {}));
  YieldOp::create(b, results);
  return scan.getResults().take_front(count);
}

/// Each result of a scan is its combiner of the result before and an input. So
/// the adjoints of the results follow a linear recurrence, from the far end.
void Reverser::reverseFold(ScanOp scan, Values upstream) {
  SetVector<Value> outside(llvm::from_range, scan.getInits());
  getUsedValuesDefinedAbove(scan.getCombiner(), outside);
  if (llvm::any_of(outside, [&](Value value) { return isActive(value); })) {
    deriver.refuse(scan.getLoc())
        << "this combiner uses a value from outside that changes with an "
           "input; pass that as one more tile";
    return;
  }
  unsigned axis = scan.getAxis();
  int64_t ahead = scan.getReverse() ? -1 : 1;
  Type like = scan.getType(0), element = b.getF32Type();
  Value isFirst = b.apply<EqOp>(
      b.iota(like, axis),
      ahead > 0 ? b.index(0)
                : b.apply<SubOp>(b.size(shapeOf(like)[axis]), b.index(1)));
  Values args;
  SmallVector<size_t> floats;
  for (auto [result, init] : llvm::zip(scan.getResults(), scan.getInits())) {
    if (mayBeFloat(scan, elementOf(result)))
      floats.push_back(args.size());
    if (elementFor(result).isF64())
      element = b.getF64Type();
    args.push_back(
        b.apply<SelectOp>(isFirst, init, shifted(result, axis, -ahead)));
  }
  // A tile may be passed twice.
  for (Value input : scan.getInputs())
    args.push_back(copyOf(input));
  Operation *before = args.back().getDefiningOp();
  Values results = b.mapBlock(*scan.getBody(), args);
  Ops steps(llvm::make_pointer_range(llvm::make_range(
      std::next(before->getIterator()), b.getInsertionPoint())));
  // The adjoints of the float arguments from `first` on.
  auto pullBack = [&](ArrayRef<Value> seeds, size_t first) {
    Reverser inner(deriver, b, memory);
    for (size_t k : floats)
      inner.activate(args[first + k]);
    inner.markActive(steps);
    for (auto [k, seed] : llvm::zip(floats, seeds))
      inner.add(results[k], seed);
    inner.reverse(steps);
    return llvm::map_to_vector(floats, [&](size_t k) {
      return b.cast(inner.adjointOrZero(args[first + k]), element);
    });
  };
  SmallVector<Values> factors(floats.size());
  Values terms;
  for (auto [place, k] : llvm::enumerate(floats)) {
    Values seeds(floats.size());
    seeds[place] = b.constant(b.getF64FloatAttr(1), element);
    for (auto [row, slope] : llvm::zip(factors, pullBack(seeds, 0)))
      row.push_back(shifted(slope, axis, ahead));
    terms.push_back(b.broadcast(
        upstream[k] ? b.cast(upstream[k], element) : b.zero(element), like));
  }
  for (auto [k, adjoint] : llvm::zip(
           floats, pullBack(solveRecurrence(factors, terms, axis, ahead > 0),
                            scan.getNumResults())))
    add(scan.getInputs()[k], adjoint);
}

} // namespace tilewright::tile
