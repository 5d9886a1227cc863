// What xxd prints: an offset, groups of hexadecimal bytes, and the same bytes
// as characters.

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "io/text/text_forms.h"

namespace mxref::io {
namespace {

struct XxdLine {
  std::uint64_t offset = 0;
  std::string bytes;
  std::string reversed_groups;
  std::string_view characters;
};

std::string_view Trimmed(std::string_view text) {
  const absl::string_view trimmed =
      absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

XxdLine Split(std::string_view line) {
  XxdLine parts;
  line = Trimmed(line);
  std::from_chars(line.begin(), line.end(), parts.offset, 16);
  line = Trimmed(line.substr(line.find(':') + 1));
  // Two spaces end the groups.
  while (true) {
    const std::string_view group = line.substr(0, line.find_first_of(" \t"));
    if (!IsHexDigits(group) || group.size() % 2 != 0) break;
    const std::string bytes = absl::HexStringToBytes(std::string(group));
    parts.bytes += bytes;
    parts.reversed_groups.append(bytes.rbegin(), bytes.rend());
    line.remove_prefix(std::min(group.size() + 1, line.size()));
  }
  parts.characters = Trimmed(line);
  return parts;
}

bool Shows(std::string_view characters, std::string bytes) {
  std::ranges::replace_if(
      bytes, [](char c) { return !absl::ascii_isprint(c); }, '.');
  return characters == Trimmed(bytes);
}

}  // namespace

bool IsXxdLine(std::string_view line) {
  constexpr std::size_t kShortestOffset = 7;
  line = Trimmed(line);
  const std::size_t colon = line.find(':');
  return colon != std::string_view::npos && colon >= kShortestOffset &&
         IsHexDigits(line.substr(0, colon));
}

absl::StatusOr<Bytes> ParseXxd(Lines lines) {
  std::string bytes;
  const std::uint64_t start = Split(lines.line()).offset;
  do {
    const XxdLine line = Split(lines.line());
    if (!IsXxdLine(lines.line()) || line.bytes.empty()) {
      return lines.At(
          Invalid("'%s' is not a line of xxd", Excerpt(lines.line())));
    }
    if (line.offset != start + bytes.size()) {
      return lines.At(Invalid("the offset is %08x, but %08x should come next",
                              line.offset, start + bytes.size()));
    }
    if (!Shows(line.characters, line.bytes) &&
        Shows(line.characters, line.reversed_groups)) {
      return lines.At(Invalid("the groups are reversed; run xxd without -e"));
    }
    bytes += line.bytes;
  } while (lines.Next());
  return Bytes::Of(std::move(bytes));
}

}  // namespace mxref::io
