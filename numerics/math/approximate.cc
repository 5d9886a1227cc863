// Every function is free of branches, so that it vectorises. Each series is cut
// off below 2^-50 of its sum. The largest error, about 2^-45, arises where exp
// magnifies the rounding of an argument near 100.

#include "numerics/math/approximate.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"

namespace mxref::math {
namespace {

using enum Elementwise;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
// Adding this rounds a number below 2^51 to an integer, left in the low bits.
constexpr double kRounder = 0x1.8p52;

constexpr double Factorial(int n) { return n <= 1 ? 1 : n * Factorial(n - 1); }
constexpr double Alternating(int k) { return k % 2 == 0 ? 1 : -1; }

template <std::size_t kSize, typename Term>
constexpr std::array<double, kSize> Series(Term term) {
  std::array<double, kSize> series = {};
  for (std::size_t k = 0; k < kSize; ++k) series[k] = term(static_cast<int>(k));
  return series;
}

// expm1(x) / x in x; the others, divided by x where odd, in x^2.
constexpr auto kExpm1Series =
    Series<12>([](int k) { return 1 / Factorial(k + 1); });
constexpr auto kAtanhSeries =
    Series<10>([](int k) { return 1.0 / (2 * k + 1); });
constexpr auto kAtanSeries =
    Series<18>([](int k) { return Alternating(k) / (2 * k + 1); });
constexpr auto kSinSeries =
    Series<8>([](int k) { return Alternating(k) / Factorial(2 * k + 1); });
constexpr auto kCosSeries =
    Series<9>([](int k) { return Alternating(k) / Factorial(2 * k); });
constexpr auto kErfSeries = Series<8>([](int k) {
  return 2 * inv_sqrtpi * Alternating(k) / (Factorial(k) * (2 * k + 1));
});

// erfc(x) exp(x^2) (x + 3) in (x - 3) / (x + 3), for x from 0 to 11: the
// interpolant at 19 Chebyshev nodes.
constexpr std::array<double, 19> kScaledErfc = {
    0x1.12f21ddd9f5e1p+0,   -0x1.c44c471baa35cp-1,  0x1.2e326945de55bp-1,
    -0x1.3deb21415eb8fp-2,  0x1.e995f11acbda4p-4,   -0x1.b78993d624adap-6,
    -0x1.3dd3e57a9d7b1p-10, 0x1.8dae3aafb1f2ep-9,   -0x1.1f7901b42cc6ap-11,
    -0x1.22395da33b419p-12, 0x1.c32a48a0f4b39p-14,  0x1.fe2f71fa636c8p-16,
    -0x1.2540a77081092p-16, -0x1.4198e61ea51eap-18, 0x1.713cacaef917ep-19,
    0x1.1fea26c9721e9p-20,  -0x1.5e9a9cb2e6136p-22, -0x1.153254544e355p-22,
    -0x1.8284f1094a1edp-25};

// The terms from kFirst on. Taking them in pairs halves the chain of latencies.
template <std::size_t kFirst = 0, std::size_t kSize>
MXREF_INLINE double Polynomial(const std::array<double, kSize>& terms,
                               double x) {
  if constexpr (kFirst + 1 == kSize) {
    return terms[kFirst];
  } else if constexpr (kFirst + 2 == kSize) {
    return terms[kFirst] + terms[kFirst + 1] * x;
  } else {
    return (terms[kFirst] + terms[kFirst + 1] * x) +
           (x * x) * Polynomial<kFirst + 2>(terms, x);
  }
}

MXREF_INLINE std::uint64_t Bits(double x) {
  return std::bit_cast<std::uint64_t>(x);
}
MXREF_INLINE double Abs(double x) { return __builtin_fabs(x); }
MXREF_INLINE double Sqrt(double x) { return __builtin_sqrt(x); }
MXREF_INLINE double CopySign(double x, double sign) {
  return __builtin_copysign(x, sign);
}
// NaN stays NaN.
MXREF_INLINE double AtMost(double x, double limit) {
  return x > limit ? limit : x;
}

// exp(x) = scale * (1 + excess), where scale is a power of two.
struct Exponential {
  double scale;
  double excess;
};

MXREF_INLINE Exponential SplitExp(double x) {
  constexpr double kLn2High = 0x1.62e42fefa2p-1;
  constexpr double kLn2Low = 0x1.9ef35793c7673p-41;
  x = CopySign(AtMost(Abs(x), 700), x);
  const double rounded = x * log2e + kRounder;
  const double k = rounded - kRounder;
  const double r = (x - k * kLn2High) - k * kLn2Low;
  return {std::bit_cast<double>((Bits(rounded) + kF64.bias) << 52),
          r * Polynomial(kExpm1Series, r)};
}

MXREF_INLINE double Exp(double x) {
  const auto [scale, excess] = SplitExp(x);
  const double limit = x > 0 ? kInfinity : 0;
  return Abs(x) == kInfinity ? limit : scale + scale * excess;
}

MXREF_INLINE double Expm1(double x) {
  const auto [scale, excess] = SplitExp(x);
  return x == kInfinity ? x : CopySign((scale - 1) + scale * excess, x);
}

MXREF_INLINE double Log(double x) {
  // x = 2^k m, with m within a factor of sqrt(2) of 1.
  constexpr auto kOffset = std::bit_cast<std::uint64_t>(1.0) -
                           std::bit_cast<std::uint64_t>(sqrt2 / 2);
  const std::uint64_t field = (Bits(x) + kOffset) >> 52;
  const double k =
      std::bit_cast<double>(Bits(kRounder) + field) - (kRounder + kF64.bias);
  const auto m = std::bit_cast<double>(Bits(x) - ((field - kF64.bias) << 52));
  const double s = (m - 1) / (m + 1);
  const double log = k * ln2 + 2 * s * Polynomial(kAtanhSeries, s * s);
  const double at_edge = x == 0 ? -kInfinity : kUnknown;
  return x > 0 && x < kInfinity ? log : at_edge;
}

MXREF_INLINE double Log1p(double x) {
  const double sum = 1 + x;
  return CopySign(Log(sum) + (x - (sum - 1)) / sum, x);
}

MXREF_INLINE double Pow(double x, double y) {
  const double magnitude = Exp(y * Log(Abs(x)));
  const double rounded = y + kRounder;
  const bool integer = rounded - kRounder == y && Abs(y) < 0x1p50;
  const double sign = std::bit_cast<double>(Bits(x) & (Bits(rounded) << 63));
  const double other = CopySign(1, x) > 0 ? magnitude : kUnknown;
  return integer ? CopySign(magnitude, sign) : other;
}

// sin(x + quarters * pi / 2).
MXREF_INLINE double Sine(double x, std::uint64_t quarters) {
  // pi / 2 in three parts. The first two times a 20-bit integer are exact.
  constexpr double kHigh = 0x1.921fb544p+0;
  constexpr double kMiddle = 0x1.0b4611a6p-34;
  constexpr double kLow = 0x1.3198a2e037073p-69;
  const double rounded = x * (2 / pi) + kRounder;
  const double k = rounded - kRounder;
  const double r = ((x - k * kHigh) - k * kMiddle) - k * kLow;
  quarters += Bits(rounded);
  const double sine = r * Polynomial(kSinSeries, r * r);
  const double cosine = Polynomial(kCosSeries, r * r);
  const std::uint64_t bits =
      Bits((quarters & 1) != 0 ? cosine : sine) ^ ((quarters >> 1) << 63);
  return Abs(x) < 0x1p20 ? std::bit_cast<double>(bits) : kUnknown;
}

MXREF_INLINE double Atan2(double y, double x) {
  const bool steep = Abs(y) > Abs(x);
  const double small = steep ? Abs(x) : Abs(y);
  const double large = steep ? Abs(y) : Abs(x);
  // Past pi / 8, the angle is measured from the diagonal.
  const bool turned = small > (sqrt2 - 1) * large;
  const double t =
      (turned ? small - large : small) / (turned ? small + large : large);
  double angle = (turned ? pi / 4 : 0) + t * Polynomial(kAtanSeries, t * t);
  angle = steep ? pi / 2 - angle : angle;
  return CopySign(x < 0 ? pi - angle : angle, y);
}

MXREF_INLINE double Sinh(double x) {
  const double e = Expm1(Abs(x));
  return CopySign((e + e / (e + 1)) / 2, x);
}

MXREF_INLINE double Cosh(double x) {
  const double e = Exp(Abs(x));
  return (e + 1 / e) / 2;
}

MXREF_INLINE double Tanh(double x) {
  const double e = Expm1(2 * AtMost(Abs(x), 40));
  return CopySign(e / (e + 2), x);
}

MXREF_INLINE double Asinh(double x) {
  return CopySign(Log1p(Abs(x) + x * x / (1 + Sqrt(1 + x * x))), x);
}

MXREF_INLINE double Acosh(double x) {
  const double value = Log1p((x - 1) + Sqrt((x - 1) * (x + 1)));
  return x >= 1 ? value : kUnknown;
}

MXREF_INLINE double Atanh(double x) {
  return CopySign(Log1p(2 * Abs(x) / (1 - Abs(x))) / 2, x);
}

// Below this erf is its series, and from here on 1 - erfc.
constexpr double kErfSeriesEnd = 0.125;

MXREF_INLINE double SmallErf(double x) {
  return x * Polynomial(kErfSeries, x * x);
}

// erfc(x) exp(x^2), for x from 0 to 11.
MXREF_INLINE double ScaledErfc(double x) {
  const double inverse = 1 / (x + 3);
  return Polynomial(kScaledErfc, (x - 3) * inverse) * inverse;
}

MXREF_INLINE double Erfc(double x) {
  const double a = AtMost(Abs(x), 11);
  const double tail = Abs(x) == kInfinity ? 0 : ScaledErfc(a) * Exp(-a * a);
  return x < 0 ? 2 - tail : tail;
}

MXREF_INLINE double Erf(double x) {
  const double large = CopySign(1 - Erfc(Abs(x)), x);
  const double small = SmallErf(x);
  return Abs(x) < kErfSeriesEnd ? small : large;
}

// One step of Halley's method toward erf(y) = a, which triples the digits.
MXREF_INLINE double RefineErfInv(double y, double a) {
  const double growth = Exp(y * y);
  const double small = (SmallErf(y) - a) * growth;
  const double large = (1 - a) * growth - ScaledErfc(y);
  const double step = (y < kErfSeriesEnd ? small : large) / (2 * inv_sqrtpi);
  return y - step / (1 + y * step);
}

MXREF_INLINE double ErfInv(double x) {
  // Winitzki's formula is right to 0.2%.
  constexpr double kShape = 0.147;
  const double w = -Log1p(-x * x);
  const double b = 2 / (pi * kShape) - w / 2;
  const double guess = Sqrt(w / kShape / (Sqrt(b * b + w / kShape) + b));
  return CopySign(RefineErfInv(RefineErfInv(guess, Abs(x)), Abs(x)), x);
}

template <Elementwise kOp>
MXREF_INLINE double Evaluate(double x, double y) {
  // clang-format off
  switch (kOp) {
    case kRsqrt: return 1 / Sqrt(x);
    case kCbrt: return CopySign(Exp(Log(Abs(x)) / 3), x);
    case kExp: return Exp(x);
    case kExp2: return Exp(x * ln2);
    case kExp10: return Exp(x * ln10);
    case kExpm1: return Expm1(x);
    case kLog: return Log(x);
    case kLog2: return Log(x) * log2e;
    case kLog10: return Log(x) * log10e;
    case kLog1p: return Log1p(x);
    case kLogistic: return 1 / (1 + Exp(-x));
    case kSin: return Sine(x, 0);
    case kCos: return Sine(x, 1);
    case kTan: return Sine(x, 0) / Sine(x, 1);
    case kAsin: return Atan2(x, Sqrt((1 - x) * (1 + x)));
    case kAcos: return Atan2(Sqrt((1 - x) * (1 + x)), x);
    case kAtan: return Atan2(x, 1);
    case kSinh: return Sinh(x);
    case kCosh: return Cosh(x);
    case kTanh: return Tanh(x);
    case kAsinh: return Asinh(x);
    case kAcosh: return Acosh(x);
    case kAtanh: return Atanh(x);
    case kErf: return Erf(x);
    case kErfc: return Erfc(x);
    case kErfInv: return ErfInv(x);
    case kAtan2: return Atan2(x, y);
    case kHypot: return Sqrt(x * x + y * y);
    default: return Pow(x, y);
  }
  // clang-format on
}

template <Elementwise kOp>
void Run(Isa isa, const double* x, const double* y, double* result,
         std::int64_t count) {
  Dispatch(isa, [=]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < count; ++i) {
      result[i] = Evaluate<kOp>(x[i], y[i]);
    }
  });
}

template <Elementwise... kOps>
Approximation Find(Elementwise op) {
  static constexpr Elementwise kListed[] = {kOps...};
  static constexpr Approximation kFunctions[] = {Run<kOps>...};
  for (std::size_t i = 0; i < sizeof...(kOps); ++i) {
    if (kListed[i] == op) return kFunctions[i];
  }
  return nullptr;
}

}  // namespace

Approximation FindApproximation(Elementwise op) {
  return Find<kRsqrt, kCbrt, kExp, kExp2, kExp10, kExpm1, kLog, kLog2, kLog10,
              kLog1p, kLogistic, kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh,
              kCosh, kTanh, kAsinh, kAcosh, kAtanh, kErf, kErfc, kErfInv,
              kAtan2, kHypot, kPow>(op == kPowInteger ? kPow : op);
}

}  // namespace mxref::math
