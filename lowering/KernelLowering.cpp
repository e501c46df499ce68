//===- KernelLowering.cpp - Parameters, values and control flow -----------===//

#include "lowering/KernelLowering.h"

#include "dialect/tile/Size.h"
#include "lowering/nvptx/AsyncInstructions.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Notes.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

using Param = rt::KernelParam;

KernelLowering::KernelLowering(KernelOp kernel, ArrayRef<StringAttr> sizes,
                               const Target &target, Block *entry,
                               rt::KernelCode &code)
    : kernel(kernel), target(target), facts(kernel), code(code),
      b(kernel.getLoc(), entry), sizes(sizes), entry(entry),
      mustAwait(target.has(kDependentLaunch)) {}

Value KernelLowering::param(Param which, Type type) {
  auto found = llvm::find(code.params, which);
  if (found != code.params.end())
    return entry->getArgument(found - code.params.begin());
  code.params.push_back(which);
  return entry->addArgument(type ? type : b.getI64Type(), kernel.getLoc());
}

Bounded KernelLowering::size(Attribute size) {
  Facts known = factsOfSize(size, kernel);
  if (known.min == known.max)
    return {b.i64(known.min), known};
  if (auto expr = dyn_cast<SizeExprAttr>(size))
    return {emitInteger(*this, elementwiseKind(expr.getKind()),
                        {this->size(expr.getLhs()), this->size(expr.getRhs())},
                        known),
            known};
  auto index = static_cast<int>(
      llvm::find(sizes, cast<SizeSymbolAttr>(size).getName()) - sizes.begin());
  return {param({Param::Kind::Size, index}), known};
}

/// The next kernel may start early only once this one has stopped waiting, so
/// that it never overlaps the kernel before this one.
void KernelLowering::awaitEarlierKernels() {
  if (!std::exchange(mustAwait, false))
    return;
  emitSync(b, Sync::AwaitEarlierKernels);
  emitSync(b, Sync::AdmitNextKernel);
}

Value KernelLowering::sharedAddress(int64_t offset) {
  return b.add(emitSharedBase(b, kernel.getGang() ? Panels::kAlignment : 16),
               b.i32(offset));
}

Layout KernelLowering::layoutOf(Value value) const {
  if (isa<TileType>(value.getType()))
    return Layout::of(value);
  Layout layout;
  layout.lanes.resize(kLaneBits);
  layout.warps.resize(llvm::Log2_32(code.config.warps));
  layout.blocks.resize(
      llvm::Log2_32(KernelOp(kernel).getCluster().value_or(1)));
  return layout;
}

Value KernelLowering::threadPart(const Layout &layout,
                                 function_ref<int64_t(int64_t)> field) {
  return b.applyBases(
      llvm::map_to_vector(llvm::concat<const int64_t>(
                              layout.lanes, layout.warps, layout.blocks),
                          field),
      place);
}

Value KernelLowering::holdsFirstCopy(const Layout &layout, bool inBlock) {
  int64_t ignored = 0, bit = 1;
  Bases blocks = inBlock ? Bases() : layout.blocks;
  for (int64_t basis :
       llvm::concat<const int64_t>(layout.lanes, layout.warps, blocks)) {
    ignored |= basis ? 0 : bit;
    bit *= 2;
  }
  return b.isZero(b.bitAnd(place, b.i32(ignored)));
}

Values KernelLowering::flatten(ValueRange tiles) const {
  Values registers;
  for (Value tile : tiles)
    registers.append(valuesOf(tile));
  return registers;
}

void KernelLowering::spread(ValueRange tiles, ValueRange registers) {
  for (Value tile : tiles) {
    int64_t count = layoutOf(tile).numRegisters();
    define(tile, registers.take_front(count));
    registers = registers.drop_front(count);
  }
}

Values KernelLowering::lowerBlock(Block &block) {
  Location outer = b.getLoc();
  Values yielded;
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;) {
    b.setLoc(op->getLoc());
    if (op->hasAttr(kEpilogue)) {
      op = lowerEpilogue(*this, op);
      continue;
    }
    if (op->hasTrait<OpTrait::IsTerminator>())
      yielded = flatten(op->getOperands());
    else
      lower(op);
    op = op->getNextNode();
  }
  b.setLoc(outer);
  return yielded;
}

/// How often a loop with a positive step runs.
static Value countTrips(ThreadBuilder &b, Value lower, Value upper,
                        Value step) {
  Value more =
      b.pure<arith::DivUIOp>(b.sub(b.sub(upper, lower), b.i64(1)), step);
  more = b.pure<arith::MinUIOp>(more, b.i64(INT64_MAX - 1));
  return b.select(b.compare(Compare::slt, lower, upper), b.add(more, b.i64(1)),
                  b.i64(0));
}

Values KernelLowering::saveCursors() const {
  Values saved;
  for (const Cursor &cursor : llvm::make_second_range(cursors))
    saved.append({cursor.slot, cursor.phase, cursor.holding});
  return saved;
}

void KernelLowering::restoreCursors(ValueRange saved) {
  saved = saved.take_back(3 * cursors.size());
  for (Cursor &cursor : llvm::make_second_range(cursors)) {
    cursor = {saved[0], saved[1], saved[2]};
    saved = saved.drop_front(3);
  }
}

static bool movesCursors(Operation *op) {
  return op->walk([](AcquireOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

void KernelLowering::lowerBranch(scf::IfOp op) {
  bool carries = movesCursors(op);
  Values before = saveCursors();
  auto lowerSide = [&](Block *block) {
    if (carries)
      restoreCursors(before);
    Values results = block ? lowerBlock(*block) : Values();
    if (carries)
      results.append(saveCursors());
    return results;
  };
  Values results = b.branch(
      scalarOf(op.getCondition()), [&] { return lowerSide(op.thenBlock()); },
      [&] { return lowerSide(op.elseBlock()); });
  spread(op->getResults(), results);
  if (carries)
    restoreCursors(results);
}

void KernelLowering::lowerControlFlow(Operation *op) {
  awaitEarlierKernels();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return lowerBranch(branch);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    prefetchEpilogue(*this, loop);
  Values carried = movesCursors(op) ? saveCursors() : Values();
  auto registerTypes = [&](ValueRange tiles) {
    SmallVector<Type> types;
    for (Value tile : tiles)
      types.append(layoutOf(tile).numRegisters(),
                   registerType(elementOf(tile)));
    llvm::append_range(types, ValueRange(carried).getTypes());
    return types;
  };
  // A counter whose last step could wrap would never reach its bound, so such
  // a loop counts its trips instead.
  Values operands = flatten(op->getOperands());
  operands.append(carried);
  auto counted = dyn_cast<scf::ForOp>(op);
  bool mayWrap =
      counted &&
      std::max<int64_t>(facts[counted.getUpperBound()].max, 1) - 1 >
          INT64_MAX - std::max<int64_t>(facts[counted.getStep()].max, 1);
  if (mayWrap) {
    operands[1] = countTrips(b, operands[0], operands[1], operands[2]);
    operands[0] = b.i64(0);
    operands[2] = b.i64(1);
  }
  OperationState state(b.getLoc(), op->getName(), operands,
                       registerTypes(op->getResults()));
  for (unsigned i = 0; i < op->getNumRegions(); ++i)
    state.addRegion();
  Operation *loop = b.OpBuilder::create(state);
  for (auto [from, to] : llvm::zip(op->getRegions(), loop->getRegions())) {
    SmallVector<Type> types = registerTypes(from.getArguments());
    Block *body = b.createBlock(
        &to, {}, types, SmallVector<Location>(types.size(), b.getLoc()));
    Values arguments(body->getArguments());
    if (mayWrap)
      arguments[0] = b.add(scalarOf(counted.getLowerBound()),
                           b.mul(arguments[0], scalarOf(counted.getStep())));
    spread(from.getArguments(), arguments);
    if (!carried.empty())
      restoreCursors(arguments);
    Values yielded = lowerBlock(from.front());
    if (!carried.empty())
      yielded.append(saveCursors());
    b.OpBuilder::create(
        OperationState(b.getLoc(), from.front().back().getName(), yielded, {}));
  }
  b.setInsertionPointAfter(loop);
  spread(op->getResults(), loop->getResults());
  if (!carried.empty())
    restoreCursors(loop->getResults());
}

void KernelLowering::lower(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](ConstantOp constant) {
        define(constant, {b.constant(constant.getValue())});
      })
      .Case(
          [&](SizeOp query) { define(query, {size(query.getValue()).value}); })
      .Case([&](ProgramIdOp query) {
        define(query,
               {facts[query].max == 0 ? b.i64(0) : programId(query.getAxis())});
      })
      .Case([&](IotaOp iota) { lowerIota(*this, iota); })
      .Case<CastOp, SaturatingCastOp>(
          [&](auto cast) { lowerCast(*this, cast); })
      .Case([&](PtxOp ptx) { lowerPtx(*this, ptx); })
      .Case([&](ElementwiseOp elementwise) {
        lowerElementwise(*this, elementwise);
      })
      .Case([&](AccessOp access) { lowerAccess(*this, access); })
      .Case([&](MisalignmentOp query) { lowerMisalignment(*this, query); })
      .Case<BroadcastOp, ReshapeOp, RelabelOp, PermuteOp, SplitOp, JoinOp>(
          [&](Operation *) { lowerRenaming(*this, op); })
      .Case([&](ConvertOp convert) { lowerConvert(*this, convert); })
      .Case([&](ExchangeOp exchange) { lowerExchange(*this, exchange); })
      .Case([&](StageOp stage) { lowerStage(*this, stage); })
      .Case([&](FetchOp fetch) {
        if (!isFetchedByDot(fetch))
          lowerFetch(*this, fetch);
      })
      .Case([&](ReduceOp reduce) {
        (reduce->hasAttr(kOrdered) ? lowerOrderedReduce : lowerReduce)(*this,
                                                                       reduce);
      })
      .Case([&](ScanOp scan) { lowerScan(*this, scan); })
      .Case([&](CheckOp check) { lowerCheck(*this, check); })
      .Case([&](PrintOp print) { lowerPrint(*this, print); })
      .Case([&](OpenMailboxesOp) { lowerOpenMailboxes(*this); })
      .Case([&](DotOp dot) { lowerDot(*this, dot); })
      .Case([&](StartDotOp dot) { lowerStartDot(*this, dot); })
      .Case([&](CommitDotsOp) { emitGroupWarpgroupDots(b); })
      .Case([&](TakeTurnOp) { takeTurn(*this); })
      .Case([&](PassTurnOp) { passTurn(*this); })
      .Case([&](AwaitDotsOp await) { lowerAwaitDots(*this, await); })
      .Case<RingOp, ProducerOp>([](Operation *) { /* See Programs.cpp. */ })
      .Case([&](AcquireOp acquire) {
        lowerAcquire(*this, acquire.getRing().getDefiningOp<RingOp>());
      })
      .Case([&](ReleaseOp release) { lowerRelease(*this, release); })
      .Case([&](PartOp part) { lowerPart(*this, part); })
      .Case([&](DepositOp deposit) { lowerDeposit(*this, deposit); })
      .Case([&](BulkLoadOp load) { lowerBulkLoad(*this, load); })
      .Case([&](BulkStoreOp store) { lowerBulkStore(*this, store); })
      .Case([&](BarrierOp) {
        if (code.producerThreads)
          emitPartialBarrier(b, 32 * code.config.warps);
        else
          emitSync(b, Sync::Block);
      })
      .Case([&](ClusterArriveOp) { emitSync(b, Sync::ClusterArrive); })
      .Case([&](ClusterWaitOp) { emitSync(b, Sync::ClusterWait); })
      .Case<scf::ForOp, scf::IfOp, scf::WhileOp>(
          [&](Operation *) { lowerControlFlow(op); })
      .DefaultUnreachable("the tile passes remove every other op");
}

} // namespace tilewright::lowering
