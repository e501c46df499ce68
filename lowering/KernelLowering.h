//===- KernelLowering.h - The state of lowering one kernel ------*- C++ -*-===//
//
// A tile becomes one value for each of a thread's registers, and a scalar one
// value. Each family of ops is lowered in a file of its own.
//
//===----------------------------------------------------------------------===//

#ifndef TILEWRIGHT_LOWERING_KERNELLOWERING_H
#define TILEWRIGHT_LOWERING_KERNELLOWERING_H

#include "dialect/gpu/Layout.h"
#include "lowering/Lowering.h"
#include "lowering/nvptx/Instructions.h"
#include "passes/analysis/Facts.h"

#include "llvm/ADT/MapVector.h"

namespace tilewright::lowering {

/// An integer, with bounds on it that hold in every thread.
struct Bounded {
  mlir::Value value;
  tile::Facts facts;
};

class KernelLowering {
public:
  using Value = mlir::Value;

  KernelLowering(tile::KernelOp kernel, llvm::ArrayRef<mlir::StringAttr> sizes,
                 const Target &target, mlir::Block *entry,
                 rt::KernelCode &code);
  void run();

  const Values &valuesOf(Value value) const {
    return values.find(value)->second;
  }
  Value scalarOf(Value value) const { return valuesOf(value).front(); }
  void define(Value value, Values registers) {
    values[value] = std::move(registers);
  }
  /// The same for several tiles, whose registers come one after the other.
  Values flatten(mlir::ValueRange tiles) const;
  void spread(mlir::ValueRange tiles, mlir::ValueRange registers);
  /// Lowers all but the block's terminator, and gives the registers of that
  /// terminator's operands, one after the other.
  Values lowerBlock(mlir::Block &block);

  /// A scalar is a tile of one element, of which every thread has a copy.
  tile::Layout layoutOf(Value value) const;
  /// `field` of the part of an element's index that depends on the thread.
  /// `field` must be linear.
  Value threadPart(const tile::Layout &layout,
                   llvm::function_ref<int64_t(int64_t)> field);
  /// Whether this thread holds the first copy of its elements: in the program,
  /// or just in its block.
  Value holdsFirstCopy(const tile::Layout &layout, bool inBlock = false);

  Value param(rt::KernelParam which, mlir::Type type = {});
  Bounded size(mlir::Attribute size);
  Value programId(unsigned axis) const { return programIds[axis]; }
  mlir::Value sharedAddress(int64_t offset);
  /// Must precede every access to global memory.
  void awaitEarlierKernels();

  tile::KernelOp kernel;
  const Target &target;
  tile::FactAnalysis facts;
  rt::KernelCode &code;
  ThreadBuilder b;
  /// The thread's lane, warp and block in the cluster, as bits from low to
  /// high.
  Value place;
  Value blockRank;
  /// False in a program that only repeats another, to fill its cluster.
  Value mayWrite;

  /// These are set only in a kernel with a dot. The warp's number is one that
  /// ptxas knows to be the same in all lanes.
  Value warp, gangRank;
  /// Whether this thread is the one that drives the copy engine. Null outside
  /// the producer.
  Value leads;

  /// A thread's place in a ring.
  struct Cursor {
    Value slot, phase, holding;
    /// The slot before, and whether that is held; valid within a block.
    Value previous, holdingPrevious;
  };
  llvm::MapVector<Value, Cursor> cursors;
  /// The block with the last bulk store, and the panels that it has stored.
  std::pair<mlir::Block *, int64_t> storedPanels;

  /// An i32 that comes from an iota, as `thread + offset`. A thread's registers
  /// share `thread`, so work on it is done once, and the offsets are
  /// immediates.
  struct Coordinate {
    Value thread;
    int64_t offset;
    /// Bounds on `thread`.
    int64_t min, max;
    /// If set, `thread` has only these bits, and `offset` none of them.
    std::optional<int64_t> threadBits;
  };
  llvm::DenseMap<Value, Coordinate> coordinates;

  void lower(mlir::Operation *op);

private:
  void lowerControlFlow(mlir::Operation *op);

  /// What loops and conditions must carry of the cursors.
  Values saveCursors() const;
  void restoreCursors(mlir::ValueRange saved);
  void lowerBranch(mlir::scf::IfOp op);

  // Programs.cpp
  void defineScalars();
  Value findProgram();
  void runOneProgram();
  void runPersistently();
  void runProducers(llvm::ArrayRef<tile::ProducerOp> producers, int firstWarp);
  void runProducer(tile::ProducerOp producer, int firstWarp);
  void runConsumer();
  Value enterTurn(Value turn, llvm::ArrayRef<Value> extents, Value height);
  Value enterPair(Value pair, Value isSecond, llvm::ArrayRef<Value> extents,
                  Value pairs);
  void forEachProgram(llvm::function_ref<void()> run);

  llvm::ArrayRef<mlir::StringAttr> sizes;
  mlir::Block *entry;
  bool mustAwait;
  Values programIds;
  llvm::DenseMap<Value, Values> values;
};

/// How the warps of a block share its registers, if they trade them.
struct RegisterShares {
  int atLaunch, producer, consumer;
};
std::optional<RegisterShares> shareRegisters(tile::KernelOp kernel,
                                             const Target &target);

/// An integer elementwise op on one element.
mlir::Value emitInteger(KernelLowering &k, tile::ElementwiseKind kind,
                        llvm::ArrayRef<Bounded> operands,
                        const tile::Facts &result,
                        bool divisorIsShared = false);
Compare signedComparison(tile::ElementwiseKind kind);
/// The same for two operands, one of them a `Coordinate`. Null if that form
/// does not help.
mlir::Value emitOnCoordinate(KernelLowering &k, tile::ElementwiseKind kind,
                             const Bounded &first, const Bounded &second);
/// `div`, `rem` or `cdiv`. If many elements share the divisor, it is inverted
/// once.
mlir::Value emitDivision(ThreadBuilder &b, tile::ElementwiseKind kind,
                         const Bounded &dividend, const Bounded &divisor,
                         bool divisorIsShared);

/// One element of a `cast` between two of the dialect's element types.
mlir::Value emitCast(KernelLowering &k, mlir::Value value, mlir::Type from,
                     mlir::Type to, bool fitsInt32 = false);
/// One element of a `saturating_cast`.
mlir::Value emitSaturatingCast(KernelLowering &k, mlir::Value value,
                               mlir::Type from, mlir::Type to);

/// Defines `result` two registers at a time, with `compute` of their numbers.
/// The two are those that a dot will want in one word. False if `compute` gives
/// nothing.
bool defineInPairs(KernelLowering &k, mlir::Value result,
                   llvm::function_ref<Values(int64_t, int64_t)> compute);
/// Converts two elements at a time where that is faster.
void lowerCast(KernelLowering &k, tile::ElementwiseOp op);
void lowerPtx(KernelLowering &k, tile::PtxOp op);
void lowerElementwise(KernelLowering &k, tile::ElementwiseOp op);
void lowerIota(KernelLowering &k, tile::IotaOp op);
void lowerAccess(KernelLowering &k, tile::AccessOp op);
/// For the loads after `loop` that note `kEpilogue`.
void prefetchEpilogue(KernelLowering &k, mlir::scf::ForOp loop);
/// Lowers such a load and the arithmetic after it. Returns the next op.
mlir::Operation *lowerEpilogue(KernelLowering &k, mlir::Operation *first);
void lowerMisalignment(KernelLowering &k, tile::MisalignmentOp op);
/// Broadcast, reshape, relabel, permute, split and join, which move no data.
void lowerRenaming(KernelLowering &k, mlir::Operation *op);
void lowerConvert(KernelLowering &k, tile::ConvertOp op);
void lowerExchange(KernelLowering &k, tile::ExchangeOp op);
void lowerOpenMailboxes(KernelLowering &k);
void lowerStage(KernelLowering &k, tile::StageOp op);
void lowerFetch(KernelLowering &k, tile::FetchOp op);
void lowerDot(KernelLowering &k, tile::DotOp op);
void lowerStartDot(KernelLowering &k, tile::StartDotOp op);
void lowerAwaitDots(KernelLowering &k, tile::AwaitDotsOp op);
void takeTurn(KernelLowering &k);
void passTurn(KernelLowering &k);
/// Gives the first warpgroup the turn before `run`, and takes it back after.
void withTurns(KernelLowering &k, llvm::function_ref<void()> run);

/// Readies the rings' counters, in all threads of the cluster together.
void openRings(KernelLowering &k);
/// Puts the cursors before each ring's first slot.
void rewindRings(KernelLowering &k);
/// Keeps the block alive until no other will touch its counters.
void drainRings(KernelLowering &k, tile::ProducerOp producer);
/// The producer that fills it.
tile::ProducerOp fillerOf(tile::RingOp ring);
/// Whether the producer's own threads write part of each slot.
bool isFilledByThreads(tile::RingOp ring);
void lowerAcquire(KernelLowering &k, tile::RingOp ring);
void lowerRelease(KernelLowering &k, tile::ReleaseOp op);
void lowerPart(KernelLowering &k, tile::PartOp op);
/// The counter at which the bytes of the current slot arrive.
mlir::Value fullCounter(KernelLowering &k, tile::RingOp ring);

void lowerDeposit(KernelLowering &k, tile::DepositOp op);
void lowerBulkLoad(KernelLowering &k, tile::BulkLoadOp op);
void lowerBulkStore(KernelLowering &k, tile::BulkStoreOp op);
void lowerReduce(KernelLowering &k, tile::ReduceOp op);
void lowerOrderedReduce(KernelLowering &k, tile::ReduceOp op);
void lowerScan(KernelLowering &k, tile::ScanOp op);

/// A block's tables of atomic updates: see `kTable`. They start as the
/// identity, and at the block's end go to their views.
void openTables(KernelLowering &k);
void updateTable(KernelLowering &k, tile::AtomicOp op);
void closeTables(KernelLowering &k);

void lowerCheck(KernelLowering &k, tile::CheckOp op);
void lowerPrint(KernelLowering &k, tile::PrintOp op);

} // namespace tilewright::lowering

#endif
