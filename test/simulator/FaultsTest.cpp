//===- FaultsTest.cpp - The simulator finds what is wrong -----------------===//
//
// Each test breaks the IR of a kernel that is right as it was compiled.
//
//===----------------------------------------------------------------------===//

#include "test/simulator/Edits.h"
#include "test/simulator/Simulator.h"

namespace tilewright::sim {
namespace {

using testing::ElementsAre;

constexpr const char *kSource = R"(
tile.op @center(%x: view<N x i32>) -> (%y: view<N x i32>) grid(1) {
  %v   = load %x[0] : tile<N x i32>
  %sum = reduce add %v
  store %v - %sum, %y[0]
}

tile.op @center_rows(%x: view<B x N x i32>) -> (%y: view<B x N x i32>) grid(1) {
  // With its trips known, the loop would be unrolled.
  for %row = 0 to min(B, 100) {
    %v   = load %x[%row, 0] : tile<N x i32>
    %sum = reduce add %v
    store %v - %sum, %y[%row, 0]
  }
}

tile.op @shift(%x: inout view<N x i32>) grid(1) {
  %v = load %x[1] : tile<N x i32>
  store %v, %x[0]
})";

constexpr const char *kBlock = "@center x=i32[1024] warps=4 cluster=1";
constexpr const char *kCluster = "@center x=i32[2048] warps=4 cluster=2";
constexpr const char *kClusterLoop =
    "@center_rows x=i32[1,2048] warps=4 cluster=2";

std::vector<std::string> failures(const std::string &words, const Edit &edit) {
  Target target({.edit = edit});
  test::Suite suite{"faults.mlir", kSource, test::expand(words)};
  return test::check(suite, &target, {0, 1}).failures;
}

int count(const std::string &words, const std::string &word) {
  int found = 0;
  auto tally = [&](std::string &text) {
    for (size_t at = 0; (at = text.find(word, at + 1)) != std::string::npos;)
      ++found;
  };
  EXPECT_THAT(failures(words, tally), ElementsAre());
  return found;
}

/// Adds `bytes` to the address of the first instruction that holds `word`.
Edit moveAddress(const std::string &word, int bytes, const std::string &type) {
  return changeLine(word, 0, [=](std::string line) {
    size_t start = line.find("\" %") + 2;
    size_t length = line.find_first_of(", ", start) - start;
    std::string address = line.substr(start, length);
    return "%by = arith.constant " + std::to_string(bytes) + " : " + type +
           "\n%moved = arith.addi " + address + ", %by : " + type + "\n" +
           line.replace(start, length, "%moved");
  });
}

TEST(Faults, EachRemovedBarrierIsARace) {
  for (const char *words :
       {kBlock, "@center_rows x=i32[3,1024] warps=4 cluster=1",
        "@shift x=i32[1024] warps=4 cluster=1"}) {
    int barriers = count(words, "nvvm.barrier");
    EXPECT_GT(barriers, 0) << words;
    for (int i = 0; i < barriers; ++i)
      EXPECT_THAT(failures(words, removeLine("nvvm.barrier", i)),
                  reports("race:"));
  }
}

Edit removeClusterBarrier(int index) {
  return [=](std::string &text) {
    removeLine("nvvm.cluster.arrive", index)(text);
    removeLine("nvvm.cluster.wait", index)(text);
  };
}

TEST(Faults, ABlockIsReadBeforeItStarts) {
  int barriers = count(kClusterLoop, "nvvm.cluster.wait");
  auto keepOnlyTheLast = [&](std::string &text) {
    for (int i = 1; i < barriers; ++i)
      removeClusterBarrier(0)(text);
  };
  EXPECT_THAT(failures(kClusterLoop, keepOnlyTheLast),
              reports("may not have started"));
}

TEST(Faults, ABlockExitsWhileItIsRead) {
  int last = count(kClusterLoop, "nvvm.cluster.wait") - 1;
  EXPECT_THAT(failures(kClusterLoop, removeClusterBarrier(last)),
              reports("may have exited"));
}

TEST(Faults, APushComesBeforeItsCounterIsReady) {
  EXPECT_THAT(failures(kCluster, removeLine("mbarrier.init.shared")),
              reports("not opened"));
  EXPECT_THAT(failures(kCluster, removeLine("nvvm.fence.mbarrier")),
              reports("not yet published"));
  EXPECT_THAT(failures(kCluster, removeClusterBarrier(0)),
              reports("not yet published"));
}

TEST(Faults, ACounterGetsTooFewOrTooManyBytes) {
  EXPECT_THAT(failures(kCluster, removeLine("st.async")),
              reports("never completes"));
  auto twice = [](const std::string &line) { return line + "\n" + line; };
  EXPECT_THAT(failures(kCluster, changeLine("st.async", 0, twice)),
              reports("does not wait for a push"));
}

TEST(Faults, AMailboxIsReadWithoutWaiting) {
  EXPECT_THAT(failures(kCluster, skipWait("try_wait")),
              reports("does not wait for a push"));
}

TEST(Faults, ARelaxedArrivalOrdersNothing) {
  int beforeTheRead = count(kClusterLoop, "nvvm.cluster.wait") - 2;
  auto relaxed = [](const std::string &) {
    return "nvvm.cluster.arrive.relaxed";
  };
  EXPECT_THAT(failures(kClusterLoop, changeLine("nvvm.cluster.arrive",
                                                beforeTheRead, relaxed)),
              reports("race:"));
}

TEST(Faults, BlocksOfAClusterRace) {
  const char *words = "@shift x=i32[2048] warps=4 cluster=2";
  auto withinBlocks = [](std::string &text) {
    removeLine("nvvm.cluster.arrive")(text);
    changeLine("nvvm.cluster.wait", 0,
               [](const std::string &) { return "nvvm.barrier0"; })(text);
  };
  EXPECT_THAT(failures(words, withinBlocks), reports("race:"));
}

TEST(Faults, AWaitHasNoArrival) {
  EXPECT_THAT(failures(kCluster, removeLine("nvvm.cluster.arrive")),
              reports("divergent barrier"));
}

TEST(Faults, SharedMemoryIsNeverWritten) {
  EXPECT_THAT(failures(kBlock, removeLine("st.shared")),
              reports("uninitialized"));
}

TEST(Faults, AnAccessIsOutOfRange) {
  EXPECT_THAT(failures(kBlock, moveAddress("ld.global", -16, "i64")),
              reports("out of range"));
  EXPECT_THAT(failures(kBlock, moveAddress("st.shared", -16, "i32")),
              reports("out of range"));
}

TEST(Faults, AnAccessIsMisaligned) {
  EXPECT_THAT(failures(kBlock, moveAddress("st.global", 4, "i64")),
              reports("misaligned"));
}

TEST(Faults, SomeThreadsSkipABarrierOrAShuffle) {
  auto inHalfAWarp = [](const std::string &op) {
    return changeLine("nvvm.barrier", 0, [=](const std::string &) {
      return R"(
        %own = nvvm.read.ptx.sreg.tid.x : i32
        %half = arith.constant 16 : i32
        %low = arith.cmpi ult, %own, %half : i32
        scf.if %low {)" +
             op + "\n}";
    });
  };
  EXPECT_THAT(failures(kBlock, inHalfAWarp("nvvm.barrier0")),
              reports("divergent barrier"));
  EXPECT_THAT(
      failures(kBlock, inHalfAWarp("%moved = nvvm.shfl.sync bfly %own, %own, "
                                   "%own, %own : i32 -> i32")),
      reports("divergent shuffle"));
}

TEST(Faults, MemoryIsUsedBeforeEarlierKernelsFinish) {
  EXPECT_THAT(failures(kBlock, removeLine("nvvm.griddepcontrol")),
              reports("before the wait"));
}

TEST(Faults, AStoreIsLost) {
  EXPECT_THAT(failures(kBlock, removeLine("st.global")),
              reports("is unwritten, but should be"));
}

} // namespace
} // namespace tilewright::sim
