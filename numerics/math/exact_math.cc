#include "numerics/math/exact_math.h"

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/rounding.h"
#include "numerics/math/real.h"
#include "numerics/math/special_functions.h"

namespace mxref::math {
namespace {

int LogAbsGamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, mode);
}

int ReciprocalHypot(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y,
                    mpfr_rnd_t mode) {
  // An infinity wins over NaN, as in hypot.
  if (mpfr_inf_p(x) || mpfr_inf_p(y)) return mpfr_set_ui(result, 0, mode);
  // Holds the sum of the squares of any two f64.
  MPFR_DECL_INIT(squares, 4352);
  mpfr_fmma(squares, x, x, y, y, mode);
  return mpfr_rec_sqrt(result, squares, mode);
}

// Returns whether `result` is inexact.
bool Evaluate(Elementwise op, mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y) {
  using enum Elementwise;
  constexpr mpfr_rnd_t kMode = MPFR_RNDZ;
  // clang-format off
  switch (op) {
    case kSqrt: return mpfr_sqrt(result, x, kMode);
    case kRsqrt: return mpfr_rec_sqrt(result, x, kMode);
    case kCbrt: return mpfr_cbrt(result, x, kMode);
    case kExp: return mpfr_exp(result, x, kMode);
    case kExp2: return mpfr_exp2(result, x, kMode);
    case kExp10: return mpfr_exp10(result, x, kMode);
    case kExpm1: return mpfr_expm1(result, x, kMode);
    case kLog: return mpfr_log(result, x, kMode);
    case kLog2: return mpfr_log2(result, x, kMode);
    case kLog10: return mpfr_log10(result, x, kMode);
    case kLog1p: return mpfr_log1p(result, x, kMode);
    case kSin: return mpfr_sin(result, x, kMode);
    case kCos: return mpfr_cos(result, x, kMode);
    case kTan: return mpfr_tan(result, x, kMode);
    case kAsin: return mpfr_asin(result, x, kMode);
    case kAcos: return mpfr_acos(result, x, kMode);
    case kAtan: return mpfr_atan(result, x, kMode);
    case kSinh: return mpfr_sinh(result, x, kMode);
    case kCosh: return mpfr_cosh(result, x, kMode);
    case kTanh: return mpfr_tanh(result, x, kMode);
    case kAsinh: return mpfr_asinh(result, x, kMode);
    case kAcosh: return mpfr_acosh(result, x, kMode);
    case kAtanh: return mpfr_atanh(result, x, kMode);
    case kErf: return mpfr_erf(result, x, kMode);
    case kErfc: return mpfr_erfc(result, x, kMode);
    case kLgamma: return LogAbsGamma(result, x, kMode);
    case kDigamma: return mpfr_digamma(result, x, kMode);
    case kSinPi: return mpfr_sinpi(result, x, kMode);
    case kCosPi: return mpfr_cospi(result, x, kMode);
    case kGamma: return mpfr_gamma(result, x, kMode);
    case kRcbrt: return mpfr_rootn_si(result, x, -3, kMode);
    case kRhypot: return ReciprocalHypot(result, x, y, kMode);
    case kBesselJ0: return mpfr_j0(result, x, kMode);
    case kBesselJ1: return mpfr_j1(result, x, kMode);
    case kBesselY0: return mpfr_y0(result, x, kMode);
    case kBesselY1: return mpfr_y1(result, x, kMode);
    case kAtan2: return mpfr_atan2(result, x, y, kMode);
    case kHypot: return mpfr_hypot(result, x, y, kMode);
    case kPow: case kPowInteger: return mpfr_pow(result, x, y, kMode);
    case kRemainder: return mpfr_fmod(result, x, y, kMode);
    default: mpfr_set_nan(result); return false;
  }
  // clang-format on
}

}  // namespace

Unrounded ExactMath(Elementwise op, Unrounded x, Unrounded y) {
  using enum Elementwise;
  // IEEE 754 keeps the sign of this infinity, and MPFR does not.
  if (op == kRsqrt && x.is_zero()) return {Category::kInfinite, x.negative};
  // Zero is a pole like the negative integers, as in XLA.
  if (op == kDigamma && x.is_zero()) return {Category::kNan};
  if (op == kPolygamma && x.is_zero()) return ExactMath(kDigamma, y);

  const MpfrScope scope;
  if (op == kLogistic) return Logistic(x);
  if (op == kErfInv) return ErfInv(x);
  if (op == kBesselI1e) return BesselI1e(x);
  if (op == kBesselI0) return BesselI(0, x);
  if (op == kBesselI1) return BesselI(1, x);
  if (op == kErfcx) return Erfcx(x);
  if (op == kErfcInv) return ErfcInv(x);
  if (op == kNormalCdf) return NormalCdf(x);
  if (op == kNormalCdfInv) return NormalCdfInv(x);
  if (op == kZeta) return HurwitzZeta(x, y);
  if (op == kPolygamma) return Polygamma(x, y);

  MPFR_DECL_INIT(first, 64);
  MPFR_DECL_INIT(second, 64);
  MPFR_DECL_INIT(result, 64);
  Assign(first, x);
  Assign(second, y);
  const bool inexact = Evaluate(op, result, first, second);
  return Truncate(result, inexact);
}

}  // namespace mxref::math
