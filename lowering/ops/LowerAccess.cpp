//===- LowerAccess.cpp - Loads, stores and atomics ------------------------===//

#include "lowering/nvptx/Atomics.h"
#include "lowering/ops/Addressing.h"
#include "lowering/ops/Vectors.h"
#include "passes/analysis/Notes.h"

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
    if (swapsParts(op)) {
      storeSwapping();
    } else if (noted.shifted && width > 1) {
      keep(vectors, loadShifted());
    } else if (!noted.guarded || width == 1) {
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
    if (op->hasAttr(kPrefetch))
      prefetch();
  }

private:
  /// If there is a next trip, all that is known of this one's indices holds of
  /// its too.
  void prefetch() {
    auto loop = cast<scf::ForOp>(op->getParentOp());
    Value left = b.sub(k.scalarOf(loop.getUpperBound()),
                       k.scalarOf(loop.getInductionVar()));
    Value goesOn =
        b.bitAnd(b.compare(Compare::ugt, left, k.scalarOf(loop.getStep())),
                 k.holdsFirstCopy(layout));
    auto ahead = op->getAttrOfType<DenseI64ArrayAttr>(kPrefetch);
    Addressing next(k, op,
                    {{static_cast<unsigned>(ahead[0]),
                      b.mul(k.scalarOf(loop.getStep()), b.i64(ahead[1]))}});
    for (const Vector &vector : vectors) {
      Destination place = next.at(vector.front(), /*mayWrap=*/false);
      emitPrefetch(b, {place.address, b.bitAnd(place.predicate, goesOn)});
    }
  }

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

  /// Elements that lie side by side, and where.
  struct Piece {
    Destination place;
    Values elements;
  };

  void storeSwapping() {
    auto pieces = llvm::map_to_vector(vectors, [&](const Vector &vector) {
      return Piece{addressing.at(vector.front(), /*mayWrap=*/true),
                   Values(pick(k.valuesOf(op.getData()), vector))};
    });
    k.awaitEarlierKernels();
    storePieces(pieces, width);
  }

  /// Two neighbouring lanes each have one half of two vectors. They swap a
  /// half, so that each stores one whole vector.
  void storePieces(MutableArrayRef<Piece> pieces, int64_t count) {
    const auto *lane =
        llvm::find(layout.lanes,
                   count << AxisBits(shapeOf(op.getData()), noted.axis).shift);
    if (count == noted.width || pieces.size() == 1 ||
        lane == layout.lanes.end()) {
      for (Piece &piece : pieces)
        emitStore(b, Space::Global, piece.place, piece.elements);
      return;
    }
    Type element = registerType(elementOf(op.getData()));
    int64_t bytes = count * tile::byteSize(element);
    Value distance = b.i32(1 << (lane - layout.lanes.begin())),
          isFirst = b.isZero(b.bitAnd(k.place, distance));
    auto swapHalves = [&](ArrayRef<Value> both) {
      Values words =
          regroup(b, both, b.getIntegerType(8 * std::min<int64_t>(bytes, 4)));
      for (size_t i = 0, half = words.size() / 2; i < half; ++i) {
        Value &first = words[i], &second = words[half + i];
        Value other = emitShuffle(b, b.select(isFirst, second, first), distance,
                                  /*relative=*/true);
        first = b.select(isFirst, first, other);
        second = b.select(isFirst, other, second);
      }
      return regroup(b, words, element);
    };
    SmallVector<Piece> wide;
    for (size_t i = 0; i < pieces.size(); i += 2) {
      const Destination &x = pieces[i].place, &y = pieces[i + 1].place;
      pieces[i].elements.append(pieces[i + 1].elements);
      wide.push_back(
          {{b.select(isFirst, x.address, b.sub(y.address, b.i64(bytes))),
            b.select(isFirst, x.predicate, y.predicate)},
           swapHalves(pieces[i].elements)});
    }
    storePieces(wide, 2 * count);
  }

  /// The elements have two bytes, and are shifted in pairs first.
  Values loadShifted() {
    auto load = cast<LoadOp>(*op);
    auto axis = static_cast<unsigned>(load.getAxes()[noted.axis]);
    Value past =
        b.bitAnd(k.scalarOf(load.getIndices()[axis]), b.i64(width - 1));
    Addressing lower(k, op, {{axis, b.sub(b.i64(0), past)}}),
        upper(k, op, {{axis, b.sub(b.i64(width), past), width}});
    auto lacks = [&](int64_t bit) {
      return b.isZero(b.bitAnd(b.narrow(past), b.i32(bit)));
    };
    k.awaitEarlierKernels();
    SmallVector<Values> windows;
    for (const Vector &vector : vectors) {
      Destination second = upper.at(vector.front(), false);
      second.predicate = b.bitAnd(second.predicate, b.bitNot(lacks(width - 1)));
      Values &words = windows.emplace_back();
      for (Destination place : {lower.at(vector.front(), false), second})
        words.append(regroup(
            b,
            emitLoad(b, Space::Global, place, width, k.scalarOf(load.getPad())),
            b.getI32Type()));
    }
    Values results;
    for (Values &words : windows) {
      for (int64_t step = width / 4; step > 0; step /= 2)
        for (int64_t i = 0; i < width / 2 + step; ++i)
          words[i] = b.select(lacks(2 * step), words[i], words[i + step]);
      for (int64_t i = 0; i < width / 2; ++i)
        words[i] =
            b.select(lacks(1), words[i],
                     b.bitOr(b.pure<arith::ShRUIOp>(words[i], b.i32(16)),
                             b.pure<arith::ShLIOp>(words[i + 1], b.i32(16))));
      words.truncate(width / 2);
      results.append(
          regroup(b, words, registerType(elementOf(load.getType()))));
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
    Type element = registerType(elementOf(op.getData()));
    bool paired = !writes(op) && tile::byteSize(element) == 2;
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
    if (atomic->hasAttr(kTable))
      return updateTable(k, atomic);
    Values old(layout.numRegisters());
    for (const Vector &vector : vectors)
      old[vector.front()] = emitAtomic(
          b, k.target, Space::Global, addressing.at(vector.front(), false),
          {atomic.getKind(), pick(k.valuesOf(atomic.getValue()), vector),
           !atomic->use_empty(),
           atomic.getExpected()
               ? k.valuesOf(atomic.getExpected())[vector.front()]
               : Value(),
           elementOf(op.getView()).isUnsignedInteger()});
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
      address, b.i32(llvm::Log2_64(tile::byteSize(elementOf(op.getView())))));
  k.define(op, {b.widen(b.bitAnd(elements, b.i32(op.getWidth() - 1)))});
}

} // namespace tilewright::lowering
