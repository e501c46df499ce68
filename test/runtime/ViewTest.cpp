//===- ViewTest.cpp - Views, overlap and conversions ----------------------===//

#include "runtime/Convert.h"
#include "runtime/call/Overlap.h"
#include "test/runtime/Fixture.h"

#include <random>
#include <set>

namespace tilewright::test {

namespace {

View makeView(uintptr_t address, DType type,
              const std::vector<View::Level> &levels) {
  View view;
  view.reset(reinterpret_cast<void *>(address), type, 1);
  EXPECT_TRUE(view.setAxis(0, levels));
  return view;
}

/// The address of each element, in order.
std::vector<uintptr_t> addresses(const View &view) {
  std::vector<uintptr_t> all = {reinterpret_cast<uintptr_t>(view.data)};
  for (auto [size, stride] : view.allLevels())
    for (uintptr_t outer : std::exchange(all, {}))
      for (int64_t i = 0; i < size; ++i)
        all.push_back(outer + i * stride * byteSize(view.type));
  return all;
}

View randomView(std::mt19937 &engine) {
  DType type = engine() % 2 ? DType::F32 : DType::F16;
  std::vector<View::Level> levels(1 + engine() % 3);
  for (View::Level &level : levels)
    level = {int64_t(1 + engine() % 4), int64_t(engine() % 41) - 20};
  return makeView(4096 + engine() % 40 * byteSize(type), type, levels);
}

TEST(Overlap, AgreesWithCountingEveryByte) {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 50000; ++trial) {
    View a = randomView(engine);
    View b = randomView(engine);
    bool shared = false;
    std::vector<uintptr_t> first = addresses(a);
    for (uintptr_t y : addresses(b))
      for (uintptr_t x : first)
        shared |= x < y + byteSize(b.type) && y < x + byteSize(a.type);
    ASSERT_EQ(overlap(a, b), shared ? Overlap::Yes : Overlap::No) << trial;
    bool repeats = std::set(first.begin(), first.end()).size() < first.size();
    ASSERT_EQ(selfOverlap(a), repeats ? Overlap::Yes : Overlap::No) << trial;
  }
}

TEST(Overlap, SeparatesHugeInterleavedSlices) {
  int64_t rows = int64_t(1) << 30;
  View left = makeView(4096, DType::F32, {{rows, 384}, {128, 1}});
  EXPECT_EQ(overlap(left, makeView(4096 + 4 * 128, DType::F32,
                                   {{rows, 384}, {256, 1}})),
            Overlap::No);
  EXPECT_EQ(overlap(left, makeView(4096 + 4 * 127, DType::F32,
                                   {{rows, 384}, {256, 1}})),
            Overlap::Yes);
  EXPECT_EQ(overlap(makeView(4096, DType::F32, {{rows, 2}}),
                    makeView(4100, DType::F32, {{rows, 4}})),
            Overlap::No);
}

TEST(View, SlicesNameTheRightElements) {
  std::mt19937 engine(2);
  int sliced = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    View view = randomView(engine);
    int64_t start = int64_t(engine() % 20) - 3;
    int64_t length = int64_t(engine() % 20) - 1;
    View part;
    if (!slice(part, view, 0, start, length)) {
      ASSERT_GT(view.axis(0).size(), 1U);
      continue;
    }
    std::vector<uintptr_t> all = addresses(view);
    std::vector<uintptr_t> expected;
    for (int64_t i = std::max<int64_t>(start, 0);
         i < std::min(start + length, view.extents[0]); ++i)
      expected.push_back(all[i]);
    ASSERT_EQ(addresses(part), expected) << trial;
    sliced += part.axis(0).size() > 1;
  }
  EXPECT_GT(sliced, 100);
}

void checkEveryValue(DType type) {
  const DTypeInfo &format = infoOf(type);
  for (unsigned bits = 0; bits < format.largestBits(); ++bits) {
    double value = decodeNarrow(format, bits);
    double middle = (value + decodeNarrow(format, bits + 1)) / 2;
    ASSERT_EQ(encodeNarrow(format, value), bits);
    ASSERT_EQ(encodeNarrow(format, -value), bits | 1U << (format.bits - 1));
    ASSERT_EQ(encodeNarrow(format, middle), bits + bits % 2);
    ASSERT_EQ(encodeNarrow(format, std::nextafter(middle, 0)), bits);
    ASSERT_EQ(encodeNarrow(format, std::nextafter(middle, INFINITY)), bits + 1);
  }
  if (format.hasInfinity)
    EXPECT_EQ(decodeNarrow(format, encodeNarrow(format, -INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(decodeNarrow(format, encodeNarrow(format, NAN))));
}

TEST(Convert, RoundsOnceToNearestEven) {
  for (DType type : {DType::F16, DType::BF16, DType::F8E4M3FN, DType::F8E5M2})
    checkEveryValue(type);
  EXPECT_EQ(roundTo(DType::F8E4M3FN, 464), 448);
  EXPECT_TRUE(std::isnan(roundTo(DType::F8E4M3FN, 465)));
  EXPECT_EQ(encodeReal(DType::F16, 1), 0x3c00);
  EXPECT_EQ(decodeNarrow(infoOf(DType::F16), 1), 0x1p-24);
  EXPECT_EQ(roundTo(DType::F16, 65519), 65504);
  EXPECT_EQ(roundTo(DType::F16, 65520), INFINITY);
  EXPECT_EQ(encodeReal(DType::BF16, -2), 0xc000);
}

TEST(Expr, DividesTowardsMinusInfinityAndNoticesOverflow) {
  OpPlan op = scalePlan();
  Frame frame(op);
  auto value = [&](Expr::Kind kind, int64_t a, int64_t b) {
    return frame.integer(apply(kind, constant(a), constant(b)));
  };
  EXPECT_EQ(value(Expr::Kind::Div, -7, 2), -4);
  EXPECT_EQ(value(Expr::Kind::Rem, -7, 2), 1);
  EXPECT_EQ(value(Expr::Kind::Rem, 7, -2), -1);
  EXPECT_EQ(value(Expr::Kind::CeilDiv, -7, 2), -3);
  EXPECT_EQ(value(Expr::Kind::CeilDiv, 7, 2), 4);
  EXPECT_EQ(value(Expr::Kind::CeilDiv, 7, 0), 0);
  EXPECT_EQ(value(Expr::Kind::Rem, INT64_MIN, -1), 0);
  EXPECT_THROW(value(Expr::Kind::Div, INT64_MIN, -1), Error);
  EXPECT_THROW(value(Expr::Kind::Mul, INT64_MAX, 2), Error);
  EXPECT_EQ(exprText(op, apply(Expr::Kind::Mul,
                               apply(Expr::Kind::Add, slot(0), constant(1)),
                               op.grid[0])),
            "(B + 1) * cdiv(B, ROWS)");
}

} // namespace

} // namespace tilewright::test
