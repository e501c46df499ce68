//===- EncodeSorts.cpp - Sorting integer keys in place of elements --------===//
//
//     rank = an integer of the element's width that orders as the element
//     should key  = rank << n | position << 1 | whether the element is -0
//
// No two such keys are equal, so any sorting network gives a stable sort. If
// the positions are not used, the rank alone is the key.
//
//===----------------------------------------------------------------------===//

#include "dialect/tile/Build.h"
#include "dialect/tile/Size.h"
#include "dialect/tile/Verify.h"
#include "passes/Passes.h"
#include "passes/analysis/Facts.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Notes.h"
#include "passes/analysis/Remarks.h"
#include "passes/shape/Masks.h"

using namespace mlir;

namespace tilewright::tile {

#define GEN_PASS_DEF_ENCODESORTSPASS
#include "passes/Passes.h.inc"

namespace {
class Encoder {
public:
  Encoder(KernelOp kernel, SortOp op)
      : kernel(kernel), op(op), b(op), element(elementOf(op.getSource())),
        width(8 * byteSize(element)), isFloat(isa<FloatType>(element)),
        extent(shapeOf(op.getSource())[op.getAxis()]),
        count(shapeOf(op.getValues())[op.getAxis()]) {}

  void run() {
    Value rank = rankOf(op.getSource());
    if (op.getPositions().use_empty()) {
      rank = b.cast(directed(rank),
                    b.getIntegerType(std::max<unsigned>(width, 32)));
      replace(op.getValues(), valueOf(directed(sort(rank)[0])));
      return op.erase();
    }

    Value tie = b.iota(rank.getType(), op.getAxis());
    if (isFloat) {
      Value isNegativeZero = b.apply<EqOp>(rank, like(rank, -1));
      rank = b.apply<SelectOp>(isNegativeZero, like(rank, 0), rank);
      tie = b.apply<AddOp>(b.apply<AddOp>(tie, tie),
                           b.cast(isNegativeZero, b.getI64Type()));
    }
    std::tie(rank, tie) = sortPairs(directed(rank), tie);
    rank = directed(rank);
    if (isFloat) {
      Value wasNegativeZero = b.apply<AndOp>(tie, like(tie, 1));
      rank = b.apply<SubOp>(rank, b.cast(wasNegativeZero, elementOf(rank)));
      tie = b.apply<ShrOp>(tie, like(tie, 1));
    }
    replace(op.getValues(), valueOf(rank));
    replace(op.getPositions(), b.cast(tie, b.getI64Type()));
    op.erase();
  }

private:
  Value like(Value other, int64_t number) {
    return b.constant(b.getI64IntegerAttr(number), elementOf(other));
  }
  Value directed(Value rank) {
    return op.getDescending() ? b.apply<NotOp>(rank) : rank;
  }
  Value bitcast(Value value, Type to) {
    return BitcastOp::create(b, withElement(value.getType(), to), value);
  }
  /// Negative floats count away from zero, and negative integers toward it.
  Value turnNegatives(Value bits) {
    Value sign = b.apply<ShrOp>(bits, like(bits, width - 1));
    return b.apply<XorOp>(
        bits, b.apply<AndOp>(sign, like(bits, llvm::maxIntN(width))));
  }

  /// Unsigned integers order as signed ones do with the top bit flipped.
  Value turnUnsigned(Value bits) {
    return element.isUnsignedInteger()
               ? b.apply<XorOp>(bits, like(bits, llvm::minIntN(width)))
               : bits;
  }

  Value rankOf(Value value) {
    Type integer = b.getIntegerType(width);
    if (!isFloat)
      return turnUnsigned(b.cast(value, integer));
    Value rank = turnNegatives(bitcast(value, integer));
    return b.apply<SelectOp>(b.apply<EqOp>(value, value), rank,
                             like(rank, llvm::maxIntN(width)));
  }
  Value valueOf(Value rank) {
    rank = b.cast(rank, b.getIntegerType(width));
    return isFloat ? bitcast(turnNegatives(rank), element)
                   : b.cast(turnUnsigned(rank), element);
  }

  /// Both in one integer, if one has room.
  std::pair<Value, Value> sortPairs(Value rank, Value tie) {
    unsigned tieBits =
        llvm::bit_width<uint64_t>(
            std::max<int64_t>(factsOfSize(extent, kernel).max, 1) - 1) +
        isFloat;
    if (width > 32 || width + tieBits > 64) {
      SmallVector<Value> sorted =
          sort({rank, b.cast(tie, b.getIntegerType(tieBits < 32 ? 32 : 64))});
      return {sorted[0], sorted[1]};
    }
    // In 64 bits, each has a register to itself if it can.
    Type type = b.getIntegerType(width + tieBits <= 32 ? 32 : 64);
    unsigned shift = type.isInteger(32) ? 32 - width : std::max(tieBits, 32U);
    tie = b.cast(tie, type);
    Value key = sort(b.apply<OrOp>(
        b.apply<ShlOp>(b.cast(rank, type), like(tie, shift)), tie))[0];
    key.getDefiningOp()->setAttr(kPositions,
                                 b.getDenseI64ArrayAttr({isFloat, shift}));
    return {b.apply<ShrOp>(key, like(key, shift)),
            b.apply<AndOp>(key, like(key, (int64_t(1) << shift) - 1))};
  }

  SmallVector<Value> sort(ValueRange keys) {
    remark(op, "sorts keys of {0} bytes{1}",
           llvm::sum_of(llvm::map_range(
               keys, [](Value key) { return byteSize(elementOf(key)); })),
           op.getPositions().use_empty() ? ""
                                         : ", which hold the positions too");
    Attribute kept = paddedExtent(count, kernel) < paddedExtent(extent, kernel)
                         ? count
                         : extent;
    auto types = llvm::map_to_vector(keys, [&](Value key) {
      return valueType(shapeWith(key, op.getAxis(), kept), elementOf(key));
    });
    return SortKeysOp::create(b, types, keys, op.getAxis()).getResults();
  }

  /// A result has zeros where the axis has no element to give.
  void replace(Value result, Value sorted) {
    Type type = result.getType();
    if (sorted.getType() != type)
      sorted = TakeOp::create(
          b, type, sorted,
          llvm::map_to_vector(
              llvm::seq<unsigned>(shapeOf(type).size()),
              [&](unsigned axis) { return b.iota(type, axis); }));
    else if (count != extent &&
             factsOfSize(count, kernel).max > factsOfSize(extent, kernel).min)
      sorted = b.apply<SelectOp>(isBelow(b, type, op.getAxis(), extent), sorted,
                                 b.zero(elementOf(type)));
    result.replaceAllUsesWith(sorted);
  }

  KernelOp kernel;
  SortOp op;
  TileBuilder b;
  Type element;
  unsigned width;
  bool isFloat;
  Attribute extent, count;
};

struct EncodeSortsPass : KernelPass<impl::EncodeSortsPassBase<EncodeSortsPass>,
                                    Progress::Specialized> {
  LogicalResult run(KernelOp kernel) override {
    SmallVector<SortOp> sorts = collect<SortOp>(kernel);
    for (SortOp op : sorts)
      Encoder(kernel, op).run();
    if (!sorts.empty())
      eraseDeadOps(kernel);
    return success();
  }
};
} // namespace

} // namespace tilewright::tile
