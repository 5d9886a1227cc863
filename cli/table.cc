#include "cli/table.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace mxref::cli {
namespace {

// One long cell pushes only its own row to the right.
constexpr std::size_t kMaxColumnWidth = 72;

std::string Printable(const std::string& cell) {
  return std::ranges::any_of(cell, absl::ascii_iscntrl)
             ? absl::Utf8SafeCEscape(cell)
             : cell;
}

}  // namespace

void PrintTable(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] =
          std::clamp(Printable(row[i]).size(), widths[i], kMaxColumnWidth);
    }
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], Printable(row[i]));
    }
    absl::PrintF("%s\n", absl::StripTrailingAsciiWhitespace(line));
  }
}

}  // namespace mxref::cli
