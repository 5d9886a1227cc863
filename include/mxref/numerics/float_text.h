// Numbers of any format to and from text.
//
//   ParseFloat(kF8E4M3FN, "0.3")->code;   // 0x2a, which is 0.3125
//   FloatToString(kF8E4M3FN, 0x2a);       // "0.3"
//
// Needs only the standard library, and ignores the locale. Parsing also works
// in `constexpr`.

#ifndef MXREF_NUMERICS_FLOAT_TEXT_H_
#define MXREF_NUMERICS_FLOAT_TEXT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mxref/numerics/format.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/rounding.h"

namespace mxref {
namespace float_text_internal {

// No tie between two f64 values has this many digits, so later ones matter only
// in being zero or not.
inline constexpr int kMaxDigits = 780;
// A number beyond 10^400 or 2^4000, or below their inverses, rounds as any
// other does there.
inline constexpr int kMaxDecimalExponent = 400;
inline constexpr int kMaxBinaryExponent = 4000;

// A natural number, wide enough for the limits above.
class Natural {
 public:
  constexpr void MultiplyAdd(std::uint32_t factor, std::uint32_t addend) {
    std::uint64_t carry = addend;
    for (int i = 0; i < size_; ++i, carry >>= 32) {
      carry += std::uint64_t{limbs_[i]} * factor;
      limbs_[i] = static_cast<std::uint32_t>(carry);
    }
    if (carry != 0) limbs_[size_++] = static_cast<std::uint32_t>(carry);
  }

  constexpr void ShiftLeft(int count) {
    for (; count > 0; count -= 31) MultiplyAdd(1U << std::min(count, 31), 0);
  }

  // Does nothing, and returns false, if `other` is larger.
  constexpr bool TrySubtract(const Natural& other) {
    int top = std::max(size_, other.size_) - 1;
    while (top > 0 && limbs_[top] == other.limbs_[top]) --top;
    if (limbs_[top] < other.limbs_[top]) return false;
    std::int64_t borrow = 0;
    for (int i = 0; i < size_; ++i, borrow >>= 32) {
      borrow += std::int64_t{limbs_[i]} - other.limbs_[i];
      limbs_[i] = static_cast<std::uint32_t>(borrow);
    }
    while (size_ > 0 && limbs_[size_ - 1] == 0) --size_;
    return true;
  }

  constexpr int width() const {
    return size_ == 0 ? 0 : 32 * size_ - std::countl_zero(limbs_[size_ - 1]);
  }

 private:
  std::array<std::uint32_t, 100> limbs_ = {};
  int size_ = 0;
};

// top * 5^fives * 2^twos, for a `top` that is not zero.
constexpr Unrounded Scale(Natural top, int fives, int twos) {
  Natural bottom;
  bottom.MultiplyAdd(1, 1);
  for (int i = 0; i < fives; ++i) top.MultiplyAdd(5, 0);
  for (int i = 0; i > fives; --i) bottom.MultiplyAdd(5, 0);
  const int gap = top.width() - bottom.width();
  top.ShiftLeft(-gap);
  bottom.ShiftLeft(gap);
  Unrounded value = {.exponent = twos + gap + 1};
  for (; (value.significand >> 63) == 0; --value.exponent) {
    value.significand =
        2 * value.significand + (top.TrySubtract(bottom) ? 1 : 0);
    top.ShiftLeft(1);
  }
  value.sticky = top.width() != 0;
  return value;
}

constexpr char Lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// Removes `prefix`, in any letter case, if `text` starts with it.
constexpr bool Consume(std::string_view& text, std::string_view prefix) {
  if (text.size() < prefix.size()) return false;
  for (std::size_t i = 0; i < prefix.size(); ++i) {
    if (Lower(text[i]) != prefix[i]) return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool ConsumeMinus(std::string_view& text) {
  return !Consume(text, "+") && Consume(text, "-");
}

constexpr std::optional<int> ConsumeDigit(std::string_view& text, int base) {
  const char c = text.empty() ? ' ' : Lower(text.front());
  const bool letter = base == 16 && c >= 'a' && c <= 'f';
  if (!letter && (c < '0' || c > '9')) return std::nullopt;
  text.remove_prefix(1);
  return letter ? c - 'a' + 10 : c - '0';
}

// The number value * base^exponent, and a little more if `sticky`.
struct Digits {
  Natural value;
  int count = 0;
  std::int64_t exponent = 0;
  bool sticky = false;
};

constexpr std::optional<Digits> ConsumeDigits(std::string_view& text,
                                              int base) {
  Digits digits;
  bool any = false;
  for (const bool fraction : {false, true}) {
    if (fraction && !Consume(text, ".")) break;
    while (const std::optional<int> digit = ConsumeDigit(text, base)) {
      any = true;
      if (fraction) --digits.exponent;
      if (digits.count == kMaxDigits) {
        ++digits.exponent;
        digits.sticky = digits.sticky || *digit != 0;
      } else if (digits.count > 0 || *digit != 0) {
        digits.value.MultiplyAdd(base, *digit);
        ++digits.count;
      }
    }
  }
  if (!any) return std::nullopt;
  return digits;
}

constexpr std::optional<std::int64_t> ConsumeExponent(std::string_view& text) {
  const bool negative = ConsumeMinus(text);
  const std::size_t length = text.size();
  std::int64_t value = 0;
  while (const std::optional<int> digit = ConsumeDigit(text, 10)) {
    value = std::min(10 * value + *digit, std::int64_t{1} << 56);
  }
  if (text.size() == length) return std::nullopt;
  return negative ? -value : value;
}

constexpr std::optional<Unrounded> ParseMagnitude(std::string_view text) {
  const bool nan = Consume(text, "nan");
  if (nan || Consume(text, "infinity") || Consume(text, "inf")) {
    if (!text.empty()) return std::nullopt;
    return Unrounded{nan ? Category::kNan : Category::kInfinite};
  }
  const bool hex = Consume(text, "0x");
  const std::optional<Digits> digits = ConsumeDigits(text, hex ? 16 : 10);
  std::optional<std::int64_t> exponent = 0;
  if (Consume(text, hex ? "p" : "e")) exponent = ConsumeExponent(text);
  if (!digits || !exponent || !text.empty()) return std::nullopt;
  if (digits->count == 0) return Unrounded{};
  const int digit_width = hex ? 4 : 1;
  const int limit = hex ? kMaxBinaryExponent : kMaxDecimalExponent;
  const auto power = static_cast<int>(
      std::clamp<std::int64_t>(*exponent + digit_width * digits->exponent,
                               -limit - digit_width * digits->count, limit));
  Unrounded value = Scale(digits->value, hex ? 0 : power, power);
  value.sticky = value.sticky || digits->sticky;
  return value;
}

template <typename... Arguments>
std::string ToChars(Arguments... arguments) {
  std::array<char, 40> buffer = {};
  char* const begin = buffer.data();
  return {begin, std::to_chars(begin, begin + buffer.size(), arguments...).ptr};
}

}  // namespace float_text_internal

// The value of a decimal or hexadecimal number ("-1.5e3", "0x1.8p-2"), "inf" or
// "nan", ready for Round. Nothing else may be in `text`, not even a space.
constexpr std::optional<Unrounded> ParseUnrounded(std::string_view text) {
  const bool negative = float_text_internal::ConsumeMinus(text);
  std::optional<Unrounded> value = float_text_internal::ParseMagnitude(text);
  if (value) value->negative = negative;
  return value;
}

// The same, rounded once to `format`, however many digits there are.
constexpr std::optional<Rounded> ParseFloat(FloatFormat format,
                                            std::string_view text,
                                            Policy policy = {}) {
  const std::optional<Unrounded> value = ParseUnrounded(text);
  if (!value) return std::nullopt;
  return Round(format, *value, policy);
}

// The shortest text that parses back to `code`, and the nearest such, in the
// style of std::to_chars: "0.3", "448", "-0", "1e-07", "inf". Any NaN is "nan".
inline std::string FloatToString(FloatFormat format, std::uint64_t code) {
  using float_text_internal::ToChars;
  if (format.IsNan(code)) return "nan";
  if (format == kF32) {
    return ToChars(std::bit_cast<float>(static_cast<std::uint32_t>(code)));
  }
  const double value = ToDouble(format, code);
  if (format == kF64 || format.IsInfinity(code)) return ToChars(value);
  for (int places = 0; places < 17; ++places) {
    std::string decimal = ToChars(value, std::chars_format::scientific, places);
    // Above a power of two the gap is wider, so the decimal after the nearest
    // may parse back where the nearest does not.
    char& last_digit = decimal[decimal.find('e') - 1];
    for (int tries = 0; tries < 2 && last_digit <= '9'; ++tries, ++last_digit) {
      std::string text =
          ToChars(std::bit_cast<double>(ParseFloat(kF64, decimal)->code));
      const Rounded back = *ParseFloat(format, text);
      if (back.code != code || back.flags.overflow) continue;
      // "448" is as short as "450".
      if (text.find_first_of(".e") != std::string::npos) return text;
      return ToChars(value, std::chars_format::fixed);
    }
  }
  return ToChars(value);
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_FLOAT_TEXT_H_
