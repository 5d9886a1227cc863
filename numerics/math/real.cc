#include "numerics/math/real.h"

#include <algorithm>
#include <cstdint>

#include "mxref/numerics/rounding.h"

namespace mxref::math {
namespace {

// Far outside every format, and far inside an int.
constexpr int kExponentLimit = 100000;

}  // namespace

MpfrScope::MpfrScope()
    : min_exponent_(mpfr_get_emin()),
      max_exponent_(mpfr_get_emax()),
      flags_(mpfr_flags_save()) {
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
}

MpfrScope::~MpfrScope() {
  mpfr_set_emin(min_exponent_);
  mpfr_set_emax(max_exponent_);
  mpfr_flags_restore(flags_, MPFR_FLAGS_ALL);
}

void Assign(mpfr_ptr target, Unrounded value) {
  if (value.category == Category::kNan) {
    mpfr_set_nan(target);
  } else if (value.category == Category::kInfinite) {
    mpfr_set_inf(target, 1);
  } else {
    mpfr_set_uj_2exp(target, value.significand, value.exponent, MPFR_RNDN);
  }
  mpfr_setsign(target, target, value.negative, MPFR_RNDN);
}

Unrounded Truncate(mpfr_srcptr value, bool inexact) {
  if (mpfr_nan_p(value)) return {Category::kNan};
  const bool negative = mpfr_signbit(value) != 0;
  if (!mpfr_regular_p(value)) {
    const bool zero = mpfr_zero_p(value);
    if (!inexact) {
      return {zero ? Category::kFinite : Category::kInfinite, negative};
    }
    return {Category::kFinite, negative, ~std::uint64_t{0},
            zero ? -kExponentLimit : kExponentLimit, true};
  }
  MPFR_DECL_INIT(head, 64);
  const bool cut = mpfr_abs(head, value, MPFR_RNDZ) != 0;
  const auto exponent = static_cast<int>(std::clamp<mpfr_exp_t>(
      mpfr_get_exp(head) - 64, -kExponentLimit, kExponentLimit));
  mpfr_set_exp(head, 64);
  return {Category::kFinite, negative, mpfr_get_uj(head, MPFR_RNDZ), exponent,
          inexact || cut};
}

Real::Real(Unrounded value, int precision) {
  mpfr_init2(value_, precision);
  Assign(value_, value);
}

Real::Real(std::int64_t value, int precision) {
  mpfr_init2(value_, precision);
  mpfr_set_si(value_, value, MPFR_RNDN);
}

Real::Real(const Real& other) {
  mpfr_init2(value_, other.precision());
  mpfr_set(value_, other.value_, MPFR_RNDN);
}

Real& Real::operator=(const Real& other) {
  if (this == &other) return *this;
  mpfr_set_prec(value_, other.precision());
  mpfr_set(value_, other.value_, MPFR_RNDN);
  return *this;
}

Real Real::Pi(int precision) {
  Real pi(0, precision);
  mpfr_const_pi(pi.value_, MPFR_RNDN);
  return pi;
}

std::int64_t Real::exponent() const {
  if (mpfr_regular_p(value_)) return mpfr_get_exp(value_);
  return mpfr_zero_p(value_) ? mpfr_get_emin_min() : mpfr_get_emax_max();
}

bool Real::IsNegligibleBeside(const Real& other) const {
  return !mpfr_regular_p(value_) || exponent() + precision() < other.exponent();
}

}  // namespace mxref::math
