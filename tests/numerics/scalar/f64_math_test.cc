// The f64 estimates against MPFR: their error, and the bits that they give.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/rounding.h"
#include "numerics/math/exact_math.h"
#include "numerics/math/f64/estimate.h"
#include "tests/numerics/scalar/oracle.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using enum Elementwise;
using math::f64::Estimates;
using Random = std::mt19937_64;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kMax = std::numeric_limits<double>::max();
constexpr double kMin = std::numeric_limits<double>::denorm_min();

int Logistic(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  mpfr_neg(result, x, mode);
  mpfr_exp(result, result, mode);
  mpfr_add_ui(result, result, 1, mode);
  return mpfr_ui_div(result, 1, result, mode);
}

struct Function {
  Elementwise op;
  MpfrFunction oracle;
  // The magnitudes at which the estimate is of the true value.
  double least;
  double most;
};

std::vector<Function> Functions() {
  return {{kExp, Unary<mpfr_exp>, 0x1p-56, 800},
          {kExp2, Unary<mpfr_exp2>, 0x1p-56, 1100},
          {kExp10, Unary<mpfr_exp10>, 0x1p-56, 340},
          {kExpm1, Unary<mpfr_expm1>, 0x1p-57, 40},
          {kLogistic, Unary<Logistic>, 0x1p-56, 40},
          {kSinh, Unary<mpfr_sinh>, 0x1p-29, 800},
          {kCosh, Unary<mpfr_cosh>, 0x1p-29, 800},
          {kTanh, Unary<mpfr_tanh>, 0x1p-29, 20},
          {kLog, Unary<mpfr_log>, kMin, kMax},
          {kLog2, Unary<mpfr_log2>, kMin, kMax},
          {kLog10, Unary<mpfr_log10>, kMin, kMax},
          {kLog1p, Unary<mpfr_log1p>, 0x1p-57, kMax},
          {kAsinh, Unary<mpfr_asinh>, 0x1p-29, kMax},
          {kAcosh, Unary<mpfr_acosh>, 1, kMax},
          {kAtanh, Unary<mpfr_atanh>, 0x1p-29, 1},
          {kPow, Binary<mpfr_pow>, kMin, kMax},
          {kCbrt, Unary<mpfr_cbrt>, kMin, kMax},
          {kRsqrt, Unary<mpfr_rec_sqrt>, kMin, kMax},
          {kHypot, Binary<mpfr_hypot>, 0x1p-900, 0x1p900},
          {kSin, Unary<mpfr_sin>, 0x1p-29, kMax},
          {kCos, Unary<mpfr_cos>, 0x1p-29, kMax},
          {kTan, Unary<mpfr_tan>, 0x1p-29, kMax},
          {kAsin, Unary<mpfr_asin>, 0x1p-29, 1},
          {kAcos, Unary<mpfr_acos>, kMin, 1},
          {kAtan, Unary<mpfr_atan>, 0x1p-29, kMax},
          {kAtan2, Binary<mpfr_atan2>, 0x1p-900, 0x1p900},
          {kErf, Unary<mpfr_erf>, kMin, 6},
          {kErfc, Unary<mpfr_erfc>, 0x1p-57, 28}};
}

double Uniform(Random& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

// Uniform in its logarithm, with every bit random.
double OfAnySize(Random& random, double least, double most) {
  return std::bit_cast<double>(std::uniform_int_distribution(
      std::bit_cast<std::uint64_t>(least),
      std::bit_cast<std::uint64_t>(most))(random));
}

double WithAnySign(Random& random, double x) {
  return random() % 2 == 0 ? x : -x;
}

double Nudged(Random& random, double x) {
  const double toward = WithAnySign(random, kInf);
  for (auto n = random() % 4; n > 0; --n) x = std::nextafter(x, toward);
  return x;
}

// Of every size, and where the tables' cells meet or a result cancels.
double Magnitude(Random& random) {
  const double steps = std::floor(OfAnySize(random, 1, 0x1p12)) / 2;
  switch (random() % 10) {
    case 0:
      return OfAnySize(random, kMin, kMax);
    case 1:
      return OfAnySize(random, 0x1p-64, 0x1p64);
    case 2:
      return 1 + WithAnySign(random, OfAnySize(random, 0x1p-53, 0.5));
    case 3:
      return Nudged(random, steps / 512);
    case 4:
      return Nudged(random, steps * std::numbers::ln2 / 512);
    case 5:
      return std::floor(OfAnySize(random, 1, 0x1p50)) * std::numbers::pi /
             (random() % 2 == 0 ? 2 : 2048);
    case 6:
      return OfAnySize(random, 1, 1200);
    case 7:
      return OfAnySize(random, 0x1p-13, 0x1p-7);
    default:
      return OfAnySize(random, 0x1p-7, 8);
  }
}

struct Arguments {
  std::vector<double> x;
  std::vector<double> y;

  void Add(double first, double second) {
    x.push_back(first);
    y.push_back(second);
  }
};

// Those at which the estimate is of the true value.
Arguments TameArguments(const Function& function, Random& random,
                        std::int64_t count) {
  Arguments arguments;
  while (std::ssize(arguments.x) < count) {
    const double x = WithAnySign(random, Magnitude(random));
    if (std::abs(x) < function.least || std::abs(x) > function.most ||
        (function.op == kErfc && x < -6) || (function.op == kPow && x == 1)) {
      continue;
    }
    double y = x * WithAnySign(random, OfAnySize(random, 0x1p-14, 0x1p14));
    if (function.op == kPow) {
      if (x < 0) continue;
      y = WithAnySign(random, OfAnySize(random, 0x1p-4, 790)) / std::log(x);
    }
    arguments.Add(x, y);
  }
  return arguments;
}

// Arguments whose results lie on or near a boundary of rounding or of the
// range, and those at which the estimates change their method.
Arguments HardArguments(const Function& function, Random& random,
                        std::int64_t count) {
  const std::vector<double> edges = {0,   kInf, kNan, kMin, 0x1p-1022, kMax,
                                     0.5, 1,    2,    3,    0x1p52,    0x1p53};
  std::vector<double> places = {
      function.least, function.most, 0x1p-1022, 0x1p-54, 0x1p-53, 0x1p-27,
      0x1p-7, 0x1p36, 0x1p60, 6, 23, 1022, 1024, 1074, 1075, std::log(kMax),
      std::log(kMax) + std::log(2), std::log(0x1p-1022), std::log(kMin),
      std::log(kMin) - std::log(2), std::log10(kMax),
      // The nearest of all doubles to a multiple of pi / 2.
      std::ldexp(6381956970095103, 797)};
  places.insert(places.end(), edges.begin(), edges.end());
  const auto any = [&](const std::vector<double>& values) {
    return values[random() % values.size()];
  };
  // A number of a few bits.
  const auto round = [&](int bits, int exponents) {
    return std::ldexp(
        std::floor(OfAnySize(random, 1, std::ldexp(1, bits))),
        static_cast<int>(random() % (2 * exponents + 1)) - exponents);
  };
  const auto argument = [&] {
    const double root = round(17, 20);
    return WithAnySign(
        random,
        any({Magnitude(random), Magnitude(random), Nudged(random, any(places)),
             round(3, 64), round(28, 2), round(4, 1074), root * root,
             root * root * root, Uniform(random, 700, 750),
             Uniform(random, 26, 28), Uniform(random, 5, 40), round(3, 1)}));
  };
  Arguments arguments;
  for (const double x : edges) {
    for (const double y : edges) {
      for (const double sign : {1, -1}) {
        arguments.Add(x, sign * y);
        arguments.Add(-x, sign * y);
      }
      if (TraitsOf(function.op).arity == 1) break;
    }
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = argument();
    const double near_limit =
        any({1024, -1022, -1050, -1074, -1075}) / std::log2(std::abs(x));
    arguments.Add(
        x, function.op == kPow
               ? any({argument(), 2, 0.5, near_limit, std::round(near_limit),
                      std::round(Uniform(random, -4, 12))})
               : any({argument(), x * argument()}));
  }
  return arguments;
}

// Calls visit(begin, count, estimates) for each batch.
void ForEachBatch(Elementwise op, Isa isa, const Arguments& arguments,
                  auto visit) {
  Estimates estimates;
  const std::int64_t size = std::ssize(arguments.x);
  for (std::int64_t i = 0; i < size; i += Estimates::kCapacity) {
    const std::int64_t count = std::min(Estimates::kCapacity, size - i);
    math::f64::FindEstimator(op)(isa, &arguments.x[i], &arguments.y[i], count,
                                 estimates);
    visit(i, count, estimates);
  }
}

// The real error as a part of the claimed one.
double ErrorRatio(mpfr_srcptr truth, const Estimates& estimates,
                  std::int64_t i) {
  if (!mpfr_regular_p(truth)) {
    return SameValue(estimates.high[i], mpfr_get_d(truth, MPFR_RNDN)) ? 0
                                                                      : kInf;
  }
  MPFR_DECL_INIT(error, 128);
  mpfr_mul_2si(error, truth, -estimates.scale[i], MPFR_RNDN);
  mpfr_sub_d(error, error, estimates.high[i], MPFR_RNDN);
  mpfr_sub_d(error, error, estimates.low[i], MPFR_RNDN);
  if (mpfr_zero_p(error)) return 0;
  const double ratio = mpfr_get_d(error, MPFR_RNDN) / estimates.error[i];
  return std::isnan(ratio) ? kInf : std::abs(ratio);
}

class F64Math : public ::testing::TestWithParam<Function> {
 protected:
  // Each round draws this many arguments.
  static constexpr std::int64_t kCount = 8 * Estimates::kCapacity;

  static int Rounds(int in_long_tests) {
    return LongTestsEnabled() ? in_long_tests : 1;
  }

  Random random_;
};

TEST_P(F64Math, KeepsAQuarterOfItsErrorBound) {
  const Function& function = GetParam();
  const std::vector<Isa> isas = SupportedIsas();
  std::vector<Estimates> estimates(isas.size());
  MPFR_DECL_INIT(x, 53);
  MPFR_DECL_INIT(y, 53);
  MPFR_DECL_INIT(truth, 120);
  double worst = 0;
  for (int batch = 0; batch < 8 * Rounds(100); ++batch) {
    const Arguments arguments =
        TameArguments(function, random_, Estimates::kCapacity);
    for (std::size_t k = 0; k < isas.size(); ++k) {
      math::f64::FindEstimator(function.op)(isas[k], arguments.x.data(),
                                            arguments.y.data(),
                                            Estimates::kCapacity, estimates[k]);
    }
    for (std::int64_t i = 0; i < Estimates::kCapacity; ++i) {
      mpfr_set_d(x, arguments.x[i], MPFR_RNDN);
      mpfr_set_d(y, arguments.y[i], MPFR_RNDN);
      function.oracle(truth, x, y, y, MPFR_RNDN);
      for (std::size_t k = 0; k < isas.size(); ++k) {
        worst = std::max(worst, ErrorRatio(truth, estimates[k], i));
        ASSERT_LE(worst, 0.25) << absl::StrFormat(
            "(%a, %a) on %s", arguments.x[i], arguments.y[i], IsaName(isas[k]));
      }
    }
  }
  RecordProperty("worst", absl::StrFormat("%.4f", worst));
}

TEST_P(F64Math, LeavesLittleToMpfr) {
  const Function& function = GetParam();
  Arguments arguments;
  for (const double x : {0.0, kInf, kNan, 1.0, 4.0, 1000.0, 720.0, 1e-310}) {
    for (const double y : {0.0, 1.0, 2.0, 3.0, kInf}) {
      // These are exact or nearly so, in ways that only MPFR tells.
      if ((function.op == kLog10 && x == 1000) ||
          (function.op == kHypot && x == 4 && y == 3) ||
          (function.op == kAtan2 && x < 1)) {
        continue;
      }
      for (int copies = 0; copies < 4; ++copies) {
        arguments.Add(x, y);
        arguments.Add(-x, y);
      }
    }
  }
  for (std::int64_t i = 0; i < kCount; ++i) {
    const double x = WithAnySign(random_, OfAnySize(random_, 0x1p-12, 50));
    arguments.Add(x, Uniform(random_, -8, 8));
    arguments.Add(static_cast<float>(x), 2);
    arguments.Add(WithAnySign(random_, OfAnySize(random_, kMin, kMax)), 0.3);
  }
  for (const Rounding mode : kModes) {
    for (const Isa isa : SupportedIsas()) {
      std::int64_t undecided = 0;
      ForEachBatch(function.op, isa, arguments,
                   [&](std::int64_t, std::int64_t count, const Estimates& all) {
                     std::vector<std::uint64_t> codes(count);
                     math::f64::RoundEstimates(isa, {.rounding = mode}, all,
                                               count, codes.data());
                     undecided +=
                         std::ranges::count(codes, math::f64::kUndecided);
                   });
      EXPECT_LT(undecided, 4) << IsaName(isa) << " " << static_cast<int>(mode);
    }
  }
}

TEST_P(F64Math, GivesThePlainBits) {
  const Function& function = GetParam();
  std::vector<Policy> policies;
  for (const Rounding mode : kModes) {
    policies.push_back({.rounding = mode});
    policies.push_back({.rounding = mode, .overflow = Overflow::kSaturate});
  }
  for (int round = 0; round < Rounds(1000); ++round) {
    const Arguments arguments = round % 4 == 0
                                    ? HardArguments(function, random_, kCount)
                                    : TameArguments(function, random_, kCount);
    const Shape shape = {std::ssize(arguments.x)};
    std::vector<Tensor> operands = {Floats(kF64, shape, arguments.x),
                                    Floats(kF64, shape, arguments.y)};
    // As in the plain kernel, but with one call of MPFR for all the policies.
    std::vector<Unrounded> exact(shape[0]);
    for (std::int64_t i = 0; i < shape[0]; ++i) {
      exact[i] =
          math::ExactMath(function.op, Decode(kF64, operands[0].GetCode(i)),
                          Decode(kF64, operands[1].GetCode(i)));
    }
    operands.resize(TraitsOf(function.op).arity);
    for (const Policy& policy : policies) {
      if (round % 4 != 0 && policy.overflow == Overflow::kSaturate) continue;
      std::vector<std::uint64_t> expected(shape[0]);
      std::ranges::transform(exact, expected.begin(), [&](Unrounded value) {
        return Round(kF64, value, policy).code;
      });
      for (const Isa isa : SupportedIsas()) {
        const Tensor result =
            Must(ApplyElementwise(function.op, operands, policy, {.isa = isa}));
        const auto* codes =
            reinterpret_cast<const std::uint64_t*>(result.data());
        const auto i =
            std::mismatch(expected.begin(), expected.end(), codes).first -
            expected.begin();
        ASSERT_EQ(i, shape[0]) << absl::StrFormat(
            "(%a, %a) gives %x, not %x, on %s under policy %d", arguments.x[i],
            arguments.y[i], codes[i], expected[i], IsaName(isa),
            &policy - policies.data());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, F64Math, ::testing::ValuesIn(Functions()),
                         [](const auto& info) {
                           return std::string(ElementwiseName(info.param.op));
                         });

// A decided estimate must round as both ends of its interval do. These lie on
// and beside ties and numbers of f64, at every limit of the range.
TEST(F64Rounding, DecidesOnlyWhatTheWholeIntervalRoundsTo) {
  Random random;
  Estimates estimates;
  Estimates alone;
  std::int64_t decided = 0;
  constexpr int kBatches = 60;
  for (int batch = 0; batch < kBatches; ++batch) {
    const Policy policy = {
        .rounding = kModes[batch % kModes.size()],
        .overflow = static_cast<Overflow>(batch % 2),
        .subnormals = static_cast<Subnormals>(batch % 3 / 2)};
    std::vector<std::uint64_t> lower;
    std::vector<std::uint64_t> upper;
    for (std::int64_t i = 0; i < Estimates::kCapacity; ++i) {
      // In units of 2^-62, with at most half of the last place below `high`.
      const auto high = static_cast<std::int64_t>(
          (std::uint64_t{1} << 62) +
          ((random() % 5 - 2) << (10 + random() % 50)));
      const std::int64_t half = high > std::int64_t{1} << 62 ? 512 : 256;
      const std::int64_t low =
          (random() % 2 == 0 ? 1 : -1) *
          (random() % 2 == 0 ? random() % 4 : half - random() % 4);
      const std::int64_t error = random() % 3;
      const bool negative = random() % 2 == 0;
      const int scale =
          std::array{0,     1023,  1024,  -1021, -1022,
                     -1023, -1040, -1074, -1075, -1200}[random() % 10];
      const auto nearest = static_cast<double>(high + low);
      const auto rest = high + low - static_cast<std::int64_t>(nearest);
      const double unit = negative ? -0x1p-62 : 0x1p-62;
      estimates.high[i] = nearest * unit;
      estimates.low[i] = static_cast<double>(rest) * unit;
      estimates.error[i] = static_cast<double>(error) * 0x1p-62;
      estimates.scale[i] = scale;
      const auto round = [&](std::uint64_t value) {
        return Round(kF64, {Category::kFinite, negative, value, scale - 62},
                     policy)
            .code;
      };
      lower.push_back(round(high + low - error));
      upper.push_back(round(high + low + error));
    }
    for (const Isa isa : SupportedIsas()) {
      std::vector<std::uint64_t> codes(Estimates::kCapacity);
      const bool all = math::f64::RoundEstimates(
          isa, policy, estimates, Estimates::kCapacity, codes.data());
      EXPECT_EQ(all, std::ranges::count(codes, math::f64::kUndecided) == 0);
      for (std::size_t i = 0; i < codes.size(); ++i) {
        // A batch of nothing but usual cases takes a path of its own.
        alone.high[0] = estimates.high[i];
        alone.low[0] = estimates.low[i];
        alone.error[0] = estimates.error[i];
        alone.scale[0] = estimates.scale[i];
        if (i % 2 == 0) {
          math::f64::RoundEstimates(isa, policy, alone, 1, &codes[i]);
        }
        if (codes[i] == math::f64::kUndecided) continue;
        decided += isa == Isa::kPortable ? 1 : 0;
        ASSERT_TRUE(codes[i] == lower[i] && codes[i] == upper[i])
            << absl::StrFormat("(%a + %a +- %a) 2^%d in batch %d",
                               estimates.high[i], estimates.low[i],
                               estimates.error[i], estimates.scale[i], batch);
      }
    }
  }
  EXPECT_GT(decided, kBatches * Estimates::kCapacity / 2);
}

}  // namespace
}  // namespace mxref::testing
