//===- Chain.cpp - A long scan in one pass over memory --------------------===//
//
// Each program takes a part that is short enough to stay in the cache. It posts
// the part's total, waits for those of the parts before it, and scans. The last
// part of each group of 128 posts the group's total too. So a part combines two
// short lists, in an order that timing cannot change.
//
// Parts are handed out by a counter, so a program only waits for those that
// have started. A posted word has a value's bits and a flag, and so needs no
// fence.
//
//===----------------------------------------------------------------------===//

#include "passes/op/Chain.h"

#include "dialect/tile/Verify.h"

#include "passes/Passes.h"
#include "passes/shape/Roller.h"
#include "passes/shape/Scans.h"

using namespace mlir;

namespace tilewright::tile {

static constexpr int64_t kPosted = int64_t(1) << 32, kTrip = 4096;

namespace {
class Chainer {
public:
  Chainer(Alternatives &all, KernelOp source, Attribute extent,
          ReduceOp original)
      : all(all), extent(extent), group(all.threshold(128, 2)),
        b(source.getLoc(), source.getContext()) {
    IRMapping copies;
    kernel = cast<KernelOp>(source->clone(copies));
    total = cast<ReduceOp>(copies.lookup(original.getOperation()));
  }

  void offer() {
    Count programs = all.programsOf(*kernel), whole = {extent},
          trip = all.threshold(kTrip, 16);
    Count each = whole.cdiv(trip * group * group)
                     .atLeast(all.threshold(2))
                     .with(SizeKind::Mul, trip);
    Substitution sizes;
    sizes.sizes = {{all.fresh("LENGTH"), each.size},
                   {all.fresh("WORDS"),
                    (programs * wordsEach()).with(SizeKind::Add, 1).size}};
    std::array<std::pair<std::string, Alternatives::Kernel>, 2> kernels;
    kernels[0] = {"unposted", makeClearing()};
    chain(programs, trip);
    kernels[1] = {"chained", std::move(kernel)};
    // Anything shorter stays in the cache between kernels.
    constexpr int64_t leastElements = 1 << 22, mostPrograms = 48;
    all.offer({{whole * programs, all.threshold(leastElements, 200)},
               {all.count(mostPrograms), programs}},
              kernels, sizes);
  }

private:
  /// For each of a program's results: a word for each part, and one for each
  /// group.
  Count wordsOfResult() const { return group * group.with(SizeKind::Add, 1); }
  Count wordsEach() {
    return wordsOfResult() * all.count(total.getNumResults());
  }

  Value addWords(KernelOp to) {
    return Alternatives::addScratch(
        to, all.fresh("posted"),
        ViewType::get(b.getContext(), symbolSize(all.fresh("WORDS")),
                      b.getI64Type(), 0),
        Role::InOut);
  }

  Alternatives::Kernel makeClearing() {
    constexpr int64_t each = 2048;
    Alternatives::Kernel made = kernel->clone();
    made->getBody()->dropAllReferences();
    made->getBody()->clear();
    Value view = addWords(*made);
    b.setInsertionPointToStart(made->getBody());
    Value start = b.apply<MulOp>(
        Value(ProgramIdOp::create(b, b.getI64Type(), 0)), b.index(each));
    StoreOp::create(b,
                    b.broadcast(b.index(0), valueType(all.count(each).size,
                                                      b.getI64Type())),
                    view, start, ArrayRef<int32_t>{0}, Value(), Value());
    made->setGridAttr(b.getArrayAttr(Count{shapeOf(view)[0]}.cdiv(each).size));
    return made;
  }

  Value update(AtomicKind kind, Value value, Value at, Value mask = {}) {
    value = b.broadcast(value, at.getType());
    return AtomicOp::create(b, value.getType(), kind, value, words, at, mask,
                            Value());
  }

  Value reinterpret(Value value, Type type) {
    return elementOf(value) == type
               ? value
               : b.elementwise(OperationName(BitcastOp::getOperationName(),
                                             b.getContext()),
                               value, type);
  }

  Value placeOf(size_t result, Value offset) {
    return b.apply<AddOp>(
        b.apply<AddOp>(
            first, b.size((wordsOfResult() * all.count(int64_t(result))).size)),
        offset);
  }

  void post(ValueRange values, Value offset, Value mask = {}) {
    for (auto [result, value] : llvm::enumerate(values)) {
      Value bits = b.cast(reinterpret(value, b.getI32Type()), b.getI64Type());
      update(AtomicKind::Or,
             b.apply<OrOp>(b.apply<AndOp>(bits, b.index(kPosted - 1)),
                           b.index(kPosted)),
             placeOf(result, offset), mask);
    }
  }

  Value asScalar(Value tile) {
    return ReshapeOp::create(b, elementOf(tile), tile);
  }

  /// Waits for `count` posts from `offset` on, and combines them in order.
  SmallVector<Value> await(Value offset, Value count) {
    Type list = valueType(group.size, b.getI64Type());
    Value places = b.iota(list, 0), wanted = b.apply<LtOp>(places, count);
    SmallVector<Value> inputs;
    for (auto [result, init] : llvm::enumerate(total.getInits())) {
      Value at = b.apply<AddOp>(places, placeOf(result, offset));
      auto loop = scf::WhileOp::create(b, list, ValueRange());
      b.createBlock(&loop.getBefore());
      Value seen = update(AtomicKind::Or, b.index(0), at, wanted);
      Value lacks = b.both(wanted, b.apply<LtOp>(seen, b.index(kPosted)));
      scf::ConditionOp::create(
          b,
          asScalar(b.reduce(OrOp::getOperationName(), lacks,
                            b.zero(b.getI1Type()), 0)),
          seen);
      b.createBlock(&loop.getAfter(), {}, list, b.getLoc());
      scf::YieldOp::create(b);
      b.setInsertionPointAfter(loop);
      inputs.push_back(b.apply<SelectOp>(
          wanted,
          reinterpret(b.cast(loop.getResult(0), b.getI32Type()),
                      init.getType()),
          init));
    }
    auto combined = cast<ReduceOp>(b.clone(*total));
    combined.setAxis(0);
    combined.getInputsMutable().assign(inputs);
    return llvm::map_to_vector(combined.getResults(), [&](Value result) {
      result.setType(valueType(all.count(1).size, elementOf(result)));
      return asScalar(result);
    });
  }

  void chain(Count programs, Count trip) {
    Count length = {symbolSize(all.fresh("LENGTH"))},
          parts = Count{extent}.cdiv(length);
    words = addWords(*kernel);
    kernel->addSizeInput(all.fresh("LENGTH"));
    SmallVector<ProgramIdOp> ids = collect<ProgramIdOp>(*kernel);
    b.setInsertionPointToStart(kernel->getBody());
    Value ticket = update(AtomicKind::Add, b.index(1), b.index(0));
    Value part = b.apply<RemOp>(ticket, b.size(parts.size)),
          program = b.apply<RemOp>(b.apply<DivOp>(ticket, b.size(parts.size)),
                                   b.size(programs.size));
    Alternatives::renumberPrograms(*kernel, ids, b, program);
    kernel->setGridAttr(b.getArrayAttr((programs * parts).size));
    first = b.apply<AddOp>(b.apply<MulOp>(program, b.size(wordsEach().size)),
                           b.index(1));
    Value begin = b.apply<MulOp>(part, b.size(length.size)),
          end = b.apply<AddOp>(begin, b.size(length.size));

    SmallVector<OpOperand *> seeds(llvm::make_pointer_range(total->getUses()));
    b.setInsertionPointAfter(total);
    auto own = llvm::map_to_vector(total.getResults(),
                                   [&](Value tile) { return asScalar(tile); });
    Value width = b.size(group.size), groups = b.size((group * group).size),
          number = b.apply<DivOp>(part, width),
          within = b.apply<RemOp>(part, width);
    post(own, part);
    SmallVector<Value> near = await(b.apply<SubOp>(part, within), within);
    post(b.mapBlock(*total.getBody(), inOrder(near, own)),
         b.apply<AddOp>(groups, number),
         b.apply<EqOp>(b.apply<AddOp>(within, b.index(1)), width));
    SmallVector<Value> before =
        b.mapBlock(*total.getBody(), inOrder(await(groups, number), near));
    for (OpOperand *seed : seeds)
      seed->set(
          b.broadcast(before[cast<OpResult>(seed->get()).getResultNumber()],
                      seed->get().getType()));

    MadeLoops made;
    Roller roller(*kernel, extent, made);
    if (succeeded(roller.plan(/*quietly=*/false)))
      roller.emit(trip.size, begin, end);
  }

  Alternatives &all;
  Attribute extent;
  Count group;
  TileBuilder b;
  Alternatives::Kernel kernel;
  ReduceOp total;
  /// The counter and then the posts, and where this program's start.
  Value words, first;
};
} // namespace

void offerChain(Alternatives &all, KernelOp kernel, Attribute extent,
                ReduceOp total) {
  if (llvm::all_of(total.getResults(), [](Value result) {
        return llvm::all_of(shapeOf(result), isOne) &&
               (elementOf(result).isF32() ||
                elementOf(result).isSignlessInteger(32));
      }))
    Chainer(all, kernel, extent, total).offer();
}

} // namespace tilewright::tile
