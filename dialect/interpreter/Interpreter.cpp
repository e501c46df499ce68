//===- Interpreter.cpp - The grid, control flow and elementwise ops -------===//

#include "dialect/interpreter/Machine.h"
#include "dialect/tile/Size.h"

#include "llvm/Support/Format.h"

#include <cstdio>

using namespace mlir;

namespace tilewright::tile {

std::optional<InterpreterError> interpret(KernelOp kernel,
                                          const Substitution &symbols,
                                          ArrayRef<InterpreterArg> args,
                                          const std::atomic<bool> *stop) {
  return interpreter::Machine(kernel, symbols, args, stop).runGrid();
}

namespace interpreter {

static constexpr int64_t kMaxElements = int64_t{1} << 28;
/// Smaller tiles keep their storage, for the next program to use.
static constexpr int64_t kLargeTile = int64_t{1} << 16;

Machine::Machine(KernelOp kernel, const Substitution &symbols,
                 ArrayRef<InterpreterArg> args, const std::atomic<bool> *stop)
    : kernel(kernel), symbols(symbols), args(args), stop(stop) {
  kernel.walk([&](Block *block) {
    for (Value arg : block->getArguments())
      declare(arg);
    for (Operation &op : *block)
      for (Value result : op.getResults())
        declare(result);
  });
  for (auto [param, arg] : llvm::zip(kernel.getBody()->getArguments(), args))
    (*this)[param].elements.assign(1, arg.scalar);

  // Not `isBeforeInBlock`, which caches an order in the IR that threads share.
  DenseMap<Value, Operation *> lastUse;
  kernel.walk([&](Block *block) {
    for (Operation &op : *block)
      op.walk([&](Operation *user) {
        for (Value value : user->getOperands())
          if (value.getParentBlock() == block &&
              isa<TileType>(value.getType()) &&
              (*this)[value].count >= kLargeTile)
            lastUse[value] = &op;
      });
  });
  for (auto [value, op] : lastUse)
    deaths[op].push_back(value);
}

int64_t Machine::evaluate(Attribute size) const {
  return evaluateSize(size, [&](StringAttr name) {
    return asConstant(symbols.sizes.lookup(name)).value_or(0);
  });
}

void Machine::declare(Value value) {
  Tile &tile = tiles[value];
  tile.element = elementOf(value);
  if (auto symbol = dyn_cast<SymbolType>(tile.element))
    tile.element = symbols.types.lookup(symbol.getName());
  for (Attribute size : shapeOf(value)) {
    int64_t extent = std::max<int64_t>(evaluate(size), 0);
    tile.shape.push_back(extent);
    if (llvm::MulOverflow(tile.count, extent, tile.count))
      tile.count = INT64_MAX;
  }
}

std::optional<InterpreterError> Machine::runGrid() {
  std::array<int64_t, 3> grid = {1, 1, 1};
  for (auto [extent, size] : llvm::zip(grid, kernel.getGrid()))
    extent = evaluate(size);
  if (llvm::any_of(grid, [](int64_t extent) { return extent <= 0; }))
    return std::nullopt;
  for (program[2] = 0; program[2] < grid[2]; ++program[2])
    for (program[1] = 0; program[1] < grid[1]; ++program[1])
      for (program[0] = 0; program[0] < grid[0]; ++program[0])
        if (!run(*kernel.getBody()))
          return error;
  return error;
}

void Machine::assign(ValueRange targets, ValueRange sources) {
  // A loop may swap the values that it carries, so all are read first.
  auto values = llvm::map_to_vector(
      sources, [&](Value source) { return (*this)[source].elements; });
  for (auto [target, value] : llvm::zip(targets, values))
    (*this)[target].elements = std::move(value);
}

bool Machine::run(Block &block) {
  for (Operation &op : block) {
    if (stopped())
      return false;
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    for (Value result : op.getResults()) {
      if ((*this)[result].count <= kMaxElements)
        continue;
      error = {false, op.getLoc(),
               "this tile has more than " + std::to_string(kMaxElements) +
                   " elements, which is the interpreter's limit"};
      return false;
    }
    if (!run(&op))
      return false;
    if (auto dead = deaths.find(&op); dead != deaths.end())
      for (Value value : dead->second)
        (*this)[value].elements = std::vector<Scalar>();
  }
  return true;
}

bool Machine::run(Operation *op) {
  bool ok = true;
  TypeSwitch<Operation *>(op)
      .Case<ElementwiseOp, BroadcastOp, IotaOp, ReshapeOp, PermuteOp, SplitOp,
            JoinOp, TakeOp, ReduceOp, ScanOp, SortOp, DotOp, AtomicOp, CheckOp,
            PrintOp>([&](auto known) { execute(known); })
      .Case<LoadOp, GatherOp>([&](auto load) { read(load, load.getPad()); })
      .Case<StoreOp, ScatterOp>([&](auto store) { write(store); })
      .Case<scf::ForOp, scf::IfOp, scf::WhileOp>(
          [&](auto control) { ok = run(control); })
      .Case([&](ConstantOp constant) {
        Tile &result = (*this)[constant];
        result.elements.assign(1,
                               toScalar(constant.getValue(), result.element));
      })
      .Case([&](SizeOp size) { setInteger(size, evaluate(size.getValue())); })
      .Case([&](ProgramIdOp id) { setInteger(id, program[id.getAxis()]); })
      .Case([&](DimOp dim) {
        setInteger(dim, (*this)[dim.getView()].shape[dim.getAxis()]);
      })
      .Case([&](BitsOp query) {
        setInteger(query, (*this)[query.getView()].type().bits);
      })
      .Case([&](PresentOp present) {
        setInteger(present, argument(present.getView()).present);
      })
      .Default([&](Operation *) {
        error = {false, op->getLoc(),
                 ("cannot interpret " + op->getName().getStringRef()).str()};
        ok = false;
      });
  return ok;
}

bool Machine::run(scf::ForOp op) {
  int64_t upper = scalar(op.getUpperBound()).integer;
  int64_t step = scalar(op.getStep()).integer;
  assign(op.getRegionIterArgs(), op.getInitArgs());
  for (int64_t i = scalar(op.getLowerBound()).integer; step > 0 && i < upper;) {
    setInteger(op.getInductionVar(), i);
    if (!run(*op.getBody()))
      return false;
    assign(op.getRegionIterArgs(), op.getYieldedValues());
    if (llvm::AddOverflow(i, step, i))
      break;
  }
  assign(op.getResults(), op.getRegionIterArgs());
  return true;
}

bool Machine::run(scf::IfOp op) {
  Region &region = scalar(op.getCondition()).integer ? op.getThenRegion()
                                                     : op.getElseRegion();
  if (region.empty())
    return true;
  if (!run(region.front()))
    return false;
  assign(op.getResults(), region.front().back().getOperands());
  return true;
}

bool Machine::run(scf::WhileOp op) {
  scf::ConditionOp condition = op.getConditionOp();
  assign(op.getBeforeArguments(), op.getInits());
  while (run(*op.getBeforeBody())) {
    if (!scalar(condition.getCondition()).integer) {
      assign(op.getResults(), condition.getArgs());
      return true;
    }
    assign(op.getAfterArguments(), condition.getArgs());
    if (!run(*op.getAfterBody()))
      break;
    assign(op.getBeforeArguments(), op.getYieldOp().getOperands());
  }
  return false;
}

void Machine::execute(ElementwiseOp op) {
  // In a combiner, a value that is the same for all groups has one element.
  SmallVector<ArrayRef<Scalar>, 3> inputs;
  size_t count = 0;
  for (Value operand : op->getOperands())
    count =
        std::max(count, inputs.emplace_back((*this)[operand].elements).size());

  Tile &result = (*this)[op->getResult(0)];
  ElementwiseKind kind = op.getKind();
  ScalarType from = (*this)[op->getOperands().back()].type();
  ScalarType to = result.type();
  result.elements.resize(count);
  SmallVector<Scalar, 3> operands(inputs.size());
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < inputs.size(); ++k)
      operands[k] = inputs[k][inputs[k].size() == 1 ? 0 : i];
    result.elements[i] = tile::evaluate(kind, from, to, operands.data());
  }
}

void Machine::execute(CheckOp op) {
  if (!error && !llvm::all_of((*this)[op.getCondition()].elements,
                              [](Scalar holds) { return holds.integer; }))
    error = {true, op.getLoc(), op.getMessage().str()};
}

void Machine::execute(PrintOp op) {
  const Tile &tile = (*this)[op.getValue()];
  const Tile *mask = op.getMask() ? &(*this)[op.getMask()] : nullptr;
  Extents strides = rowMajorStrides(tile.shape);
  std::string text;
  llvm::raw_string_ostream os(text);
  for (int64_t i = 0; i < tile.count; ++i) {
    if (mask && !mask->elements[i].integer)
      continue;
    os << "[";
    llvm::interleaveComma(ArrayRef(program).take_front(kernel.getGrid().size()),
                          os);
    os << "] " << op.getLabel();
    for (auto [axis, extent] : llvm::enumerate(tile.shape))
      os << (axis ? ", " : "[") << i / strides[axis] % extent;
    os << (tile.shape.empty() ? " = " : "] = ");
    // As many digits as tell any two values of the type apart.
    if (tile.type().isFloat)
      os << llvm::format(tile.type().bits == 64 ? "%.17g\n" : "%.9g\n",
                         tile.elements[i].real);
    else if (tile.type().isUnsigned)
      os << static_cast<uint64_t>(tile.elements[i].integer) << "\n";
    else
      os << tile.elements[i].integer << "\n";
  }
  // Through C's stream, as the driver does for a kernel's printf.
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

} // namespace interpreter
} // namespace tilewright::tile
