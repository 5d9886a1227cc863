#include "mxref/numerics/movement.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

// A transposed, strided, partly reversed slice.
View RandomView(const Shape& shape, std::mt19937& random) {
  Index starts;
  Index steps;
  Shape sizes;
  for (const std::int64_t size : shape) {
    const std::int64_t step = random() % 3 == 0 ? 2 : 1;
    const std::int64_t count = std::max<std::int64_t>(
        1, size / step - static_cast<std::int64_t>(random() % 2));
    const bool reversed = random() % 4 == 0;
    starts.push_back(reversed ? size - 1 : 0);
    steps.push_back(reversed ? -step : step);
    sizes.push_back(count);
  }
  Axes permutation(shape.size());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::ranges::shuffle(permutation, random);
  return Must(Must(View::Whole(shape).Slice(starts, sizes, steps))
                  .Transpose(permutation));
}

Tensor PositionsOf(const View& view) {
  std::vector<std::int64_t> positions;
  Index index(view.shape.size());
  do {
    positions.push_back(std::inner_product(index.begin(), index.end(),
                                           view.strides.begin(), view.offset));
  } while (NextIndex(index, view.shape));
  return Ints(kI64, view.shape, positions);
}

TEST(Movement, TiledCopiesEqualAnElementByElementWalk) {
  std::mt19937 random(1);
  const std::vector<Shape> shapes = {{},        {7},          {70, 45},
                                     {3, 1, 5}, {2, 3, 4, 5}, {3, 130, 90}};
  for (const ElementType type : {kU8, kI16, kI32, kI64, kC128}) {
    for (const Shape& shape : shapes) {
      const Tensor x = RandomCodes(type, shape, random());
      const View view = RandomView(shape, random);
      const Tensor positions = PositionsOf(view);
      const Tensor updates = RandomCodes(type, view.shape, random());
      EXPECT_TRUE(SameBits(Must(Read(x, view, {.threads = 3})),
                           Must(Take(x, positions))));
      EXPECT_TRUE(SameBits(Must(Write(x, updates, view, {.threads = 3})),
                           Must(Put(x, positions, updates))));
    }
  }
}

TEST(Movement, BroadcastsAndTransposes) {
  const Tensor x = Ints(kI32, {2, 1}, {1, 2});
  const Tensor wide = Must(Broadcast(x, {2, 3}, {0, 1}));
  EXPECT_TRUE(SameBits(wide, Ints(kI32, {2, 3}, {1, 1, 1, 2, 2, 2})));
  EXPECT_TRUE(SameBits(Must(Transpose(wide, {1, 0})),
                       Ints(kI32, {3, 2}, {1, 2, 1, 2, 1, 2})));
  EXPECT_TRUE(FailsWith(Broadcast(x, {3, 3}, {0, 1}), "cannot broadcast"));
  EXPECT_TRUE(FailsWith(Transpose(x, {0, 0}), "twice"));
}

TEST(Movement, WritingLeavesASharedTensorAlone) {
  const Tensor x = Ints(kI8, {3}, {1, 2, 3});
  const Tensor y = Must(Write(x, Ints(kI8, {}, {9}), {{2}, {2}}));
  EXPECT_EQ(Values(x), (std::vector<double>{1, 2, 3}));
  EXPECT_EQ(Values(y), (std::vector<double>{9, 2, 9}));
}

TEST(Movement, RefusesToLeaveTheTensor) {
  const Tensor x = Ints(kI8, {3}, {1, 2, 3});
  EXPECT_TRUE(FailsWith(Read(x, {{3}, {1}, 1}), "leaves"));
  EXPECT_TRUE(FailsWith(Take(x, Ints(kI64, {1}, {3})), "outside"));
  EXPECT_TRUE(FailsWith(View::Whole({3}).Slice({2}, {2}), "leaves"));
}

TEST(Bitcast, TheFirstNarrowElementIsTheLowEnd) {
  const Tensor pair = Floats(kF4E2M1FN, {2}, {0.5, 6});
  const Tensor byte = Must(Bitcast(pair, {kU8, {}}));
  EXPECT_EQ(byte.GetCode(0), 0x71U);
  EXPECT_TRUE(SameBits(Must(Bitcast(byte, pair.type())), pair));
  const Tensor six_bits = RandomCodes(kF6E2M3FN, {16}, 2);
  EXPECT_TRUE(SameBits(
      Must(Bitcast(Must(Bitcast(six_bits, {kI32, {3}})), six_bits.type())),
      six_bits));
}

TEST(Bitcast, NarrowSignedIntegersAreExtended) {
  const Tensor x = Floats(kF4E2M1FN, {1}, {-6});
  const Tensor bits = Must(Bitcast(x, {ElementType::Signed(4), {1}}));
  EXPECT_EQ(bits.span<std::int8_t>()[0], -1);
  EXPECT_EQ(Must(Bitcast(bits, x.type())).span<std::uint8_t>()[0], 0xf);
}

}  // namespace
}  // namespace mxref::testing
