#include "numerics/contraction/exact_number.h"

#include <gmp.h>

#include <algorithm>
#include <cstdint>

namespace mxref::contraction {
namespace {

static_assert(GMP_NUMB_BITS == 64);

// An integer for intermediate results, which keeps its memory.
struct Temporary {
  Temporary() { mpz_init(integer); }
  ~Temporary() { mpz_clear(integer); }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;

  mpz_t integer;
};

mpz_ptr ThreadTemporary() {
  thread_local Temporary temporary;
  return temporary.integer;
}

}  // namespace

ExactNumber::ExactNumber(Rounding rounding)
    : downward_(rounding == Rounding::kDownward), negative_(!downward_) {
  mpz_init(integer_);
}

ExactNumber::ExactNumber(ExactNumber&& other) noexcept
    : downward_(other.downward_),
      category_(other.category_),
      negative_(other.negative_),
      exponent_(other.exponent_) {
  mpz_init(integer_);
  mpz_swap(integer_, other.integer_);
}

void ExactNumber::Set(const Unrounded& value) {
  category_ = value.category;
  negative_ = value.negative;
  exponent_ = value.exponent;
  mpz_set_ui(integer_, value.significand);
  if (negative_) mpz_neg(integer_, integer_);
}

void ExactNumber::AddParts(Category category, bool negative, mpz_srcptr integer,
                           int exponent) {
  if (category != Category::kFinite || category_ != Category::kFinite) {
    if (category == category_ && negative != negative_) {
      category_ = Category::kNan;
    } else if (category > category_) {
      category_ = category;
      negative_ = negative;
    }
    return;
  }
  if (mpz_sgn(integer_) == 0) {
    mpz_set(integer_, integer);
    exponent_ = exponent;
  } else if (mpz_sgn(integer) != 0) {
    if (exponent < exponent_) {
      mpz_mul_2exp(integer_, integer_, exponent_ - exponent);
      exponent_ = exponent;
    } else {
      mpz_ptr shifted = ThreadTemporary();
      mpz_mul_2exp(shifted, integer, exponent - exponent_);
      integer = shifted;
    }
    mpz_add(integer_, integer_, integer);
  }
  if (mpz_sgn(integer_) != 0) {
    negative_ = mpz_sgn(integer_) < 0;
  } else if (negative != negative_) {
    negative_ = downward_;
  }
}

void ExactNumber::Add(const Unrounded& term) {
  const mp_limb_t limb = term.significand;
  mpz_t view;
  AddParts(term.category, term.negative,
           mpz_roinit_n(view, &limb, term.negative ? -1 : 1), term.exponent);
}

void ExactNumber::Add(const ExactNumber& term) {
  AddParts(term.category_, term.negative_, term.integer_, term.exponent_);
}

void ExactNumber::AddProduct(const Unrounded& a, const Unrounded& b) {
  thread_local ExactNumber product(Rounding::kNearestEven);
  product.Set(a);
  product.Multiply(b);
  Add(product);
}

void ExactNumber::Multiply(const Unrounded& factor) {
  const bool has_zero = factor.is_zero() || (category_ == Category::kFinite &&
                                             mpz_sgn(integer_) == 0);
  category_ = std::max(category_, factor.category);
  if (has_zero && category_ == Category::kInfinite) category_ = Category::kNan;
  negative_ = negative_ != factor.negative;
  exponent_ += factor.exponent;
  mpz_mul_ui(integer_, integer_, factor.significand);
  if (factor.negative) mpz_neg(integer_, integer_);
}

Unrounded ExactNumber::Value() const {
  if (category_ == Category::kNan) return {Category::kNan};
  if (category_ == Category::kInfinite || mpz_sgn(integer_) == 0) {
    return {category_, negative_};
  }
  const int excess =
      std::max(0, static_cast<int>(mpz_sizeinbase(integer_, 2)) - 64);
  mpz_ptr leading = ThreadTemporary();
  mpz_tdiv_q_2exp(leading, integer_, excess);
  return {.negative = negative_,
          .significand = mpz_get_ui(leading),
          .exponent = exponent_ + excess,
          .sticky = static_cast<int>(mpz_scan1(integer_, 0)) < excess};
}

std::uint64_t ExactNumber::LowWord() const {
  mpz_ptr whole = ThreadTemporary();
  mpz_mul_2exp(whole, integer_, std::max(exponent_, 0));
  mpz_tdiv_q_2exp(whole, whole, std::max(-exponent_, 0));
  return negative_ ? -mpz_get_ui(whole) : mpz_get_ui(whole);
}

}  // namespace mxref::contraction
