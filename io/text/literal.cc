// An array as XLA prints it, alone or as an HLO constant.

#include <algorithm>
#include <string>

#include "io/formats/formats.h"
#include "io/text/numbers.h"
#include "io/text/text_forms.h"

namespace mxref::io {

std::optional<LiteralHeader> ParseLiteralHeader(std::string_view line) {
  constexpr std::string_view kConstant = "constant(";
  const std::size_t open = line.find('[');
  const std::size_t close = line.find(']', open);
  if (close == std::string_view::npos) return std::nullopt;
  std::string_view name = line.substr(0, open);
  name.remove_prefix(name.find_last_of(" \t=") + 1);
  const std::string_view sizes = line.substr(open + 1, close - open - 1);
  const absl::StatusOr<ElementType> element = ElementType::Parse(name);
  const absl::StatusOr<Shape> shape =
      sizes.empty() ? Shape{} : ParseShape(sizes);
  if (!element.ok() || !shape.ok() || shape->size() > kMaxRank) {
    return std::nullopt;
  }
  std::string_view values = line.substr(close + 1);
  // The layout does not change the order in which values are printed.
  if (values.starts_with('{')) values.remove_prefix(values.find('}') + 1);
  if (const std::size_t start = values.find(kConstant);
      start != std::string_view::npos) {
    values.remove_prefix(start + kConstant.size());
  }
  return LiteralHeader{{*element, *shape}, values};
}

absl::StatusOr<Tensor> ParseLiteral(const LiteralHeader& header, Lines lines) {
  const TensorType& type = header.type;
  const std::int64_t parts =
      ElementCount(type.shape) * (type.element.is_complex() ? 2 : 1);
  const auto count = [&](char c) {
    return std::ranges::count(header.values, c) +
           std::ranges::count(lines.rest(), c);
  };
  // A value takes a character, which keeps a false shape from claiming memory.
  if (parts > std::ssize(header.values) + std::ssize(lines.rest()) ||
      count('{') > count('}')) {
    return lines.At(
        Invalid("the values of %s are truncated or elided", type.ToString()));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Uninitialized(type.element, type.shape));
  std::int64_t position = 0;
  std::string_view line = header.values;
  // Attributes, such as metadata={...}, may follow the last value.
  const auto is_attribute = [&](std::string_view word) {
    return position == parts && word.find('=') != std::string_view::npos;
  };
  while (true) {
    for (Words words(line); words.Next() && !is_attribute(words.word());) {
      // XLA prints too few digits to be exact, but enough to round back.
      MXREF_RETURN_IF_ERROR(
          lines.At(StoreValue(words.word(), /*round=*/true, tensor, position)));
    }
    if (!lines.Next()) break;
    line = lines.line();
  }
  if (position != parts) {
    return Invalid("truncated: %s takes %d values, but there are %d",
                   type.ToString(), parts, position);
  }
  return tensor;
}

}  // namespace mxref::io
