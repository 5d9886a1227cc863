#include "numerics/math/special_functions.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/rounding.h"
#include "numerics/math/real.h"

namespace mxref::math {
namespace {

constexpr Unrounded kNan = {Category::kNan};
constexpr Unrounded kInfinity = {Category::kInfinite};

constexpr Unrounded kHalf = {.significand = 1, .exponent = -1};
// Finite, but beyond every format on either side, and the number just below 1.
constexpr Unrounded kHuge = {
    .significand = ~std::uint64_t{0}, .exponent = 4096, .sticky = true};
constexpr Unrounded kTiny = {
    .significand = ~std::uint64_t{0}, .exponent = -4096, .sticky = true};
constexpr Unrounded kAlmostOne = {
    .significand = ~std::uint64_t{0}, .exponent = -64, .sticky = true};

// What an evaluation may lose to its roundings and its conditioning.
constexpr int kGuardBits = 96;
// Enough to see any f64 beside 1.
constexpr int kMaxAccuracy = 1536;

// Ziv's strategy: evaluates ever more precisely until the first 64 bits are
// certain. The result must not be a binary fraction. Only a zeta whose first
// term is one, and dwarfs the rest, stays undecided; the rest is positive.
template <typename Approximate>
Unrounded Refine(Approximate approximate) {
  for (int accuracy = 96;; accuracy *= 2) {
    const Real value = approximate(accuracy + kGuardBits);
    if (accuracy >= kMaxAccuracy || !mpfr_regular_p(value.get()) ||
        mpfr_can_round(value.get(), accuracy, MPFR_RNDN, MPFR_RNDZ, 64)) {
      return Truncate(value.get(), /*inexact=*/true);
    }
  }
}

Order CompareTo(Unrounded x, int value) {
  return ExactCompare(x, ExactInteger(value));
}

Unrounded Abs(Unrounded x) { return x.negative ? ExactNegate(x) : x; }

Unrounded WithSignOf(Unrounded magnitude, Unrounded sign) {
  magnitude.negative = sign.negative;
  return magnitude;
}

bool IsInteger(const Real& x) { return mpfr_integer_p(x.get()) != 0; }

bool IsEven(const Real& x) { return IsInteger(x / 2); }

Real Pow(const Real& x, const Real& y) { return x.Apply(mpfr_pow, y.get()); }

// Newton's method from below, where erf's concavity keeps it.
Real ApproximateErfInv(const Real& x) {
  const Real half_root_pi = Real::Pi(x.precision()).Apply(mpfr_sqrt) / 2;
  Real y = half_root_pi * (-(-x * x).Apply(mpfr_log1p)).Apply(mpfr_sqrt);
  while (true) {
    const Real step =
        (x - y.Apply(mpfr_erf)) * half_root_pi * (y * y).Apply(mpfr_exp);
    y = y + step;
    if (step.exponent() < y.exponent() - x.precision() / 2) return y;
  }
}

// For 0 < y < 2: Newton's method on log(erfc) from above, where its concavity
// keeps it.
Real ApproximateErfcInv(const Real& y) {
  if (y > 1) return -ApproximateErfcInv(-y + 2);
  const Real half_root_pi = Real::Pi(y.precision()).Apply(mpfr_sqrt) / 2;
  Real x = (-y.Apply(mpfr_log)).Apply(mpfr_sqrt);
  while (true) {
    const Real tail = x.Apply(mpfr_erfc);
    const Real step = (tail / y).Apply(mpfr_log) * tail * half_root_pi *
                      (x * x).Apply(mpfr_exp);
    x = x + step;
    if (step.exponent() < x.exponent() - x.precision() / 2) return x;
  }
}

// The definition, or the asymptotic series where exp(x^2) is out of reach.
Real ApproximateErfcx(const Real& x) {
  if (x < 64) return x.Apply(mpfr_erfc) * (x * x).Apply(mpfr_exp);
  Real term(1, x.precision());
  Real sum = term;
  for (std::int64_t k = 1; !term.IsNegligibleBeside(sum); ++k) {
    term = -term * (2 * k - 1) / (x * x * 2);
    sum = sum + term;
  }
  return sum / (x * Real::Pi(x.precision()).Apply(mpfr_sqrt));
}

Real BesselSeries(int order, const Real& x) {
  Real term = order == 0 ? Real(1, x.precision()) : x / 2;
  Real sum = term;
  for (std::int64_t k = 1; !term.IsNegligibleBeside(sum); ++k) {
    term = term * x * x / (4 * k * (k + order));
    sum = sum + term;
  }
  return sum;
}

// The power series, or the asymptotic one once its error, exp(-2x), is small.
Real ApproximateBesselI1e(const Real& x) {
  if (x < x.precision()) return BesselSeries(1, x) * (-x).Apply(mpfr_exp);
  Real term(1, x.precision());
  Real sum = term;
  for (std::int64_t k = 1; !term.IsNegligibleBeside(sum); ++k) {
    term = term * ((2 * k - 1) * (2 * k - 1) - 4) / (x * (8 * k));
    sum = sum + term;
  }
  return sum / (Real::Pi(x.precision()) * x * 2).Apply(mpfr_sqrt);
}

// The sum of ((q + k) / unit)^-s for q > 0: term by term, until the
// Euler-Maclaurin series for the rest converges quickly.
Real PositiveZeta(const Real& s, Real q, const Real& unit) {
  const int precision = s.precision();
  Real sum(0, precision);
  for (; q * 2 < s + precision; q = q + 1) {
    const Real term = Pow(q / unit, -s);
    sum = sum + term;
    if ((term * (q / (s - 1) + 1)).IsNegligibleBeside(sum)) return sum;
  }
  const Real first = Pow(q / unit, -s);
  sum = sum + first * q / (s - 1) + first / 2;
  const Real period = Real::Pi(precision) * q * 2;
  Real term = first * s * q * 2 / (period * period);
  Real zeta(0, precision);
  for (int j = 2; !term.IsNegligibleBeside(sum); j += 2) {
    mpfr_zeta_ui(zeta.get(), j, MPFR_RNDN);
    sum = sum + term * zeta;
    term = -term * (s + (j - 1)) * (s + j) / (period * period);
  }
  return sum;
}

// For a negative `q`, which is no integer, `s` is one. The negative terms then
// sum to a difference of two zetas.
Real Zeta(const Real& s, const Real& q, const Real& unit) {
  if (q > 0) return PositiveZeta(s, q, unit);
  const Real above = q - q.Apply(mpfr_rint_floor);
  const Real below = q.Apply(mpfr_rint_ceil) - q;
  const Real beyond = PositiveZeta(s, -q + 1, unit);
  if (IsEven(s)) {
    return PositiveZeta(s, above, unit) + PositiveZeta(s, below, unit) - beyond;
  }
  if (mpfr_equal_p(above.get(), below.get())) return beyond;
  return PositiveZeta(s, above, unit) - PositiveZeta(s, below, unit) + beyond;
}

// The result where no sum is needed, for an s > 1.
std::optional<Unrounded> ZetaSpecialCase(const Real& s, const Real& q) {
  if (mpfr_nan_p(q.get())) return kNan;
  if (mpfr_inf_p(q.get())) return q > 0 ? Unrounded{} : kNan;
  if (!(q > 0)) {
    if (!IsInteger(s)) return kNan;
    if (IsInteger(q)) return IsEven(s) ? kInfinity : kNan;
  }
  if (!mpfr_inf_p(s.get())) return std::nullopt;
  return Truncate(Pow(q, -s).get(), /*inexact=*/false);
}

// The bits that raising to the power `s` loses.
int PowerLoss(Unrounded s) {
  return static_cast<int>(std::max<std::int64_t>(Real(s, 64).exponent(), 0));
}

}  // namespace

Unrounded Logistic(Unrounded x) {
  if (x.category == Category::kNan) return kNan;
  if (x.category == Category::kInfinite)
    return ExactInteger(x.negative ? 0 : 1);
  if (x.is_zero()) return kHalf;
  if (CompareTo(x, 64) == Order::kGreater) return kAlmostOne;
  return Refine([&](int precision) {
    return Real(1, precision) / ((-Real(x, precision)).Apply(mpfr_exp) + 1);
  });
}

Unrounded ErfInv(Unrounded x) {
  if (x.is_zero()) return x;
  const Order order = CompareTo(Abs(x), 1);
  if (order == Order::kEqual) return WithSignOf(kInfinity, x);
  if (order != Order::kLess) return kNan;
  return WithSignOf(Refine([&](int precision) {
                      return ApproximateErfInv(Real(Abs(x), precision));
                    }),
                    x);
}

Unrounded BesselI1e(Unrounded x) {
  if (x.category == Category::kNan) return kNan;
  if (x.is_zero() || x.category == Category::kInfinite)
    return WithSignOf({}, x);
  return WithSignOf(Refine([&](int precision) {
                      return ApproximateBesselI1e(Real(Abs(x), precision));
                    }),
                    x);
}

Unrounded BesselI(int order, Unrounded x) {
  if (x.category == Category::kNan) return kNan;
  if (x.is_zero()) return order == 0 ? ExactInteger(1) : x;
  Unrounded result = x.category == Category::kInfinite ? kInfinity : kHuge;
  if (CompareTo(Abs(x), 800) == Order::kLess) {
    result = Refine([&](int precision) {
      return BesselSeries(order, Real(Abs(x), precision));
    });
  }
  return order == 0 ? result : WithSignOf(result, x);
}

Unrounded Erfcx(Unrounded x) {
  if (x.category == Category::kNan) return kNan;
  if (x.category == Category::kInfinite) {
    return x.negative ? kInfinity : Unrounded{};
  }
  if (x.is_zero()) return ExactInteger(1);
  if (CompareTo(x, -32) == Order::kLess) return kHuge;
  return Refine(
      [&](int precision) { return ApproximateErfcx(Real(x, precision)); });
}

Unrounded ErfcInv(Unrounded x) {
  if (x.is_zero()) return kInfinity;
  if (CompareTo(x, 1) == Order::kEqual) return {};
  if (CompareTo(x, 2) == Order::kEqual) return ExactNegate(kInfinity);
  if (x.negative || CompareTo(x, 2) != Order::kLess) return kNan;
  return Refine(
      [&](int precision) { return ApproximateErfcInv(Real(x, precision)); });
}

Unrounded NormalCdf(Unrounded x) {
  if (x.category == Category::kNan) return kNan;
  if (x.category == Category::kInfinite)
    return ExactInteger(x.negative ? 0 : 1);
  if (x.is_zero()) return kHalf;
  if (CompareTo(x, 10) == Order::kGreater) return kAlmostOne;
  if (CompareTo(x, -40) == Order::kLess) return kTiny;
  return Refine([&](int precision) {
    const Real root_two = Real(2, precision).Apply(mpfr_sqrt);
    return (-Real(x, precision) / root_two).Apply(mpfr_erfc) / 2;
  });
}

Unrounded NormalCdfInv(Unrounded x) {
  if (x.is_zero()) return ExactNegate(kInfinity);
  if (CompareTo(x, 1) == Order::kEqual) return kInfinity;
  if (x.negative || CompareTo(x, 1) != Order::kLess) return kNan;
  if (ExactCompare(x, kHalf) == Order::kEqual) return {};
  return Refine([&](int precision) {
    return -ApproximateErfcInv(Real(x, precision) * 2) *
           Real(2, precision).Apply(mpfr_sqrt);
  });
}

Unrounded HurwitzZeta(Unrounded s, Unrounded q) {
  const Order order = CompareTo(s, 1);
  if (order == Order::kEqual) return kInfinity;
  if (order != Order::kGreater) return kNan;
  if (const auto special = ZetaSpecialCase(Real(s, 64), Real(q, 64))) {
    return *special;
  }
  return Refine([&](int precision) {
    precision += PowerLoss(s);
    return Zeta(Real(s, precision), Real(q, precision), Real(1, precision));
  });
}

Unrounded Polygamma(Unrounded n, Unrounded x) {
  if (n.negative || !IsInteger(Real(n, 64))) return kNan;
  // (-1)^(n + 1) n! zeta(n + 1, x). The factorial goes into each term, where
  // it cannot overflow before the term does.
  std::optional<Unrounded> result =
      ZetaSpecialCase(Real(n, 64 + PowerLoss(n)) + 1, Real(x, 64));
  if (!result) {
    result = Refine([&](int precision) {
      precision += PowerLoss(n);
      const Real s = Real(n, precision) + 1;
      const Real unit = (s.Apply(mpfr_lngamma) / s).Apply(mpfr_exp);
      return Zeta(s, Real(x, precision), unit);
    });
  }
  const bool negate = result->category != Category::kNan && IsEven(Real(n, 64));
  return negate ? ExactNegate(*result) : *result;
}

}  // namespace mxref::math
