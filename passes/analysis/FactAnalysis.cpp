//===- FactAnalysis.cpp - Facts as a dataflow analysis --------------------===//

#include "dialect/tile/Size.h"
#include "passes/analysis/Facts.h"
#include "passes/op/Specialize.h"

#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"

using namespace mlir;

namespace tilewright::tile {

namespace {
/// No facts means that the value has not been reached yet.
struct FactState {
  std::optional<Facts> facts;
  Type type;

  /// A bound that moves goes all the way, so that loops settle at once.
  static FactState join(const FactState &old, const FactState &next) {
    if (!old.facts || !next.facts)
      return old.facts ? old : next;
    Facts joined = Facts::either(*old.facts, *next.facts);
    Facts widest = Facts::unknown(old.type);
    if (joined.min < old.facts->min)
      joined.min = widest.min;
    if (joined.max > old.facts->max)
      joined.max = widest.max;
    return {joined, old.type};
  }
  bool operator==(const FactState &other) const { return facts == other.facts; }
  void print(raw_ostream &os) const {
    if (facts)
      os << *facts;
  }
};

struct FactLattice : dataflow::Lattice<FactState> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FactLattice)
  using Lattice::Lattice;
};
} // namespace

/// `source` repeated into the shape of `type`.
static Facts broadcastFacts(Facts source, Type from, Type type) {
  SmallVector<int64_t, 4> shape = staticShape(shapeOf(type));
  size_t added = shape.size() - source.axes.size();
  source.axes.insert(source.axes.begin(), added, AxisFacts());
  for (auto [axis, along] : llvm::enumerate(source.axes))
    if (axis < added || isOne(shapeOf(from)[axis - added]))
      along = {1, source.divisor, shape[axis]};
  return source;
}

static Facts iotaFacts(IotaOp op) {
  int64_t extent = staticShape(op.getType().getShape())[op.getAxis()];
  Facts counted = {0, extent - 1, extent == 1 ? kMaxDivisor : 1, {}};
  Facts facts = broadcastFacts(counted, elementOf(op.getType()), op.getType());
  facts.axes[op.getAxis()] = {extent, kMaxDivisor, 1};
  return facts;
}

/// Groups along the last axis are runs of the row-major order, and survive.
static Facts reshapeFacts(const Facts &source, Type type) {
  Facts facts = source;
  facts.axes.assign(shapeOf(type).size(), {1, source.divisor, 1});
  if (facts.axes.empty() || source.axes.empty())
    return facts;
  int64_t extent = staticShape(shapeOf(type)).back();
  const AxisFacts &last = source.axes.back();
  int64_t count = std::min(last.contiguity, extent);
  facts.axes.back() = {count, last.startOf(count),
                       std::min(last.constancy, extent)};
  return facts;
}

static Facts programIdFacts(ProgramIdOp op) {
  auto kernel = op->getParentOfType<KernelOp>();
  int64_t limit = kernel.getFoldedGrid() ? kMaxSize
                  : op.getAxis() == 0    ? INT32_MAX
                                         : UINT16_MAX;
  int64_t programs = std::clamp<int64_t>(
      factsOfSize(kernel.getGrid()[op.getAxis()], kernel).max, 1, limit);
  return programs == 1 ? Facts::constant(0) : Facts{0, programs - 1, 1, {}};
}

static Facts transfer(Operation *op, ArrayRef<Facts> operands, Type type) {
  return TypeSwitch<Operation *, Facts>(op)
      .Case([&](ConstantOp constant) {
        return type.isInteger()
                   ? Facts::constant(
                         toScalar(constant.getValue(), type).integer)
                   : Facts::unknown(type);
      })
      .Case([&](SizeOp size) {
        return factsOfSize(size.getValue(), op->getParentOfType<KernelOp>());
      })
      .Case(programIdFacts)
      .Case(iotaFacts)
      .Case([&](MisalignmentOp query) {
        return Facts{0, query.getWidth() - 1, 1, {}};
      })
      .Case([&](ElementwiseOp elementwise) {
        return applyToFacts(elementwise.getKind(), operands,
                            op->getOperands().back().getType(), type);
      })
      .Case([&](BroadcastOp broadcast) {
        return broadcastFacts(operands[0], broadcast.getSource().getType(),
                              type);
      })
      .Case([&](ReshapeOp) { return reshapeFacts(operands[0], type); })
      .Case([&](PermuteOp permute) {
        Facts facts = operands[0];
        for (auto [along, axis] : llvm::zip(facts.axes, permute.getOrder()))
          along = operands[0].axes[axis];
        return facts;
      })
      .Case([&](ConvertOp) { return operands[0]; })
      .Default(Facts::unknown(type));
}

namespace {
class Propagation
    : public dataflow::SparseForwardDataFlowAnalysis<FactLattice> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Propagation)
  using SparseForwardDataFlowAnalysis::SparseForwardDataFlowAnalysis;

  LogicalResult visitOperation(Operation *op,
                               ArrayRef<const FactLattice *> operands,
                               ArrayRef<FactLattice *> results) override {
    SmallVector<Facts, 3> known;
    for (const FactLattice *operand : operands) {
      const std::optional<Facts> &facts = operand->getValue().facts;
      if (!facts)
        return success();
      known.push_back(*facts);
    }
    for (FactLattice *result : results)
      update(result, transfer(op, known, result->getAnchor().getType()));
    return success();
  }

  void visitNonControlFlowArguments(Operation *op,
                                    const RegionSuccessor &successor,
                                    ArrayRef<FactLattice *> arguments,
                                    unsigned firstIndex) override {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || successor.isParent())
      return SparseForwardDataFlowAnalysis::visitNonControlFlowArguments(
          op, successor, arguments, firstIndex);
    auto factsOf = [&](Value bound) {
      return getLatticeElementFor(getProgramPointBefore(loop.getBody()), bound)
          ->getValue()
          .facts;
    };
    std::optional<Facts> lower = factsOf(loop.getLowerBound()),
                         upper = factsOf(loop.getUpperBound()),
                         step = factsOf(loop.getStep());
    if (!lower || !upper || !step)
      return;
    int64_t divisor = std::min(lower->divisor, step->divisor);
    int64_t last =
        upper->max > lower->min ? (upper->max - 1) & -divisor : lower->min;
    update(arguments.front(),
           {lower->min, std::max(last, lower->min), divisor, {}});
  }

private:
  void setToEntryState(FactLattice *lattice) override {
    update(lattice, Facts::unknown(lattice->getAnchor().getType()));
  }
  void update(FactLattice *lattice, const Facts &facts) {
    propagateIfChanged(lattice,
                       lattice->join({facts, lattice->getAnchor().getType()}));
  }
};
} // namespace

FactAnalysis::FactAnalysis(KernelOp kernel) {
  DataFlowSolver solver(DataFlowConfig().setInterprocedural(false));
  dataflow::loadBaselineAnalyses(solver);
  solver.load<Propagation>();
  if (failed(solver.initializeAndRun(kernel)))
    return;
  auto keep = [&](Value value) {
    const auto *lattice = solver.lookupState<FactLattice>(value);
    if (std::optional<Facts> facts =
            lattice ? lattice->getValue().facts : std::nullopt)
      known[value] = *facts;
  };
  kernel.walk([&](Block *block) {
    llvm::for_each(block->getArguments(), keep);
    for (Operation &op : *block)
      llvm::for_each(op.getResults(), keep);
  });
}

Facts FactAnalysis::operator[](Value value) const {
  auto found = known.find(value);
  return found != known.end() ? found->second : Facts::unknown(value.getType());
}

} // namespace tilewright::tile
