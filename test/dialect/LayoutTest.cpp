//===- LayoutTest.cpp - The algebra of layouts ----------------------------===//

#include "dialect/gpu/Layout.h"

#include "dialect/tile/Size.h"

#include <gtest/gtest.h>

#include <random>

using namespace tilewright::tile;

namespace {

class LayoutTest : public testing::Test {
protected:
  LayoutTest() { context.loadDialect<TileDialect>(); }

  Shape shape(llvm::ArrayRef<int64_t> extents) {
    return constantShape(&context, extents);
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

/// The example of Layout.h.
Layout example() {
  Layout layout;
  layout.registers = {1, 2};
  layout.lanes = {4, 8, 16, 32, 64};
  layout.warps = {128, 0};
  return layout;
}

/// A layout of 2^10 elements in 2^13 places, whose bases mix bits as swizzles
/// do.
Layout scrambled(std::mt19937 &random) {
  Bases bases = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 0, 0, 0};
  for (int step = 0; step < 40; ++step) {
    size_t to = random() % bases.size(), from = random() % bases.size();
    if (to != from)
      bases[to] ^= bases[from];
  }
  llvm::ArrayRef<int64_t> all = bases;
  Layout layout;
  layout.registers = Bases(all.slice(0, 3));
  layout.lanes = Bases(all.slice(3, kLaneBits));
  layout.warps = Bases(all.slice(8, 3));
  layout.blocks = Bases(all.slice(11, 2));
  return layout;
}

TEST_F(LayoutTest, BasesCombineByXor) {
  EXPECT_EQ(applyBases({}, 0), 0);
  EXPECT_EQ(applyBases({1, 8, 9}, 0b011), 9);
  EXPECT_EQ(applyBases({1, 8, 9}, 0b110), 1);
  EXPECT_EQ(applyBases({1, 8, 9}, 0b111), 0);
}

TEST_F(LayoutTest, TheHeadersExampleHolds) {
  Layout layout = example();
  EXPECT_EQ(layout.numRegisters(), 4);
  EXPECT_EQ(layout.element({.reg = 3}), 3);
  EXPECT_EQ(layout.element({.lane = 1}), 4);
  EXPECT_EQ(layout.element({.warp = 1}), 128);
  EXPECT_EQ(layout.element({.reg = 3, .lane = 31, .warp = 1}), 255);
  EXPECT_EQ(layout.element({.lane = 5, .warp = 3}),
            layout.element({.lane = 5, .warp = 1}));
}

TEST_F(LayoutTest, LocateLeavesBitsThatDoNotMatterZero) {
  EXPECT_EQ(example().locate(133), (Place{.reg = 1, .lane = 1, .warp = 1}));
  for (int64_t index = 0; index < 256; ++index)
    EXPECT_LT(example().locate(index).warp, 2);
}

TEST_F(LayoutTest, LocateInvertsElementAndIsLinear) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    Layout layout = scrambled(random);
    Place b = layout.locate(0x2a5);
    for (int64_t index = 0; index < 1024; ++index) {
      Place a = layout.locate(index);
      ASSERT_EQ(layout.element(a), index);
      ASSERT_EQ(layout.locate(index ^ 0x2a5),
                (Place{a.reg ^ b.reg, a.lane ^ b.lane, a.warp ^ b.warp,
                       a.block ^ b.block}));
    }
  }
}

TEST_F(LayoutTest, MapDropsRegistersButKeepsThreads) {
  Layout mapped = example().map([](int64_t basis) { return basis & ~6; });
  EXPECT_EQ(mapped.registers, Bases({1}));
  EXPECT_EQ(mapped.lanes, Bases({0, 8, 16, 32, 64}));
  EXPECT_EQ(mapped.warps, Bases({128, 0}));
}

TEST_F(LayoutTest, SurvivesAnAttribute) {
  Layout layout = example();
  layout.blocks = {256};
  EXPECT_EQ(Layout(layout.toAttr(&context)), layout);
  EXPECT_NE(layout.toAttr(&context), example().toAttr(&context));
}

TEST_F(LayoutTest, AxisBitsAreRowMajor) {
  Shape extents = shape({4, 1, 8});
  EXPECT_EQ(elementCount(extents), 32);
  EXPECT_EQ(AxisBits(extents, 0).mask(), 0b11000);
  EXPECT_EQ(AxisBits(extents, 1).mask(), 0);
  EXPECT_EQ(AxisBits(extents, 2).mask(), 0b00111);
  EXPECT_EQ(AxisBits(extents, 0).coordinate(21), 2);
  EXPECT_EQ(AxisBits(extents, 2).coordinate(21), 5);
}

TEST_F(LayoutTest, ProjectionMatchesAxesFromTheLast) {
  Shape from = shape({2, 4, 8});
  for (int64_t index = 0; index < 64; ++index) {
    int64_t i = index / 32, j = index / 8 % 4, k = index % 8;
    EXPECT_EQ(projectIndex(index, from, from), index);
    EXPECT_EQ(projectIndex(index, from, shape({2, 1, 8})), i * 8 + k);
    EXPECT_EQ(projectIndex(index, from, shape({4, 1})), j);
    EXPECT_EQ(projectIndex(index, from, shape({8})), k);
    EXPECT_EQ(projectIndex(index, from, {}), 0);
  }
}

TEST_F(LayoutTest, PermutationMovesCoordinates) {
  for (int64_t index = 0; index < 64; ++index) {
    int64_t i = index / 32, j = index / 8 % 4, k = index % 8;
    EXPECT_EQ(permuteIndex(index, shape({2, 4, 8}), {2, 0, 1}),
              (k * 2 + i) * 4 + j);
  }
}

} // namespace
