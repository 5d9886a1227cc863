#include "mxref/numerics/element_text.h"

#include "mxref/numerics/float_text.h"

namespace mxref {
namespace {

std::string PartToString(const Tensor& tensor, std::int64_t position) {
  const ElementType& type = tensor.element_type();
  const std::uint64_t code = tensor.GetCode(position);
  if (type.is_bool()) return code != 0 ? "true" : "false";
  if (type.is_signed()) return std::to_string(tensor.GetInt(position));
  if (type.is_unsigned()) return std::to_string(code);
  return FloatToString(type.format(), code);
}

std::string PartBitsToString(const Tensor& tensor, std::int64_t position) {
  const ElementType& type = tensor.element_type();
  const int bits = type.is_complex() ? type.bits() / 2 : type.bits();
  return absl::StrFormat("0x%0*x", (bits + 3) / 4, tensor.GetCode(position));
}

std::string JoinParts(const Tensor& tensor, std::int64_t position,
                      std::string (*part)(const Tensor&, std::int64_t)) {
  if (!tensor.element_type().is_complex()) return part(tensor, position);
  return absl::StrFormat("(%s, %s)", part(tensor, 2 * position),
                         part(tensor, 2 * position + 1));
}

}  // namespace

std::string ElementToString(const Tensor& tensor, std::int64_t position) {
  return JoinParts(tensor, position, PartToString);
}

std::string ElementBitsToString(const Tensor& tensor, std::int64_t position) {
  return JoinParts(tensor, position, PartBitsToString);
}

}  // namespace mxref
