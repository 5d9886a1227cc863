#include "mxref/numerics/scalar.h"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "tests/numerics/scalar/oracle.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

static_assert(sizeof(F4E2M1FN) == 1 && sizeof(BF16) == 2 && sizeof(TF32) == 4);
static_assert(std::is_trivial_v<BF16>);
static_assert(!std::is_convertible_v<float, BF16> &&
              !std::is_convertible_v<BF16, float>);

// Each of these goes wrong if it is rounded to f32 or f64 on the way.
static_assert(BF16(1 + 0x1p-8 + 0x1p-40) == 1 + 0x1p-7);
static_assert(BF16((std::int64_t{257} << 54) + 1) == 0x1.02p62);
static_assert(F64(INT64_MAX) > INT64_MAX && F64(INT64_MIN) == INT64_MIN);
static_assert(Add<BF16>(257, 1e-300) == 258);
static_assert(*F16::Parse("2049.000000000000000000000001") == 2050);

static_assert(F32(UINT64_MAX, {.rounding = Rounding::kTowardZero}) <
              UINT64_MAX);
static_assert(static_cast<int>(F16(-2.75)) == -2 && !F16(-0.0));
static_assert(F4E2M1FN::FromBits(0xf7) == 6 && (-F16(0)).is_negative());
static_assert(F16(0) == F16(-0.0) && F16(NAN) != F16(NAN) && !(F16(NAN) <= 1));

template <typename Ours, typename Host>
constexpr bool SameLimits() {
  using A = std::numeric_limits<Ours>;
  using B = std::numeric_limits<Host>;
  return A::min() == B::min() && A::max() == B::max() &&
         A::lowest() == B::lowest() && A::epsilon() == B::epsilon() &&
         A::denorm_min() == B::denorm_min() && A::infinity() == B::infinity() &&
         A::digits == B::digits && A::digits10 == B::digits10 &&
         A::max_digits10 == B::max_digits10 &&
         A::min_exponent == B::min_exponent &&
         A::max_exponent == B::max_exponent &&
         A::min_exponent10 == B::min_exponent10 &&
         A::max_exponent10 == B::max_exponent10 && A::quiet_NaN().is_nan();
}
static_assert(SameLimits<F32, float>() && SameLimits<F64, double>());
static_assert(std::numeric_limits<F8E8M0FNU>::lowest() == 0x1p-127 &&
              std::numeric_limits<F8E8M0FNU>::min() == 0x1p-127);
static_assert(std::numeric_limits<F4E2M1FN>::denorm_min() == 0.5 &&
              !std::numeric_limits<F4E2M1FN>::has_quiet_NaN);

TEST(Scalar, RaisesIeeeFlags) {
  constexpr WithFlags kFlags;
  const F16 inf = std::numeric_limits<F16>::infinity();
  const F16 quiet = std::numeric_limits<F16>::quiet_NaN();
  const F16 signaling = std::numeric_limits<F16>::signaling_NaN();
  const StatusFlags none;
  const StatusFlags invalid = {.invalid = true};
  EXPECT_EQ(Add<F16>(kFlags, 1, 2).flags, none);
  EXPECT_EQ(Add<F16>(kFlags, inf, 1).flags, none);
  EXPECT_EQ(Add<F16>(kFlags, quiet, 1).flags, none);
  EXPECT_EQ(Divide<F16>(kFlags, inf, 0).flags, none);
  EXPECT_EQ(Add<F16>(kFlags, signaling, 1).flags, invalid);
  EXPECT_EQ(Subtract<F16>(kFlags, inf, inf).flags, invalid);
  EXPECT_EQ(Fma<F16>(kFlags, inf, 0, 1).flags, invalid);
  EXPECT_EQ(Divide<F16>(kFlags, 0, 0).flags, invalid);
  EXPECT_EQ(Sqrt<F16>(kFlags, -1).flags, invalid);
  EXPECT_EQ(Cast<F4E2M1FN>(kFlags, quiet).flags, invalid);
  EXPECT_EQ(Divide<F16>(kFlags, 1, 0).flags,
            StatusFlags{.divide_by_zero = true});
  EXPECT_EQ(Multiply<F16>(kFlags, 1e-5, 1e-5).flags,
            (StatusFlags{.underflow = true, .inexact = true}));
}

TEST(Scalar, StochasticRoundingIsUnbiased) {
  double sum = 0;
  for (std::uint32_t bits = 0; bits < 256; ++bits) {
    sum += static_cast<double>(Divide<F4E2M1FN>(
        -75, 16, {.rounding = Rounding::kStochastic}, {bits, 8}));
  }
  EXPECT_EQ(sum / 256, -75.0 / 16);
}

TEST(Scalar, HashesAndPrints) {
  const std::unordered_set<F16> set = {F16(0), F16(-0.0), F16(1), F16(-1)};
  EXPECT_EQ(set.size(), 3U);
  std::ostringstream stream;
  stream << F8E4M3FN(448) << " " << BF16(0.1) << " " << F16(-0.0) << " "
         << F16(1e-7) << " " << F16(-1e9) << " " << F8E8M0FNU(-1);
  EXPECT_EQ(stream.str(), "448 0.1 -0 1e-07 -inf nan");
}

TEST(Scalar, NeighboursHaveNothingBetweenThem) {
  for (const FloatFormat format : TestFormats()) {
    if (format.bits() > 8) continue;
    const std::uint64_t count = std::uint64_t{1} << format.bits();
    for (std::uint64_t code = 0; code < count; ++code) {
      const double value = OracleValue(format, code);
      double above = NAN;
      double below = NAN;
      for (std::uint64_t other = 0; other < count; ++other) {
        const double x = OracleValue(format, other);
        if (x > value) above = std::fmin(above, x);
        if (x < value) below = std::fmax(below, x);
      }
      if (!std::isnan(above)) {
        ASSERT_EQ(OracleValue(format, NextUp(format, code)), above);
        ASSERT_EQ(UlpDistance(format, NextUp(format, code), code), 1U);
      }
      if (!std::isnan(below)) {
        ASSERT_EQ(OracleValue(format, NextDown(format, code)), below);
      }
    }
  }
  EXPECT_TRUE(F8E4M3FN(448).next_up().is_nan());
  EXPECT_EQ(F4E2M1FN(-6).next_down(), -6);
  EXPECT_EQ(UlpDistance(F64(-INFINITY), F64(INFINITY)), 0xffe0000000000000);
  EXPECT_EQ(UlpDistance(F16(NAN), F16(1)), UINT64_MAX);
}

double ParseByMpfr(FloatFormat format, const std::string& text, Rounding mode) {
  return OracleResult([&](mpfr_ptr result) {
           return mpfr_strtofr(result, text.c_str(), nullptr, 0, MPFR_RNDZ);
         })
      .Rounded(format, mode);
}

// Whether a decimal of `digits` digits on either side of `value` rounds to it.
bool HasShorterText(FloatFormat format, double value, int digits) {
  MPFR_DECL_INIT(x, 53);
  mpfr_set_d(x, value, MPFR_RNDN);
  for (const mpfr_rnd_t side : {MPFR_RNDZ, MPFR_RNDA}) {
    std::string text(40, '\0');
    text.resize(
        mpfr_snprintf(text.data(), text.size(), "%.*R*e", digits - 1, side, x));
    if (ParseByMpfr(format, text, Rounding::kNearestEven) == value) return true;
  }
  return false;
}

TEST(FloatText, PrintsTheShortestTextThatParsesBack) {
  for (const FloatFormat format : TestFormats()) {
    const Tensor codes = Operands(format, 1, 300, 1 << 8)[0];
    for (std::int64_t i = 0; i < codes.size(); ++i) {
      const double value = OracleValue(format, codes.GetCode(i));
      const std::string text = FloatToString(format, codes.GetCode(i));
      ASSERT_TRUE(
          SameValue(ParseByMpfr(format, text, Rounding::kNearestEven), value))
          << text;
      // An integer written out gains nothing from fewer significant digits.
      if (text.find('.') == std::string::npos) continue;
      std::string digits = text.substr(0, text.find('e'));
      std::erase(digits, '.');
      const auto count =
          static_cast<int>(digits.size() - digits.find_first_not_of("-0"));
      const bool largest = (codes.GetCode(i) & format.magnitude_mask()) ==
                           format.max_finite_code();
      if (count > 1 && !largest) {
        ASSERT_FALSE(HasShorterText(format, value, count - 1)) << text;
      }
    }
  }
}

TEST(FloatText, ParsesAsMpfrDoes) {
  std::vector<std::string> texts = {"0",
                                    "-0.0",
                                    ".5",
                                    "5.",
                                    "+1E3",
                                    "1e999999",
                                    "-1e-999999",
                                    "0x1.8p-2",
                                    "0XFFp4",
                                    "-Infinity",
                                    "NaN",
                                    "2.4703282292062328e-324",
                                    "0." + std::string(2000, '0') + "1e2001",
                                    "1." + std::string(2000, '0') + "1",
                                    std::string(2000, '9') + "e-2000",
                                    "0x0." + std::string(2000, 'f')};
  for (const double value : Values(Operands(kF64, 1, 60)[0])) {
    texts.push_back(absl::StrFormat("%.*e", texts.size() % 30, value));
  }
  for (const FloatFormat format : {kF64, kF32, kF8E4M3FN, kF8E8M0FNU}) {
    for (const std::string& text : texts) {
      for (const Rounding mode : kModes) {
        const auto parsed = ParseFloat(format, text, {.rounding = mode});
        ASSERT_TRUE(parsed.has_value()) << text;
        ASSERT_TRUE(SameValue(OracleValue(format, parsed->code),
                              ParseByMpfr(format, text, mode)))
            << text;
      }
    }
  }
}

TEST(FloatText, RefusesAnythingElse) {
  for (const char* text : {"", "-", ".", "e3", "1e", "1e+", " 1", "1 ", "1.2.3",
                           "+-1", "0x", "1f", "infinit", "1,5"}) {
    EXPECT_FALSE(ParseFloat(kF32, text).has_value()) << text;
  }
}

}  // namespace
}  // namespace mxref::testing
