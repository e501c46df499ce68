//===- OfferOperands.cpp - Preparing the operands of dots once ------------===//
//
// Many programs load each element of a large product's operands. So whatever
// has to be done to those elements is better done once, by an earlier kernel:
//
//   halves  An f32 becomes two scaled f16, which take three products. Whether
//           that is accurate enough depends on the data, and is decided on the
//           device. If it is not, the parts are made after all.
//   parts   An f32 becomes three bf16, which take six products.
//   rows    A matrix that TMA cannot read is copied to one that it can.
//
// operands.mlir has those kernels.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/product/Dots.h"
#include "passes/product/OperandKernels.h"
#include "passes/product/Operands.h"
#include "passes/product/Products.h"

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace tilewright::tile {

using Kernel = Alternatives::Kernel;

namespace {
class Preparer {
public:
  Preparer(Alternatives &all, OperandKernels &kernels, KernelOp source,
           ArrayRef<Operand> operands)
      : all(all), kernels(kernels), source(source), operands(operands) {}

  void offer() {
    SmallVector<Operand> sides[2];
    for (const Operand &operand : operands)
      sides[operand.side()].push_back(operand);
    SmallVector<ArrayRef<Operand>> groups = {operands};
    if (!sides[0].empty() && !sides[1].empty())
      groups.append({sides[0], sides[1]});
    llvm::erase_if(groups, [&](ArrayRef<Operand> group) {
      return !all.mayHold(pays(group));
    });
    if (groups.empty())
      return;

    prepared =
        all.host().add("prepared", withPreparedOperands(all, source, operands));
    KernelOp halved = offerHalves();
    for (ArrayRef<Operand> group : groups)
      if (llvm::all_of(group, std::mem_fn(&Operand::maySplit)))
        offerParts(group);
    for (ArrayRef<Operand> group : groups)
      offerRows(group);
    for (KernelOp each : {prepared, halved})
      if (Alternatives next = all.nested(each); each)
        offerShares(next, /*mayBeNarrow=*/false);
  }

private:
  /// A pass over an operand costs about as much as using it once more, and a
  /// launch as much as loading this many elements.
  SmallVector<Alternatives::Condition> pays(ArrayRef<Operand> group) const {
    constexpr int64_t leastLoaded = 1 << 21;
    SmallVector<Alternatives::Condition> conditions;
    for (const Operand &operand : group) {
      Count loaded = all.programsOf(source), held = all.count(1),
            swept = all.count(1);
      for (auto [axis, extent] : llvm::enumerate(shapeOf(operand.view))) {
        if (operand.isSwept(axis)) {
          swept = swept * Count{extent};
        } else {
          loaded =
              loaded * Count{operand.tileExtent(axis)}.atMost(Count{extent});
          held = held * Count{extent};
        }
      }
      conditions.push_back({loaded, held * all.count(2)});
      conditions.push_back({loaded * swept, all.threshold(leastLoaded)});
    }
    return conditions;
  }

  /// Opens an alternative for `group`, if it pays and `suits` each operand. A
  /// view that repeats its elements would be copied many times over.
  HostBody &open(ArrayRef<Operand> group, Value suits) {
    Value holds = all.holds(pays(group));
    HostBody &b = all.host();
    for (const Operand &operand : group)
      for (unsigned axis = 0; axis < shapeOf(operand.view).size(); ++axis)
        holds = b.both(holds,
                       b.apply<NeOp>(strideOf(b, operand, axis), b.index(0)));
    b.openIf(b.both(suits, holds));
    return b;
  }

  static Value strideOf(HostBody &b, const Operand &operand, unsigned axis) {
    return StrideOp::create(b, b.getI64Type(), b.own(operand.view), axis);
  }

  Value areF32(ArrayRef<Operand> group) {
    HostBody &b = all.host();
    Value holds;
    for (const Operand &operand : group)
      holds = b.both(holds, b.apply<EqOp>(bitsOf(all, elementOf(operand.view)),
                                          b.index(32)));
    return holds;
  }

  static Value permute(HostBody &b, Value view, ArrayRef<int32_t> order) {
    if (llvm::is_sorted(order))
      return view;
    Shape shape = llvm::map_to_vector(
        order, [&](int32_t axis) { return shapeOf(view)[axis]; });
    return PermuteOp::create(
        b, ViewType::get(b.getContext(), shape, elementOf(view), 0), view,
        order);
  }

  /// Scratch for an operand, in the order in which the earlier kernel writes it
  /// and in that in which the product reads it.
  struct Room {
    Value written, read;
  };

  /// For `layers` matrices if that is not zero. With no `depth`, it has one
  /// element for each row.
  static Room makeRoom(HostBody &b, const Operand &operand, int64_t layers,
                       Attribute depth, Type element) {
    SmallVector<int32_t> order = operand.order();
    Shape shape;
    for (int32_t axis : ArrayRef(order).drop_back())
      shape.push_back(shapeOf(operand.view)[axis]);
    if (depth)
      shape.push_back(depth);
    else
      order.pop_back();
    if (layers) {
      shape.insert(shape.begin(), constantSize(b.getContext(), layers));
      order.insert(order.begin(), -1);
    }
    auto back =
        llvm::to_vector(llvm::seq<int32_t>(static_cast<int32_t>(order.size())));
    llvm::sort(back, [&](int32_t x, int32_t y) { return order[x] < order[y]; });
    Value scratch = ScratchOp::create(
        b, ViewType::get(b.getContext(), shape, element, 0), Value());
    return {scratch, permute(b, scratch, back)};
  }

  static bool mayBeBytes(const Operand &operand) {
    return llvm::any_of(
        possibleTypes(operand.dots.front(), elementOf(operand.view)),
        [](Type type) { return byteSize(type) == 1; });
  }

  /// Whole vectors, of bytes or else of 16-bit elements.
  static Attribute roundedDepth(const Operand &operand) {
    int64_t vector = mayBeBytes(operand) ? 16 : 8;
    return Count{operand.depth()}.cdiv(vector).with(SizeKind::Mul, vector).size;
  }

  static Value depthLast(HostBody &b, const Operand &operand) {
    return permute(b, b.own(operand.view), operand.order());
  }

  void launch(HostBody &b, KernelOp kernel, HostBody::Arguments &given) const {
    Substitution sizes;
    for (const Operand &operand : operands)
      sizes.sizes[operand.name(all, "WIDTH")] = roundedDepth(operand);
    b.launch(kernel, given, [&](Attribute size) { return sizes.apply(size); });
  }

  void runParts(HostBody &b, ArrayRef<Operand> group, Value done) {
    HostBody::Arguments given = {{all.fresh("done"), done}};
    for (const Operand &operand : group) {
      Room parts =
          makeRoom(b, operand, 3, roundedDepth(operand), b.getBF16Type());
      b.launch(kernels.get("operand_parts"),
               {depthLast(b, operand), done, parts.written});
      given[operand.name(all, "parts")] =
          operand.isWhole()
              ? cutToDepth(b, operand, parts.read, operand.depthAxis + 1)
              : parts.read;
      given[operand.name()] = {};
    }
    launch(b, prepared, given);
  }

  void offerParts(ArrayRef<Operand> group) {
    runParts(open(group, areF32(group)), group, {});
  }

  void offerRows(ArrayRef<Operand> group) {
    HostBody &b = all.host();
    Value suits;
    for (const Operand &operand : group) {
      Value is32 = areF32(operand),
            is16 = b.apply<EqOp>(bitsOf(all, elementOf(operand.view)),
                                 b.index(16));
      Value isSlow = b.apply<NotOp>(
          Value(MappableOp::create(b, b.getI1Type(), b.own(operand.view))));
      // wgmma reads all but 16-bit operands in place only along the depth.
      Value isTurned =
          b.apply<NeOp>(strideOf(b, operand, operand.depthAxis), b.index(1));
      Value gains = b.apply<AndOp>(is16, isSlow);
      if (operand.isTf32())
        gains = b.apply<OrOp>(
            gains, b.apply<AndOp>(is32, b.apply<OrOp>(isSlow, isTurned)));
      if (mayBeBytes(operand))
        gains = b.apply<OrOp>(
            gains,
            b.apply<AndOp>(
                b.apply<EqOp>(bitsOf(all, elementOf(operand.view)), b.index(8)),
                b.apply<OrOp>(isSlow, isTurned)));
      suits = suits ? b.apply<OrOp>(suits, gains) : gains;
    }
    for (const Operand &operand : group)
      suits = b.both(suits, b.apply<LeOp>(bitsOf(all, elementOf(operand.view)),
                                          b.index(32)));
    open(group, suits);
    HostBody::Arguments given;
    for (const Operand &operand : group) {
      Room rows = makeRoom(b, operand, 0, roundedDepth(operand),
                           elementOf(operand.view));
      b.launch(kernels.get("operand_rows"),
               {depthLast(b, operand), rows.written});
      given[operand.name(all, "rows")] =
          operand.isWhole()
              ? cutToDepth(b, operand, rows.read, operand.depthAxis)
              : rows.read;
      given[operand.name()] = {};
    }
    launch(b, prepared, given);
  }

  /// Returns the kernel that takes the halves, if there can be one.
  KernelOp offerHalves() {
    // A short sum would show the bit that the halves lack, and a small product
    // would not make up for the four more launches.
    constexpr int64_t leastDepth = 1024, leastTerms = int64_t(1) << 33;
    Kernel copy = withHalvedOperands(all, source, operands);
    if (!copy)
      return {};
    SmallVector<Alternatives::Condition> conditions;
    for (const Operand &operand : operands)
      conditions.push_back(
          {Count{operand.depth()}, all.threshold(leastDepth, 128)});
    DotOp first = operands.front().dots.front();
    Count results = all.programsOf(source) *
                    Count{shapeOf(first.getType())[0]} *
                    Count{shapeOf(first.getType())[1]};
    conditions.push_back(
        {results * Count{operands.front().depth()}, all.threshold(leastTerms)});
    if (!all.mayHold(conditions))
      return {};
    KernelOp halved = all.host().add("halved", std::move(copy));
    Value isLarge = all.holds(conditions);
    HostBody &b = open(operands, all.host().both(isLarge, areF32(operands)));

    SetVector<std::pair<Value, Value>> pairs;
    for (DotOp dot : collect<DotOp>(source))
      pairs.insert({loadOf(dot, 0)->view(), loadOf(dot, 1)->view()});
    SmallVector<Value> flags;
    while (flags.size() < pairs.size())
      flags.push_back(ScratchOp::create(
          b, ViewType::get(b.getContext(), {}, b.getI32Type(), 0), Value()));
    {
      // The parts then take the place of this scratch.
      OpBuilder::InsertionGuard guard(b);
      b.openIf({});
      HostBody::Arguments given = {{all.fresh("suffice"), flags.back()}};
      DenseMap<Value, Value> spreads;
      for (const Operand &operand : operands) {
        Room halves =
                 makeRoom(b, operand, 2, roundedDepth(operand), b.getF16Type()),
             scales = makeRoom(b, operand, 0, {}, b.getF32Type());
        spreads[operand.view] =
            makeRoom(b, operand, 2, {}, b.getF32Type()).written;
        Value written = cutToDepth(b, operand, halves.written,
                                   shapeOf(operand.view).size());
        b.launch(kernels.get("operand_halves"),
                 {depthLast(b, operand), written, scales.written,
                  spreads[operand.view]});
        given[operand.name(all, "halves")] =
            cutToDepth(b, operand, halves.read, operand.depthAxis + 1);
        given[operand.name(all, "scales")] = scales.read;
      }
      for (auto [number, pair] : llvm::enumerate(pairs))
        b.launch(kernels.get("operand_halves_suffice"),
                 {spreads[pair.first], spreads[pair.second],
                  number ? flags[number - 1] : Value(), flags[number]});
      launch(b, halved, given);
    }
    runParts(b, operands, flags.back());
    return halved;
  }

  static Value cutToDepth(HostBody &b, const Operand &operand, Value view,
                          unsigned axis) {
    Value start = b.index(0);
    return SliceOp::create(b, slicedType(view, axis), view, axis, start,
                           b.size(operand.depth()));
  }

  Alternatives &all;
  OperandKernels &kernels;
  KernelOp source, prepared;
  ArrayRef<Operand> operands;
};
} // namespace

void offerOperands(Alternatives &all, OperandKernels &kernels) {
  constexpr size_t mostOperands = 6;
  Kernel source = all.copy();
  source->walk([](scf::ForOp loop) {
    moveLoopInvariantCode(
        &loop.getRegion(),
        [&](Value value, Region *) {
          return loop.isDefinedOutsideOfLoop(value);
        },
        [](Operation *op, Region *) {
          return isPure(op) && llvm::all_of(op->getResultTypes(), isScalarType);
        },
        [&](Operation *op, Region *) { op->moveBefore(loop); });
  });
  SmallVector<Operand> operands = findOperands(*source);
  if (!operands.empty() && operands.size() <= mostOperands)
    Preparer(all, kernels, *source, operands).offer();
}

} // namespace tilewright::tile
