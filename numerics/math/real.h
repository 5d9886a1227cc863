// MPFR numbers as C++ values.

#ifndef MXREF_NUMERICS_MATH_REAL_H_
#define MXREF_NUMERICS_MATH_REAL_H_

#include <cstdint>
// Included after <cstdint>, so that it declares its intmax_t functions.
#define MPFR_USE_INTMAX_T
#include <mpfr.h>

#include "mxref/numerics/rounding.h"

namespace mxref::math {

// While it lives, this thread's MPFR has its widest exponent range. A program
// that emulates formats with MPFR may have narrowed it.
class MpfrScope {
 public:
  MpfrScope();
  ~MpfrScope();
  MpfrScope(const MpfrScope&) = delete;
  MpfrScope& operator=(const MpfrScope&) = delete;

 private:
  mpfr_exp_t min_exponent_;
  mpfr_exp_t max_exponent_;
  mpfr_flags_t flags_;
};

// `precision` is at least 64.
void Assign(mpfr_ptr target, Unrounded value);

// `value` cut to 64 bits. If `inexact`, `value` must have been rounded toward
// zero; a zero or an infinity then stands for a number beyond any format.
Unrounded Truncate(mpfr_srcptr value, bool inexact);

// Operations round to nearest, at the precision of their first Real operand.
class Real {
 public:
  Real(Unrounded value, int precision);
  Real(std::int64_t value, int precision);
  Real(const Real& other);
  Real& operator=(const Real& other);
  ~Real() { mpfr_clear(value_); }

  static Real Pi(int precision);

  mpfr_ptr get() { return value_; }
  mpfr_srcptr get() const { return value_; }
  int precision() const { return static_cast<int>(mpfr_get_prec(value_)); }
  // The magnitude is below 2^exponent(), and at least half of that. Zero and
  // the non-finite numbers get one beyond that of any other number.
  std::int64_t exponent() const;
  // Whether the magnitude is below 2^-precision() times that of `other`.
  bool IsNegligibleBeside(const Real& other) const;

  // The result of an MPFR function, such as x.Apply(mpfr_exp).
  template <typename Function, typename... Rest>
  Real Apply(Function function, Rest... rest) const {
    Real result(0, precision());
    function(result.value_, value_, rest..., MPFR_RNDN);
    return result;
  }

  Real operator-() const { return Apply(mpfr_neg); }
  Real operator+(const Real& b) const { return Apply(mpfr_add, b.get()); }
  Real operator-(const Real& b) const { return Apply(mpfr_sub, b.get()); }
  Real operator*(const Real& b) const { return Apply(mpfr_mul, b.get()); }
  Real operator/(const Real& b) const { return Apply(mpfr_div, b.get()); }
  Real operator+(std::int64_t b) const { return Apply(mpfr_add_si, b); }
  Real operator-(std::int64_t b) const { return Apply(mpfr_sub_si, b); }
  Real operator*(std::int64_t b) const { return Apply(mpfr_mul_si, b); }
  Real operator/(std::int64_t b) const { return Apply(mpfr_div_si, b); }
  bool operator<(const Real& b) const { return mpfr_less_p(value_, b.value_); }
  bool operator<(std::int64_t b) const { return mpfr_cmp_si(value_, b) < 0; }
  bool operator>(std::int64_t b) const { return mpfr_cmp_si(value_, b) > 0; }

 private:
  mpfr_t value_;
};

}  // namespace mxref::math

#endif  // MXREF_NUMERICS_MATH_REAL_H_
