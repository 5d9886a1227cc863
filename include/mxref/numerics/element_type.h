// The type of a tensor's elements: a float format, an integer of any width up
// to 64 bits, a boolean, or a complex number.

#ifndef MXREF_NUMERICS_ELEMENT_TYPE_H_
#define MXREF_NUMERICS_ELEMENT_TYPE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mxref/numerics/format.h"
#include "mxref/numerics/status.h"

namespace mxref {

// An element takes 1, 2, 4 or 8 bytes, and a complex one twice that. A float
// holds its code in the low bits, with zeros above. A signed integer is
// sign-extended to fill its bytes. A boolean is 0 or 1.
class ElementType {
 public:
  enum class Kind : std::uint8_t {
    kFloat,
    kSigned,  // Also MLIR's signless integers and `index`.
    kUnsigned,
    kBool,
    kComplex,
  };

  constexpr ElementType() : ElementType(kF32) {}
  // NOLINTNEXTLINE(google-explicit-constructor): a format is an element type.
  constexpr ElementType(FloatFormat format)
      : ElementType(Kind::kFloat, format.bits(), format) {}

  static constexpr ElementType Signed(int bits) {
    return {Kind::kSigned, bits, {}};
  }
  static constexpr ElementType Unsigned(int bits) {
    return {Kind::kUnsigned, bits, {}};
  }
  static constexpr ElementType Bool() { return {Kind::kBool, 1, {}}; }
  // `part` is kF32 or kF64.
  static constexpr ElementType Complex(FloatFormat part) {
    return {Kind::kComplex, 2 * part.bits(), part};
  }

  // Takes the MLIR, XLA, NumPy and PyTorch spellings, in any letter case.
  static absl::StatusOr<ElementType> Parse(std::string_view name);

  constexpr Kind kind() const { return kind_; }
  constexpr bool is_float() const { return kind_ == Kind::kFloat; }
  constexpr bool is_signed() const { return kind_ == Kind::kSigned; }
  constexpr bool is_unsigned() const { return kind_ == Kind::kUnsigned; }
  constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  constexpr bool is_bool() const { return kind_ == Kind::kBool; }
  constexpr bool is_complex() const { return kind_ == Kind::kComplex; }

  // The format of a float, or of each part of a complex number.
  constexpr const FloatFormat& format() const { return format_; }
  constexpr int bits() const { return bits_; }
  constexpr int bytes() const {
    int bytes = 1;
    while (8 * bytes < bits_) bytes *= 2;
    return bytes;
  }

  // The MLIR spelling: "f8E4M3FN", "i32", "ui8", "i1", "complex<f32>".
  std::string name() const;

  friend constexpr bool operator==(const ElementType&,
                                   const ElementType&) = default;

 private:
  constexpr ElementType(Kind kind, int bits, FloatFormat format)
      : format_(format), kind_(kind), bits_(static_cast<std::uint8_t>(bits)) {}

  FloatFormat format_;
  Kind kind_;
  std::uint8_t bits_;
};

inline constexpr ElementType kBool = ElementType::Bool();
inline constexpr ElementType kI8 = ElementType::Signed(8);
inline constexpr ElementType kI16 = ElementType::Signed(16);
inline constexpr ElementType kI32 = ElementType::Signed(32);
inline constexpr ElementType kI64 = ElementType::Signed(64);
inline constexpr ElementType kU8 = ElementType::Unsigned(8);
inline constexpr ElementType kU16 = ElementType::Unsigned(16);
inline constexpr ElementType kU32 = ElementType::Unsigned(32);
inline constexpr ElementType kU64 = ElementType::Unsigned(64);
inline constexpr ElementType kC64 = ElementType::Complex(kF32);
inline constexpr ElementType kC128 = ElementType::Complex(kF64);

struct NamedFormat {
  std::string_view name;        // MLIR's; XLA's is the same in lower case.
  std::string_view numpy_name;  // Also ml_dtypes' and PyTorch's.
  FloatFormat format;
};

// The built-in formats, widest first.
std::span<const NamedFormat> BuiltInFormats();

}  // namespace mxref

#endif  // MXREF_NUMERICS_ELEMENT_TYPE_H_
