//===- AsyncInstructions.cpp - Counters, copies and tensor cores ----------===//

#include "lowering/nvptx/AsyncInstructions.h"

#include "lowering/nvptx/Assembly.h"
#include "target/Mma.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tilewright::lowering {

using std::to_string;

static void emitPlain(ThreadBuilder &b, const std::string &text) {
  Assembly(b).emit(text, true);
}

static void emitOnCounter(ThreadBuilder &b, const char *instruction,
                          Destination counter, const std::string &rest = "") {
  Assembly code(b);
  code.emitIf(counter.predicate,
              instruction + code.address(counter.address) + rest);
}

void emitOpenCounter(ThreadBuilder &b, Destination counter, int64_t arrivals) {
  emitOnCounter(b, "mbarrier.init.shared::cta.b64 ", counter,
                ", " + to_string(arrivals));
}

void emitArrive(ThreadBuilder &b, Space space, Destination counter) {
  emitOnCounter(b,
                space == Space::Shared
                    ? "mbarrier.arrive.shared::cta.b64 _, "
                    : "mbarrier.arrive.shared::cluster.b64 _, ",
                counter);
}

void emitArriveExpecting(ThreadBuilder &b, Destination counter, int64_t bytes) {
  emitOnCounter(b, "mbarrier.arrive.expect_tx.shared::cta.b64 _, ", counter,
                ", " + to_string(bytes));
}

void emitCountAsyncCopies(ThreadBuilder &b, Value counter) {
  emitOnCounter(b, "cp.async.mbarrier.arrive.shared::cta.b64 ",
                {counter, b.boolean(true)});
}

void emitAwaitCounter(ThreadBuilder &b, Value counter, Value parity,
                      Waiting how) {
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getBefore());
  Assembly code(b);
  std::string text = how == Waiting::Poll ? "mbarrier.test_wait.parity"
                     : how == Waiting::Sleep
                         ? "mbarrier.try_wait.parity"
                         : "mbarrier.try_wait.parity.acquire.cluster";
  text += ".shared::cta.b64 " + code.results(b.getI1Type());
  text += ", " + code.address(counter);
  text += ", " + code.operands(parity);
  scf::ConditionOp::create(b, b.bitNot(code.emit(text, true).front()),
                           ValueRange());
  b.createBlock(&loop.getAfter());
  scf::YieldOp::create(b);
}

void emitPush(ThreadBuilder &b, Destination to, Value value, Value counter) {
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Assembly code(b);
  std::string text =
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b" +
      to_string(bits) + " " + code.address(to.address);
  text += ", " + code.operands(regroup(b, value, b.getIntegerType(bits)));
  text += ", " + code.address(counter);
  code.emitIf(to.predicate, text);
}

void emitAsyncCopy(ThreadBuilder &b, Destination to, Destination from,
                   int64_t bytes) {
  Assembly code(b);
  std::string text = bytes == 16 ? "cp.async.cg" : "cp.async.ca";
  text += ".shared.global " + code.address(to.address);
  text += ", " + code.address(from.address) + ", " + to_string(bytes);
  text +=
      ", " + code.operands(b.select(from.predicate, b.i32(bytes), b.i32(0)));
  code.emitIf(to.predicate, text);
}

static std::string bulkCopy(const Box &box, bool adds = false) {
  return (adds ? "cp.reduce.async.bulk.tensor." : "cp.async.bulk.tensor.") +
         to_string(box.coordinates.size()) + "d";
}

static std::string describe(Assembly &code, const Box &box) {
  std::string text = "[" + code.operands(box.map);
  return text + ", " + code.list(box.coordinates) + "]";
}

void emitBulkLoad(ThreadBuilder &b, Destination to, const Box &from,
                  Value counter, int blocks, const Architecture &arch) {
  Assembly code(b);
  std::string text = bulkCopy(from) +
                     (blocks == 1 && arch.hasBlockTma() ? ".shared::cta"
                                                        : ".shared::cluster") +
                     ".global.mbarrier::complete_tx::bytes" +
                     (blocks > 1 ? ".multicast::cluster " : " ") +
                     code.address(to.address);
  text += ", " + describe(code, from);
  text += ", " + code.address(counter);
  if (blocks > 1)
    text += ", " + code.operands(b.integer((1 << blocks) - 1, b.getI16Type()));
  code.emitIf(to.predicate, text);
}

Value emitElect(ThreadBuilder &b) {
  Assembly code(b);
  return code
      .emit("elect.sync _|" + code.results(b.getI1Type()) + ", 0xffffffff",
            true)
      .front();
}

void emitBulkStore(ThreadBuilder &b, const Box &to, Destination from,
                   bool adds) {
  Assembly code(b);
  std::string text = bulkCopy(to, adds) + ".global.shared::cta" +
                     (adds ? ".add" : "") + ".bulk_group " + describe(code, to);
  text += ", " + code.address(from.address);
  code.emitIf(from.predicate, text);
  emitPlain(b, "cp.async.bulk.commit_group");
}

void emitAwaitBulkStores(ThreadBuilder &b, int64_t pending, bool written) {
  emitPlain(b, (written ? "cp.async.bulk.wait_group "
                        : "cp.async.bulk.wait_group.read ") +
                   to_string(pending));
}

void emitProxyFence(ThreadBuilder &b) {
  emitPlain(b, "fence.proxy.async.shared::cta");
}

void emitPartialBarrier(ThreadBuilder &b, int threads) {
  emitPlain(b, "bar.sync 1, " + to_string(threads));
}

void emitTurnBarrier(ThreadBuilder &b, Value warpgroup, bool waits) {
  // Barriers 0 and 1 are the block's and the consumers'.
  Value number = b.add(warpgroup, b.i32(2));
  Assembly code(b);
  code.emit((waits ? "bar.sync " : "bar.arrive ") + code.operands(number) +
                ", 256",
            true);
}

void emitSetRegisters(ThreadBuilder &b, int count, bool more) {
  emitPlain(b, std::string("setmaxnreg.") + (more ? "inc" : "dec") +
                   ".sync.aligned.u32 " + to_string(count));
}

static const Mma &mmaOf(Type element) {
  const Mma *mma = findMma(tile::toDType(element));
  if (!mma)
    llvm::reportFatalInternalError("tensor cores do not take this type");
  return *mma;
}

/// "k16.f32.bf16.bf16": the depth, and the types of the sums and the operands.
static std::string depthAndTypes(FactorTypes types, StringRef order = "") {
  const Mma &mma = mmaOf(types[0]);
  return llvm::formatv("k{0}{1}.{2}.{3}.{4}", mma.depth, order, mma.ptxSum,
                       mma.ptxOperand, mmaOf(types[1]).ptxOperand);
}

Values packForDot(ThreadBuilder &b, ValueRange elements) {
  return elements[0].getType().isF64() ? Values(elements)
                                       : regroup(b, elements, b.getI32Type());
}

Values emitLoadMatrices(ThreadBuilder &b, Value line, size_t count,
                        bool transposed, Type element) {
  Assembly code(b);
  std::string text = "ldmatrix.sync.aligned.m8n8.x" + to_string(count) +
                     (transposed ? ".trans" : "") + ".shared.b16 " +
                     code.results(SmallVector<Type>(count, b.getI32Type()));
  text += ", " + code.address(line);
  return regroup(b, code.emit(text, true), element);
}

Values emitWarpDot(ThreadBuilder &b, FactorTypes types, ValueRange left,
                   ValueRange right, ValueRange acc) {
  const Mma &mma = mmaOf(types[0]);
  Assembly code(b);
  std::string text = "mma.sync.aligned.m" + to_string(mma.rows) + "n8" +
                     depthAndTypes(types, ".row.col") + "." +
                     std::string(mma.ptxSum) + " " +
                     code.results(acc.getTypes());
  text += ", " + code.list(packForDot(b, left));
  text += ", " + code.list(packForDot(b, right));
  text += ", " + code.list(acc);
  // It has no effect, but must not move to where only some lanes would run it.
  return code.emit(text, true);
}

void emitWarpgroupFence(ThreadBuilder &b) {
  emitPlain(b, "wgmma.fence.sync.aligned");
}

Values emitWarpgroupDot(ThreadBuilder &b, FactorTypes types,
                        const WarpgroupOperand &left,
                        const WarpgroupOperand &right, ValueRange acc,
                        bool adds) {
  Assembly code(b);
  std::string text = "wgmma.mma_async.sync.aligned.m64n" +
                     to_string(2 * acc.size()) + depthAndTypes(types) + " " +
                     code.results(acc.getTypes());
  if (adds)
    code.tie(acc);
  text += ", " + (left.descriptor ? code.operands(left.descriptor)
                                  : code.list(left.elements));
  text += ", " + code.operands(right.descriptor) + (adds ? ", 1" : ", 0");
  // Only floats have signs to apply, and only halves can be transposed.
  if (!types[0].isInteger())
    text += ", 1, 1";
  for (const WarpgroupOperand *operand : {&left, &right})
    if (operand->descriptor && tile::isHalf(types[0]))
      text += operand->transposed ? ", 1" : ", 0";
  return code.emit(text, true);
}

void emitGroupWarpgroupDots(ThreadBuilder &b) {
  emitPlain(b, "wgmma.commit_group.sync.aligned");
}

Value emitHiddenFalse(ThreadBuilder &b) {
  Assembly code(b);
  return b.isZero(
      code.emit("mov.u32 " + code.results(b.getI32Type()) + ", %nctaid.x", true)
          .front());
}

void emitSchedulingBoundary(ThreadBuilder &b) {
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getBefore());
  scf::ConditionOp::create(b, emitHiddenFalse(b), ValueRange());
  b.createBlock(&loop.getAfter());
  scf::YieldOp::create(b);
}

Values emitAwaitWarpgroupDots(ThreadBuilder &b, ValueRange results,
                              int pending) {
  // The results pass through the wait, so that no use of them can move above
  // it.
  Assembly code(b);
  code.results(results.getTypes());
  code.tie(results);
  return code.emit("wgmma.wait_group.sync.aligned " + to_string(pending), true);
}

} // namespace tilewright::lowering
