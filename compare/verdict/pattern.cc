#include "compare/verdict/pattern.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "absl/strings/str_join.h"

namespace mxref::verdict {
namespace {

constexpr std::int64_t kCell = 8;

// Marks the columns that are wrong in `row`, and says whether any is.
bool AddMarks(std::span<const std::uint8_t> row, std::uint8_t* columns) {
  std::uint8_t any = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    columns[i] |= row[i];
    any |= row[i];
  }
  return any != 0;
}

// The wrong elements of one matrix, or of a whole tensor seen as one.
struct Census {
  Census(const std::uint8_t* wrong, std::int64_t height, std::int64_t width)
      : rows(height), columns(width) {
    const std::int64_t across = (width + kCell - 1) / kCell;
    std::vector<int> cells((height + kCell - 1) / kCell * across);
    for (std::int64_t row = 0; row < height; ++row, wrong += width) {
      if (!AddMarks({wrong, wrong + width}, columns.data())) continue;
      rows[row] = 1;
      int* cell = &cells[row / kCell * across];
      for (std::int64_t column = 0; column < width; column += kCell) {
        const std::uint8_t* end = wrong + std::min(column + kCell, width);
        *cell++ += std::reduce(wrong + column, end, 0);
      }
    }
    count = std::reduce(cells.begin(), cells.end(), std::int64_t{0});
    for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
      if (cells[i] == 0) continue;
      cell_area += std::min(kCell, height - i / across * kCell) *
                   std::min(kCell, width - i % across * kCell);
    }
  }

  // Whether they fill one rectangle, or the cells that they touch. Some stale
  // values are right by chance.
  bool FillsTiles() const {
    return 2 * count > Extent(rows) * Extent(columns) ||
           4 * count > 3 * cell_area;
  }

  static std::int64_t Extent(const std::vector<std::uint8_t>& marks) {
    return std::find(marks.rbegin(), marks.rend(), 1).base() -
           std::ranges::find(marks, 1);
  }

  std::vector<std::uint8_t> rows;
  std::vector<std::uint8_t> columns;
  std::int64_t count = 0;
  std::int64_t cell_area = 0;
};

std::string DescribeMarks(const std::vector<std::uint8_t>& marks,
                          const char* noun, const char* plural) {
  constexpr std::size_t kMostRuns = 4;
  const std::int64_t count = std::ranges::count(marks, 1);
  if (count == std::ssize(marks)) return absl::StrFormat("every %s", noun);
  std::vector<std::string> runs;
  for (std::size_t i = 0; i < marks.size() && runs.size() <= kMostRuns; ++i) {
    if (marks[i] == 0) continue;
    const std::size_t first = i;
    while (i + 1 < marks.size() && marks[i + 1] != 0) ++i;
    runs.push_back(i == first ? absl::StrFormat("%d", i)
                              : absl::StrFormat("%d to %d", first, i));
  }
  if (runs.size() > kMostRuns) {
    runs.back() = absl::StrFormat("... (%d of %d)", count, marks.size());
  }
  return absl::StrFormat("%s %s", count > 1 ? plural : noun,
                         absl::StrJoin(runs, ", "));
}

std::int64_t Width(const Tensor& x) {
  return x.rank() == 0 ? 1 : x.shape().back();
}

// NaN if either side is constant, or holds a NaN.
double Correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto covariance = [](const std::vector<double>& x,
                             const std::vector<double>& y) {
    double sum_x = 0;
    double sum_y = 0;
    double products = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      sum_x += x[i] - x[0];
      sum_y += y[i] - y[0];
      products += (x[i] - x[0]) * (y[i] - y[0]);
    }
    return products - sum_x * sum_y / static_cast<double>(x.size());
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
}

// Whether the wrong elements of the row that holds `position` are the right
// ones of another row. They were then computed, and put in the wrong place.
bool IsFromAnotherRow(std::span<const std::uint8_t> wrong, const Tensor& actual,
                      const Tensor& golden, std::int64_t position) {
  constexpr std::size_t kLeastColumns = 8;
  constexpr std::size_t kMostColumns = 32;
  constexpr double kClose = 0.05;
  const std::int64_t width = Width(actual);
  const std::int64_t own = position - position % width;
  std::vector<std::int64_t> columns;
  double miss = 0;
  for (std::int64_t k = 0; k < width && columns.size() < kMostColumns; ++k) {
    if (wrong[own + k] == 0) continue;
    columns.push_back(k);
    miss += std::abs(actual.GetDouble(own + k) - golden.GetDouble(own + k));
  }
  if (columns.size() < kLeastColumns) return false;
  for (std::int64_t other = 0; other < golden.size(); other += width) {
    double rest = kClose * miss;
    if (std::ranges::all_of(columns, [&](std::int64_t k) {
          rest -=
              std::abs(actual.GetDouble(own + k) - golden.GetDouble(other + k));
          return rest > 0;
        })) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string DescribePlaces(const Tensor& wrong) {
  const Shape shape = wrong.rank() == 0 ? Shape{1} : wrong.shape();
  std::vector<std::vector<std::uint8_t>> marks;
  for (const std::int64_t size : shape) marks.emplace_back(size);
  const Shape leading(shape.begin(), shape.end() - 1);
  Index index(leading.size());
  const std::span<const std::uint8_t> all = wrong.span<std::uint8_t>();
  for (std::size_t i = 0; i < all.size(); i += shape.back()) {
    if (AddMarks(all.subspan(i, shape.back()), marks.back().data())) {
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        marks[axis][index[axis]] = 1;
      }
    }
    NextIndex(index, leading);
  }
  if (shape.size() == 1) return DescribeMarks(marks[0], "element", "elements");
  const std::size_t rows = shape.size() - 2;
  std::string text;
  for (std::size_t axis = 0; axis < rows; ++axis) {
    if (shape[axis] == 1) continue;
    absl::StrAppendFormat(&text, "%s of axis %d, ",
                          DescribeMarks(marks[axis], "index", "indices"), axis);
  }
  return absl::StrFormat("%s%s and %s", text,
                         DescribeMarks(marks[rows], "row", "rows"),
                         DescribeMarks(marks.back(), "column", "columns"));
}

bool IsAllZero(const Tensor& wrong, const Tensor& actual) {
  for (std::int64_t i = 0; i < wrong.size(); ++i) {
    if (wrong.GetCode(i) != 0 && actual.GetCode(i) != 0) return false;
  }
  return true;
}

std::optional<std::string> FindUnwrittenTiles(const Tensor& wrong,
                                              const Tensor& actual,
                                              const Tensor& golden,
                                              bool may_be_stale) {
  constexpr std::int64_t kLeastArea = 4;
  constexpr std::int64_t kLeastStale = 16;
  if (wrong.size() == 0 || actual.element_type().is_complex()) return {};
  const std::span<const std::uint8_t> marks = wrong.span<std::uint8_t>();
  const std::int64_t width = Width(wrong);
  const std::int64_t height =
      wrong.rank() < 2 ? 1 : wrong.shape()[wrong.rank() - 2];
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < wrong.size(); i += height * width) {
    const Census census(&marks[i], height, width);
    if (census.count > 0 && !census.FillsTiles()) return std::nullopt;
    count += census.count;
  }
  // Indices and flags are equal or unrelated by chance all the time.
  const bool is_coarse = !actual.element_type().is_float();
  if (count < (is_coarse ? kLeastStale : kLeastArea) ||
      actual.element_type().is_bool() ||
      (is_coarse && !IsAllZero(wrong, actual)))
    return std::nullopt;

  std::vector<std::int64_t> positions;
  std::vector<double> got;
  std::vector<double> right;
  const std::int64_t every = count / 1024 + 1;
  for (std::int64_t i = 0, skip = 0; i < wrong.size(); ++i) {
    if (marks[i] == 0 || skip-- > 0) continue;
    positions.push_back(i);
    got.push_back(actual.GetDouble(i));
    right.push_back(golden.GetDouble(i));
    skip = every - 1;
  }
  const bool constant = std::ranges::all_of(positions, [&](std::int64_t i) {
    return actual.GetCode(i) == actual.GetCode(positions[0]);
  });
  // A run in a vector is as likely a range of inputs that is mishandled.
  if (wrong.rank() < 2 && !(constant && actual.GetCode(positions[0]) == 0)) {
    return std::nullopt;
  }
  const std::string places = DescribePlaces(wrong);
  if (constant) {
    // Arithmetic gives NaN and Inf as readily as an unwritten buffer does.
    if (!std::isfinite(got[0])) return std::nullopt;
    return absl::StrFormat("every wrong element, in %s, holds %g", places,
                           actual.GetDouble(positions[0]));
  }
  // Most faults spoil a whole output, so that alone says nothing.
  const double chance = 0.1 + 2 / std::sqrt(got.size());
  if (!may_be_stale || 10 * count > 8 * wrong.size() || count < kLeastStale ||
      !(std::abs(Correlation(got, right)) < chance) ||
      IsFromAnotherRow(marks, actual, golden, positions[0])) {
    return std::nullopt;
  }
  return absl::StrFormat("%s hold unrelated values, and the rest is right",
                         places);
}

}  // namespace mxref::verdict
