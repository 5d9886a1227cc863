// Correctly rounded math functions on the scalar types.
//
//   const mxref::BF16 x(0.5);
//   exp(x);                                          // to nearest even
//   exp(x, {.rounding = mxref::Rounding::kUpward});
//
// They have <cmath>'s names and are found through their arguments, so generic
// code calls them as it calls the standard ones. Each gives the bits of its op
// in elementwise.h. Rounding::kStochastic has no random bits here, and acts as
// kTowardZero. Host only; link mxref::numerics.

#ifndef MXREF_NUMERICS_SCALAR_MATH_H_
#define MXREF_NUMERICS_SCALAR_MATH_H_

#include <cstdint>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/scalar.h"  // IWYU pragma: export

namespace mxref {
namespace scalar_internal {

std::uint64_t Evaluate(Elementwise op, FloatFormat format, std::uint64_t x,
                       std::uint64_t y, Policy policy);

}  // namespace scalar_internal

#define MXREF_UNARY(name, op)                                  \
  template <FloatFormat kFormat>                               \
  Float<kFormat> name(Float<kFormat> x, Policy policy = {}) {  \
    return Float<kFormat>::FromBits(scalar_internal::Evaluate( \
        Elementwise::op, kFormat, x.bits(), 0, policy));       \
  }
#define MXREF_BINARY(name, op)                                  \
  template <FloatFormat kFormat>                                \
  Float<kFormat> name(Float<kFormat> x, Float<kFormat> y,       \
                      Policy policy = {}) {                     \
    return Float<kFormat>::FromBits(scalar_internal::Evaluate(  \
        Elementwise::op, kFormat, x.bits(), y.bits(), policy)); \
  }

MXREF_UNARY(sqrt, kSqrt)
MXREF_UNARY(rsqrt, kRsqrt)
MXREF_UNARY(cbrt, kCbrt)
MXREF_UNARY(exp, kExp)
MXREF_UNARY(exp2, kExp2)
MXREF_UNARY(exp10, kExp10)
MXREF_UNARY(expm1, kExpm1)
MXREF_UNARY(log, kLog)
MXREF_UNARY(log2, kLog2)
MXREF_UNARY(log10, kLog10)
MXREF_UNARY(log1p, kLog1p)
MXREF_UNARY(logistic, kLogistic)
MXREF_UNARY(sin, kSin)
MXREF_UNARY(cos, kCos)
MXREF_UNARY(tan, kTan)
MXREF_UNARY(asin, kAsin)
MXREF_UNARY(acos, kAcos)
MXREF_UNARY(atan, kAtan)
MXREF_UNARY(sinh, kSinh)
MXREF_UNARY(cosh, kCosh)
MXREF_UNARY(tanh, kTanh)
MXREF_UNARY(asinh, kAsinh)
MXREF_UNARY(acosh, kAcosh)
MXREF_UNARY(atanh, kAtanh)
MXREF_UNARY(erf, kErf)
MXREF_UNARY(erfc, kErfc)
MXREF_UNARY(erfinv, kErfInv)
MXREF_UNARY(lgamma, kLgamma)
MXREF_UNARY(digamma, kDigamma)
MXREF_UNARY(bessel_i1e, kBesselI1e)
MXREF_UNARY(abs, kAbs)
MXREF_UNARY(ceil, kCeil)
MXREF_UNARY(floor, kFloor)
MXREF_UNARY(trunc, kTrunc)
MXREF_UNARY(round, kRoundHalfAway)
MXREF_UNARY(rint, kRoundHalfEven)

MXREF_BINARY(atan2, kAtan2)
MXREF_BINARY(hypot, kHypot)
MXREF_BINARY(pow, kPow)
MXREF_BINARY(zeta, kZeta)
MXREF_BINARY(polygamma, kPolygamma)
MXREF_BINARY(fmod, kRemainder)
MXREF_BINARY(fmax, kMaximumNumber)
MXREF_BINARY(fmin, kMinimumNumber)
MXREF_BINARY(copysign, kCopySign)
MXREF_BINARY(nextafter, kNextAfter)

#undef MXREF_UNARY
#undef MXREF_BINARY

template <FloatFormat kFormat>
constexpr Float<kFormat> fma(Float<kFormat> a, Float<kFormat> b,
                             Float<kFormat> c, Policy policy = {}) {
  return Fma<Float<kFormat>>(a, b, c, policy);
}

template <FloatFormat kFormat>
constexpr bool isnan(Float<kFormat> x) {
  return x.is_nan();
}

template <FloatFormat kFormat>
constexpr bool isinf(Float<kFormat> x) {
  return x.is_infinite();
}

template <FloatFormat kFormat>
constexpr bool isfinite(Float<kFormat> x) {
  return x.is_finite();
}

template <FloatFormat kFormat>
constexpr bool signbit(Float<kFormat> x) {
  return x.is_negative();
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_SCALAR_MATH_H_
