// How the matchers see a test's own data as tensors. Only PrintTo is for users;
// docs/matchers.md has the rules.

#ifndef MXREF_GTEST_ELEMENTS_H_
#define MXREF_GTEST_ELEMENTS_H_

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ostream>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

#include "mxref/compare/comparison.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/element_text.h"
#include "mxref/numerics/scalar.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// How GoogleTest shows a tensor: "2x3xbf16 {1, 0.5, ...}".
inline void PrintTo(const Tensor& tensor, std::ostream* out) {
  constexpr std::int64_t kShown = 8;
  *out << tensor.type().ToString() << " {";
  for (std::int64_t i = 0; i < std::min(tensor.size(), kShown); ++i) {
    *out << (i > 0 ? ", " : "") << ElementToString(tensor, i);
  }
  *out << (tensor.size() > kShown ? ", ...}" : "}");
}

namespace gtest_internal {

// The elements of T, however deeply its containers are nested.
template <typename T>
struct Innermost {
  using Type = T;
};
template <std::ranges::range T>
struct Innermost<T> : Innermost<std::ranges::range_value_t<T>> {};

// A type that mxref does not know, such as CUDA's __half, is plain bits.
template <typename T>
constexpr ElementType StoredType() {
  if constexpr (FloatType<T>) {
    return FormatOf<T>::Get();
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return kC64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return kC128;
  } else if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                      sizeof(T) <= 8 && (sizeof(T) & (sizeof(T) - 1)) == 0,
                  "mxref's matchers take a Tensor, a number, a container of "
                  "numbers or a pointer to numbers");
    return std::is_integral_v<T> && std::is_signed_v<T>
               ? ElementType::Signed(8 * sizeof(T))
               : ElementType::Unsigned(8 * sizeof(T));
  }
}

template <typename Element, typename T>
void AppendBytes(const T& value, std::string& bytes) {
  if constexpr (std::ranges::range<T>) {
    for (const auto& part : value) AppendBytes<Element>(part, bytes);
  } else {
    const Element element = value;  // std::vector<bool> gives proxies.
    bytes.append(reinterpret_cast<const char*>(&element), sizeof element);
  }
}

// A copy of `value`: of rank 0 for a number and 1 for a container. A pointer
// stands for `count` elements.
template <typename T>
absl::StatusOr<Tensor> CopyOf(const T& value,
                              std::optional<std::int64_t> count = {}) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return value.Clone();
  } else if constexpr (std::is_pointer_v<T>) {
    static_assert(!std::ranges::range<std::remove_pointer_t<T>>,
                  "pass the container itself, not a pointer to it");
    if (!count) return Invalid("a pointer has no size; pass a std::span");
    if (value == nullptr && *count > 0) return Invalid("the pointer is null");
    return CopyOf(std::span(value, *count));
  } else {
    using Element = typename Innermost<T>::Type;
    std::string bytes;
    AppendBytes<Element>(value, bytes);
    Shape shape;
    if (std::ranges::range<T>)
      shape = {std::ssize(bytes) / std::int64_t{sizeof(Element)}};
    MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Uninitialized(StoredType<Element>(), shape));
    bytes.copy(reinterpret_cast<char*>(tensor.mutable_data()), bytes.size());
    return tensor;
  }
}

inline absl::StatusOr<Tensor> FromBitPatterns(const Tensor& bits,
                                              ElementType type) {
  if (bits.element_type().bytes() != type.bytes()) {
    return Invalid("%s holds bit patterns, but those of %s take %d bits each",
                   bits.element_type().name(), type.name(), 8 * type.bytes());
  }
  const bool padded = type.bits() < 8 * type.bytes();
  for (std::int64_t i = 0; padded && i < bits.size(); ++i) {
    if (bits.GetCode(i) >> type.bits() == 0) continue;
    return Invalid("element %d is 0x%x, but a code of %s has %d bits", i,
                   bits.GetCode(i), type.name(), type.bits());
  }
  return bits.Reinterpret(type);
}

enum class Inexact : std::uint8_t { kRefuse, kRound };

// For a float type, unsigned integers are bit patterns. All else is values.
inline absl::StatusOr<Tensor> AsType(const Tensor& x, ElementType type,
                                     Inexact inexact) {
  const ElementType stored = x.element_type();
  if (stored == type) return x;
  if (stored.is_unsigned() && type.is_float()) return FromBitPatterns(x, type);
  MXREF_ASSIGN_OR_RETURN(Tensor converted, Convert(x, type));
  if (inexact == Inexact::kRound && (type.is_float() || type.is_complex())) {
    return converted;
  }
  MXREF_ASSIGN_OR_RETURN(const Tensor back, Convert(converted, stored));
  MXREF_ASSIGN_OR_RETURN(const Comparison round_trip,
                         Compare(x, back, {.tolerance = {.ulp = 0}}));
  if (round_trip.agrees()) return converted;
  const Difference& worst = round_trip.worst[0];
  return Invalid("element %s is %s, which %s cannot hold",
                 IndexToString(worst.index), ElementToString(worst.actual, 0),
                 type.name());
}

}  // namespace gtest_internal
}  // namespace mxref

#endif  // MXREF_GTEST_ELEMENTS_H_
