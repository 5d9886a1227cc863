// log(2^e m) = e ln 2 - log(c) + log(1 + r), where m is near [3/4, 3/2), c is
// the inverse of the centre of m's cell, and r = m c - 1 is at most 2^-10.

#ifndef MXREF_NUMERICS_MATH_F64_LOGARITHM_H_
#define MXREF_NUMERICS_MATH_F64_LOGARITHM_H_

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {

struct LogTable {
  static constexpr int kSize = 512;
  // Centres are this many codes apart, and one of them is 1.
  static constexpr std::uint64_t kCellCodes = (std::uint64_t{1} << 52) / kSize;
  static constexpr double kFirstCentre = 0.75;

  static const LogTable& Get();

  double inverses[kSize];
  DoubleDouble logs[kSize];  // -log(inverse), within 2^-95 of itself.
};

struct Logarithm {
  DoubleDouble value;
  // A bound on the error, apart from 2^-90 of the value.
  double error;
};

// log((x.value + low) 2^x.exponent), where x.value is in [1, 2) and `low` is
// below its last place. The errors are:
//   series     its first term left out, r^9 / 9          2^-56 |r|^3
//   low part   8 roundings of r^3 / 3 or less            2^-51.5 |r|^3
//   the rest   the table, e ln 2, and sums of low parts  2^-92 |log|
// Since |log| is at least about |r|, the relative error is below 2^-71.
template <bool kFma>
MXREF_INLINE Logarithm LogOf(const LogTable& table, Floating x,
                             double low = 0) {
  constexpr DoubleDouble kShortLn2 = SplitAt(kLn2, 0x1p-42);
  const std::uint64_t place =
      Bits(x.value) - Bits(LogTable::kFirstCentre) + LogTable::kCellCodes / 2;
  const std::uint64_t cell = place / LogTable::kCellCodes % LogTable::kSize;
  const auto halved = static_cast<std::int64_t>(place >> 52);
  const double e = ToReal(x.exponent + halved);
  const double inverse = table.inverses[cell] * PowerOfTwo(-halved);
  const DoubleDouble product = ExactProduct<kFma>(x.value, inverse);
  const DoubleDouble r =
      OrderedSum(product.high - 1, MulAdd<kFma>(low, inverse, product.low));

  const DoubleDouble second = ExactProduct<kFma>(r.high, r.high / -2);
  const DoubleDouble series = OrderedSum(r.high, second.high);
  const double third = r.high * second.high;
  const double series_low = MulAdd<kFma>(
      third,
      Polynomial<kFma>(r.high, -2.0 / 3, 2.0 / 4, -2.0 / 5, 2.0 / 6, -2.0 / 7,
                       2.0 / 8),
      (series.low + second.low) + MulAdd<kFma>(-r.low, r.high, r.low));

  const DoubleDouble log = Load(table.logs[cell]);
  const DoubleDouble head = OrderedSum(e * kShortLn2.high, log.high);
  const DoubleDouble sum = OrderedSum(head.high, series.high);
  const double head_low = MulAdd<kFma>(e, kShortLn2.low, head.low + log.low);
  return {OrderedSum(sum.high, (head_low + sum.low) + series_low),
          Abs(third) * 0x1p-48};
}

}  // namespace mxref::math::f64

#endif  // MXREF_NUMERICS_MATH_F64_LOGARITHM_H_
