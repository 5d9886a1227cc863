// exp(x) = 2^scale 2^(j / 512) exp(r), where |r| is at most 2^-10.5.

#ifndef MXREF_NUMERICS_MATH_F64_EXPONENTIAL_H_
#define MXREF_NUMERICS_MATH_F64_EXPONENTIAL_H_

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {

struct ExpTable {
  static constexpr int kIndexBits = 9;
  static constexpr int kSize = 1 << kIndexBits;

  static const ExpTable& Get();

  DoubleDouble powers[kSize];  // 2^(j / kSize), within 2^-91.
};

// Beyond the first, exp is far out of range. Within the second, it lies between
// 1 and the nearest boundary of any rounding.
inline constexpr double kExpMost = 800;
inline constexpr double kExpLeast = 0x1p-56;

// exp(x) = (head + tail) 2^scale. The tail is not normalised.
struct ExpParts {
  double head;
  DoubleDouble tail;
  std::int64_t scale;
};

// For |x| up to kExpMost. With k steps of ln 2 / 512 taken from x, the errors
// as parts of exp(x) are:
//   r          4 roundings of k 2^-43 or less            k 2^-94, below 2^-74.8
//   series     its first term left out, r^7 / 7!         2^-75.4 |r|
//   tail.low   10 roundings of r^3 / 6 or less           2^-73.3 |r|
//   table      none if j is 0                            2^-91
// So exp(x) errs by less than 2^-74.7. Since |exp(x) - 1| is at least about
// |r| exp(x) and k 2^-20 exp(x), it errs by less than 2^-72.
template <bool kFma>
MXREF_INLINE ExpParts SplitExp(const ExpTable& table, DoubleDouble x) {
  constexpr double kSize = ExpTable::kSize;
  constexpr DoubleDouble kStep =
      SplitAt({kLn2.high / kSize, kLn2.low / kSize}, 0x1p-42);
  const double rounded = MulAdd<kFma>(x.high, kSize / kLn2.high, kRounder);
  const double k = rounded - kRounder;
  const DoubleDouble r = OrderedSum(MulAdd<kFma>(k, -kStep.high, x.high),
                                    MulAdd<kFma>(k, -kStep.low, x.low));

  const DoubleDouble second = ExactProduct<kFma>(r.high, r.high / 2);
  DoubleDouble excess = OrderedSum(r.high, second.high);
  excess.low = MulAdd<kFma>(
      r.high * second.high,
      Polynomial<kFma>(r.high, 1.0 / 3, 1.0 / 12, 1.0 / 60, 1.0 / 360),
      (excess.low + second.low) + MulAdd<kFma>(r.low, excess.high, r.low));

  const DoubleDouble power =
      Load(table.powers[Bits(rounded) % ExpTable::kSize]);
  DoubleDouble tail = ExactProduct<kFma>(power.high, excess.high);
  tail.low =
      MulAdd<kFma>(power.high, excess.low,
                   tail.low + MulAdd<kFma>(power.low, excess.high, power.low));
  return {power.high, tail,
          static_cast<std::int64_t>((Bits(rounded) >> ExpTable::kIndexBits) -
                                    (Bits(kRounder) >> ExpTable::kIndexBits))};
}

// Its value lies between 0.999 and 2.
template <bool kFma>
MXREF_INLINE Estimate ExpOf(const ExpTable& table, DoubleDouble x) {
  const ExpParts parts = SplitExp<kFma>(table, x);
  const DoubleDouble sum = OrderedSum(parts.head, parts.tail.high);
  return Nearly(OrderedSum(sum.high, sum.low + parts.tail.low), parts.scale);
}

}  // namespace mxref::math::f64

#endif  // MXREF_NUMERICS_MATH_F64_EXPONENTIAL_H_
