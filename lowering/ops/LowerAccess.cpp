//===- LowerAccess.cpp - Loads, stores and atomics ------------------------===//

#include "lowering/ops/Addressing.h"
#include "lowering/ops/Vectors.h"

using namespace mlir;
using namespace tilewright::tile;

namespace tilewright::lowering {

namespace {
class AccessLowering {
public:
  AccessLowering(KernelLowering &k, AccessOp op)
      : k(k), b(k.b), op(op), addressing(k, op),
        layout(k.layoutOf(op.getData())),
        noted(notedVectorization(op).value_or(Vectorization())) {
    Bases steps;
    for (int64_t step = 1; step < noted.width; step *= 2)
      steps.push_back(
          step << AxisBits(shapeOf(op.getData()), noted.axis).shift);
    vectors = groupIntoVectors(layout, steps);
    width = std::ssize(vectors.front());
  }

  void run() {
    if (auto atomic = dyn_cast<AtomicOp>(*op))
      return update(atomic);
    if (!writes(op))
      loaded.resize(layout.numRegisters());
    if (!noted.guarded || width == 1) {
      keep(vectors, move(vectors, /*mayWrap=*/true));
    } else {
      // One warp of every rotated tile has a wrapped vector. It comes last, so
      // that the wait for its parts delays no other load.
      SmallVector<Vector> straight, wrapping;
      for (const Vector &vector : vectors)
        (addressing.canWrap(vector.front(), noted.axis) ? wrapping : straight)
            .push_back(vector);
      moveGuarded(straight, /*mayWrap=*/false);
      moveGuarded(wrapping, /*mayWrap=*/true);
    }
    if (!writes(op))
      k.define(op.getData(), loaded);
  }

private:
  /// Loads give the elements of `groups`, one after the other.
  Values move(ArrayRef<Vector> groups, bool mayWrap) {
    Value pad = TypeSwitch<Operation *, Value>(op)
                    .Case<LoadOp, GatherOp>(
                        [&](auto read) { return k.scalarOf(read.getPad()); })
                    .Default(Value());
    Values results;
    DenseMap<std::pair<Value, Value>, Values> known;
    for (const Vector &vector : groups) {
      Destination place = addressing.at(vector.front(), mayWrap);
      k.awaitEarlierKernels();
      if (!pad) {
        emitStore(b, Space::Global, place,
                  pick(k.valuesOf(op.getData()), vector));
        continue;
      }
      Values &elements = known[{place.address, place.predicate}];
      if (elements.empty())
        elements = emitLoad(b, Space::Global, place, std::ssize(vector), pad);
      results.append(elements);
    }
    return results;
  }

  void keep(ArrayRef<Vector> groups, ArrayRef<Value> elements) {
    for (auto [index, element] : llvm::enumerate(elements))
      loaded[groups[index / width][index % width]] = element;
  }

  void moveGuarded(ArrayRef<Vector> groups, bool mayWrap) {
    if (groups.empty())
      return;
    SmallVector<Vector> singles;
    for (const Vector &vector : groups)
      for (int64_t reg : vector)
        singles.push_back({reg});
    Value broken = addressing.hasBrokenVector(noted.axis, width, mayWrap);
    k.awaitEarlierKernels();
    // Scalar loads of one line are merged by the cache, but stores are not.
    // Halves leave the branch in pairs, or each would take a whole register.
    Type element = elementOf(op.getData());
    bool paired = !writes(op) && byteSize(element) == 2;
    auto pack = [&](const Values &elements) {
      return paired ? regroup(b, elements, b.getI32Type()) : elements;
    };
    Values results = b.branch(
        broken,
        [&] {
          return writes(op) ? storePiecewise(groups)
                            : pack(move(singles, /*mayWrap=*/true));
        },
        [&] { return pack(move(groups, /*mayWrap=*/false)); });
    keep(groups, paired ? regroup(b, results, element) : results);
  }

  /// Each vector goes whole if it can, and else an element at a time.
  Values storePiecewise(ArrayRef<Vector> groups) {
    const Values &data = k.valuesOf(op.getData());
    for (const Vector &vector : groups) {
      auto places = llvm::map_to_vector(vector, [&](int64_t reg) {
        return addressing.at(reg, /*mayWrap=*/true);
      });
      Value whole =
          b.bitAnd(b.bitAnd(places.front().predicate, places.back().predicate),
                   addressing.isUnbroken(vector.front(), noted.axis, width));
      emitStore(b, Space::Global, {places.front().address, whole},
                pick(data, vector));
      for (auto [reg, place] : llvm::zip(vector, places))
        emitStore(b, Space::Global,
                  {place.address, b.bitAnd(place.predicate, b.bitNot(whole))},
                  data[reg]);
    }
    return {};
  }

  void update(AtomicOp atomic) {
    k.awaitEarlierKernels();
    Values old;
    for (auto [reg, value] : llvm::enumerate(k.valuesOf(atomic.getValue())))
      old.push_back(emitAtomic(b, atomic.getKind(),
                               addressing.at(static_cast<int64_t>(reg), false),
                               value, !atomic->use_empty()));
    k.define(atomic, old);
  }

  KernelLowering &k;
  ThreadBuilder &b;
  AccessOp op;
  Addressing addressing;
  Layout layout;
  Vectorization noted;
  SmallVector<Vector> vectors;
  int64_t width;
  Values loaded;
};
} // namespace

void lowerAccess(KernelLowering &k, AccessOp op) {
  // An asynchronous deposit does its own load.
  auto deposit =
      op->hasOneUse() ? dyn_cast<DepositOp>(*op->user_begin()) : DepositOp();
  if (!deposit || !deposit.getAsync())
    AccessLowering(k, op).run();
}

void lowerMisalignment(KernelLowering &k, MisalignmentOp op) {
  ThreadBuilder &b = k.b;
  auto indices = llvm::map_to_vector(
      op.getIndices(), [&](Value index) { return k.scalarOf(index); });
  Value address = b.narrow(emitAddress(k, op.getView(), indices));
  Value elements = b.pure<arith::ShRUIOp>(
      address, b.i32(llvm::Log2_64(byteSize(elementOf(op.getView())))));
  k.define(op, {b.widen(b.bitAnd(elements, b.i32(op.getWidth() - 1)))});
}

} // namespace tilewright::lowering
