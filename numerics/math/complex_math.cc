// Complex functions. MPC rounds each part of its own functions correctly, with
// C99's special cases. The others are formulas over those, evaluated with at
// least 128 bits to spare in each part.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/rounding.h"
#include "numerics/math/exact_math.h"
#include "numerics/math/real.h"
// After real.h, which sets up MPFR.
#include <mpc.h>

namespace mxref::math {
namespace {

using enum Elementwise;

// exp of this overflows every format even when multiplied by the least f64, so
// a larger argument gives the same bits. MPC would take time in proportion.
constexpr int kGrowthLimit = 1600;
constexpr int kSpareBits = 128;

class Complex {
 public:
  Complex(UnroundedComplex value, int precision) {
    mpc_init2(value_, precision);
    Assign(real(), value.real);
    Assign(imag(), value.imag);
  }
  Complex(const Complex&) = delete;
  Complex& operator=(const Complex&) = delete;
  ~Complex() { mpc_clear(value_); }

  mpc_ptr get() { return value_; }
  mpfr_ptr real() { return mpc_realref(value_); }
  mpfr_ptr imag() { return mpc_imagref(value_); }
  int precision() const { return static_cast<int>(mpc_get_prec(value_)); }

  // Replaces the value with function(value, rest...).
  template <typename Function, typename... Rest>
  void Apply(Function function, Rest... rest) {
    function(value_, value_, rest..., MPC_RNDNN);
  }

 private:
  mpc_t value_;
};

void LimitGrowth(mpfr_ptr part) {
  if (mpfr_number_p(part) && mpfr_cmpabs_ui(part, kGrowthLimit) > 0) {
    mpfr_set_si(part, mpfr_sgn(part) * kGrowthLimit, MPFR_RNDN);
  }
}

// Returns MPC's code for which parts are inexact.
int EvaluateByMpc(Elementwise op, mpc_ptr result, mpc_srcptr x, mpc_srcptr y) {
  constexpr mpc_rnd_t kMode = MPC_RNDZZ;
  // clang-format off
  switch (op) {
    case kMultiply: return mpc_mul(result, x, y, kMode);
    case kDivide: return mpc_div(result, x, y, kMode);
    case kSqrt: return mpc_sqrt(result, x, kMode);
    case kExp: return mpc_exp(result, x, kMode);
    case kLog: return mpc_log(result, x, kMode);
    case kSin: return mpc_sin(result, x, kMode);
    case kCos: return mpc_cos(result, x, kMode);
    case kTan: return mpc_tan(result, x, kMode);
    case kAsin: return mpc_asin(result, x, kMode);
    case kAcos: return mpc_acos(result, x, kMode);
    case kAtan: return mpc_atan(result, x, kMode);
    case kSinh: return mpc_sinh(result, x, kMode);
    case kCosh: return mpc_cosh(result, x, kMode);
    case kTanh: return mpc_tanh(result, x, kMode);
    case kAsinh: return mpc_asinh(result, x, kMode);
    case kAcosh: return mpc_acosh(result, x, kMode);
    case kAtanh: return mpc_atanh(result, x, kMode);
    default: mpc_set_nan(result); return 0;
  }
  // clang-format on
}

UnroundedComplex ByMpc(Elementwise op, UnroundedComplex x, UnroundedComplex y) {
  Complex first(x, 64);
  Complex second(y, 64);
  Complex result({}, 64);
  if (op == kExp || op == kSinh || op == kCosh || op == kTanh) {
    LimitGrowth(first.real());
  }
  if (op == kSin || op == kCos || op == kTan) LimitGrowth(first.imag());
  const int inexact =
      EvaluateByMpc(op, result.get(), first.get(), second.get());
  return {Truncate(result.real(), MPC_INEX_RE(inexact) != 0),
          Truncate(result.imag(), MPC_INEX_IM(inexact) != 0)};
}

bool IsZero(UnroundedComplex z) { return z.real.is_zero() && z.imag.is_zero(); }

bool HasPart(UnroundedComplex z, Category category) {
  return z.real.category == category || z.imag.category == category;
}

bool IsFinite(UnroundedComplex z) {
  return !HasPart(z, Category::kNan) && !HasPart(z, Category::kInfinite);
}

// How many binades the parts lie from 1, at most.
int Spread(UnroundedComplex z) {
  int spread = 0;
  for (const Unrounded part : {z.real, z.imag}) {
    if (part.significand == 0) continue;
    const int exponent =
        part.exponent + 64 - CountLeadingZeros(part.significand);
    spread = std::max(spread, std::abs(exponent));
  }
  return spread;
}

// Rounds off the bits beyond `accuracy`, so that an exact result, such as the
// cube root of 8, comes out exact.
UnroundedComplex Settle(Complex& z, int accuracy) {
  mpfr_prec_round(z.real(), accuracy, MPFR_RNDN);
  mpfr_prec_round(z.imag(), accuracy, MPFR_RNDN);
  return {Truncate(z.real(), false), Truncate(z.imag(), false)};
}

// A part that is only the rounding error of the other one is an exact zero, as
// in (1 + i)^2.
void DropNoise(Complex& z, int accuracy) {
  if (!mpfr_regular_p(z.real()) || !mpfr_regular_p(z.imag())) return;
  const mpfr_exp_t gap = mpfr_get_exp(z.real()) - mpfr_get_exp(z.imag());
  if (std::abs(gap) > accuracy) mpfr_set_zero(gap < 0 ? z.real() : z.imag(), 1);
}

void DivideByNorm(Complex& z, Complex& other) {
  Real norm(0, z.precision());
  mpc_abs(norm.get(), other.get(), MPFR_RNDN);
  z.Apply(mpc_div_fr, norm.get());
}

void Exponentiate(Complex& z) {
  LimitGrowth(z.real());
  z.Apply(mpc_exp);
}

// -i log((y + i x) / sqrt(x^2 + y^2)), StableHLO's atan2(x, y), into `x`.
void Atan2(Complex& x, Complex& y) {
  Complex root({}, x.precision());
  mpc_sqr(root.get(), x.get(), MPC_RNDNN);
  mpc_fma(root.get(), y.get(), y.get(), root.get(), MPC_RNDNN);
  root.Apply(mpc_sqrt);
  x.Apply(mpc_mul_i, 1);
  x.Apply(mpc_add, y.get());
  x.Apply(mpc_div, root.get());
  x.Apply(mpc_log);
  x.Apply(mpc_mul_i, -1);
}

// Replaces `z` with the result.
void EvaluateFormula(Elementwise op, Complex& z, Complex& second) {
  switch (op) {
    case kSign:
      return DivideByNorm(z, z);
    case kRsqrt:
      mpc_set(second.get(), z.get(), MPC_RNDNN);
      z.Apply(mpc_sqrt);
      z.Apply(mpc_conj);
      return DivideByNorm(z, second);
    case kCbrt:
      z.Apply(mpc_log);
      z.Apply(mpc_div_ui, 3);
      return Exponentiate(z);
    case kExpm1:
      Exponentiate(z);
      return z.Apply(mpc_sub_ui, 1);
    case kLog1p:
      z.Apply(mpc_add_ui, 1);
      return z.Apply(mpc_log);
    case kLogistic:
      z.Apply(mpc_neg);
      Exponentiate(z);
      z.Apply(mpc_add_ui, 1);
      mpc_ui_div(z.get(), 1, z.get(), MPC_RNDNN);
      return;
    case kAtan2:
      return Atan2(z, second);
    default:  // kPow
      z.Apply(mpc_log);
      z.Apply(mpc_mul, second.get());
      return Exponentiate(z);
  }
}

UnroundedComplex ByFormula(Elementwise op, UnroundedComplex x,
                           UnroundedComplex y) {
  // A part can be smaller than the whole by a product of ratios of the
  // operands' parts, and a large exponent magnifies errors.
  const int accuracy = 2 * kSpareBits + 2 * (Spread(x) + Spread(y));
  const int precision = accuracy + 64 + Spread(y);
  Complex z(x, precision);
  Complex second(y, precision);
  EvaluateFormula(op, z, second);
  if (op == kPow) DropNoise(z, accuracy);
  return Settle(z, accuracy);
}

// Whether op(x, y) is its real namesake, with no imaginary part.
bool IsReal(Elementwise op, UnroundedComplex x, UnroundedComplex y) {
  if (!x.imag.is_zero() || !y.imag.is_zero()) return false;
  return op == kAtan2 || op == kExpm1 || op == kLogistic ||
         (op == kPow && !x.real.negative);
}

}  // namespace

UnroundedComplex ComplexMath(Elementwise op, UnroundedComplex x,
                             UnroundedComplex y) {
  constexpr Unrounded kNan = {Category::kNan};
  if (op == kPow && IsZero(y)) return {ExactInteger(1), {}};
  if (IsReal(op, x, y)) {
    return {ExactMath(op, x.real, y.real), op == kAtan2 ? Unrounded{} : x.imag};
  }
  if (op == kSign && IsZero(x)) return {};
  if (op == kSign && HasPart(x, Category::kNan)) return {kNan, kNan};
  // As C99 divides 1 by the root.
  if (op == kRsqrt && (IsZero(x) || !IsFinite(x))) {
    return ComplexMath(kDivide, {ExactInteger(1), {}}, ComplexMath(kSqrt, x));
  }

  const MpfrScope scope;
  const bool has_formula = op == kSign || op == kRsqrt || op == kCbrt ||
                           op == kExpm1 || op == kLog1p || op == kLogistic ||
                           op == kAtan2 || op == kPow;
  return has_formula ? ByFormula(op, x, y) : ByMpc(op, x, y);
}

}  // namespace mxref::math
