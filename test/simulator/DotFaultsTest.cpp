//===- DotFaultsTest.cpp - The simulator finds a broken pipeline ----------===//
//
// Each test breaks the IR of a kernel that is right as it was compiled. There,
// the producer's code comes before the consumers'.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Edits.h"
#include "test/simulator/Simulator.h"

namespace tilewright::sim {
namespace {

constexpr const char *kSource = R"(
tile.op @product(%a: view<M x K x f16>, %b: view<K x N x f16>)
    -> (%c: view<M x N x f32>) grid(cdiv(M, 128)) {
  %m = let program_id(0) * 128
  %total = for %k = 0 to K step 16 iter(%sum = 0.0 : tile<128 x 32 x f32>) {
    %x = load %a[%m, %k] : tile<128 x 16 x f16>
    %y = load %b[%k, 0] : tile<16 x 32 x f16>
    yield dot(%x, %y, %sum)
  }
  store %total, %c[%m, 0]
}

tile.op @staged(%a: view<M x K x f16>, %b: view<K x N x f16>)
    -> (%c: view<M x N x f32>) grid(cdiv(M, 128)) {
  %m = let program_id(0) * 128
  %x = load %a[%m, 0] : tile<128 x 16 x f16>
  %y = load %b[0, 0] pad 1.0 : tile<16 x 32 x f16>
  store dot(%x, %y), %c[%m, 0]
}

tile.op @chained(%a: view<M x K x f16>, %b: view<K x N x f16>)
    -> (%c: view<M x N x f32>) grid(cdiv(M, 128)) {
  %m = let program_id(0) * 128
  %x = load %a[%m, 0] : tile<128 x 16 x f16>
  %total = for %k = 0 to K step 16 iter(%sum = 0.0 : tile<128 x 32 x f32>) {
    %s = dot(%x, load %b[%k, 0] : tile<16 x 16 x f16>)
    yield dot(cast(%s to f16), load %b[%k, 0] : tile<16 x 32 x f16>, %sum)
  }
  store %total, %c[%m, 0]
})";

/// One cluster runs all four programs, and each goes round the ring.
class Pipeline {
public:
  explicit Pipeline(std::string arch, const std::string &more = "cluster=1",
                    const std::string &op = "@product")
      : arch(std::move(arch)),
        words(op + " a=f16[512,80] b=f16[80,32] warps=8 stages=2 " + more) {}

  std::vector<std::string> failures(const Edit &edit) const {
    Target target({.arch = arch, .residentClusters = 1, .edit = edit});
    test::Suite suite{"faults.mlir", kSource, test::expand(words)};
    return test::check(suite, &target, {0, 1}).failures;
  }

private:
  std::string arch, words;
};

const Pipeline kWarpgroups("sm_90a"), kPair("sm_90a", "cluster=2");
const Pipeline kBulkWarps("sm_90"), kCopiedWarps("sm_80");
const Pipeline kStaged("sm_90a", "cluster=1", "@staged");
const Pipeline kChained("sm_90a", "cluster=1", "@chained");

/// Replaces the first `word`.
Edit replace(const std::string &word, const std::string &other) {
  return changeLine(word, 0, [=](std::string line) {
    return line.replace(line.find(word), word.size(), other);
  });
}

/// Has `edit` see only the text from the last line that holds `word` on.
Edit fromLast(const std::string &word, const Edit &edit) {
  return [=](std::string &text) {
    size_t at = text.rfind(word);
    ASSERT_NE(at, std::string::npos) << "there is no " << word;
    size_t start = text.rfind('\n', at);
    std::string rest = text.substr(start);
    edit(rest);
    text.replace(start, std::string::npos, rest);
  };
}

Edit removeLast(const std::string &word) {
  return fromLast(word, removeLine(word));
}

Edit skipConsumersWait() {
  return fromLast("_wait.par", skipWait("_wait.par"));
}

TEST(DotFaults, TheKernelsAreRightAsCompiled) {
  for (const Pipeline &each :
       {kWarpgroups, kPair, kBulkWarps, kCopiedWarps, kStaged, kChained})
    EXPECT_THAT(each.failures(nullptr), testing::IsEmpty());
}

TEST(DotFaults, ASlotIsReadBeforeItIsFull) {
  for (const Pipeline &each : {kWarpgroups, kBulkWarps, kCopiedWarps})
    EXPECT_THAT(each.failures(skipConsumersWait()),
                testing::AnyOf(reports("this read does not wait for"),
                               reports("uninitialized")));
}

TEST(DotFaults, ASlotIsRefilledBeforeItIsEmpty) {
  EXPECT_THAT(kWarpgroups.failures(skipWait("try_wait")),
              reports("this write does not wait for a bulk load"));
  EXPECT_THAT(kCopiedWarps.failures(skipWait("test_wait")),
              reports("this write does not wait for an async copy"));
}

TEST(DotFaults, ASlotIsReleasedWhileAWgmmaReadsIt) {
  for (const Edit &edit :
       {removeLine("wgmma.wait_group"),
        replace("wait_group.sync.aligned 1", "wait_group.sync.aligned 2")})
    EXPECT_THAT(kWarpgroups.failures(edit),
                reports("this write does not wait for a wgmma"));
}

TEST(DotFaults, OneLaneReleasesASlotThatOthersStillRead) {
  for (const Pipeline &each : {kBulkWarps, kCopiedWarps})
    EXPECT_THAT(each.failures(removeLine("nvvm.bar.warp.sync")),
                reports("no barrier parts this write from the read"));
}

TEST(DotFaults, ASlotIsNeverReleased) {
  for (int index : {0, 1})
    EXPECT_THAT(
        kWarpgroups.failures(removeLine("mbarrier.arrive.shared", index)),
        reports("deadlock"));
  EXPECT_THAT(kCopiedWarps.failures(removeLast("mbarrier.arrive.shared")),
              reports("deadlock"));
}

TEST(DotFaults, ASlotIsRefilledWhenOnlyOneBlockIsDone) {
  auto halve = [](std::string &text) {
    for (int slot = 0; slot < 2; ++slot)
      replace("[$0], 16;", "[$0], 8;")(text);
  };
  EXPECT_THAT(kPair.failures(halve), reports("race:"));
}

TEST(DotFaults, ACounterGetsTooFewBytes) {
  EXPECT_THAT(kPair.failures(removeLine("multicast::cluster")),
              reports("it is owed 0 arrivals and 1024 bytes"));
}

TEST(DotFaults, CopiesAreNotCounted) {
  EXPECT_THAT(kCopiedWarps.failures(removeLine("cp.async.mbarrier.arrive")),
              reports("this read does not wait for an async copy"));
}

TEST(DotFaults, ABlockExitsWhileAnotherSignalsIt) {
  // The producer's last waits are for its slots to be released.
  EXPECT_THAT(kPair.failures(skipWait("try_wait", 2)),
              reports("may have exited when an arrival reaches it"));
}

TEST(DotFaults, ABlockIsSignalledBeforeItsCountersAreOpen) {
  EXPECT_THAT(kPair.failures(removeLine("nvvm.fence.mbarrier")),
              reports("not yet published"));
  EXPECT_THAT(kWarpgroups.failures(removeLine("nvvm.barrier0")),
              reports("not yet published"));
}

TEST(DotFaults, AnAccumulatorIsReadBeforeItsWait) {
  EXPECT_THAT(kWarpgroups.failures(replace("wait_group.sync.aligned 0",
                                           "wait_group.sync.aligned 1")),
              reports("an accumulator is read before the wait"));
  EXPECT_THAT(kStaged.failures(removeLine("wgmma.commit_group")),
              reports("an accumulator is read before the wait"));
}

TEST(DotFaults, AWgmmaHasNoFence) {
  EXPECT_THAT(kWarpgroups.failures(removeLine("wgmma.fence")),
              reports("no wgmma.fence"));
}

TEST(DotFaults, AStagedOperandIsReadTooSoon) {
  // The first fence is for the counters.
  EXPECT_THAT(kStaged.failures(removeLine("fence.proxy", 1)),
              reports("no proxy fence parts a wgmma"));
  EXPECT_THAT(kStaged.failures(removeLast("bar.sync 1")),
              testing::AnyOf(reports("race:"), reports("uninitialized")));
}

TEST(DotFaults, TheConsumersBarrierCountsTheProducer) {
  EXPECT_THAT(kStaged.failures(replace("bar.sync 1, 256", "bar.sync 1, 384")),
              reports("deadlock"));
}

TEST(DotFaults, ATurnIsNotPassed) {
  EXPECT_THAT(kChained.failures(removeLast("bar.arrive")), reports("deadlock"));
}

TEST(DotFaults, ALateDotIsNotAwaited) {
  EXPECT_THAT(kChained.failures(replace("wait_group.sync.aligned 1",
                                        "wait_group.sync.aligned 2")),
              testing::Not(testing::IsEmpty()));
}

TEST(DotFaults, ABulkStoreStartsTooSoon) {
  EXPECT_THAT(kWarpgroups.failures(removeLast("fence.proxy")),
              reports("no proxy fence parts a bulk store"));
  EXPECT_THAT(kWarpgroups.failures(removeLast("nvvm.bar.warp.sync")),
              reports("no barrier parts this read from the write"));
}

TEST(DotFaults, ABulkStoreIsNotAwaited) {
  for (const char *word : {"wait_group.read", "bulk.commit_group"})
    EXPECT_THAT(kWarpgroups.failures(removeLine(word)),
                reports("this write does not wait for a bulk store"));
  EXPECT_THAT(kWarpgroups.failures(removeLast("bulk.wait_group")),
              reports("may have exited when a bulk store reaches it"));
}

TEST(DotFaults, TheProducerKeepsItsRegisters) {
  EXPECT_THAT(kWarpgroups.failures(removeLine("setmaxnreg.dec")),
              reports("too few registers"));
}

TEST(DotFaults, AnOperandIsReadTheWrongWayRound) {
  EXPECT_THAT(kCopiedWarps.failures(replace(".trans", "")),
              reports("but should be"));
}

} // namespace
} // namespace tilewright::sim
