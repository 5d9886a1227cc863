#include "mxref/numerics/tensor.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/memory.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

TEST(ElementType, EverySpellingMeansTheSame) {
  for (const char* name :
       {"f8E4M3FN", "F8E4M3FN", "f8e4m3fn", "torch.float8_e4m3fn"}) {
    EXPECT_EQ(Must(ElementType::Parse(name)), kF8E4M3FN) << name;
  }
  EXPECT_EQ(Must(ElementType::Parse("s4")), ElementType::Signed(4));
  EXPECT_EQ(Must(ElementType::Parse("uint8")), kU8);
  EXPECT_EQ(Must(ElementType::Parse("c64")).name(), "complex<f32>");
  EXPECT_TRUE(FailsWith(ElementType::Parse("fp8"), "f8E4M3FN, f8E5M2FNUZ"));
}

TEST(Tensor, StoresOneCodeForEachElement) {
  const Tensor x = Floats(kF4E2M1FN, {3}, {0.5, -6, 2.5});
  EXPECT_EQ(x.span<std::uint8_t>()[1], 0xf);
  EXPECT_EQ(Values(x), (std::vector<double>{0.5, -6, 2}));
  const Tensor nibbles = Ints(ElementType::Signed(4), {2}, {9, 7});
  EXPECT_EQ(nibbles.span<std::int8_t>()[0], -7);
  EXPECT_EQ(nibbles.GetCode(0), 9U);
}

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
  const Tensor x = Floats(kF32, {2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(x.is_unique());
  const Tensor flat = Must(x.Reshape({4}));
  EXPECT_EQ(flat.data(), x.data());
  EXPECT_FALSE(x.is_unique());
  EXPECT_TRUE(Must(x.Clone()).is_unique());
  EXPECT_TRUE(FailsWith(x.Reshape({3}), "cannot reshape 2x2"));
}

TEST(Tensor, RefusesSizesBeyondTheLimit) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 32;
  EXPECT_TRUE(FailsWith(Tensor::Zeros(kF32, {kHuge, kHuge}), "memory limit"));
  EXPECT_TRUE(FailsWith(Tensor::Zeros(kF32, {kHuge, 4096}), "--max-memory"));
  EXPECT_TRUE(FailsWith(Tensor::Zeros(kF32, {-2}), "negative"));
}

TEST(Memory, CountsLiveTensors) {
  const std::int64_t before = LiveMemory();
  {
    const Tensor x = Must(Tensor::Zeros(kBF16, {1000}));
    EXPECT_EQ(LiveMemory(), before + 2000);
  }
  EXPECT_EQ(LiveMemory(), before);
}

TEST(Memory, NeverGivesOneLargeBlockToTwoOwners) {
  const std::int64_t before = LiveMemory();
  ParallelFor({.threads = 2}, 12, 1, [](std::int64_t first, std::int64_t last) {
    for (std::int64_t turn = first; turn < last; ++turn) {
      std::vector<Tensor> held;
      for (int i = 0; i < 3; ++i) {
        const std::int64_t size = (1 << 19) + (turn + i) % 2 * 100000;
        Tensor& x =
            held.emplace_back(Must(Tensor::Uninitialized(kI32, {size})));
        std::ranges::fill(x.mutable_span<std::int32_t>(), 3 * turn + i);
      }
      for (int i = 0; i < 3; ++i) {
        EXPECT_EQ(
            std::ranges::count(held[i].span<std::int32_t>(), 3 * turn + i),
            held[i].size());
      }
    }
  });
  EXPECT_EQ(LiveMemory(), before);
}

TEST(Memory, ParsesSizes) {
  EXPECT_EQ(Must(ParseByteSize("4096")), 4096);
  EXPECT_EQ(Must(ParseByteSize("1.5kb")), 1536);
  EXPECT_EQ(Must(ParseByteSize("2 GiB")), std::int64_t{2} << 30);
  EXPECT_TRUE(FailsWith(ParseByteSize("lots"), "like 512M"));
}

}  // namespace
}  // namespace mxref::testing
