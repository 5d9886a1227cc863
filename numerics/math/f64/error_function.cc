// erf and erfc, by Taylor series about the nearest point of a table.

#include <array>
#include <cstddef>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/exponential.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {
namespace {

constexpr DoubleDouble kTwoOverRootPi = {0x1.20dd750429b6dp+0,
                                         0x1.1ae3a914fed80p-56};
// erfc(kSaturated) is 2^-55.4: below a quarter of the last place of anything
// above 1/2, but above the error.
constexpr int kSaturated = 6;

class Erf {
 public:
  // With a the nearest point and h = |x| - a at most 2^-9,
  //   erf(a + h) = erf a + erf'(a) h (t0 + t1 / 2 + t2 / 3 + ...),
  // where tn is the term in h^n of exp(-2 a h - h^2). The relative errors are
  // largest at a = 0:
  //   series     its first term left out, t8 / 9        2^-78
  //   low parts  10 roundings of h^2 / 3 or less        2^-69.2
  template <Elementwise, bool kFma>
  MXREF_INLINE Estimate At(double x, double /*y*/) const {
    const Floating magnified = Magnify(Abs(x), kSquareLimit);
    const double tame = AtMost(magnified.value, kSaturated);
    const double rounded = tame * kSteps + kRounder;
    const double a = (rounded - kRounder) / kSteps;
    const double h = tame - a;
    // Exact, as h lacks as many bits as a has.
    const double u = -2 * a * h;
    const double v = -2 * h * h;
    // n! tn, by the recurrence of Hermite's polynomials.
    const double s2 = MulAdd<kFma>(u, u, v);
    const double s3 = u * MulAdd<kFma>(2, v, s2);
    const double s4 = MulAdd<kFma>(u, s3, 3 * v * s2);
    const double s5 = MulAdd<kFma>(u, s4, 4 * v * s3);
    const double s6 = MulAdd<kFma>(u, s5, 5 * v * s4);
    const double s7 = MulAdd<kFma>(u, s6, 6 * v * s5);
    double series = MulAdd<kFma>(s6, 1.0 / 5040, s7 * (1.0 / 40320));
    series = MulAdd<kFma>(s5, 1.0 / 720, series);
    series = MulAdd<kFma>(s4, 1.0 / 120, series);
    series = MulAdd<kFma>(s3, 1.0 / 24, series);
    series = MulAdd<kFma>(s2, 1.0 / 6, series);

    const DoubleDouble second = ExactProduct<kFma>(h, u / 2);
    DoubleDouble integral = OrderedSum(h, second.high);
    integral.low = MulAdd<kFma>(h, series, integral.low + second.low);

    const Point& point = points_[Bits(rounded) - Bits(kRounder)];
    const DoubleDouble rise =
        ExactProduct<kFma>(point.slope.high, integral.high);
    const DoubleDouble sum = OrderedSum(point.value.high, rise.high);
    const double low = MulAdd<kFma>(point.slope.low, integral.high,
                                    (sum.low + rise.low) + point.value.low);
    const DoubleDouble value =
        OrderedSum(sum.high, MulAdd<kFma>(point.slope.high, integral.low, low));
    return Odd(x, Nearly(value, magnified.exponent), 1);
  }

 private:
  static constexpr int kSteps = 256;

  // Each is within 2^-80.
  struct Point {
    DoubleDouble value;
    DoubleDouble slope;
  };
  using Table = std::array<Point, kSaturated * kSteps + 1>;

  // Integrates the slope by the trapezoid rule, with Euler and Maclaurin's
  // corrections.
  static Table MakeTable() {
    constexpr double kStep = 1.0 / kSteps;
    constexpr double kSquare = kStep * kStep;
    DoubleDouble ratio = {1};  // Of the next slope to this one.
    for (int n = 6; n > 0; --n) {
      ratio = Add({1}, Divide(Scaled(ratio, -kSquare), {1.0 * n}));
    }
    const DoubleDouble decay = Multiply(ratio, ratio);
    DoubleDouble slope = kTwoOverRootPi;
    DoubleDouble trapezoids = {0};
    Table table;
    for (std::size_t i = 0; i < table.size(); ++i) {
      const double a = static_cast<double>(i) * kStep;
      std::array<double, 8> hermite = {1, 2 * a};
      for (int n = 1; n < 7; ++n) {
        hermite[n + 1] = 2 * (a * hermite[n] - n * hermite[n - 1]);
      }
      const DoubleDouble correction =
          Add(Divide({hermite[1]}, {12}),
              {Polynomial<false>(kSquare, 0, -hermite[3] / 720,
                                 hermite[5] / 30240, -hermite[7] / 1209600)});
      table[i] = {Add(trapezoids, Multiply(slope, Scaled(correction, kSquare))),
                  slope};
      slope = Multiply(slope, ratio);
      ratio = Multiply(ratio, decay);
      trapezoids =
          Add(trapezoids, Scaled(Add(table[i].slope, slope), kStep / 2));
    }
    return table;
  }

  static const Table& GetTable() {
    static const Table table = MakeTable();
    return table;
  }

  const Table& points_ = GetTable();
};

// The Taylor terms about `a` of f(x) = erfc(x) exp(x^2), from its value there
// and f' = 2 x f - 2 / sqrt(pi).
template <std::size_t kCount>
std::array<DoubleDouble, kCount> ScaledErfcTerms(double a, DoubleDouble value) {
  std::array<DoubleDouble, kCount> terms = {
      value, Add(Multiply(value, {2 * a}), Negated(kTwoOverRootPi))};
  for (std::size_t n = 2; n < kCount; ++n) {
    terms[n] = Divide(Add(Multiply(terms[n - 1], {a}), terms[n - 2]),
                      {static_cast<double>(n) / 2});
  }
  return terms;
}

// f(a) within 2^-84: its series about 0, or Laplace's continued fraction.
DoubleDouble ScaledErfc(double a) {
  DoubleDouble result = {0};
  if (a < 3) {
    static const auto terms = ScaledErfcTerms<140>(0, {1});
    for (int n = static_cast<int>(30 + 36 * a); n >= 0; --n) {
      result = Add(terms[n], Multiply(result, {a}));
    }
    return result;
  }
  for (int n = static_cast<int>(20 + 700 / (a * a)); n > 0; --n) {
    result = Divide({n / 2.0}, Add({a}, result));
  }
  return Divide(Scaled(kTwoOverRootPi, 0.5), Add({a}, result));
}

class Erfc {
 public:
  // exp(-x^2) f(|x|). The term in h^n of f is at most about 2^(-7 n) of f.
  //   exp        as in SplitExp                          2^-74
  //   series     its first term left out, of h^11        2^-76
  //   low parts  5 roundings of the term in h^3          2^-71.5
  template <Elementwise, bool kFma>
  MXREF_INLINE Estimate At(double x, double /*y*/) const {
    const double a = Abs(AtLeast(
        ClampMagnitude(x, PowerOfTwo(kSquareLimit), kUnderflows), -kSaturated));
    // A tie goes to the lower point, so that h is exact though a + 1 is not.
    const std::uint64_t index =
        (Bits(a + 1) - Bits(1) + kPointCodes / 2 - 1) / kPointCodes;
    const double h = a - PointAt(index);
    const Terms& terms = points_[index];
    const auto& small = terms.small;
    DoubleDouble sum = {Polynomial<kFma>(h, small[0], small[1], small[2],
                                         small[3], small[4], small[5], small[6],
                                         small[7])};
    sum = Add(Load(terms.large[2]), Multiply<kFma>(sum, {h}));
    sum = Add(Load(terms.large[1]), Multiply<kFma>(sum, {h}));
    sum = Add(Load(terms.large[0]), Multiply<kFma>(sum, {h}));

    const Estimate gauss = ExpOf<kFma>(exps_, ExactProduct<kFma>(a, -a));
    const DoubleDouble tail = Multiply<kFma>(gauss.value, sum);
    const DoubleDouble mirrored =
        Add({2}, Scaled(tail, -PowerOfTwo(AtLeast(gauss.scale, -200))));
    const Estimate result =
        Nearly(Select(x < 0, mirrored, tail), x < 0 ? 0 : gauss.scale);
    const double edge = x == 0 ? 1 : (x < 0 ? 2 : (x > 0 ? 0 : x));
    return Select(IsPositiveFinite(Abs(x)), result, Exactly(edge));
  }

 private:
  static constexpr double kUnderflows = 28;
  // There are 64 points in each binade of x + 1.
  static constexpr std::uint64_t kPointCodes = std::uint64_t{1} << 46;

  struct Terms {
    DoubleDouble large[3];
    double small[8];
  };
  using Table =
      std::array<Terms, (Bits(kUnderflows + 1) - Bits(1)) / kPointCodes + 1>;

  static MXREF_INLINE double PointAt(std::uint64_t index) {
    return FromBits(Bits(1) + index * kPointCodes) - 1;
  }

  static Table MakeTable() {
    Table table;
    for (std::size_t i = 0; i < table.size(); ++i) {
      const auto terms =
          ScaledErfcTerms<11>(PointAt(i), ScaledErfc(PointAt(i)));
      for (int n = 0; n < 3; ++n) table[i].large[n] = terms[n];
      for (int n = 0; n < 8; ++n) table[i].small[n] = terms[n + 3].high;
    }
    return table;
  }

  static const Table& GetTable() {
    static const Table table = MakeTable();
    return table;
  }

  const ExpTable& exps_ = ExpTable::Get();
  const Table& points_ = GetTable();
};

}  // namespace

Estimator FindErrorFunction(Elementwise op) {
  if (op == Elementwise::kErf) return Run<Erf, Elementwise::kErf>;
  return op == Elementwise::kErfc ? Run<Erfc, Elementwise::kErfc> : nullptr;
}

}  // namespace mxref::math::f64
