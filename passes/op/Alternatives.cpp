//===- Alternatives.cpp - Other kernels to run in place of one ------------===//

#include "passes/op/Alternatives.h"

#include "passes/Passes.h"
#include "passes/op/Specialize.h"
#include "passes/product/OperandKernels.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ADDALTERNATIVESPASS
#include "passes/Passes.h.inc"

Count Count::operator*(Count other) const {
  constexpr int64_t most = 1 << 30;
  if (isOne(size) || isOne(other.size))
    return isOne(size) ? other : *this;
  return atMost(most).with(SizeKind::Mul, other.atMost(most));
}

static Count natural(Attribute size) {
  return isNeverNegative(size) ? Count{size} : Count{size}.atLeast(0);
}

Count Alternatives::programsOf(KernelOp op) const {
  Count programs = count(1);
  for (Attribute extent : op.getGrid())
    programs = programs * natural(extent);
  return programs;
}

Count Alternatives::mostElements(KernelOp op, Attribute along) const {
  // A shape whose extents another has too cannot be the largest.
  auto covers = [](ShapeRef large, ShapeRef small) {
    return llvm::all_of(small, [&](Attribute extent) {
      return isOne(extent) ||
             llvm::count(large, extent) >= llvm::count(small, extent);
    });
  };
  SmallVector<Shape> largest;
  op.walk([&](Operation *inner) {
    for (Type type : inner->getResultTypes()) {
      Shape shape(shapeOf(type));
      if (along && !llvm::is_contained(shape, along))
        continue;
      llvm::erase(shape, along);
      if (llvm::any_of(largest,
                       [&](ShapeRef other) { return covers(other, shape); }))
        continue;
      llvm::erase_if(largest,
                     [&](ShapeRef other) { return covers(shape, other); });
      largest.push_back(shape);
    }
  });
  Count most = count(1);
  for (ShapeRef shape : largest) {
    Count elements = count(1);
    for (Attribute extent : shape)
      elements = elements * natural(extent);
    most = most.atLeast(elements);
  }
  return most;
}

StringAttr Alternatives::fresh(const Twine &name) const {
  return KernelOp(kernel).freshName(name);
}

Value Alternatives::addScratch(KernelOp op, StringAttr name, Type type,
                               Role role) {
  return op.addInput(
      ParamAttr::get(op.getContext(), name, role, false, {}, {}, {}), type);
}

Attribute Alternatives::addTunable(KernelOp op, StringRef name, int64_t least,
                                   int64_t most, Count preferred) const {
  Builder b(op);
  SmallVector<Attribute> choices, tunables(op.getTunables().getValue());
  for (int64_t choice = least; choice <= most; choice *= 2)
    choices.push_back(count(choice).size);
  StringAttr own = fresh(name);
  tunables.push_back(ChoiceAttr::get(op.getContext(), own,
                                     b.getArrayAttr(choices), preferred.size));
  op.setTunablesAttr(b.getArrayAttr(tunables));
  return symbolSize(own);
}

bool dividesTunables(KernelOp kernel) {
  bool divides = false;
  for (ReshapeOp op : collect<ReshapeOp>(kernel))
    for (Type type : {op.getSource().getType(), op.getType()})
      type.walk([&](SizeExprAttr size) {
        divides |= size.getKind() == SizeKind::Div;
      });
  return divides;
}

bool isSetByCall(KernelOp kernel, Attribute extent) {
  SmallVector<StringAttr> bound = kernel.getBoundSizes();
  bool onlyBound = !asConstant(extent);
  forEachSymbol(extent, [&](StringAttr name) {
    onlyBound &= llvm::is_contained(bound, name);
  });
  return onlyBound;
}

void Alternatives::fixTunables(KernelOp op, const Substitution &values) {
  Builder b(op);
  values.apply(op.getBodyRegion());
  op.setGridAttr(b.getArrayAttr(llvm::map_to_vector(
      op.getGrid(), [&](Attribute size) { return values.apply(size); })));
  SmallVector<Attribute> left;
  for (ChoiceAttr each : op.getTunables().getAsRange<ChoiceAttr>())
    if (Attribute preferred = each.getPreferred();
        !values.sizes.contains(each.getName()))
      left.push_back(
          ChoiceAttr::get(op.getContext(), each.getName(), each.getValues(),
                          preferred ? values.apply(preferred) : preferred));
  op.setTunablesAttr(b.getArrayAttr(left));
}

static bool isTypeChoice(ChoiceAttr choice) {
  return isa<TypeAttr>(choice.getValues()[0]);
}

Alternatives::Kernel Alternatives::copy() const {
  KernelOp source = kernel;
  Kernel made = source.clone();
  made->bindSettings();
  IRRewriter rewriter(source.getContext());
  DominanceInfo dominance(*made);
  eliminateCommonSubExpressions(rewriter, dominance, *made);
  return made;
}

void Alternatives::renumberPrograms(KernelOp op, ArrayRef<ProgramIdOp> ids,
                                    TileBuilder &b, Value flat) {
  SmallVector<Value> places;
  for (Attribute extent : op.getGrid().getValue().drop_back()) {
    places.push_back(b.apply<RemOp>(flat, b.size(extent)));
    flat = b.apply<DivOp>(flat, b.size(extent));
  }
  places.push_back(flat);
  for (ProgramIdOp id : ids) {
    id.replaceAllUsesWith(places[id.getAxis()]);
  }
}

Count Alternatives::typical(Count size) const {
  Substitution defaults;
  for (ChoiceAttr tunable :
       KernelOp(kernel).getTunables().getAsRange<ChoiceAttr>()) {
    SmallVector<int64_t, 4> values =
        staticShape(tunable.getValues().getValue());
    defaults.sizes[tunable.getName()] =
        tunable.getPreferred() ? Count{defaults.apply(tunable.getPreferred())}
                                     .atLeast(*llvm::min_element(values))
                                     .atMost(*llvm::max_element(values))
                                     .size
                               : tunable.getValues()[0];
  }
  return {defaults.apply(size.size)};
}

bool Alternatives::mayHold(ArrayRef<Condition> conditions) const {
  return llvm::none_of(conditions, [&](const Condition &each) {
    std::optional<int64_t> large = asConstant(typical(each.first).size);
    return large && large < asConstant(typical(each.second).size);
  });
}

HostBody &Alternatives::host() {
  if (!body)
    body.emplace(kernel);
  body->closeIfs();
  return *body;
}

Value Alternatives::holds(ArrayRef<Condition> conditions) {
  HostBody &b = host();
  Value all;
  for (auto [large, small] : conditions) {
    Attribute first = typical(large).size, second = typical(small).size;
    if (asConstant(first) && asConstant(second) &&
        asConstant(first) >= asConstant(second))
      continue;
    Value left = b.compute(first);
    all = b.both(all, b.apply<GeOp>(left, b.compute(second)));
  }
  return all;
}

SmallVector<KernelOp>
Alternatives::offer(ArrayRef<Condition> conditions,
                    MutableArrayRef<std::pair<std::string, Kernel>> kernels,
                    const Substitution &sizes, Value also) {
  if (!mayHold(conditions))
    return {};
  HostBody &b = host();
  b.openIf(b.both(also, holds(conditions)));
  HostBody::Arguments scratch;
  SmallVector<KernelOp> added;
  for (auto &[suffix, op] : kernels)
    b.launch(added.emplace_back(b.add(suffix, std::move(op))), scratch,
             [&](Attribute size) { return typical({sizes.apply(size)}).size; });
  return added;
}

void addAlternatives(ModuleOp module, bool eager) {
  // Far below what a plan allows, so that what is added still fits.
  constexpr size_t mostSymbols = 24, mostOps = 4000;
  OperandKernels operands(module);
  for (KernelOp kernel : llvm::to_vector(module.getOps<KernelOp>())) {
    SmallVector<Operation *> ops = collect(kernel);
    if (!kernel.isKernel() || kernel.getTarget() || ops.size() > mostOps ||
        llvm::any_of(ops, llvm::IsaPred<PrintOp>) ||
        kernel.getBoundSizes().size() + kernel.getChoices().size() +
                kernel.getTunables().size() >
            mostSymbols ||
        llvm::any_of(kernel.getChoices().getAsRange<ChoiceAttr>(),
                     [&](ChoiceAttr choice) {
                       return isTypeChoice(choice) && kernel.isPublic() &&
                              !kernel.isAlwaysBound(choice.getName());
                     }))
      continue;
    Alternatives alternatives(kernel, eager);
    offerGroupedUpdates(alternatives);
    offerSplits(alternatives);
    offerPacking(alternatives);
    offerProducts(alternatives, operands);
  }
}

namespace {
struct AddAlternativesPass
    : impl::AddAlternativesPassBase<AddAlternativesPass> {
  using AddAlternativesPassBase::AddAlternativesPassBase;
  void runOnOperation() override {
    for (KernelOp op : getOperation().getOps<KernelOp>())
      if (op.isKernel() && failed(requireInlined(op)))
        return signalPassFailure();
    addAlternatives(getOperation(), eager);
  }
};
} // namespace

} // namespace tilewright::tile
