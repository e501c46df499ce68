//===- Streams.cpp - The loads that can run ahead -------------------------===//

#include "passes/analysis/Streams.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/Remarks.h"

using namespace mlir;

namespace tilewright::tile {

int64_t Stream::bytes() const {
  return static_cast<int64_t>(llvm::alignTo(
      elementCount(shapeOf(panels.matrix)) * byteSize(elementOf(panels.matrix)),
      Panels::kAlignment));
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
      op.getMask() || shapeOf(op.getData()).size() != 2 ||
      !factsOfView(op.getView()).getMappable())
    return std::nullopt;
  Value start =
      op.getIndices()[blockAxes(op).value_or(ArrayRef<int32_t>())[*axis]];
  return facts[start].divisor * byteSize(elementOf(op.getView())) >=
                 kVectorBytes
             ? axis
             : std::nullopt;
}

/// The loads that a dot's operands are made from, element by element.
static DenseSet<Operation *> findFeedingOps(KernelOp kernel) {
  DenseSet<Operation *> feeding;
  SmallVector<Operation *> ops = collect(kernel);
  for (Operation *op : llvm::reverse(ops)) {
    ValueRange operands = op->getOperands();
    if (isa<DotOp>(op))
      operands = operands.take_front(2);
    else if (!feeding.contains(op) || !isa<ElementwiseOp, PermuteOp>(op))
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
    auto load = dyn_cast<LoadOp>(op);
    if (load ? written.contains(memoryOf(load.getView()))
             : !isa<ConstantOp, SizeOp, ProgramIdOp, ElementwiseOp, scf::ForOp,
                    scf::IfOp>(op))
      return false;
    need(op->getParentOp());
    for (Value operand : isa<scf::ForOp>(op) ? op->getOperands().take_front(3)
                                             : op->getOperands()) {
      Operation *maker = operand.getDefiningOp();
      if (maker ? maker->getNumRegions() > 0 || isa<TileType>(operand.getType())
                : !isa<KernelOp>(operand.getParentBlock()->getParentOp()) &&
                      !loopCountedBy(operand))
        return false;
      if (maker)
        need(maker);
    }
  }
  return true;
}

static bool hasPositiveZeroPad(LoadOp load) {
  Attribute pad = splatConstant(load.getPad());
  Type element = elementOf(load.getPad());
  return pad && toBits(toScalar(pad, element), ScalarType(element)) == 0;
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
  LoadOp load = stream.load;
  Value view = load.getView();
  if (stream.bulk)
    return remark(load, "the producer loads {0} ahead, by TMA",
                  nameOfView(view));
  remark(load,
         "the producer's threads load {0} ahead, with cp.async if they can; "
         "not by TMA, since {1}",
         nameOfView(view),
         !targetOf(load->getParentOfType<KernelOp>()).has(kTma)
             ? "this architecture has none"
         : !factsOfView(view).getMappable()
             ? "the view's address and strides are not known to be positive "
               "multiples of 16 bytes"
             : "the tile is not known to start at a multiple of 16 bytes along "
               "the unit axis");
}

SmallVector<Stream> findStreams(KernelOp kernel, const FactAnalysis &facts,
                                bool explains) {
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
  DenseSet<Operation *> feeding = findFeedingOps(kernel);

  for (AccessOp access : collect<AccessOp>(kernel)) {
    auto load = dyn_cast<LoadOp>(*access);
    auto misses = [&](bool holds, StringRef reason) {
      if (holds && explains)
        remark(access, "feeds a dot, but is not loaded ahead, since {0}",
               reason);
      return holds;
    };
    if (!feeding.contains(access) || misses(!load, "it has tiles of indices") ||
        misses(load.getMask() != nullptr, "it has a mask") ||
        misses(shapeOf(load.getType()).size() != 2 ||
                   elementOf(load.getType()).isInteger(1),
               "it is not a matrix of numbers") ||
        misses(!hasPositiveZeroPad(load), "it is not padded with zeros"))
      continue;
    Stream stream = {load,
                     Panels(load.getType(), contiguousAxis(load).value_or(1)),
                     bulkAxis(load, facts).has_value()};
    if (misses(stream.panels.lines < Panels::kLeastLines ||
                   stream.panels.lineBytes() < Panels::kLeastLineBytes,
               "it is too small") ||
        misses(!addInputs(load, written, stream.inputs),
               "the kernel writes its view, or its place depends on a tile or "
               "on what a loop carries"))
      continue;
    if (explains)
      explain(stream);
    stream.common = stream.bulk && shares &&
                    llvm::none_of(stream.inputs, [](Operation *op) {
                      auto program = dyn_cast<ProgramIdOp>(op);
                      return program && program.getAxis() == 0;
                    });
    streams.push_back(std::move(stream));
  }
  return streams;
}

} // namespace tilewright::tile
