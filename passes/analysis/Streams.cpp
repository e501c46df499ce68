//===- Streams.cpp - The loads that can run ahead -------------------------===//

#include "passes/analysis/Streams.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

int64_t Stream::bytes() const {
  auto [count, lines] = panels.holders(columns);
  return static_cast<int64_t>(llvm::alignTo((count - 1) * panels.panelBytes() +
                                                lines * panels.lineBytes(),
                                            Panels::kAlignment));
}

int64_t Stream::writtenBytes() const {
  auto [count, lines] = panels.holders(columns);
  return count * lines * panels.lineBytes();
}

/// The columns of a matrix in a slot that are read, if only wgmma reads it, and
/// leaves out the same padding each time.
static std::optional<int64_t> columnsRead(Value tile, const Panels &panels) {
  std::optional<int64_t> columns;
  if (byteSize(elementOf(tile)) != 2 && panels.contiguous != 0)
    return std::nullopt;
  for (OpOperand &use : tile.getUses()) {
    auto dot = dyn_cast<DotOp>(use.getOwner());
    if (!dot || use.getOperandNumber() != 1 || !trimmedColumns(dot) ||
        (columns && columns != trimmedColumns(dot)))
      return std::nullopt;
    columns = trimmedColumns(dot);
  }
  return columns;
}

int64_t roomForRings(KernelOp kernel) {
  // The rest is for mbarriers and reductions, and for the stores that TMA does.
  Target target = targetOf(kernel);
  return target.sharedBytes - (target.has(kTma) ? 33 : 1) * 1024;
}

/// The tile's axis that runs along the view's last unit axis, if any.
static std::optional<unsigned> contiguousAxis(AccessOp op) {
  ArrayRef<StridesAttr> strides = factsOfView(op.getView()).getAxes();
  ArrayRef<int32_t> axes = blockAxes(op).value_or(ArrayRef<int32_t>());
  for (int32_t axis : llvm::reverse(
           llvm::seq<int32_t>(static_cast<int32_t>(strides.size())))) {
    if (!strides[axis].getUnit())
      continue;
    const auto *found = llvm::find(axes, axis);
    return found == axes.end() ? std::nullopt
                               : std::optional<unsigned>(found - axes.begin());
  }
  return std::nullopt;
}

std::optional<unsigned> bulkAxis(AccessOp op, const FactAnalysis &facts) {
  auto kernel = op->getParentOfType<KernelOp>();
  std::optional<unsigned> axis = contiguousAxis(op);
  if (!kernel.getPipelined() || !targetOf(kernel).has(kTma) || !axis ||
      (op.getMask() && !op->hasAttr(kColumns)) ||
      !factsOfView(op.getView()).getMappable())
    return std::nullopt;
  Value start =
      op.getIndices()[blockAxes(op).value_or(ArrayRef<int32_t>())[*axis]];
  return facts[start].divisor * byteSize(elementOf(op.getView())) >=
                 kVectorBytes
             ? axis
             : std::nullopt;
}

/// The ops that a dot's operands are made from, by any that move or change
/// single elements. If `isWhole`, only those of an operand's own size.
static DenseSet<Operation *> findFeedingOps(KernelOp kernel, bool isWhole) {
  DenseSet<Operation *> feeding;
  SmallVector<Operation *> ops = collect(kernel);
  for (Operation *op : llvm::reverse(ops)) {
    ValueRange operands = op->getOperands();
    if (isa<DotOp>(op))
      operands = operands.take_front(2);
    else if (!feeding.contains(op) ||
             !(isa<ElementwiseOp, PermuteOp, ReshapeOp>(op) ||
               (!isWhole && isa<BroadcastOp, SplitOp, JoinOp>(op))))
      continue;
    for (Value operand : operands)
      if (Operation *maker = operand.getDefiningOp())
        feeding.insert(maker);
  }
  return feeding;
}

/// Adds what `op` depends on to `inputs`. False if the producer could not run
/// all of that by itself.
static bool addInputs(Operation *op, const DenseSet<Value> &written,
                      SetVector<Operation *> &inputs) {
  SmallVector<Operation *> queue = {op};
  while (!queue.empty()) {
    op = queue.pop_back_val();
    auto need = [&](Operation *input) {
      if (!isa<KernelOp>(input) && inputs.insert(input))
        queue.push_back(input);
    };
    if (isa<LoadOp, GatherOp>(op)
            ? written.contains(memoryOf(cast<AccessOp>(op).getView()))
            : !isa<ConstantOp, SizeOp, ProgramIdOp, ElementwiseOp, IotaOp,
                   BroadcastOp, ReshapeOp, PermuteOp, scf::ForOp, scf::IfOp>(
                  op))
      return false;
    bool takesTiles =
        op->getNumResults() == 1 && isa<TileType>(op->getResult(0).getType());
    need(op->getParentOp());
    for (Value operand : isa<scf::ForOp>(op) ? op->getOperands().take_front(3)
                                             : op->getOperands()) {
      Operation *maker = operand.getDefiningOp();
      if (maker ? maker->getNumRegions() > 0 ||
                      (isa<TileType>(operand.getType()) && !takesTiles)
                : !isa<KernelOp>(operand.getParentBlock()->getParentOp()) &&
                      !loopCountedBy(operand))
        return false;
      if (maker)
        need(maker);
    }
  }
  // The producer works out a tile anew for each way in which it is rearranged.
  constexpr int64_t mostRearrangements = 8;
  return llvm::count_if(inputs, llvm::IsaPred<ReshapeOp, PermuteOp>) <=
         mostRearrangements;
}

/// A cluster that reaches past the grid's end runs its last program twice, with
/// the second run's stores switched off. That must not show in any other way.
static bool mayRepeatPrograms(KernelOp kernel, const DenseSet<Value> &written) {
  bool readsWritten = false, dependsOnData = false;
  for (Operation *op : collect(kernel)) {
    if (isa<AtomicOp, PrintOp>(op))
      return false;
    dependsOnData |= isa<CheckOp, scf::WhileOp>(op);
    if (auto access = dyn_cast<AccessOp>(op); access && !writes(access))
      readsWritten |= written.contains(memoryOf(access.getView()));
  }
  return !(readsWritten && dependsOnData);
}

static void explain(const Stream &stream) {
  AccessOp load = stream.load;
  Value view = load.getView();
  if (stream.isBulk())
    return remark(load, "the producer loads {0} ahead, by TMA",
                  nameOfView(view));
  remark(
      load,
      "the producer's threads load {0} ahead, with cp.async if they can; "
      "not by TMA, since {1}",
      nameOfView(view),
      !blockAxes(load) ? "it has tiles of indices"
      : load.getMask() ? "it has a mask"
      : !targetOf(load->getParentOfType<KernelOp>()).has(kTma)
          ? "this architecture has none"
      : !factsOfView(view).getMappable()
          ? "the view's address and strides are not known to be positive "
            "multiples of 16 bytes"
      : stream.way == Stream::Way::Gathered
          ? "its last axis is not known to be 32 aligned bytes or more in a row"
          : "the tile is not known to start at a multiple of 16 bytes along "
            "the unit axis");
}

/// Null if the producer has no way to copy it.
static std::optional<Stream> planStream(AccessOp load,
                                        const FactAnalysis &facts) {
  constexpr int64_t leastCopy = 4, mostCopies = 32;
  Type type = load.getData().getType();
  ShapeRef shape = shapeOf(type);
  std::optional<Vectorization> vector = findVectorization(load, facts);
  unsigned axis = shape.size() - 1;
  axis = blockAxes(load) ? contiguousAxis(load).value_or(axis)
         : vector        ? vector->axis
                         : axis;
  Stream stream = {load, Panels::holding(type, axis)};
  const Panels &panels = stream.panels;
  bool isMatrix = panels.matrix == type && panels.contiguous == axis,
       keepsAxis = isMatrix || elementCount(shape.drop_front(axis + 1)) == 1;
  bool hasLines = keepsAxis && panels.lineBytes() >= Panels::kLeastLineBytes;
  if (hasLines && bulkAxis(load, facts)) {
    stream.way = Stream::Way::Bulk;
    if (isMatrix)
      stream.columns = columnsRead(load.getData(), panels);
  } else if (hasLines && isMatrix && panels.lines >= Panels::kLeastLines &&
             blockAxes(load) && !load.getMask()) {
    stream.way = Stream::Way::Lines;
  } else {
    int64_t width =
        keepsAxis && vector && vector->axis == axis && !vector->guarded
            ? vector->width
            : 1;
    if (width * byteSize(elementOf(type)) < leastCopy ||
        elementCount(shape) > width * mostCopies * 32 * kProducerWarps)
      return std::nullopt;
  }
  return stream;
}

/// Whether `tile` only says where other reads go. The producer loads that for
/// itself.
static bool onlyIndexes(Value tile, unsigned depth = 8) {
  return llvm::all_of(tile.getUsers(), [&](Operation *user) {
    return isa<GatherOp, LoadOp>(user) ||
           (depth &&
            isa<ElementwiseOp, BroadcastOp, ReshapeOp, PermuteOp>(user) &&
            onlyIndexes(user->getResult(0), depth - 1));
  });
}

static bool sharesLoopWithDot(Operation *op) {
  return isa<scf::ForOp>(op->getParentOp()) &&
         llvm::any_of(*op->getBlock(),
                      [](Operation &other) { return isa<DotOp>(other); });
}

SmallVector<Stream> findStreams(KernelOp kernel, const FactAnalysis &facts,
                                bool explains) {
  // A tile that no dot takes would only crowd the operands out of shared
  // memory.
  constexpr int64_t mostBytesBeside = 4096;
  SmallVector<Stream> streams;
  if (kernel.getWarps().value_or(1) + kProducerWarps > 32)
    return streams;
  DenseSet<Value> written;
  for (AccessOp access : collect<AccessOp>(kernel))
    if (writes(access))
      written.insert(memoryOf(access.getView()));
  // Later GPUs may run sm_90 code, and are slow at multicast.
  bool shares =
      targetOf(kernel).has(kWgmma) && mayRepeatPrograms(kernel, written);
  DenseSet<Operation *> feeding = findFeedingOps(kernel, /*isWhole=*/false),
                        operands = findFeedingOps(kernel, /*isWhole=*/true);

  for (AccessOp load : collect<AccessOp>(kernel)) {
    Value tile = load.getData();
    bool feeds = feeding.contains(load);
    if (writes(load) || elementCount(shapeOf(tile)) == 1 ||
        (!feeds && onlyIndexes(tile)) ||
        !(operands.contains(load) || sharesLoopWithDot(load)))
      continue;
    auto misses = [&](bool holds, StringRef reason) {
      if (holds && explains)
        remark(load, "is not loaded ahead, since {0}", reason);
      return holds;
    };
    std::optional<Stream> stream = planStream(load, facts);
    if (misses(elementOf(tile).isInteger(1), "it holds booleans") ||
        misses(!readsZerosOutside(load), "it is not padded with zeros") ||
        misses(!stream,
               "neither TMA nor cp.async can copy it: its elements are not "
               "known to lie side by side in aligned vectors") ||
        !stream ||
        misses(!feeds &&
                   (!stream->isBulk() || stream->bytes() > mostBytesBeside),
               "it feeds no dot, and is not a small tile that TMA can copy") ||
        misses(!addInputs(load, written, stream->inputs),
               "the kernel writes its view, or its place depends on a "
               "reduction, a dot or what a loop carries"))
      continue;
    if (explains)
      explain(*stream);
    stream->common = stream->isBulk() && shares &&
                     llvm::none_of(stream->inputs, [](Operation *op) {
                       auto program = dyn_cast<ProgramIdOp>(op);
                       return program && program.getAxis() == 0;
                     });
    streams.push_back(std::move(*stream));
  }
  return streams;
}

} // namespace tilewright::tile
