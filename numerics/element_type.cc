#include "mxref/numerics/element_type.h"

#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "mxref/numerics/format.h"
#include "mxref/numerics/status.h"

namespace mxref {
namespace {

constexpr auto kFormats = std::to_array<NamedFormat>({
    {"f64", "float64", kF64},
    {"f32", "float32", kF32},
    {"tf32", "tensorfloat32", kTF32},
    {"f16", "float16", kF16},
    {"bf16", "bfloat16", kBF16},
    {"f8E5M2", "float8_e5m2", kF8E5M2},
    {"f8E4M3", "float8_e4m3", kF8E4M3},
    {"f8E3M4", "float8_e3m4", kF8E3M4},
    {"f8E4M3FN", "float8_e4m3fn", kF8E4M3FN},
    {"f8E5M2FNUZ", "float8_e5m2fnuz", kF8E5M2FNUZ},
    {"f8E4M3FNUZ", "float8_e4m3fnuz", kF8E4M3FNUZ},
    {"f8E4M3B11FNUZ", "float8_e4m3b11fnuz", kF8E4M3B11FNUZ},
    {"f8E8M0FNU", "float8_e8m0fnu", kF8E8M0FNU},
    {"f6E3M2FN", "float6_e3m2fn", kF6E3M2FN},
    {"f6E2M3FN", "float6_e2m3fn", kF6E2M3FN},
    {"f4E2M1FN", "float4_e2m1fn", kF4E2M1FN},
});

struct Alias {
  std::string_view name;
  ElementType type;
};

constexpr auto kAliases = std::to_array<Alias>({
    {"i1", kBool},
    {"pred", kBool},
    {"bool", kBool},
    {"index", kI64},
    {"half", kF16},
    {"double", kF64},
    {"float4_e2m1fn_x2", kF4E2M1FN},
    {"complex<f32>", kC64},
    {"c64", kC64},
    {"complex64", kC64},
    {"complex<f64>", kC128},
    {"c128", kC128},
    {"complex128", kC128},
});

// The width in a name such as "int8", given the prefix "int".
std::optional<int> IntegerWidth(std::string_view name,
                                std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  int bits = 0;
  const auto parsed =
      std::from_chars(name.begin() + prefix.size(), name.end(), bits);
  if (parsed.ptr != name.end() || bits < 1 || bits > 64) return std::nullopt;
  return bits;
}

std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower(std::string(text));
}

std::string FormatName(const FloatFormat& format) {
  for (const NamedFormat& row : kFormats) {
    if (row.format == format) return std::string(row.name);
  }
  return absl::StrFormat("f%dE%dM%dB%d", format.bits(), format.exponent_bits,
                         format.mantissa_bits, format.bias);
}

}  // namespace

std::span<const NamedFormat> BuiltInFormats() { return kFormats; }

absl::StatusOr<ElementType> ElementType::Parse(std::string_view name) {
  std::string lower = Lower(name);
  for (const std::string_view module :
       {"torch.", "numpy.", "np.", "jnp.", "ml_dtypes."}) {
    if (lower.starts_with(module)) lower.erase(0, module.size());
  }
  for (const NamedFormat& row : kFormats) {
    if (lower == Lower(row.name) || lower == row.numpy_name) {
      return ElementType(row.format);
    }
  }
  for (const Alias& alias : kAliases) {
    if (lower == alias.name) return alias.type;
  }
  for (const std::string_view prefix : {"i", "si", "s", "int"}) {
    if (const auto bits = IntegerWidth(lower, prefix)) return Signed(*bits);
  }
  for (const std::string_view prefix : {"ui", "u", "uint"}) {
    if (const auto bits = IntegerWidth(lower, prefix)) return Unsigned(*bits);
  }
  std::string valid;
  for (const NamedFormat& row : kFormats) {
    absl::StrAppendFormat(&valid, "%s, ", row.name);
  }
  return Invalid(
      "unknown type '%s'; valid types: %si1 to i64, ui1 to ui64, "
      "complex<f32>, complex<f64>",
      name, valid);
}

std::string ElementType::name() const {
  if (is_float()) return FormatName(format_);
  if (is_complex()) return absl::StrFormat("complex<%s>", FormatName(format_));
  return absl::StrFormat("%s%d", is_unsigned() ? "ui" : "i", bits());
}

}  // namespace mxref
