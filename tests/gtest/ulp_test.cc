#include "mxref/gtest/ulp.h"

#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <list>
#include <span>
#include <vector>

#include "tests/gtest/explain.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

template <typename T>
class UlpOfScalars : public ::testing::Test {};
using Scalars =
    ::testing::Types<float, double, BF16, TF32, F8E4M3FN, F6E2M3FN, F4E2M1FN>;
TYPED_TEST_SUITE(UlpOfScalars, Scalars);

TYPED_TEST(UlpOfScalars, CountsTheStepsOfTheType) {
  const TypeParam one(1);
  const TypeParam step = std::numeric_limits<TypeParam>::epsilon();
  const TypeParam next = one + step;
  EXPECT_THAT(one, IsWithinUlps(one, 0));
  EXPECT_THAT(next, Not(IsWithinUlps(one, 0)));
  EXPECT_THAT(next, IsWithinUlps(one, 1));
  EXPECT_THAT(one, Not(IsWithinUlps(next + step, 1)));
  EXPECT_THAT(one, IsWithinUlps(next + step, 2));
}

TEST(IsWithinUlps, RoundsTheExpectedValueOnce) {
  // Through f32, this would land on the tie and go down to 1.
  const double above_tie = 1 + 0x1p-8 + 0x1p-40;
  EXPECT_THAT(BF16(1 + 0x1p-7), IsWithinUlps(above_tie, 0));
  EXPECT_THAT(BF16(1), Not(IsWithinUlps(above_tie, 0)));
  EXPECT_THAT(3.0F, IsWithinUlps(3, 0));
}

TEST(IsWithinUlps, TreatsSpecialValuesAsTheComparatorDoes) {
  using Limits = std::numeric_limits<float>;
  EXPECT_THAT(-0.0F, IsWithinUlps(0.0F, 0));
  EXPECT_THAT(-Limits::denorm_min(),
              Not(IsWithinUlps(Limits::denorm_min(), 1)));
  EXPECT_THAT(-Limits::denorm_min(), IsWithinUlps(Limits::denorm_min(), 2));
  EXPECT_THAT(-Limits::quiet_NaN(), IsWithinUlps(Limits::quiet_NaN(), 0));
  EXPECT_THAT(Limits::quiet_NaN(), Not(IsWithinUlps(1.0F, ~0ULL)));
  EXPECT_THAT(Limits::infinity(), Not(IsWithinUlps(Limits::max(), 5)));
}

TEST(IsWithinUlps, TakesContainersPointersAndTensors) {
  const Tensor expected = Floats(kF32, {2, 2}, {1, 2, 3, 4});
  const float off = std::nextafter(4.0F, 5.0F);
  const auto check = [&](const auto& actual) {
    EXPECT_THAT(actual, IsWithinUlps(expected, 1));
    EXPECT_THAT(actual, Not(IsWithinUlps(expected, 0)));
  };
  const std::vector<float> vector = {1, 2, 3, off};
  const float nested[2][2] = {{1, 2}, {3, off}};
  check(vector);
  check(vector.data());
  check(std::span(vector));
  check(nested);
  check(std::list<float>{1, 2, 3, off});
  check(Floats(kF32, {2, 2}, {1, 2, 3, off}));
  EXPECT_THAT(expected, IsWithinUlps(nested, 1));
  EXPECT_THAT((std::array{4.0F, off}), Each(IsWithinUlps(4, 1)));
  EXPECT_THAT(std::vector<float>(), IsWithinUlps(std::vector<double>(), 0));
  EXPECT_THAT(std::complex(1.0F, off), IsWithinUlps(std::complex(1.0, 4.0), 1));
  EXPECT_THAT(std::vector<bool>({true, false}),
              IsWithinUlps(std::array{true, false}, 0));
}

TEST(IsWithinUlps, ReadsUnsignedAndUnknownTypesAsBitPatterns) {
  struct VendorBf16 {
    std::uint16_t bits;
  };
  const std::array<std::uint16_t, 2> bits = {0x3f80, 0x8001};
  const std::array<std::uint16_t, 2> across_zero = {0x3f80, 0x0001};
  EXPECT_THAT(bits, IsWithinUlps(across_zero, 2).As(kBF16));
  EXPECT_THAT(bits, Not(IsWithinUlps(across_zero, 1).As(kBF16)));
  EXPECT_THAT(bits, IsWithinUlps(std::array{BF16(1), BF16(0)}, 1));
  EXPECT_THAT(VendorBf16{0x4000}, IsWithinUlps(BF16(2), 0));
  EXPECT_THAT(VendorBf16{0x4000}, IsWithinUlps(2.001, 0).As(kBF16));
  EXPECT_THAT(3.0F, IsWithinUlps(6, 2).As(kF4E2M1FN));
}

TEST(IsWithinUlps, CopiesWhatItExpects) {
  std::vector<float> expected = {1};
  const auto matcher = IsWithinUlps(expected, 0);
  expected[0] = 2;
  EXPECT_THAT(expected, Not(matcher));
}

TEST(IsWithinUlps, FailsWithTheComparatorsReport) {
  const Tensor actual = Floats(kBF16, {2, 2}, {1, 2, 3, 4.125});
  const Tensor expected = Floats(kBF16, {2, 2}, {1, 2, 3, 4});
  const std::string report = ComparisonToText(
      Must(Compare(actual, expected, {.tolerance = {.ulp = 1}})));
  EXPECT_THAT(Failure(actual, IsWithinUlps(expected, 1)),
              AllOf(HasSubstr(report),
                    HasSubstr("is within 1 ULP of 2x2xbf16 {1, 2, 3, 4}")));
  EXPECT_THAT(Failure(BF16(4.125), IsWithinUlps(4, 1)),
              HasSubstr("which is 4 ULP of bf16 from 4"));
  EXPECT_THAT(Failure(std::vector<float>(3), IsWithinUlps(expected, 1)),
              HasSubstr("whose shape is 3, not 2x2"));
  EXPECT_THAT(
      Failure(Must(expected.Reshape({1, 4})), IsWithinUlps(expected, 1)),
      HasSubstr("whose shape is 1x4, not 2x2"));
}

TEST(IsWithinUlps, FailsEvenUnderNotWhenItCannotJudge) {
  EXPECT_THAT(Misuse(std::uint8_t{0x12}, IsWithinUlps(F4E2M1FN(1), 0)),
              HasSubstr("0x12, but a code of f4E2M1FN has 4 bits"));
  EXPECT_THAT(Misuse(std::uint16_t{1}, IsWithinUlps(1.0, 0)),
              HasSubstr("those of f64 take 64 bits each"));
  EXPECT_THAT(Misuse(0.3F, IsWithinUlps(0.3, 1).As(kBF16)),
              HasSubstr("is 0.3, which bf16 cannot hold"));
  EXPECT_THAT(Misuse(1, IsWithinUlps(1.5, 0)), HasSubstr("i32 cannot hold"));
  EXPECT_THAT(Misuse(static_cast<float*>(nullptr), IsWithinUlps(1.0F, 0)),
              HasSubstr("the pointer is null"));
}

}  // namespace
}  // namespace mxref::testing
