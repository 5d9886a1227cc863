// What the ops mean, and that every kernel gives the plain loop's bits.

#include "mxref/numerics/elementwise.h"

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "mxref/numerics/convert.h"
#include "numerics/elementwise/kernel.h"
#include "tests/numerics/scalar/oracle.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using enum Elementwise;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Unlike SameBits, tells NaNs apart and sees the bits that pad an element.
::testing::AssertionResult SameBytes(const Tensor& a, const Tensor& b) {
  if (a.type() == b.type() &&
      std::memcmp(a.data(), b.data(), a.byte_size()) == 0) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "bytes differ " << SameBits(a, b).message();
}

void ExpectKernelsMatchPlain(ElementType type, const Policy& policy) {
  // More than a chunk, and no whole number of vectors.
  const std::vector<Tensor> all = Operands(type, 3, 1091);
  const std::vector<Tensor> few = Operands(type, 3, 67);
  for (int number = 0; number <= static_cast<int>(kConjugate); ++number) {
    const auto op = static_cast<Elementwise>(number);
    if (op >= kSinPi && op <= kPolygamma) continue;  // Only plain, and slow.
    const bool slow = IsMathFunction(op) && op != kSqrt;
    if (slow && type.is_float() && type.bits() > 32 &&
        (op == kErfInv || op == kLgamma || op == kDigamma ||
         op == kBesselI1e)) {
      continue;  // Likewise.
    }
    std::vector<Tensor> operands = slow ? few : all;
    operands.resize(TraitsOf(op).arity);
    const std::int64_t size = operands[0].size();
    if (op == kSelect) operands[0] = Operands(kBool, 1, size)[0];
    if (op == kPowInteger) operands[1] = Operands(kI8, 1, size)[0];
    const auto expected = elementwise::ApplyPlainly(op, operands, policy);
    if (!expected.ok()) continue;
    for (const Isa isa : SupportedIsas()) {
      EXPECT_TRUE(
          SameBytes(Must(ApplyElementwise(op, operands, policy, {.isa = isa})),
                    *expected))
          << ElementwiseName(op) << " " << type.name() << " " << IsaName(isa);
    }
  }
}

// So many elements are looked up in a table. This comes before the tests that
// use up the room for tables.
TEST(Kernels, MatchPlainOnEveryPairOfBytes) {
  for (const FloatFormat format : {kF8E4M3FN, kF8E5M2FNUZ, kF6E3M2FN}) {
    const std::vector<Tensor> operands =
        format.bits() == 8 ? Operands(format, 2, 0, 1 << 16)
                           : Operands(format, 2, (1 << 16) + 5);
    for (const Elementwise op : {kSubtract, kDivide, kLess, kNextAfter}) {
      const Tensor expected = Must(elementwise::ApplyPlainly(op, operands));
      for (const Execution& execution : AllExecutions()) {
        EXPECT_TRUE(SameBytes(
            Must(ApplyElementwise(op, operands, {}, execution)), expected))
            << ElementwiseName(op) << " " << ElementType(format).name();
      }
    }
  }
}

TEST(Kernels, MatchPlainOnIntegers) {
  ExpectKernelsMatchPlain(kBool, {});
  for (const int bits : {1, 2, 4, 8, 13, 16, 24, 32, 48, 64}) {
    ExpectKernelsMatchPlain(ElementType::Signed(bits), {});
    ExpectKernelsMatchPlain(ElementType::Unsigned(bits), {});
  }
}

TEST(Kernels, MatchPlainOnFloats) {
  const std::vector<Policy> policies = {
      {},
      {.rounding = Rounding::kDownward, .via = Via::kF16},
      {.overflow = Overflow::kSaturate,
       .nan_to_finite = NanToFinite::kZero,
       .e8m0_round = E8M0Round::kUp,
       .e8m0_negative = E8M0Negative::kAbs},
      {.subnormals = Subnormals::kFlush, .e8m0_zero = E8M0Zero::kNan}};
  for (const FloatFormat format : TestFormats()) {
    for (const Policy& policy : policies) {
      SCOPED_TRACE(&policy - policies.data());
      ExpectKernelsMatchPlain(format, policy);
    }
  }
}

TEST(Kernels, MatchPlainOnEveryHalf) {
  const std::vector<Tensor> all = Operands(kF16, 1, 0, 1 << 16);
  for (const Elementwise op :
       {kSqrt, kSign, kCeil, kFloor, kTrunc, kRoundHalfAway, kRoundHalfEven}) {
    const Tensor expected = Must(elementwise::ApplyPlainly(op, all));
    for (const Isa isa : SupportedIsas()) {
      EXPECT_TRUE(SameBytes(Must(ApplyElementwise(op, all, {}, {.isa = isa})),
                            expected))
          << ElementwiseName(op) << " " << IsaName(isa);
    }
  }
}

// Chunks without Inf and NaN take a path of their own. The long tests take
// every triple.
TEST(Kernels, MatchPlainOnFusedSumsOfFiniteBytes) {
  std::vector<FloatFormat> formats = TestFormats();
  formats.push_back({2, 5, -3, NonFinite::kNone});
  formats.push_back({5, 1, 40, NonFinite::kNanAllOnes});
  for (const FloatFormat format : formats) {
    if (format.bits() > 8) continue;
    std::vector<Tensor> operands =
        Operands(format, 3, 1 << 13, LongTestsEnabled() ? 1 << 24 : 0);
    for (Tensor& operand : operands) {
      // The first chunk keeps every kind of code.
      for (std::int64_t i = elementwise::kChunkSize; i < operand.size(); ++i) {
        if (!(std::abs(OracleValue(format, operand.GetCode(i))) <
              std::ldexp(1, 31 - format.bias))) {
          operand.SetCode(i, 1);
        }
      }
    }
    for (const Overflow overflow :
         {Overflow::kNonFinite, Overflow::kSaturate}) {
      const Policy policy = {.overflow = overflow};
      const Tensor expected =
          Must(elementwise::ApplyPlainly(kFma, operands, policy));
      for (const Isa isa : SupportedIsas()) {
        EXPECT_TRUE(SameBytes(
            Must(ApplyElementwise(kFma, operands, policy, {.isa = isa})),
            expected))
            << ElementType(format).name() << " " << IsaName(isa);
      }
    }
  }
}

// A product that lies on a tie, beside an addend too small for f32 to hold
// both.
TEST(Kernels, RoundFusedSumsOnce) {
  for (const FloatFormat format : {kF16, kF8E5M2}) {
    const double odd = 1 + std::ldexp(1, -format.mantissa_bits);
    const double tiny = std::ldexp(1, format.quantum_exponent());
    std::vector<double> addends(32, -tiny);
    addends[0] = tiny;
    const std::vector<Tensor> operands = {Floats(format, {}, {odd * 128}),
                                          Floats(format, {}, {192}),
                                          Floats(format, {32}, addends)};
    const Tensor expected = Must(elementwise::ApplyPlainly(kFma, operands));
    EXPECT_EQ(expected.GetCode(0), expected.GetCode(1) + 1);
    for (const Isa isa : SupportedIsas()) {
      EXPECT_TRUE(SameBytes(
          Must(ApplyElementwise(kFma, operands, {}, {.isa = isa})), expected));
    }
  }
}

// Few sums of a chunk lie beside a tie, so that they are found one by one.
TEST(Kernels, FindTheFusedSumsOfHalvesThatRoundTwice) {
  // A normal and a subnormal addend, both odd. Each product is half their step,
  // less a part that f32 loses.
  const double cases[][3] = {{0x1.004p0, 0x1.ff8p-1, 0x1.004p11},
                             {0x1.004p-13, 0x1.ff8p-13, 0x1.008p-15},
                             {INFINITY, 0, 1}};
  constexpr std::int64_t kCount = 4 * elementwise::kChunkSize - 8;
  std::vector<double> values[3];
  for (int k = 0; k < 3; ++k) {
    values[k].assign(kCount, 1.25 + k);
    for (std::int64_t i = 0; i < kCount; i += 41) {
      values[k][i] = cases[i % 3][k] * (i % 2 == 0 || k == 1 ? 1 : -1);
    }
  }
  const std::vector<Tensor> operands = {Floats(kF16, {kCount}, values[0]),
                                        Floats(kF16, {kCount}, values[1]),
                                        Floats(kF16, {kCount}, values[2])};
  const Tensor expected = Must(elementwise::ApplyPlainly(kFma, operands));
  EXPECT_EQ(expected.GetDouble(0), cases[0][2]);
  EXPECT_EQ(expected.GetDouble(82), cases[1][2]);
  for (const Isa isa : SupportedIsas()) {
    EXPECT_TRUE(SameBytes(
        Must(ApplyElementwise(kFma, operands, {}, {.isa = isa})), expected));
  }
}

TEST(Kernels, ShareLargeTensorsAndScalarsAmongThreads) {
  const Tensor x = RandomCodes(kBF16, {3, 50001}, 1);
  const Tensor scalar = Floats(kBF16, {}, {1.5});
  const Tensor difference = Must(elementwise::ApplyPlainly(
      kSubtract, {{Floats(kBF16, x.shape(), std::vector(x.size(), 1.5)), x}}));
  const Tensor cube_root = Must(elementwise::ApplyPlainly(kCbrt, {{x}}));
  for (const Execution& execution : AllExecutions()) {
    EXPECT_TRUE(SameBytes(
        Must(ApplyElementwise(kSubtract, {{scalar, x}}, {}, execution)),
        difference));
    EXPECT_TRUE(SameBytes(Must(ApplyElementwise(kCbrt, {{x}}, {}, execution)),
                          cube_root));
  }
}

// f64 has the range and the precision to round these twice without harm, and
// f32 only just does. The long tests take every pair.
TEST(Kernels, RoundSixteenBitFormatsOnce) {
  for (const FloatFormat format : {kBF16, kF16}) {
    const Tensor all = Operands(format, 1, 0, 1 << 16)[0];
    const Tensor all_wide = Must(Convert(all, kF64));
    // The sign of one operand adds nothing.
    for (std::uint64_t code = 0; code < 1 << 15;
         code += LongTestsEnabled() ? 1 : 251) {
      const Tensor one = Must(Tensor::FromCodes(format, {}, {code}));
      const Tensor one_wide = Must(Convert(one, kF64));
      for (const Elementwise op : {kAdd, kMultiply, kDivide}) {
        const Tensor wide = Must(ApplyElementwise(op, {{all_wide, one_wide}}));
        ASSERT_TRUE(SameBytes(Must(ApplyElementwise(op, {{all, one}})),
                              Must(Convert(wide, format))))
            << ElementwiseName(op) << " " << code;
      }
    }
  }
}

TEST(Kernels, IgnoreTheCallersRoundingMode) {
  const std::vector<Tensor> operands = Operands(kF32, 2, 300);
  for (const Elementwise op : {kAdd, kDivide, kPow}) {
    const Tensor expected = Must(ApplyElementwise(op, operands));
    std::fesetround(FE_UPWARD);
    const Tensor actual = Must(ApplyElementwise(op, operands));
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(SameBytes(actual, expected));
  }
}

struct Case {
  Elementwise op;
  ElementType type;
  std::vector<std::vector<double>> operands;
  std::vector<double> expected;
};

void ExpectCases(const std::vector<Case>& cases) {
  for (const auto& [op, type, values, expected] : cases) {
    const Shape shape = {std::ssize(expected)};
    std::vector<Tensor> operands;
    operands.reserve(values.size());
    for (const auto& x : values) operands.push_back(Floats(type, shape, x));
    const Tensor result = Must(ApplyElementwise(op, operands));
    EXPECT_TRUE(
        SameBits(result, Floats(result.element_type(), shape, expected)))
        << ElementwiseName(op) << " " << type.name();
  }
}

TEST(Elementwise, Integers) {
  constexpr ElementType kI4 = ElementType::Signed(4);
  ExpectCases({
      {kAdd, kI4, {{7, -8}, {1, -1}}, {-8, 7}},
      {kAdd, kBool, {{1, 0}, {1, 0}}, {1, 0}},
      {kNot, kBool, {{1, 0}}, {0, 1}},
      {kDivide, kI8, {{-7, 5, -128}, {2, 0, -1}}, {-3, -1, -128}},
      {kDivide, kU8, {{200, 5}, {3, 0}}, {66, 255}},
      {kRemainder, kI8, {{-7, 5, -128}, {2, 0, -1}}, {-1, 5, 0}},
      {kCeilDivide, kI32, {{7, -7, -7}, {2, 2, -2}}, {4, -3, 4}},
      {kFloorDivide, kI32, {{7, -7, -7}, {2, 2, -2}}, {3, -4, 3}},
      {kPow, kI8, {{3, 2, -1, 0}, {5, -1, -3, 0}}, {-13, 0, -1, 1}},
      {kAbs, kI4, {{-8, -3}}, {-8, 3}},
      {kSign, kI16, {{-9, 0, 9}}, {-1, 0, 1}},
      {kMaximum, kU8, {{200}, {100}}, {200}},
      {kShiftLeft, kI4, {{3, 1, 1}, {2, 4, -1}}, {-4, 0, 0}},
      {kShiftRightLogical, kI4, {{-8, -1}, {1, 4}}, {4, 0}},
      {kShiftRightArithmetic, kU8, {{128, 128}, {1, 9}}, {192, 255}},
      {kPopulationCount, kI4, {{-1, 5}}, {4, 2}},
      {kCountLeadingZeros, kI4, {{0, 1, -1}}, {4, 3, 0}},
      {kCountTrailingZeros, kI64, {{0, 8}}, {64, 3}},
      {kMultiplyHigh, kI8, {{-128, 100}, {127, 100}}, {-64, 39}},
      {kMultiplyHigh, kU64, {{0x1p63}, {6}}, {3}},
  });
}

TEST(Elementwise, Floats) {
  ExpectCases({
      {kMaximum,
       kF16,
       {{-0.0, 0, kNan, 1}, {0, -0.0, 1, kNan}},
       {0, 0, kNan, kNan}},
      {kMinimum, kF16, {{-0.0, 0, 2}, {0, -0.0, 1}}, {-0.0, -0.0, 1}},
      {kNegate, kF8E4M3FNUZ, {{0, kNan, 2}}, {0, kNan, -2}},
      {kNegate, kF8E8M0FNU, {{2}}, {kNan}},
      {kCopySign, kF4E2M1FN, {{3, -3}, {-0.0, 1}}, {-3, 3}},
      {kSign, kF32, {{-0.0, -kInf, 0.1, kNan}}, {-0.0, -1, 1, kNan}},
      {kNextAfter,
       kF8E5M2,
       {{0, 0, 57344, 1}, {-1, -0.0, kInf, kNan}},
       {-0x1p-16, -0.0, kInf, kNan}},
      {kEqual, kBF16, {{0, kNan}, {-0.0, kNan}}, {1, 0}},
      {kNotEqual, kBF16, {{0, kNan}, {-0.0, kNan}}, {0, 1}},
      {kGreaterEqual,
       kF64,
       {{2, kInf, kNan, 1}, {1, kInf, 1, 2}},
       {1, 1, 0, 0}},
      {kUnordered, kF32, {{1, kNan}, {kInf, 1}}, {0, 1}},
      {kTotalOrderLess,
       kF32,
       {{-kNan, -0.0, kInf, -1}, {-kInf, 0, kNan, -2}},
       {1, 1, 1, 0}},
      {kIsNormal, kF16, {{0, 0x1p-15, 0x1p-14, kInf}}, {0, 0, 1, 0}},
      {kIsFinite, kF8E4M3FN, {{448, kNan}}, {1, 0}},
      {kIsNegativeInf, kF32, {{-kInf, kInf, -kNan}}, {1, 0, 0}},
  });
}

TEST(Elementwise, RefusesWhatAnOpDoesNotTake) {
  const Tensor x = Floats(kF32, {2}, {1, 2});
  const Tensor n = Ints(kI32, {2}, {1, 2});
  EXPECT_TRUE(FailsWith(ApplyElementwise(kAdd, {{x}}), "takes 2 operands"));
  EXPECT_TRUE(FailsWith(ApplyElementwise(kAdd, {{x, n}}), "f32 and i32"));
  EXPECT_TRUE(
      FailsWith(ApplyElementwise(kExp, {{n}}), "exp does not take i32"));
  EXPECT_TRUE(FailsWith(ApplyElementwise(kSelect, {{n, x, x}}), "i1, not i32"));
  EXPECT_TRUE(FailsWith(ApplyElementwise(kAdd, {{x, Floats(kF32, {1}, {1})}}),
                        "one shape"));
  EXPECT_TRUE(FailsWith(
      ApplyElementwise(kAdd, {{x, x}}, {.rounding = Rounding::kStochastic}),
      "random bits"));
}

TEST(Elementwise, TakesEmptyTensors) {
  const Tensor empty = Floats(kF32, {0, 3}, {});
  const Tensor sum =
      Must(ApplyElementwise(kAdd, {{Floats(kF32, {}, {1}), empty}}));
  EXPECT_EQ(sum.type(), empty.type());
}

}  // namespace
}  // namespace mxref::testing
