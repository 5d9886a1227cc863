#include "tests/numerics/scalar/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

constexpr int kPrecision = 80;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::uint64_t Ones(int count) {
  return count == 0 ? 0 : ~std::uint64_t{0} >> (64 - count);
}

double Largest(FloatFormat format) {
  std::uint64_t code = Ones(format.exponent_bits + format.mantissa_bits);
  if (format.non_finite == NonFinite::kIeee) {
    code -= std::uint64_t{1} << format.mantissa_bits;
  }
  if (format.non_finite == NonFinite::kNanAllOnes) --code;
  return OracleValue(format, code);
}

// Rounds a positive number as if the exponent had no upper limit.
double RoundMagnitude(mpfr_ptr x, FloatFormat format, mpfr_rnd_t direction) {
  const mpfr_exp_t lowest = (format.has_zero ? 1 : 0) - format.bias;
  if (!format.has_zero && mpfr_cmp_ui_2exp(x, 1, lowest) < 0) {
    return OracleValue(format, 0);
  }
  if (mpfr_zero_p(x)) return 0;
  const mpfr_exp_t last_place =
      std::max(mpfr_get_exp(x) - 1, lowest) - format.mantissa_bits;
  mpfr_div_2si(x, x, last_place, MPFR_RNDN);
  if (direction == MPFR_RNDNA) {
    mpfr_round(x, x);
  } else {
    mpfr_rint(x, x, direction);
  }
  return std::ldexp(mpfr_get_d(x, MPFR_RNDN),
                    static_cast<int>(std::min<mpfr_exp_t>(last_place, 2000)));
}

mpfr_rnd_t DirectionOfMagnitude(Rounding mode, bool negative) {
  if (mode == Rounding::kNearestEven) return MPFR_RNDN;
  if (mode == Rounding::kNearestAway) return MPFR_RNDNA;
  const Rounding away = negative ? Rounding::kDownward : Rounding::kUpward;
  return mode == away ? MPFR_RNDU : MPFR_RNDD;
}

// `width` bits: all or nearly all zeros or ones, with a short head, or random.
std::uint64_t BoundaryBits(int width, std::mt19937_64& random) {
  const std::uint64_t head = random() << (random() % (width + 1) % 64);
  const std::array<std::uint64_t, 6> choices = {
      0,       random() % 4, ~(random() % 4), head, head + random() % 3 - 1,
      random()};
  return choices[random() % choices.size()] & Ones(width);
}

std::uint64_t BoundaryFloat(FloatFormat format, std::mt19937_64& random) {
  const int bias = format.bias;
  // Near 1; where products underflow; where products overflow; anywhere.
  const std::array<std::uint64_t, 5> fields = {
      bias + random() % 5 - 2, bias + random() % 24 - 16,
      bias / 2 - random() % 8, bias + bias / 2 + random() % 3,
      BoundaryBits(format.exponent_bits, random)};
  const std::uint64_t field =
      fields[random() % fields.size()] & Ones(format.exponent_bits);
  const std::uint64_t sign = random() % 2 << format.exponent_bits;
  return (sign | field) << format.mantissa_bits |
         BoundaryBits(format.mantissa_bits, random);
}

std::uint64_t BoundaryCode(ElementType type, std::mt19937_64& random) {
  if (type.is_float() || type.is_complex()) {
    return BoundaryFloat(type.format(), random);
  }
  // Shift counts, and the ends of the signed range.
  if (random() % 4 == 0) return random() % (type.bits() + 2);
  return BoundaryBits(type.bits(), random) ^
         (random() % 2 << (type.bits() - 1));
}

}  // namespace

std::vector<FloatFormat> TestFormats() {
  std::vector<FloatFormat> formats = {{3, 3, 3, NonFinite::kNone},
                                      {4, 2, 5, NonFinite::kIeee, false},
                                      {9, 30, 255}};
  for (const NamedFormat& named : BuiltInFormats()) {
    formats.push_back(named.format);
  }
  return formats;
}

double OracleValue(FloatFormat format, std::uint64_t code) {
  const int m = format.mantissa_bits;
  const std::uint64_t mantissa = code & Ones(m);
  const std::uint64_t field = (code >> m) & Ones(format.exponent_bits);
  const double sign = (code >> m >> format.exponent_bits) != 0 ? -1 : 1;
  const bool top = field == Ones(format.exponent_bits);
  if (format.non_finite == NonFinite::kIeee && top) {
    return mantissa == 0 ? sign * kInfinity : kNan;
  }
  if ((format.non_finite == NonFinite::kNanAllOnes && top &&
       mantissa == Ones(m)) ||
      (format.non_finite == NonFinite::kNanNegativeZero && sign < 0 &&
       field == 0 && mantissa == 0)) {
    return kNan;
  }
  const bool subnormal = field == 0 && format.has_zero;
  return sign *
         std::ldexp(mantissa + (subnormal ? 0 : Ones(m) + 1),
                    static_cast<int>(field) + subnormal - format.bias - m);
}

bool SameValue(double a, double b) {
  if (std::isnan(a)) return std::isnan(b);
  return a == b && std::signbit(a) == std::signbit(b);
}

OracleResult::OracleResult(const std::function<int(mpfr_ptr)>& compute) {
  mpfr_init2(value_, kPrecision);
  if (compute(value_) == 0 || mpfr_min_prec(value_) == kPrecision) return;
  (mpfr_signbit(value_) ? mpfr_nextbelow : mpfr_nextabove)(value_);
}

double OracleResult::Rounded(FloatFormat format, Rounding mode) const {
  const double largest = Largest(format);
  const bool has_nan = format.non_finite != NonFinite::kNone;
  const bool negative = mpfr_signbit(value_) != 0;
  if (mpfr_nan_p(value_) ||
      (negative && !format.has_sign && !mpfr_zero_p(value_))) {
    return has_nan ? kNan : largest;
  }
  const mpfr_rnd_t direction = DirectionOfMagnitude(mode, negative);
  MPFR_DECL_INIT(x, kPrecision);
  mpfr_abs(x, value_, MPFR_RNDN);
  double magnitude =
      mpfr_inf_p(x) ? kInfinity : RoundMagnitude(x, format, direction);
  if (magnitude > largest) {
    const bool stops = direction == MPFR_RNDD && !mpfr_inf_p(value_);
    const bool ieee = format.non_finite == NonFinite::kIeee;
    magnitude = stops || !has_nan ? largest : (ieee ? kInfinity : kNan);
  }
  const bool unsigned_zero =
      magnitude == 0 && format.non_finite == NonFinite::kNanNegativeZero;
  return negative && format.has_sign && !unsigned_zero ? -magnitude : magnitude;
}

std::vector<Tensor> Operands(ElementType type, int arity, std::int64_t count,
                             std::int64_t limit) {
  const int bits = type.bits();
  const bool all = bits * arity < 32 && (1 << (bits * arity)) <= limit;
  std::mt19937_64 random(bits + arity);
  std::vector<Tensor> operands;
  for (int k = 0; k < arity; ++k) {
    Tensor& x = operands.emplace_back(
        Must(Tensor::Uninitialized(type, {all ? 1 << (bits * arity) : count})));
    for (std::int64_t i = 0; i < x.part_count(); ++i) {
      std::uint64_t code = all ? i >> (k * bits) : BoundaryCode(type, random);
      // Operands that nearly cancel.
      if (!all && k > 0 && random() % 8 == 0) {
        code = operands[0].GetCode(i) + random() % 3 - 1;
        code ^= random() % 2 << ((bits - 1) % 64);
      }
      x.SetCode(i, code);
    }
  }
  return operands;
}

::testing::AssertionResult MatchesMpfr(const MpfrFunction& function,
                                       const std::vector<Tensor>& operands,
                                       const Answers& answers) {
  const FloatFormat from = operands[0].element_type().format();
  const FloatFormat to = answers[0][0].element_type().format();
  MPFR_DECL_INIT(a, 53);
  MPFR_DECL_INIT(b, 53);
  MPFR_DECL_INIT(c, 53);
  const std::array<mpfr_ptr, 3> in = {a, b, c};
  for (std::int64_t i = 0; i < operands[0].size(); ++i) {
    std::array<double, 3> values = {};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      values[k] = OracleValue(from, operands[k].GetCode(i));
      mpfr_set_d(in[k], values[k], MPFR_RNDN);
    }
    bool zero = false;
    const OracleResult exact([&](mpfr_ptr result) {
      const int inexact = function(result, in[0], in[1], in[2], MPFR_RNDZ);
      zero = inexact == 0 && mpfr_zero_p(result);
      return inexact;
    });
    for (std::size_t m = 0; m < kModes.size(); ++m) {
      double expected = exact.Rounded(to, kModes[m]);
      if (zero && kModes[m] == Rounding::kDownward) {  // The sign may differ.
        expected = OracleResult([&](mpfr_ptr result) {
                     return function(result, in[0], in[1], in[2], MPFR_RNDD);
                   }).Rounded(to, kModes[m]);
      }
      for (const Tensor& answer : answers[m]) {
        const double actual = OracleValue(to, answer.GetCode(i));
        if (SameValue(actual, expected)) continue;
        return ::testing::AssertionFailure()
               << absl::StrFormat("%s (%a, %a, %a) in mode %d gives %a, not %a",
                                  answer.element_type().name(), values[0],
                                  values[1], values[2], m, actual, expected);
      }
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace mxref::testing
