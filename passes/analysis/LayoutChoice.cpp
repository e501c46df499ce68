//===- LayoutChoice.cpp - Choosing layouts --------------------------------===//

#include "passes/analysis/LayoutChoice.h"

#include "passes/Passes.h"
#include "passes/analysis/Access.h"
#include "passes/analysis/DotLayouts.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Notes.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tilewright::tile {

/// Memory moves in sectors, and a warp does best to cover whole lines.
static constexpr int64_t kSectorBytes = 32, kLineBytes = 128;

/// Layouts that differ only in the order of their registers compare equal.
static Layout sorted(Layout layout) {
  llvm::sort(layout.registers);
  return layout;
}

static Layout dropPairs(const Layout &layout) {
  return layout.map([](int64_t basis) { return basis >> 1; });
}

static Layout addPairs(const Layout &halves) {
  Layout layout = halves.map([](int64_t basis) { return basis << 1; });
  layout.registers.insert(layout.registers.begin(), 1);
  return layout;
}

Layout withPairsInRegisters(Layout layout) {
  if (llvm::is_contained(layout.registers, 1))
    return layout;
  int64_t traded =
      layout.registers.empty() ? 0 : layout.registers.pop_back_val();
  layout =
      layout.map([&](int64_t basis) { return basis == 1 ? traded : basis; });
  layout.registers.push_back(1);
  return sorted(layout);
}

Layout resultLayout(Operation *op, const Layout &operands) {
  ShapeRef from = shapeOf(op->getOperand(0)), to = shapeOf(op->getResult(0));
  if (isa<SplitOp>(op))
    return dropPairs(withPairsInRegisters(operands));
  if (isa<JoinOp>(op))
    return addPairs(operands);
  auto permute = dyn_cast<PermuteOp>(op);
  return sorted(operands.map([&](int64_t basis) {
    return permute ? permuteIndex(basis, from, permute.getOrder())
                   : projectIndex(basis, from, to);
  }));
}

Layout operandLayout(Operation *op, const Layout &results) {
  ShapeRef from = shapeOf(op->getResult(0)), to = shapeOf(op->getOperand(0));
  if (isa<SplitOp>(op))
    return addPairs(results);
  if (isa<JoinOp>(op))
    return dropPairs(withPairsInRegisters(results));
  auto permute = dyn_cast<PermuteOp>(op);
  SmallVector<int32_t> inverse(from.size());
  if (permute)
    for (auto [position, axis] : llvm::enumerate(permute.getOrder()))
      inverse[axis] = static_cast<int32_t>(position);
  return sorted(results.map([&](int64_t basis) {
    return permute ? permuteIndex(basis, from, inverse)
                   : projectIndex(basis, from, to);
  }));
}

/// The first tile among the operands and results of an op that has no regions
/// of control flow.
static Value firstTile(Operation *op) {
  ValueRange operands =
      isa<TakeOp>(op) ? op->getOperands().drop_front() : op->getOperands();
  for (Value value :
       llvm::concat<Value>(operands, ValueRange(op->getResults())))
    if (isa<TileType>(value.getType()))
      return value;
  return {};
}

static bool isControlFlow(Operation *op) {
  return isa<scf::SCFDialect>(op->getDialect());
}

unsigned LayoutChoice::node(const void *key) {
  unsigned number = nodes.try_emplace(key, nodes.size()).first->second;
  classes.grow(nodes.size());
  return number;
}

void LayoutChoice::unite(const void *key, ValueRange tiles) {
  unsigned first = node(key);
  for (Value tile : tiles)
    if (isa<TileType>(tile.getType()) && !computed.contains(tile))
      classes.join(first, node(tile.getAsOpaquePointer()));
}

void LayoutChoice::link(Operation *op) {
  auto carry = [&](ValueRange targets, ArrayRef<ValueRange> sources) {
    for (auto [i, target] : llvm::enumerate(targets))
      for (ValueRange source : sources)
        unite(target.getAsOpaquePointer(), source[i]);
  };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    carry(loop.getResults(), {loop.getInitArgs(), loop.getRegionIterArgs(),
                              loop.getYieldedValues()});
  } else if (auto branch = dyn_cast<scf::IfOp>(op);
             branch && branch.getNumResults()) {
    carry(branch.getResults(),
          {branch.thenYield().getOperands(), branch.elseYield().getOperands()});
  } else if (auto repeat = dyn_cast<scf::WhileOp>(op)) {
    carry(repeat.getBeforeArguments(),
          {repeat.getInits(), repeat.getYieldOp().getOperands()});
    carry(repeat.getResults(),
          {repeat.getConditionOp().getArgs(), repeat.getAfterArguments()});
  } else if (isDot(op)) {
    carry(op->getResults(), {op->getOperands().take_back(op->getNumResults())});
  } else if (!isControlFlow(op)) {
    unite(op,
          isa<TakeOp>(op) ? op->getOperands().drop_front() : op->getOperands());
    unite(changesLayout(op) || isa<SortKeysOp>(op)
              ? op->getResult(0).getAsOpaquePointer()
              : op,
          op->getResults());
  }
}

void LayoutChoice::describe(Operation *op) {
  for (Value value : op->getResults())
    if (isa<TileType>(value.getType()))
      families[find(value.getAsOpaquePointer())].count =
          elementCount(shapeOf(value));
  if (auto repeat = dyn_cast<scf::WhileOp>(op))
    for (Value value : repeat.getBeforeArguments())
      families[find(value.getAsOpaquePointer())].count =
          elementCount(shapeOf(value));
  Value tile = isControlFlow(op) || isDot(op) ? Value() : firstTile(op);
  if (!tile)
    return;
  Family &family = families[find(op)];
  family.count = elementCount(shapeOf(tile));
  family.raggedBits |=
      raggednessOf(tile.getType(), op->getParentOfType<KernelOp>()).bits;
  if (auto access = dyn_cast<AccessOp>(op);
      access && notedVectorization(access))
    family.accesses.push_back(access);
  if (auto fetch = dyn_cast<FetchOp>(op))
    family.fetchedBits =
        AxisBits(shapeOf(tile), Panels::of(fetch.getBuffer()).contiguous)
            .mask();
  TypeSwitch<Operation *>(op).Case<ReduceOp, ScanOp, SortKeysOp>(
      [&](auto combining) {
        int64_t bits = AxisBits(shapeOf(tile), combining.getAxis()).mask();
        family.combinedBits |= bits;
        family.scannedBits |=
            isa<ScanOp>(op) || op->hasAttr(kOrdered) ? bits : 0;
      });
  if (!changesLayout(op))
    return;
  Family &results = families[find(op->getResult(0).getAsOpaquePointer())];
  family.hasPairs |= isa<SplitOp>(op);
  results.hasPairs |= isa<JoinOp>(op);
  family.edges.push_back(op);
  results.edges.push_back(op);
}

LayoutChoice::LayoutChoice(KernelOp kernel, const DenseSet<Value> &computed)
    : computed(computed),
      warpBits(llvm::Log2_32(kernel.getWarps().value_or(1))),
      blockBits(llvm::Log2_32(kernel.getCluster().value_or(1))) {
  SmallVector<Operation *> ops = collect(kernel);
  llvm::erase_if(ops, [&](Operation *op) {
    return op->getNumResults() == 1 && computed.contains(op->getResult(0));
  });
  for (Operation *op : ops)
    link(op);
  classes.compress();
  families.resize(classes.getNumClasses());
  for (Operation *op : ops)
    describe(op);

  suitDots(ops);
  SmallVector<Family *> order(llvm::make_pointer_range(families));
  llvm::stable_sort(order, [](const Family *a, const Family *b) {
    return std::pair(a->count, !a->accesses.empty()) >
           std::pair(b->count, !b->accesses.empty());
  });
  for (Family *family : order) {
    if (family->chosen || family->count == 0)
      continue;
    family->layout = blocked(*family, /*fillThreads=*/true);
    if (Layout wide = blocked(*family, /*fillThreads=*/false);
        agreements(*family, wide) > agreements(*family, family->layout))
      family->layout = wide;
    spread(*family);
  }
}

void LayoutChoice::suitDots(ArrayRef<Operation *> ops) {
  auto pin = [&](Value tile, const Layout &layout) {
    Family &family = families[find(tile.getAsOpaquePointer())];
    if (family.chosen)
      return;
    family.layout = layout;
    spread(family);
  };
  for (Operation *dot : llvm::make_filter_range(ops, isDot))
    for (Value result : dot->getResults())
      pin(result, accumulatorLayout(dot));
  // An operand that comes from global memory does better to suit its load.
  for (Operation *dot : llvm::make_filter_range(ops, isDot))
    for (unsigned operand : llvm::seq(isa<DotOp>(dot) ? 2U : 1U))
      if (Value tile = dot->getOperand(operand);
          isa<TileType>(tile.getType()) && !computed.contains(tile) &&
          families[find(tile.getAsOpaquePointer())].accesses.empty())
        pin(tile, fragmentLayout(dot, operand));
}

/// The bits of the index along which an access is contiguous.
static AxisBits contiguousBits(AccessOp access) {
  return {shapeOf(access.getData()),
          notedVectorization(access).value_or(Vectorization()).axis};
}

/// Whether a warp covers whole sectors, as far as the tile has them.
static bool coalesces(AccessOp access, const Layout &layout) {
  AxisBits bits = contiguousBits(access);
  int64_t wanted = std::min(
      bits.extent, kSectorBytes / byteSize(elementOf(access.getView())));
  for (int64_t step = 1; step < wanted; step *= 2) {
    Place place = layout.locate(step << bits.shift);
    if (place.warp || place.block)
      return false;
    // In registers, only a vector's elements share an instruction.
    if (place.reg &&
        !llvm::any_of(layout.lanes,
                      [&](int64_t basis) { return basis & bits.mask(); }) &&
        notedVectorization(access).value_or(Vectorization()).width <
            wanted / 2 &&
        bits.extent > wanted)
      return false;
  }
  return true;
}

void LayoutChoice::spread(Family &start) {
  start.chosen = true;
  SmallVector<Family *> queue = {&start};
  for (size_t next = 0; next < queue.size(); ++next) {
    Family &family = *queue[next];
    for (Operation *op : family.edges) {
      Family &operands = families[find(op)];
      bool forward = &operands == &family;
      Family &other =
          forward ? families[find(op->getResult(0).getAsOpaquePointer())]
                  : operands;
      bool grows = forward ? isa<BroadcastOp>(op) : isa<ReduceOp>(op);
      if (other.chosen || grows)
        continue;
      other.layout = forward ? resultLayout(op, family.layout)
                             : operandLayout(op, family.layout);
      other.follows = family.follows || isa<BroadcastOp, ReduceOp>(op);
      other.chosen =
          other.follows || llvm::all_of(other.accesses, [&](AccessOp access) {
            return coalesces(access, other.layout);
          });
      if (other.chosen)
        queue.push_back(&other);
    }
  }
}

/// The bits of the index, those that are contiguous in memory first, with how
/// many of them make a vector, and how many a line.
static Bases memoryOrder(ArrayRef<AccessOp> accesses, int64_t count,
                         int64_t fetchedBits, unsigned &vectorBits,
                         unsigned &lineBits) {
  // The accesses vote by their bytes. A scattered store costs the most.
  llvm::SmallMapVector<unsigned, int64_t, 2> votes;
  for (AccessOp access : accesses)
    votes[contiguousBits(access).shift] +=
        byteSize(elementOf(access.getView())) * (writes(access) ? 3 : 2);
  unsigned shift =
      votes.empty() ? 0 : llvm::max_element(votes, llvm::less_second())->first;

  int64_t contiguous = accesses.empty() ? fetchedBits : 0;
  vectorBits = accesses.empty() ? 2 : 0;
  lineBits = 0;
  for (AccessOp access : accesses) {
    AxisBits bits = contiguousBits(access);
    if (bits.shift != shift)
      continue;
    contiguous |= bits.mask();
    vectorBits = std::max(
        vectorBits,
        llvm::Log2_64(
            notedVectorization(access).value_or(Vectorization()).width));
    lineBits = std::max(
        lineBits,
        llvm::Log2_64(kLineBytes / byteSize(elementOf(access.getView()))));
  }
  // Single elements are best read by neighbouring lanes, so where most accesses
  // have no vectors the rest make do with words.
  auto isSingle = [](AccessOp access) {
    return notedVectorization(access).value_or(Vectorization()).width == 1;
  };
  if (size_t singles = llvm::count_if(accesses, isSingle);
      singles && 3 * singles >= 2 * accesses.size())
    vectorBits = std::min(
        vectorBits,
        byteSize(elementOf(AccessOp(accesses.front()).getView())) < 4 ? 1U
                                                                      : 0U);
  // L2 takes atomics a sector at a time, so a warp must fill each sector at
  // once.
  for (AccessOp access : accesses)
    if (isa<AtomicOp>(access) && contiguousBits(access).shift == shift)
      vectorBits = std::min(
          vectorBits,
          llvm::Log2_64(
              notedVectorization(access).value_or(Vectorization()).width));
  Bases order;
  for (int64_t bit = 1; bit < count; bit *= 2)
    order.push_back(bit);
  llvm::stable_sort(order, [&](int64_t a, int64_t b) {
    return (a & contiguous) && !(b & contiguous);
  });
  return order;
}

int64_t LayoutChoice::agreements(const Family &family,
                                 const Layout &layout) const {
  return llvm::count_if(family.edges, [&](Operation *op) {
    const Family &source = families[find(op)];
    return isa<BroadcastOp>(op) && &source != &family && source.chosen &&
           source.layout == operandLayout(op, layout);
  });
}

Layout LayoutChoice::blocked(const Family &family, bool fillThreads) const {
  unsigned vectorBits = 0, lineBits = 0;
  Bases bits = memoryOrder(family.accesses, family.count, family.fetchedBits,
                           vectorBits, lineBits);

  unsigned threadBits = kLaneBits + warpBits + blockBits;
  vectorBits = std::min<unsigned>(
      vectorBits, bits.size() - std::min<unsigned>(
                                    bits.size(), fillThreads ? threadBits : 0));

  // In a scan down columns, each thread had better have many neighbouring rows
  // of few columns.
  auto isScanned = [&](int64_t bit) { return (bit & family.scannedBits) != 0; };
  size_t columnBits = llvm::find_if(bits, isScanned) - bits.begin();
  bool scansColumns = family.scannedBits && columnBits >= kLaneBits - 1;
  if (scansColumns)
    vectorBits = std::min<unsigned>(
        vectorBits, std::max<size_t>(columnBits, kLaneBits) - kLaneBits);

  // Vectors of four are still wide enough, if that spares idle lanes.
  while (vectorBits > 2 && fillThreads &&
         vectorBits + threadBits + llvm::popcount<uint64_t>(family.raggedBits) >
             bits.size() &&
         family.raggedBits)
    --vectorBits;

  Layout layout;
  layout.registers.assign(bits.begin(), bits.begin() + vectorBits);
  if (family.hasPairs && !llvm::is_contained(layout.registers, 1))
    layout.registers.push_back(1);
  llvm::erase_if(bits, [&](int64_t bit) {
    return llvm::is_contained(layout.registers, bit);
  });

  for (int64_t bit = family.count / 2; bit && bits.size() > threadBits;
       bit /= 2) {
    if ((bit & family.raggedBits) && llvm::is_contained(bits, bit)) {
      layout.registers.push_back(bit);
      llvm::erase(bits, bit);
    }
  }

  // Lanes first cover a line. The other threads go where they need not talk to
  // each other; those that must are the closest ones.
  size_t inLine = std::min<size_t>(
      {bits.size(), kLaneBits, std::max(lineBits, vectorBits) - vectorBits});
  auto isCombined = [&](int64_t bit) {
    return (bit & family.combinedBits) != 0;
  };
  auto *threadsEnd = bits.begin() + std::min<size_t>(bits.size(), threadBits);
  if (scansColumns) {
    auto *rows =
        std::stable_partition(bits.begin(), bits.end(), std::not_fn(isScanned));
    if (rows < threadsEnd)
      std::rotate(rows, bits.end() - (threadsEnd - rows), bits.end());
  } else {
    std::stable_partition(bits.begin() + inLine, bits.end(),
                          std::not_fn(isCombined));
    std::stable_partition(bits.begin() + inLine, threadsEnd, isCombined);
  }
  layout.registers.append(threadsEnd, bits.end());

  bits.resize(threadBits);
  layout.lanes.assign(bits.begin(), bits.begin() + kLaneBits);
  layout.warps.assign(bits.begin() + kLaneBits, bits.end() - blockBits);
  layout.blocks.assign(bits.end() - blockBits, bits.end());
  return sorted(layout);
}

Layout LayoutChoice::ofOperands(Operation *op) const {
  const Family &family = families[find(op)];
  auto access = dyn_cast<AccessOp>(op);
  if (!access || !notedVectorization(access) || family.follows ||
      coalesces(access, family.layout))
    return family.layout;
  Family own;
  own.count = family.count;
  own.accesses = {access};
  return blocked(own, /*fillThreads=*/true);
}

Layout LayoutChoice::plain(Value tile) const {
  Family own;
  own.count = elementCount(shapeOf(tile));
  return blocked(own, /*fillThreads=*/true);
}

} // namespace tilewright::tile
