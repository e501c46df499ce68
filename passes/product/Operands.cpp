//===- Operands.cpp - The views that only dots read -----------------------===//

#include "passes/product/Operands.h"

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/product/Dots.h"
#include "passes/product/Products.h"
#include "passes/shape/Masks.h"
#include "target/Mma.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

std::optional<OperandLoad> loadOf(DotOp dot, unsigned side) {
  Value tile = dot->getOperand(side);
  if (shapeOf(dot.getType()).size() != 2)
    return std::nullopt;
  bool isTurned = false;
  for (Operation *op;
       (op = tile.getDefiningOp()) && isa<PermuteOp, CastOp>(op);) {
    if (auto permute = dyn_cast<PermuteOp>(op))
      isTurned ^= permute.getOrder()[0] == 1;
    else if (!elementOf(tile).isF32() &&
             elementOf(tile) != elementOf(op->getOperand(0)))
      return std::nullopt;
    tile = op->getOperand(0);
  }
  auto load = tile.getDefiningOp<LoadOp>();
  if (!isPaddedWithZeros(tile) || load.getMask())
    return std::nullopt;
  return OperandLoad{load,
                     {load.getAxes()[isTurned], load.getAxes()[!isTurned]}};
}

SmallVector<int32_t> Operand::order() const {
  SmallVector<int32_t> axes;
  for (int32_t axis = 0; axis < std::ssize(shapeOf(view)); ++axis)
    if (axis != rowAxis && axis != depthAxis)
      axes.push_back(axis);
  axes.append({rowAxis, depthAxis});
  return axes;
}

static bool movesWithLoop(Value index, unsigned depth = 8) {
  auto maker = index.getDefiningOp<ElementwiseOp>();
  return loopCountedBy(index) ||
         (maker && depth &&
          llvm::any_of(maker->getOperands(), [&](Value operand) {
            return movesWithLoop(operand, depth - 1);
          }));
}

bool Operand::isSwept(unsigned axis) const {
  return movesWithLoop(loadOf(dots.front(), side())->load.getIndices()[axis]);
}

Attribute Operand::tileExtent(unsigned axis) const {
  LoadOp load = loadOf(dots.front(), side())->load;
  const auto *found = llvm::find(load.getAxes(), int32_t(axis));
  return found == load.getAxes().end()
             ? constantSize(view.getContext(), 1)
             : shapeOf(load.getType())[found - load.getAxes().begin()];
}

bool Operand::maySplit() const {
  return llvm::all_of(dots, mayBeSplit) &&
         llvm::any_of(possibleTypes(dots.front(), elementOf(view)),
                      llvm::IsaPred<Float32Type>);
}

StringAttr Operand::name() const { return paramOf(view).getName(); }

/// Whether all that becomes of `value` is to be an operand of these dots.
static bool onlyFeeds(Value value, ArrayRef<DotOp> dots) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto dot = dyn_cast<DotOp>(user))
      return use.getOperandNumber() < 2 && llvm::is_contained(dots, dot) &&
             loadOf(dot, use.getOperandNumber());
    return isa<DimOp>(user) || (isa<LoadOp, PermuteOp, CastOp>(user) &&
                                onlyFeeds(user->getResult(0), dots));
  });
}

SmallVector<Operand> findOperands(KernelOp kernel) {
  llvm::MapVector<Value, Operand> found;
  DenseSet<Value> unfit;
  for (AccessOp access : collect<AccessOp>(kernel))
    if (writes(access))
      unfit.insert(memoryOf(access.getView()));
  for (DotOp dot : collect<DotOp>(kernel)) {
    for (unsigned side : {0, 1}) {
      std::optional<OperandLoad> read = loadOf(dot, side);
      if (!read)
        continue;
      Operand &operand =
          found
              .try_emplace(read->view(), Operand{read->view(), read->axes[side],
                                                 read->axes[!side]})
              .first->second;
      operand.dots.push_back(dot);
      operand.sides.push_back(side);
      if (operand.rowAxis != read->axes[side] ||
          operand.depthAxis != read->axes[!side])
        unfit.insert(operand.view);
    }
  }
  SmallVector<Operand> operands;
  for (auto &[view, operand] : found) {
    SmallVector<Type> types =
        possibleTypes(operand.dots.front(), elementOf(view));
    // A tensor map has at most five axes, one of which picks the part.
    if (!unfit.contains(view) && !paramOf(view).getOptional() &&
        shapeOf(view).size() < 5 && onlyFeeds(view, operand.dots) &&
        llvm::all_of(types, [](Type type) { return findMma(toDType(type)); }) &&
        !llvm::all_of(types, llvm::IsaPred<Float64Type>))
      operands.push_back(operand);
  }
  return operands;
}

namespace {
/// A copy of a kernel whose operands are being replaced.
class Rewriter {
public:
  Rewriter(const Alternatives &all, KernelOp source)
      : all(all), kernel(cast<KernelOp>(source->clone(copies))) {
    for (DimOp dim : collect<DimOp>(*kernel))
      dim.replaceAllUsesWith(TileBuilder(dim).size(asSize(dim)));
  }

  DotOp copyOf(DotOp dot) const {
    return cast<DotOp>(copies.lookup(dot.getOperation()));
  }
  Value copyOf(Value value) const { return copies.lookup(value); }

  Value addView(StringAttr name, ShapeRef shape, Type element,
                bool isOptional) {
    MLIRContext *context = kernel->getContext();
    return kernel->addInput(
        ParamAttr::get(context, name, Role::In, isOptional, {}, {}, {}),
        ViewType::get(context, shape, element, 0));
  }

  void makeOptional(Value view) {
    SmallVector<Attribute> params(kernel->getParams().getValue());
    params[cast<BlockArgument>(view).getArgNumber()] =
        ParamAttr::get(view.getContext(), paramOf(view).getName(), Role::In,
                       /*optional=*/true, {}, {}, {});
    kernel->setParamsAttr(ArrayAttr::get(view.getContext(), params));
  }

  /// Makes the whole body depend on whether a flag on the device holds
  /// `wanted`.
  Alternatives::Kernel guardedBy(StringRef name, bool isOptional,
                                 int32_t wanted) {
    eraseDeadOps(*kernel);
    Block &body = *kernel->getBody();
    TileBuilder b(kernel->getLoc(), kernel->getContext());
    b.setInsertionPointToStart(&body);
    Type i32 = b.getI32Type();
    Value view = addView(all.fresh(name), {}, i32, isOptional);
    Value flag = LoadOp::create(b, i32, view, ValueRange(), ArrayRef<int32_t>(),
                                b.zero(i32), Value(), Value());
    auto branch = scf::IfOp::create(
        b, b.apply<EqOp>(flag, b.constant(b.getI32IntegerAttr(wanted), i32)),
        /*withElseRegion=*/false);
    branch.thenBlock()->getOperations().splice(
        branch.thenBlock()->begin(), body.getOperations(),
        std::next(branch->getIterator()), body.end());
    return std::move(kernel);
  }

private:
  const Alternatives &all;
  IRMapping copies;
  Alternatives::Kernel kernel;
};
} // namespace

/// The tile that `read` gives a dot, but from `view`, and from matrix `layer`
/// of that if it has several.
static Value loadInstead(TileBuilder &b, OperandLoad read, ShapeRef shape,
                         Value view, std::optional<int64_t> layer = {}) {
  SmallVector<Value> indices(read.load.getIndices());
  if (layer)
    indices.insert(indices.begin(), b.index(*layer));
  int32_t shift = layer.has_value();
  return LoadOp::create(
      b, valueType(shape, elementOf(view)), view, indices,
      ArrayRef<int32_t>{read.axes[0] + shift, read.axes[1] + shift},
      b.zero(elementOf(view)), Value(), Value());
}

static Shape withLayers(ShapeRef shape, int64_t layers) {
  Shape all(shape);
  all.insert(all.begin(), constantSize(shape.front().getContext(), layers));
  return all;
}

Alternatives::Kernel withPreparedOperands(const Alternatives &all,
                                          KernelOp source,
                                          ArrayRef<Operand> operands) {
  Rewriter copy(all, source);
  Builder types(source);
  SmallVector<std::pair<OpOperand *, Value>> replacements;
  for (const Operand &operand : operands) {
    Shape shape(shapeOf(operand.view));
    if (!operand.isWhole())
      shape[operand.depthAxis] = symbolSize(operand.name(all, "WIDTH"));
    Type element = elementOf(operand.view);
    Value rows = copy.addView(operand.name(all, "rows"), shape, element, true),
          parts;
    if (operand.maySplit())
      parts = copy.addView(operand.name(all, "parts"), withLayers(shape, 3),
                           types.getBF16Type(), true);
    copy.makeOptional(copy.copyOf(operand.view));
    // With only its parts given, nothing else might say what type it has.
    if (isa<SymbolType>(element))
      copy.addView(operand.name(all, "type"), all.count(0).size, element,
                   false);

    DenseMap<Value, Value> made;
    for (auto [original, side] : llvm::zip(operand.dots, operand.sides)) {
      DotOp dot = copy.copyOf(original);
      Value tile = dot->getOperand(side), &either = made[tile];
      if (!either) {
        OperandLoad read = *loadOf(dot, side);
        TileBuilder b(read.load);
        b.setInsertionPointAfterValue(tile);
        auto ifGiven = [&](Value view, Value given, Value otherwise) {
          return b.apply<SelectOp>(
              Value(PresentOp::create(b, b.getI1Type(), view)),
              b.cast(given, elementOf(tile)), otherwise);
        };
        either = ifGiven(rows, loadInstead(b, read, shapeOf(tile), rows), tile);
        Value whole;
        for (int64_t layer = 0; parts && layer < 3; ++layer) {
          Value part = b.cast(loadInstead(b, read, shapeOf(tile), parts, layer),
                              b.getF32Type());
          whole = whole ? b.apply<AddOp>(whole, part) : part;
        }
        if (whole) {
          whole.getDefiningOp()->setAttr(kParts, b.getUnitAttr());
          either = ifGiven(parts, whole, either);
        }
      }
      replacements.emplace_back(&dot->getOpOperand(side), either);
    }
  }
  for (auto [use, value] : replacements)
    use->set(value);
  return copy.guardedBy("done", /*isOptional=*/true, 0);
}

/// Whether the loop around `dot` takes it over all the depth of this operand,
/// for rows that stay the same.
static bool sweepsWholeRows(DotOp dot, unsigned side,
                            ArrayRef<Operand> operands) {
  std::optional<OperandLoad> read = loadOf(dot, side);
  const Operand *operand = llvm::find_if(operands, [&](const Operand &each) {
    return read && each.view == read->view();
  });
  if (operand == operands.end() || !operand->maySplit() || !carriedSum(dot))
    return false;
  auto loop = cast<scf::ForOp>(dot->getParentOp());
  return depthCoveredBy(loop) == operand->depth() &&
         asSize(loop.getStep()) == depthOf(dot) &&
         llvm::all_of(llvm::enumerate(read->load.getIndices()),
                      [&](auto index) {
                        return int32_t(index.index()) == operand->depthAxis
                                   ? index.value() == loop.getInductionVar()
                                   : loop.isDefinedOutsideOfLoop(index.value());
                      });
}

Alternatives::Kernel withHalvedOperands(const Alternatives &all,
                                        KernelOp source,
                                        ArrayRef<Operand> operands) {
  SmallVector<DotOp> dots = collect<DotOp>(source);
  if (!llvm::all_of(dots, [&](DotOp dot) {
        return sweepsWholeRows(dot, 0, operands) &&
               sweepsWholeRows(dot, 1, operands);
      }))
    return {};
  Rewriter copy(all, source);
  Builder types(source);
  DenseMap<Value, Value> halves, scales;
  for (const Operand &operand : operands) {
    Value view = copy.copyOf(operand.view);
    Shape shape(shapeOf(view));
    halves[view] =
        copy.addView(operand.name(all, "halves"), withLayers(shape, 2),
                     types.getF16Type(), false);
    shape.erase(shape.begin() + operand.depthAxis);
    scales[view] = copy.addView(operand.name(all, "scales"), shape,
                                types.getF32Type(), false);
  }

  for (DotOp original : dots) {
    DotOp dot = copy.copyOf(original);
    Type type = dot.getType(), f32 = types.getF32Type();
    std::array<OperandLoad, 2> reads = {*loadOf(dot, 0), *loadOf(dot, 1)};
    auto scaleOf = [&](TileBuilder &b, unsigned side) -> Value {
      auto [load, axes] = reads[side];
      SmallVector<Value> indices(load.getIndices());
      indices.erase(indices.begin() + axes[!side]);
      Shape shape(shapeOf(type));
      shape[!side] = all.count(1).size;
      Value line = LoadOp::create(
          b, valueType(shape[side], f32), scales[load.getView()], indices,
          ArrayRef<int32_t>(axes[side] - (axes[side] > axes[!side])),
          b.zero(f32), Value(), Value());
      return ReshapeOp::create(b, valueType(shape, f32), line);
    };
    Value start;
    replaceDot(
        dot,
        {[&](TileBuilder &b, Value acc) {
           start = acc;
           return SumForm::Tiles{b.broadcast(b.zero(f32), type)};
         },
         // As for six products: from zero, the largest last, and added outside.
         [&](TileBuilder &b, SumForm::Tiles sums) {
           Value tiles[2][2];
           for (unsigned side : {0, 1})
             for (int64_t layer : {0, 1})
               tiles[side][layer] =
                   loadInstead(b, reads[side], shapeOf(dot->getOperand(side)),
                               halves[reads[side].view()], layer);
           Value sum = b.broadcast(b.zero(f32), type);
           for (auto [i, j] : {std::pair(1, 0), {0, 1}, {0, 0}})
             sum = DotOp::create(b, type, tiles[0][i], tiles[1][j], sum);
           return SumForm::Tiles{b.apply<AddOp>(sums[0], sum)};
         },
         [&](TileBuilder &b, SumForm::Tiles sums) {
           Value rows = scaleOf(b, 0);
           return b.apply<FmaOp>(sums[0], b.apply<MulOp>(rows, scaleOf(b, 1)),
                                 start);
         }});
  }
  return copy.guardedBy("suffice", /*isOptional=*/false, 1);
}

} // namespace tilewright::tile
