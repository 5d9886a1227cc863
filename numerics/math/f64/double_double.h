// Numbers of about 106 bits, as the sum of two doubles.
//
// kFma says whether the CPU fuses a * b + c. Every error bound in this folder
// holds either way. No operand may come near overflow or underflow.

#ifndef MXREF_NUMERICS_MATH_F64_DOUBLE_DOUBLE_H_
#define MXREF_NUMERICS_MATH_F64_DOUBLE_DOUBLE_H_

#include "mxref/numerics/dispatch.h"

namespace mxref::math::f64 {

// It is normalised if `low` is at most half of the last place of `high`.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

template <bool kFma>
MXREF_INLINE double MulAdd(double a, double b, double c) {
  if constexpr (kFma) return __builtin_fma(a, b, c);
  return a * b + c;
}

// first + x * (second + x * ...).
template <bool kFma, typename... Rest>
MXREF_INLINE double Polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return MulAdd<kFma>(x, Polynomial<kFma>(x, rest...), first);
  }
}

// Exact if |a| >= |b| or a is 0. Otherwise it errs by up to 2^-53 of the sum.
MXREF_INLINE DoubleDouble OrderedSum(double a, double b) {
  const double sum = a + b;
  return {sum, b - (sum - a)};
}

MXREF_INLINE DoubleDouble ExactSum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Two parts of 26 bits, whose products are exact.
MXREF_INLINE DoubleDouble Halves(double x) {
  const double spread = x * (0x1p27 + 1);
  const double high = spread - (spread - x);
  return {high, x - high};
}

template <bool kFma>
MXREF_INLINE DoubleDouble ExactProduct(double a, double b) {
  const double product = a * b;
  if constexpr (kFma) return {product, __builtin_fma(a, b, -product)};
  const DoubleDouble x = Halves(a);
  const DoubleDouble y = Halves(b);
  const double head = (x.high * y.high - product) + x.high * y.low;
  return {product, (head + x.low * y.high) + x.low * y.low};
}

// `factor` is a power of two, of either sign.
MXREF_INLINE DoubleDouble Scaled(DoubleDouble x, double factor) {
  return {x.high * factor, x.low * factor};
}

MXREF_INLINE DoubleDouble Negated(DoubleDouble x) { return {-x.high, -x.low}; }

// The rest take and give normalised numbers. Add errs by less than 2^-103 of
// its larger operand, and the others by less than 2^-101 of their result.

MXREF_INLINE DoubleDouble Add(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = ExactSum(a.high, b.high);
  return OrderedSum(sum.high, sum.low + (a.low + b.low));
}

template <bool kFma = false>
MXREF_INLINE DoubleDouble Multiply(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble product = ExactProduct<kFma>(a.high, b.high);
  const double low = MulAdd<kFma>(a.low, b.high, product.low);
  return OrderedSum(product.high, MulAdd<kFma>(a.high, b.low, low));
}

template <bool kFma = false>
MXREF_INLINE DoubleDouble Divide(DoubleDouble a, DoubleDouble b) {
  const double inverse = 1 / b.high;
  const double quotient = a.high * inverse;
  const DoubleDouble back = ExactProduct<kFma>(quotient, b.high);
  const double remainder =
      ((a.high - back.high) - back.low) + MulAdd<kFma>(-quotient, b.low, a.low);
  return OrderedSum(quotient, remainder * inverse);
}

template <bool kFma = false>
MXREF_INLINE DoubleDouble Sqrt(DoubleDouble x) {
  const double root = __builtin_sqrt(x.high);
  const DoubleDouble back = ExactProduct<kFma>(root, root);
  const double remainder = ((x.high - back.high) - back.low) + x.low;
  return OrderedSum(root, remainder / (root > 0 ? 2 * root : 1));
}

// x (1 + square / 3 + square^2 / 5 + ...), where `square` is x^2 for atanh
// and -x^2 for atan. It is for tables, and |x| is at most 1/4.
inline DoubleDouble InverseTangentSeries(DoubleDouble x, DoubleDouble square) {
  DoubleDouble sum = x;
  DoubleDouble power = x;
  for (double n = 3; power.high * power.high > 0x1p-190 * x.high * x.high;
       n += 2) {
    power = Multiply(power, square);
    sum = Add(sum, Divide(power, {n}));
  }
  return sum;
}

}  // namespace mxref::math::f64

#endif  // MXREF_NUMERICS_MATH_F64_DOUBLE_DOUBLE_H_
