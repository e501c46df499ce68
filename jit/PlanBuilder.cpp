//===- PlanBuilder.cpp - Signatures and host bodies as plans --------------===//

#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "jit/Conversions.h"
#include "passes/op/Alternatives.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::jit {

using rt::Expr;
using rt::Step;

static Expr integer(int64_t value) { return {Expr::Kind::Int, value}; }
static Expr apply(Expr::Kind kind, std::vector<Expr> operands) {
  return {kind, 0, 0, std::move(operands)};
}

static Expr number(Attribute value) {
  if (auto real = dyn_cast<FloatAttr>(value))
    return {Expr::Kind::Float, 0, real.getValueAsDouble()};
  return integer(toScalar(value, cast<IntegerAttr>(value).getType()).integer);
}

/// The op that a plan has for `kind`, on operands of the element type `type`.
static std::optional<Expr> planOp(ElementwiseKind kind, std::vector<Expr> x,
                                  Type type, Type result) {
  using From = ElementwiseKind;
  using To = Expr::Kind;
  static const llvm::SmallDenseMap<From, To> direct = {
      {From::Add, To::Add},      {From::Sub, To::Sub},
      {From::Mul, To::Mul},      {From::Div, To::Div},
      {From::Rem, To::Rem},      {From::CeilDiv, To::CeilDiv},
      {From::Min, To::Min},      {From::Max, To::Max},
      {From::Eq, To::Eq},        {From::Ne, To::Ne},
      {From::Lt, To::Lt},        {From::Le, To::Le},
      {From::Select, To::Select}};
  if (auto found = direct.find(kind); found != direct.end())
    return apply(found->second, std::move(x));
  bool real = isa<FloatType>(type), boolean = type.isInteger(1);
  Expr zero = real ? Expr{To::Float} : integer(0);
  if (kind == From::Gt || kind == From::Ge)
    return apply(kind == From::Gt ? To::Lt : To::Le, {x[1], x[0]});
  if (kind == From::Neg)
    return apply(To::Sub, {zero, x[0]});
  if (boolean && isBitwise(kind))
    return kind == From::Not ? apply(To::Eq, {x[0], zero})
                             : apply(kind == From::And  ? To::And
                                     : kind == From::Or ? To::Or
                                                        : To::Ne,
                                     std::move(x));
  if (kind != From::Cast)
    return std::nullopt;
  if (result.isInteger(1))
    return apply(To::Ne, {x[0], zero});
  if (isa<FloatType>(result))
    return real ? x[0] : apply(To::ToFloat, std::move(x));
  return real ? std::nullopt : std::optional(x[0]);
}

namespace {
class PlanBuilder {
public:
  PlanBuilder(KernelOp op, ArrayRef<KernelOp> all) : op(op), all(all) {}

  std::optional<rt::OpPlan> build() {
    plan.name = op.getSymName();
    plan.isPublic = op.isPublic();
    plan.multiplies = hasDot(op);
    addSymbols();
    plan.numViewSlots = static_cast<int>(op.getParams().size());
    plan.numScalarSlots =
        static_cast<int>(plan.sizes.size()) + plan.numViewSlots;
    for (BlockArgument arg : op.getBody()->getArguments())
      addParam(arg);
    for (Attribute extent : op.getGrid())
      plan.grid.push_back(size(extent));
    if (op.isKernel()) {
      markTileSizes();
      op.walk([&](scf::ForOp loop) { markLoopBound(loop); });
    }
    if (KernelOp host = op.isKernel() ? findAlternatives() : op;
        host && failed(addSteps(*host.getBody(), plan.steps)))
      return std::nullopt;
    return plan;
  }

private:
  template <typename Symbols>
  static int indexIn(const Symbols &symbols, StringAttr name) {
    auto found = llvm::find_if(symbols, [&](const auto &symbol) {
      return name && symbol.name == name.getValue();
    });
    return found == symbols.end() ? -1
                                  : static_cast<int>(found - symbols.begin());
  }

  /// Such a body stands just before its kernel, and has the same parameters.
  KernelOp findAlternatives() {
    auto host = dyn_cast_if_present<KernelOp>(op->getPrevNode());
    if (!host || !host->hasAttr(kInsteadOf))
      return {};
    for (auto [own, other] : llvm::zip(op.getBody()->getArguments(),
                                       host.getBody()->getArguments())) {
      if (views.contains(own))
        views.try_emplace(other, views.lookup(own));
      else
        scalars.try_emplace(other, scalars.lookup(own));
    }
    return host;
  }

  void addSymbols() {
    using Kind = rt::SizeSymbol::Kind;
    for (StringAttr name : op.getBoundSizes())
      plan.sizes.push_back({name.str()});
    for (auto [list, kind] : {std::pair(op.getChoices(), Kind::Option),
                              std::pair(op.getTunables(), Kind::Tunable)}) {
      for (ChoiceAttr choice : list.getAsRange<ChoiceAttr>()) {
        bool types = isa<TypeAttr>(choice.getValues()[0]);
        if (types)
          plan.types.push_back({choice.getName().str()});
        else
          plan.sizes.push_back({choice.getName().str(), kind});
        for (Attribute value : choice.getValues()) {
          if (types)
            plan.types.back().choices.push_back(
                toDType(cast<TypeAttr>(value).getValue()));
          else
            plan.sizes.back().choices.push_back(
                cast<IntegerAttr>(value).getInt());
        }
      }
    }
  }

  void markTileSizes() {
    auto mark = [&](Attribute size) {
      forEachSymbol(size, [&](StringAttr name) {
        rt::SizeSymbol &symbol = plan.sizes[indexIn(plan.sizes, name)];
        symbol.sizesTile = symbol.kind == rt::SizeSymbol::Kind::Size;
      });
    };
    op.walk([&](Operation *inner) {
      for (Type type : inner->getResultTypes())
        llvm::for_each(shapeOf(type), mark);
    });
    for (rt::SizeSymbol &symbol : plan.sizes)
      symbol.onlyPicksTiles = !symbol.sizesTile;
    for (ChoiceAttr tunable : op.getTunables().getAsRange<ChoiceAttr>())
      if (tunable.getPreferred())
        mark(tunable.getPreferred());
    for (rt::SizeSymbol &symbol : plan.sizes)
      symbol.onlyPicksTiles &= symbol.sizesTile && plan.multiplies;
  }

  void markLoopBound(scf::ForOp loop) {
    Operation *end = loop.getUpperBound().getDefiningOp();
    Attribute size, step = splatConstant(loop.getStep());
    if (auto known = dyn_cast_if_present<SizeOp>(end))
      size = known.getValue();
    else if (auto dim = dyn_cast_if_present<DimOp>(end))
      size = shapeOf(dim.getView())[dim.getAxis()];
    auto name = dyn_cast_if_present<SizeSymbolAttr>(size);
    if (!name || !step || !isOne(step) || !splatConstant(loop.getLowerBound()))
      return;
    rt::SizeSymbol &symbol = plan.sizes[indexIn(plan.sizes, name.getName())];
    symbol.boundsLoop = symbol.kind == rt::SizeSymbol::Kind::Size;
  }

  rt::TypeRef typeRef(Type element) const {
    if (auto symbol = dyn_cast<SymbolType>(element))
      return {indexIn(plan.types, symbol.getName())};
    return {-1, toDType(element)};
  }

  Expr size(Attribute size) const {
    if (auto symbol = dyn_cast<SizeSymbolAttr>(size))
      return {Expr::Kind::Slot, indexIn(plan.sizes, symbol.getName())};
    if (auto known = computed.find(size); known != computed.end())
      return known->second;
    auto expr = dyn_cast<SizeExprAttr>(size);
    if (!expr)
      return number(size);
    Type i64 = IntegerType::get(size.getContext(), 64);
    return planOp(elementwiseKind(expr.getKind()),
                  {this->size(expr.getLhs()), this->size(expr.getRhs())}, i64,
                  i64)
        .value_or(Expr());
  }

  void addParam(BlockArgument arg) {
    ParamAttr attr = op.getParam(arg.getArgNumber());
    rt::Param param;
    param.name = attr.getName().str();
    param.role = static_cast<rt::Param::Role>(attr.getRole());
    param.type = typeRef(elementOf(arg));
    param.optional = attr.getOptional();
    param.reuses = indexIn(plan.params, attr.getReuses());
    param.binds = indexIn(plan.sizes, attr.getBinds());
    if (attr.getDefaultValue())
      param.defaultValue = number(attr.getDefaultValue());
    if (auto view = dyn_cast<ViewType>(arg.getType())) {
      param.isView = true;
      for (auto [axis, extent] : llvm::enumerate(view.getShape()))
        param.axes.push_back({size(extent), view.folds(axis)});
      views[arg] = static_cast<int>(arg.getArgNumber());
    } else {
      scalars[arg] = {Expr::Kind::Slot,
                      std::ssize(plan.sizes) + arg.getArgNumber()};
    }
    plan.params.push_back(param);
  }

  std::vector<Expr> exprs(ValueRange values) const {
    std::vector<Expr> results;
    for (Value value : values)
      results.push_back(scalars.lookup(value));
    return results;
  }

  int newScalar(Value value) {
    scalars[value] = {Expr::Kind::Slot, plan.numScalarSlots};
    return plan.numScalarSlots++;
  }
  int newView(Value value) { return views[value] = plan.numViewSlots++; }

  /// Ops that are cheap enough to stand in each expression that uses them.
  std::optional<Expr> leaf(Operation *inner) const {
    return TypeSwitch<Operation *, std::optional<Expr>>(inner)
        .Case([&](ConstantOp constant) { return number(constant.getValue()); })
        .Case([&](SizeOp query) { return size(query.getValue()); })
        .Case([&](DimOp dim) {
          return Expr{Expr::Kind::Dim,
                      views.lookup(dim.getView()),
                      0,
                      {integer(dim.getAxis())}};
        })
        .Case([&](MappableOp query) {
          return Expr{Expr::Kind::Mappable, views.lookup(query.getView())};
        })
        .Case([&](StrideOp query) {
          return Expr{Expr::Kind::Stride,
                      views.lookup(query.getView()),
                      0,
                      {integer(query.getAxis())}};
        })
        .Case([&](BitsOp query) {
          rt::TypeRef type = typeRef(elementOf(query.getView()));
          return type.symbol < 0 ? integer(tilewright::bitWidth(type.fixed))
                                 : Expr{Expr::Kind::Bits, type.symbol};
        })
        .Case([&](PresentOp query) {
          return Expr{Expr::Kind::Present, views.lookup(query.getView())};
        })
        .Default(std::nullopt);
  }

  LogicalResult fillLet(ElementwiseOp inner, Step &step) {
    Type type = inner->getOperands().back().getType(),
         result = inner->getResult(0).getType();
    // The host computes in i64 and f64 alone, and so cannot wrap or round as
    // the narrower types would. Those may be compared, chosen and passed on.
    ElementwiseKind kind = inner.getKind();
    bool exact = result.isInteger(1) || result.isInteger(64) ||
                 result.isF64() || kind == ElementwiseKind::Select;
    std::optional<Expr> value =
        planOp(kind, exprs(inner->getOperands()), type, result);
    // It holds a u64 as the i64 of its bits.
    bool isSigned =
        !type.isUnsignedInteger(64) || kind == ElementwiseKind::Select ||
        kind == ElementwiseKind::Eq || kind == ElementwiseKind::Ne ||
        (kind == ElementwiseKind::Cast && result.isInteger());
    if (!value || !isSigned || isa<SymbolType>(type))
      return inner->emitError()
             << "a host body cannot compute " << inner->getName().stripDialect()
             << " on " << describe(type);
    if (!exact)
      return inner->emitError()
             << "a host body computes only in i64 and f64; cast the operands, "
                "and pass the result on as it is";
    step = {Step::Kind::Let, newScalar(inner->getResult(0))};
    step.exprs = {*value};
    if (Attribute known = inner->getAttr(kSize))
      computed[known] = scalars[inner->getResult(0)];
    return success();
  }

  void fillLaunch(LaunchOp launch, Step &step) const {
    step.kind = Step::Kind::Launch;
    step.callee = static_cast<int>(llvm::find_if(all,
                                                 [&](KernelOp each) {
                                                   return each.getSymName() ==
                                                          launch.getCallee();
                                                 }) -
                                   all.begin());
    auto next = launch.getArgs().begin();
    for (bool given : launch.getGiven()) {
      rt::LaunchArg &arg = step.args.emplace_back();
      Value value = given ? *next++ : Value();
      if (views.contains(value))
        arg.view = views.lookup(value);
      else if (value)
        arg.scalar = scalars.lookup(value);
    }
  }

  LogicalResult fillStep(Operation *inner, Step &step) {
    if (auto elementwise = dyn_cast<ElementwiseOp>(inner))
      return fillLet(elementwise, step);
    if (auto loop = dyn_cast<scf::ForOp>(inner)) {
      step = {Step::Kind::For, newScalar(loop.getInductionVar())};
      step.exprs = exprs(loop->getOperands());
      return addSteps(*loop.getBody(), step.body);
    }
    if (auto branch = dyn_cast<scf::IfOp>(inner)) {
      step.kind = Step::Kind::If;
      step.exprs = exprs(branch.getCondition());
      return failure(failed(addSteps(*branch.thenBlock(), step.body)) ||
                     (branch.elseBlock() &&
                      failed(addSteps(*branch.elseBlock(), step.elseBody))));
    }
    TypeSwitch<Operation *>(inner)
        .Case([&](CheckOp check) {
          step.kind = Step::Kind::Check;
          step.exprs = exprs(check->getOperands());
          step.message = check.getMessage();
        })
        .Case([&](ScratchLimitOp limit) {
          step.kind = Step::Kind::Limit;
          step.exprs = exprs(limit.getBytes());
        })
        .Case([&](ScratchOp scratch) {
          step = {Step::Kind::Scratch, newView(scratch)};

          step.type = typeRef(elementOf(scratch.getType()));
          for (Attribute extent : scratch.getType().getShape())
            step.exprs.push_back(size(extent));
        })
        .Case([&](SliceOp slice) {
          step = {Step::Kind::Slice, newView(slice),
                  views.lookup(slice.getSource())};
          step.axes = {static_cast<int>(slice.getAxis())};
          step.exprs = exprs({slice.getStart(), slice.getSize()});
        })
        .Case([&](PermuteOp permute) {
          step = {Step::Kind::Permute, newView(permute),
                  views.lookup(permute.getSource())};
          step.axes = permute.getOrder().vec();
        })
        .Case([&](LaunchOp launch) { fillLaunch(launch, step); });
    return success();
  }

  int putInSlot(Value value, std::vector<Step> &steps) {
    Step &let =
        steps.emplace_back(Step{Step::Kind::Let, plan.numScalarSlots++});
    let.exprs = exprs(value);
    return let.result;
  }

  LogicalResult addSteps(Block &block, std::vector<Step> &steps) {
    for (Operation &inner : block) {
      if (std::optional<Expr> value = leaf(&inner)) {
        scalars[inner.getResult(0)] = *value;
      } else if (!isa<scf::YieldOp>(inner)) {
        auto scratch = dyn_cast<ScratchOp>(inner);
        int condition = scratch && scratch.getCondition()
                            ? putInSlot(scratch.getCondition(), steps)
                            : -1;
        if (failed(fillStep(&inner, steps.emplace_back())))
          return failure();
        if (scratch)
          steps.back().source = condition;
        steps.back().location = lowering::describeLocation(inner.getLoc());
      }
    }
    return success();
  }

  KernelOp op;
  ArrayRef<KernelOp> all;
  rt::OpPlan plan;
  DenseMap<Value, Expr> scalars;
  DenseMap<Value, int> views;
  DenseMap<Attribute, Expr> computed;
};
} // namespace

std::optional<rt::Plan> buildPlan(ArrayRef<KernelOp> ops) {
  rt::Plan plan;
  for (KernelOp op : ops) {
    std::optional<rt::OpPlan> built = PlanBuilder(op, ops).build();
    if (!built)
      return std::nullopt;
    plan.ops.push_back(std::move(*built));
  }
  return plan;
}

} // namespace tilewright::jit
