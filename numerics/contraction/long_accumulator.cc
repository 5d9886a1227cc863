#include "numerics/contraction/long_accumulator.h"

#include <algorithm>
#include <cstdint>

namespace mxref {
namespace {

template <typename Number>
Category ProductCategory(const Number& a, const Number& b) {
  if (a.category == Category::kFinite && b.category == Category::kFinite) {
    return Category::kFinite;
  }
  for (const Number* factor : {&a, &b}) {
    if (factor->category == Category::kNan ||
        (factor->category == Category::kFinite && factor->significand == 0)) {
      return Category::kNan;
    }
  }
  return Category::kInfinite;
}

}  // namespace

WideNumber WideNumber::Product(const Unrounded& a, const Unrounded& b) {
  return {ProductCategory(a, b), a.negative != b.negative,
          a.exponent + b.exponent, __uint128_t{a.significand} * b.significand};
}

void LongAccumulator::Clear() {
  for (int i = low_; i < high_; ++i) digits_[i] = 0;
  low_ = kDigits;
  high_ = 0;
  nan_ = false;
  infinite_ = {};
  seen_ = {};
}

bool LongAccumulator::Classify(const WideNumber& a, const WideNumber& b) {
  const Category category = ProductCategory(a, b);
  const int sign = a.negative != b.negative ? 1 : 0;
  seen_[sign] = true;
  if (category == Category::kNan) nan_ = true;
  if (category == Category::kInfinite) infinite_[sign] = true;
  return category == Category::kFinite && a.significand != 0 &&
         b.significand != 0;
}

void LongAccumulator::AddMagnitude(bool negative, __uint128_t a, __uint128_t b,
                                   int exponent) {
  const int position = exponent + kDigitsBelowOne * kDigitBits;
  for (int first = position / kDigitBits; a != 0; a >>= kDigitBits, ++first) {
    int digit = first;
    for (__uint128_t rest = b; rest != 0; rest >>= kDigitBits, ++digit) {
      const std::uint64_t product =
          std::uint64_t{static_cast<std::uint32_t>(a)} *
          static_cast<std::uint32_t>(rest);
      const __int128_t term = __int128_t{product} << (position % kDigitBits);
      const __int128_t sign = negative ? -1 : 1;
      digits_[digit] += sign * static_cast<std::uint32_t>(term);
      digits_[digit + 1] += sign * (term >> kDigitBits);
    }
    low_ = std::min(low_, first);
    high_ = std::max(high_, digit + 1);
  }
}

void LongAccumulator::AddProduct(const WideNumber& a, const WideNumber& b) {
  if (!Classify(a, b)) return;
  AddMagnitude(a.negative != b.negative, a.significand, b.significand,
               a.exponent + b.exponent);
}

void LongAccumulator::AddProduct(LongAccumulator& sum,
                                 const WideNumber& factor) {
  const Unrounded value = sum.Value();
  if (!Classify({value.category, value.negative, 0, value.significand},
                factor)) {
    return;
  }
  for (int i = sum.low_; i < sum.high_; ++i) {
    AddMagnitude(value.negative != factor.negative,
                 value.negative ? -sum.digits_[i] : sum.digits_[i],
                 factor.significand,
                 (i - kDigitsBelowOne) * kDigitBits + factor.exponent);
  }
}

void LongAccumulator::Normalize() {
  constexpr __int128_t kBase = __int128_t{1} << kDigitBits;
  for (int i = low_; i < high_; ++i) {
    const __int128_t carry = digits_[i] / kBase;
    if (carry == 0) continue;
    digits_[i] -= carry * kBase;
    digits_[i + 1] += carry;
    high_ = std::max(high_, i + 2);
  }
  // The highest non-zero digit now outweighs the rest, so it has the sign.
  while (high_ > low_ && digits_[high_ - 1] == 0) --high_;
  if (high_ <= low_) return;
  const int sign = digits_[high_ - 1] < 0 ? -1 : 1;
  for (int i = low_; i < high_ - 1; ++i) {
    if (digits_[i] * sign >= 0) continue;
    digits_[i] += sign * kBase;
    digits_[i + 1] -= sign;
  }
  while (digits_[high_ - 1] == 0) --high_;
  while (digits_[low_] == 0) ++low_;
}

Unrounded LongAccumulator::Value() {
  if (nan_ || (infinite_[0] && infinite_[1])) return {Category::kNan};
  if (infinite_[0] || infinite_[1]) return {Category::kInfinite, infinite_[1]};
  Normalize();
  if (high_ <= low_) {
    return {.negative =
                seen_[1] && (!seen_[0] || rounding_ == Rounding::kDownward)};
  }
  const bool negative = digits_[high_ - 1] < 0;
  const int last = high_ - 3;
  __uint128_t leading = 0;
  for (int i = high_ - 1; i >= last; --i) {
    leading = (leading << kDigitBits) + (negative ? -digits_[i] : digits_[i]);
  }
  const int excess = 64 - CountLeadingZeros(leading >> 64);
  return {.negative = negative,
          .significand = static_cast<std::uint64_t>(leading >> excess),
          .exponent = (last - kDigitsBelowOne) * kDigitBits + excess,
          .sticky = low_ < last || (leading & LowBits(excess)) != 0};
}

std::uint64_t LongAccumulator::LowWord() {
  return static_cast<std::uint64_t>(digits_[kDigitsBelowOne]) +
         (static_cast<std::uint64_t>(digits_[kDigitsBelowOne + 1])
          << kDigitBits);
}

}  // namespace mxref
