//===- LowerTables.cpp - Gathering a block's atomics in shared memory -----===//
//
// A table has an entry for each element of a small view, in row-major order.
// Tables come first in shared memory.
//
//===----------------------------------------------------------------------===//

#include "lowering/nvptx/Atomics.h"
#include "lowering/ops/Addressing.h"
#include "passes/analysis/Notes.h"

#include <cmath>

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

static Value identityOf(ThreadBuilder &b, AtomicOp op) {
  Type type = elementOf(op.getView());

  if (isa<FloatType>(type))
    return b.real(op.getKind() == AtomicKind::Min   ? INFINITY
                  : op.getKind() == AtomicKind::Max ? -INFINITY
                                                    : -0.0,
                  type);
  if (op.getKind() == AtomicKind::Min || op.getKind() == AtomicKind::Max)
    return b.integer(
        limitOf(ScalarType(type), op.getKind() == AtomicKind::Min).integer,
        type);
  return b.integer(op.getKind() == AtomicKind::And ? -1 : 0, type);
}

static Update updateOf(AtomicOp op, const Value &value) {
  return {.kind = op.getKind(),
          .values = value,
          .isUnsigned = elementOf(op.getView()).isUnsignedInteger()};
}

static Value entryAddress(KernelLowering &k, AtomicOp op, Value entry) {
  return k.b.add(
      k.sharedAddress(notedNumber(op, kTable).value_or(0) * kTableBytes),
      k.b.mul(entry, k.b.i32(tile::byteSize(elementOf(op.getView())))));
}

static Values extentsOf(KernelLowering &k, AtomicOp op) {
  return llvm::map_to_vector<8>(shapeOf(op.getView()), [&](Attribute extent) {
    return k.b.narrow(k.size(extent).value);
  });
}

/// Deals the entries of each table out to the block's threads.
static void
forEachEntry(KernelLowering &k,
             function_ref<void(AtomicOp, Value entry, Value isInside)> visit) {
  ThreadBuilder &b = k.b;
  int64_t threads = int64_t(32) * k.code.config.warps;
  for (AtomicOp op : tablesOf(k.kernel)) {
    if (!op)
      continue;
    Value count = b.i32(1);
    for (Value extent : extentsOf(k, op))
      count = b.mul(count, extent);
    auto loop = scf::ForOp::create(b, b.i32(0), count, b.i32(threads));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Value entry =
        b.add(loop.getInductionVar(), b.bitAnd(k.place, b.i32(threads - 1)));
    visit(op, entry, b.compare(Compare::slt, entry, count));
  }
}

void openTables(KernelLowering &k) {
  if (tablesOf(k.kernel).empty())
    return;
  forEachEntry(k, [&](AtomicOp op, Value entry, Value isInside) {
    emitStore(k.b, Space::Shared, {entryAddress(k, op, entry), isInside},
              identityOf(k.b, op));
  });
  emitSync(k.b, Sync::Block);
}

void updateTable(KernelLowering &k, AtomicOp op) {
  ThreadBuilder &b = k.b;
  Addressing addressing(k, op);
  for (auto [reg, value] : llvm::enumerate(k.valuesOf(op.getValue()))) {
    Value entry = b.i32(0);
    for (auto [index, extent] : llvm::zip(op.getIndices(), extentsOf(k, op)))
      entry = b.add(b.mul(entry, extent), b.narrow(k.valuesOf(index)[reg]));
    emitAtomic(b, k.target, Space::Shared,
               {entryAddress(k, op, entry),
                addressing.at(static_cast<int64_t>(reg), false).predicate},
               updateOf(op, value));
  }
}

void closeTables(KernelLowering &k) {
  if (tablesOf(k.kernel).empty())
    return;
  ThreadBuilder &b = k.b;
  k.awaitEarlierKernels();
  emitSync(b, Sync::Block);
  forEachEntry(k, [&](AtomicOp op, Value entry, Value isInside) {
    Value identity = identityOf(b, op);
    Value value = emitLoad(b, Space::Shared,
                           {entryAddress(k, op, entry), isInside}, 1, identity)
                      .front();
    Type bits = b.getIntegerType(value.getType().getIntOrFloatBitWidth());
    Value hasChanged = b.compare(Compare::ne, regroup(b, value, bits).front(),
                                 regroup(b, identity, bits).front());
    Values indices = extentsOf(k, op);
    for (Value &index : llvm::reverse(indices)) {
      Value outer = &index == indices.begin()
                        ? b.i32(0)
                        : b.pure<arith::DivUIOp>(entry, index);
      index = b.widen(b.sub(std::exchange(entry, outer), b.mul(outer, index)));
    }
    emitAtomic(b, k.target, Space::Global,
               {emitAddress(k, op.getView(), indices), hasChanged},
               updateOf(op, value));
  });
}

} // namespace tilewright::lowering
