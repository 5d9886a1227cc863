#include "workflows/diff/codes.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>
#include <utility>

#include "mxref/numerics/element_text.h"

namespace mxref::diff {
namespace {

// Every pattern of the top four bits, and at each lower bit a tie after an even
// digit, after an odd one and after all ones; each with its two neighbours.
std::set<std::uint64_t> BoundaryPatterns(int bits) {
  std::set<std::uint64_t> patterns;
  const auto add = [&](std::uint64_t pattern) {
    for (const std::uint64_t near : {pattern - 1, pattern, pattern + 1}) {
      patterns.insert(near & LowBits(bits));
    }
  };
  for (std::uint64_t top = 0; top < 16; ++top) {
    add(top << std::max(bits - 4, 0));
  }
  for (int bit = 0; bit < bits - 4; ++bit) {
    for (const std::uint64_t digits : {1, 3, -1}) add(digits << bit);
  }
  return patterns;
}

std::vector<std::uint64_t> WideFloatCodes(const FloatFormat& format) {
  // Beyond this, every narrower type has overflowed or underflowed.
  constexpr int kNearExponents = 160;
  const std::set<std::uint64_t> mantissas =
      BoundaryPatterns(format.mantissa_bits);
  const int top = static_cast<int>(LowBits(format.exponent_bits));
  std::vector<std::uint64_t> codes;
  for (int field = 0; field <= top; ++field) {
    if (std::abs(field - format.bias) > kNearExponents && field > 1 &&
        field < top - 1) {
      continue;
    }
    for (const std::uint64_t sign : {std::uint64_t{0}, format.sign_mask()}) {
      for (const std::uint64_t mantissa : mantissas) {
        codes.push_back(sign | mantissa |
                        static_cast<std::uint64_t>(field)
                            << format.mantissa_bits);
      }
    }
  }
  return codes;
}

}  // namespace

Order::Order(ElementType type) : type_(type), mask_(LowBits(type.bits())) {
  const FloatFormat& format = type.format();
  half_ = type.is_float() ? format.sign_mask()
                          : (type.is_signed() ? mask_ / 2 + 1 : 0);
  if (type.is_float()) {
    const std::uint64_t numbers =
        format.max_finite_code() + (format.has_infinity() ? 2 : 1);
    if (format.has_sign) cuts_ = {half_ - numbers, half_};
    if (format.non_finite == NonFinite::kNanNegativeZero) {
      cuts_.insert(cuts_.begin() + 1, half_ - 1);
    }
    cuts_.push_back(half_ + numbers);
  }
  cuts_.push_back(mask_ + 1);
}

template <typename T>
void Order::FillAs(Tensor& codes, std::uint32_t first, int shift) const {
  const Order order =
      *this;  // Which no store can change, so that this is fast.
  const auto mask = static_cast<std::uint32_t>(mask_);
  for (T& code : codes.mutable_span<T>()) {
    code = static_cast<T>(order.CodeAs(first++ >> shift & mask));
  }
}

void Order::Fill(Tensor& codes, std::uint32_t first, int shift) const {
  if (type_.bytes() == 1) return FillAs<std::uint8_t>(codes, first, shift);
  if (type_.bytes() == 2) return FillAs<std::uint16_t>(codes, first, shift);
  FillAs<std::uint32_t>(codes, first, shift);
}

std::uint64_t Order::NextCut(std::uint64_t rank) const {
  return *std::ranges::upper_bound(cuts_, rank);
}

std::vector<std::uint64_t> BoundaryCodes(ElementType type) {
  if (type.is_complex()) type = type.format();
  std::vector<std::uint64_t> codes;
  if (type.bits() <= 16) {
    codes.resize(LowBits(type.bits()) + 1);
    std::iota(codes.begin(), codes.end(), 0);
  } else if (type.is_float()) {
    codes = WideFloatCodes(type.format());
  } else {
    const std::set<std::uint64_t> patterns = BoundaryPatterns(type.bits());
    codes.assign(patterns.begin(), patterns.end());
  }
  if (!type.is_float()) return codes;
  const FloatFormat& format = type.format();
  std::ranges::sort(codes, {}, [&](std::uint64_t code) {
    const auto field = static_cast<int>((code & format.magnitude_mask()) >>
                                        format.mantissa_bits);
    return std::pair(std::abs(field - format.bias), code);
  });
  return codes;
}

std::string CodeToString(ElementType type, std::uint64_t code) {
  const absl::StatusOr<Tensor> scalar = Tensor::FromCodes(type, {}, {code});
  return scalar.ok() ? ElementToString(*scalar, 0)
                     : absl::StrFormat("0x%x", code);
}

}  // namespace mxref::diff
