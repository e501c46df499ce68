//===- UseWarpgroups.cpp - Dots on whole warpgroups -----------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "passes/Passes.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Movement.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_USEWARPGROUPSPASS
#include "passes/Passes.h.inc"

static constexpr int64_t kMostColumns = 256;

/// The buffer that `tile` was fetched from, if wgmma can read it there; else
/// the tile. Only 16-bit operands may be contiguous across `depthAxis`.
static Value inPlace(Value tile, unsigned depthAxis) {
  auto fetch = tile.getDefiningOp<FetchOp>();
  return fetch && (byteSize(elementOf(tile)) == 2 ||
                   Panels::of(fetch.getBuffer()).contiguous == depthAxis)
             ? fetch.getBuffer()
             : tile;
}

/// Whether the right operand of `later` continues that of `earlier`, as more
/// lines of one panel.
static bool continues(StartDotOp earlier, StartDotOp later) {
  auto last = earlier.getBs().back().getDefiningOp<PartOp>(),
       next = later.getBs()[0].getDefiningOp<PartOp>();
  if (!last || !next || earlier.getA() != later.getA() ||
      earlier->hasAttr(kColumns) || later->hasAttr(kColumns) ||
      last.getType() != next.getType() || last.getRing() != next.getRing() ||
      last.getOffset() + bufferBytes(last) != next.getOffset())
    return false;
  Panels panels = Panels::of(next);
  AxisBits columns(shapeOf(later.getResult(0)), 1);
  return panels.contiguous == 0 && panels.panelBytes() == bufferBytes(next) &&
         columns.extent * (earlier.getNumResults() + 1) <= kMostColumns &&
         llvm::none_of(accumulatorLayout(later).warps,
                       [&](int64_t basis) { return basis & columns.mask(); });
}

/// A wide product reads its left operand once, where two narrow ones would each
/// read it, and shared memory is what limits those.
static void mergeWithEarlier(StartDotOp later) {
  Operation *accMaker = later.getAccs()[0].getDefiningOp();
  for (Operation *op = later->getPrevNode();
       op && op != accMaker && !isa<AcquireOp>(op); op = op->getPrevNode()) {
    auto earlier = dyn_cast<StartDotOp>(op);
    if (!earlier || !continues(earlier, later))
      continue;
    SmallVector<Value> rights(earlier.getBs()), accs(earlier.getAccs());
    rights.push_back(later.getBs()[0]);
    accs.push_back(later.getAccs()[0]);
    remark(later, "is merged with a dot that shares its left operand");
    TileBuilder b(earlier);
    auto merged = StartDotOp::create(b, ValueRange(accs).getTypes(),
                                     later.getA(), rights, accs);
    if (earlier->hasAttr(kLate) && later->hasAttr(kLate))
      merged->setAttr(kLate, b.getUnitAttr());
    earlier.replaceAllUsesWith(merged.getResults().drop_back());
    later.replaceAllUsesWith(merged.getResults().take_back());
    earlier.erase();
    later.erase();
    return;
  }
}

static void leaveToWarps(DotOp dot, KernelOp kernel, StringRef obstacle) {
  TileBuilder b(dot);
  if (isFloat8(elementOf(dot.getA())) && !targetOf(kernel).has(kFp8Mma)) {
    remark(dot, "widens its operands to f16, since this architecture's "
                "mma.sync takes no FP8");
    for (OpOperand &operand : dot->getOpOperands().take_front(2))
      operand.set(b.cast(operand.get(), b.getF16Type()));
  }
  remark(dot, "multiplies {0} by mma.sync; not by wgmma, since that {1}",
         dtypeName(toDType(elementOf(dot.getA()))), obstacle);
}

static void start(DotOp dot, KernelOp kernel) {
  if (StringRef obstacle = whyNotWgmma(dot); !obstacle.empty())
    return leaveToWarps(dot, kernel, obstacle);
  TileBuilder b(dot);
  auto started = StartDotOp::create(
      b, TypeRange(dot.getType()), inPlace(dot.getA(), 1),
      ValueRange(inPlace(dot.getB(), 0)), ValueRange(dot.getAcc()));
  started->setDiscardableAttrs(dot->getDiscardableAttrDictionary());
  if (std::optional<int64_t> columns = trimmedColumns(dot))
    remark(dot, "multiplies only the {0} columns that are not padding",
           *columns);
  else
    started->removeAttr(kColumns);
  remark(dot, "multiplies {0} by wgmma, with the left operand in {1}",
         dtypeName(toDType(elementOf(dot.getA()))),
         isa<TileType>(started.getA().getType()) ? "registers"
                                                 : "shared memory");
  dot.replaceAllUsesWith(started.getResult(0));
  dot.erase();
  mergeWithEarlier(started);
}

namespace {
struct UseWarpgroupsPass
    : KernelPass<impl::UseWarpgroupsPassBase<UseWarpgroupsPass>,
                 Progress::Sized> {
  LogicalResult run(KernelOp kernel) override {
    for (DotOp dot : collect<DotOp>(kernel))
      start(dot, kernel);
    for (FetchOp fetch : collect<FetchOp>(kernel))
      if (fetch->use_empty())
        fetch.erase();
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
