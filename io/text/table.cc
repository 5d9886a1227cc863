// Rows of numbers, as CSV writers, np.savetxt and printf loops make them.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "io/element_rules.h"
#include "io/formats/formats.h"
#include "io/text/numbers.h"
#include "io/text/text_forms.h"

namespace mxref::io {
namespace {

bool HasAny(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

// "1,234", which may be more than a thousand or less than two.
bool MayBeThousands(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  const std::size_t comma = word.find(',');
  return comma <= 3 && word.size() == comma + 4 && word[0] != '0';
}

// Commas are decimal points where they never separate values, but a semicolon,
// a tab, a space or quotes do.
absl::StatusOr<bool> HasDecimalCommas(Lines lines) {
  absl::Status ambiguity;
  bool decimal = false;
  do {
    Words words(lines.line(), /*decimal_comma=*/true);
    const bool quoted = HasAny(lines.line(), "\"");
    for (bool first = true; words.Next(); first = false) {
      const std::string_view word = words.word();
      if (!first && !quoted && HasAny(words.gap(), ",[]{}()")) return false;
      if (!HasAny(word, ",")) continue;
      const bool alone = first && !quoted && !Words(words).Next();
      if (alone) return false;
      if (std::ranges::count(word, ',') > 1 || HasAny(word, ".")) {
        if (!quoted) return false;
        return lines.At(Invalid("'%s' has a thousands separator; remove it",
                                Excerpt(word)));
      }
      decimal = decimal || !MayBeThousands(word);
      if (!decimal && ambiguity.ok()) {
        ambiguity = lines.At(Invalid(
            "the comma in '%s' is ambiguous; if it is a decimal point, give "
            "--decimal-comma",
            Excerpt(word)));
      }
    }
  } while (lines.Next());
  if (!decimal && !ambiguity.ok()) return ambiguity;
  return decimal;
}

struct Table {
  std::int64_t rows = 0;
  std::int64_t columns = 0;  // Of the first row.
  std::int64_t words = 0;
  bool complex_pairs = false;
  bool codes = false;
  absl::Status ragged;  // Names the first row whose length differs.
  // Names the first thing that may be lost values or labels. Only a shape that
  // the caller knows can settle that.
  absl::Status doubt;
  // Whether the first row, and below it the first column, count up by one: the
  // labels that pandas adds.
  bool top_counts = true;
  bool left_counts = true;
  bool left_counts_from_top = true;
  bool second_row_counts_on =
      true;  // As in a table of 0, 1, 2, ... throughout.

  bool skip_top = false;
  bool skip_left = false;
};

// How many empty cells the gap before a row's word number `column` has.
std::int64_t EmptyCells(std::string_view gap, std::int64_t column) {
  if (HasAny(gap, column == 0 ? "[{" : "]})")) return 0;
  const auto count = [gap](char c) { return std::ranges::count(gap, c); };
  const std::int64_t separators = std::max(
      {count(','), count(';'), count('\t'), column == 0 ? 0 : count('|')});
  return std::max<std::int64_t>(separators - (column == 0 ? 0 : 1), 0);
}

absl::StatusOr<Table> Measure(Lines lines, bool decimal_comma) {
  Table table;
  std::vector<std::int64_t> empty_columns;
  const auto is = [](std::string_view word, std::int64_t number) {
    return word == std::to_string(number);
  };
  const auto doubt = [&](bool holds, const char* what) {
    if (holds && table.doubt.ok()) table.doubt = lines.At(Invalid("%s", what));
  };
  do {
    std::int64_t column = 0;
    std::vector<std::int64_t> empty_cells;
    for (Words words(lines.line(), decimal_comma); words.Next(); ++column) {
      const std::string_view word = words.word();
      empty_cells.insert(empty_cells.end(), EmptyCells(words.gap(), column),
                         column);
      if (words.in_parentheses() && !IsComplexPair(word)) {
        return lines.At(
            Invalid("(%s) is ambiguous; write it with or without a minus sign",
                    Excerpt(word)));
      }
      if (table.rows == 0) {
        table.top_counts = table.top_counts && is(word, column);
      } else if (table.rows == 1) {
        table.second_row_counts_on &= is(word, table.columns + column);
      }
      if (column == 0 && table.rows == 0) {
        table.complex_pairs = IsComplexPair(word);
      }
      if (column == 0) {
        table.left_counts &= table.rows == 0 || is(word, table.rows - 1);
        table.left_counts_from_top &= is(word, table.rows);
      }
    }
    // Tabs before the first value are only an indent, if every row has them.
    doubt(!empty_cells.empty() &&
              (empty_cells.back() > 0 || !lines.line().starts_with('\t')),
          "a cell is empty");
    doubt(lines.passed_empty_row() ||
              (lines.passed_blank() && table.columns == 1),
          "the row before is empty");
    if (table.rows++ == 0) {
      table.columns = column;
      empty_columns = empty_cells;
    } else if (table.rows == 2 && table.top_counts &&
               column == table.columns + 1) {
      empty_columns = empty_cells;  // pandas leaves the corner empty.
    } else if (empty_cells != empty_columns) {
      return lines.At(Invalid("a cell is empty in this row or in the first"));
    }
    if (column != table.columns && table.ragged.ok()) {
      table.ragged =
          lines.At(Invalid("this row has %d values, but the first has %d",
                           column, table.columns));
    }
    table.words += column;
  } while (lines.Next());
  doubt(lines.passed_empty_row(), "a last row is empty");
  return table;
}

// Refuses a table in which labels or lost values may pass for data.
absl::Status CheckUnambiguous(const Table& table, const Lines& lines,
                              std::string_view title,
                              const std::optional<Shape>& wanted) {
  std::int64_t names = 0;
  bool empty_corner = false;
  bool title_has_number = false;
  for (Words words(title); words.Next(); ++names) {
    empty_corner |= names == 0 && EmptyCells(words.gap(), 0) > 0;
    title_has_number |= IsNumber(words.word());
  }
  if (empty_corner && names + 1 == table.columns && !table.skip_left) {
    return lines.At(Invalid(
        "the first column has no name, so it is an index; save without it"));
  }
  if (wanted && CheckedElementCount(*wanted).ok()) return absl::OkStatus();
  absl::Status doubt = table.doubt;
  if (title_has_number && names == table.columns) {
    doubt.Update(lines.At(Invalid("the row before may be data or a title")));
  }
  const std::string_view last = lines.line().substr(lines.line().size() - 1);
  if (names > table.columns && HasAny(last, ",;\t") && HasAny(title, last)) {
    doubt.Update(lines.At(Invalid("the last cell is empty")));
  }
  // Whole numbers often count, so they must also look like pandas' output.
  const bool fractions = HasAny(lines.rest(), ".");
  const bool is_like_header =
      names == 0 && !table.second_row_counts_on && !HasAny(lines.line(), " [{");
  if (table.rows > 1 && table.columns > 1 &&
      ((table.top_counts && (fractions || is_like_header)) ||
       (table.left_counts_from_top && (fractions || names > 0)))) {
    doubt.Update(lines.At(Invalid("0, 1, ... may be data or pandas' labels")));
  }
  if (doubt.ok()) return doubt;
  return Invalid(
      "%s; mend the file, or give the shape of its data with --shape",
      doubt.message());
}

// Drops labels, where just that leaves `wanted` words.
void DropLabels(Table& table, std::int64_t wanted) {
  if (table.words == wanted) return;
  const std::int64_t below = table.words - table.columns;
  if (table.top_counts && below == wanted) {
    table.skip_top = true;
  } else if (table.top_counts && table.left_counts &&
             below - (table.rows - 1) == wanted) {
    table.skip_top = table.skip_left = true;
  } else if (table.left_counts_from_top && table.words - table.rows == wanted) {
    table.skip_left = true;
    --table.columns;
  } else {
    return;
  }
  table.words = wanted;
  table.rows -= table.skip_top ? 1 : 0;
}

absl::StatusOr<Shape> ChooseShape(const Table& table, int words_per_element,
                                  const std::optional<Shape>& wanted) {
  Shape own = {table.rows, table.columns / words_per_element};
  if (table.words % words_per_element != 0) {
    return Invalid("%d numbers do not make complex pairs", table.words);
  }
  const std::int64_t count = table.words / words_per_element;
  const bool matrix = own[0] > 1 && own[1] > 1 && ElementCount(own) == count;
  if (!wanted) {
    if (!table.ragged.ok()) {
      return Invalid("%s; if rows are wrapped, give --shape",
                     table.ragged.message());
    }
    return matrix ? own : Shape{count};
  }
  if (matrix && *wanted == Shape{kDynamicSize, kDynamicSize}) return own;
  if (matrix && table.ragged.ok() && own != *wanted &&
      *wanted == Shape{own[1], own[0]}) {
    return Invalid("the table is %s, but %s is expected; is it transposed?",
                   ShapeToString(own), ShapeToString(*wanted));
  }
  return ShapeForCount(*wanted, count);
}

// A stray word or a short row is the likely cause of a wrong count.
absl::Status ExplainShape(const absl::Status& error, Lines lines,
                          const Table& table, bool decimal_comma) {
  do {
    for (Words words(lines.line(), decimal_comma); words.Next();) {
      if (!IsNumber(words.word())) return lines.At(NotANumber(words.word()));
    }
  } while (lines.Next());
  if (table.ragged.ok() ||
      absl::StrContains(error.message(), table.ragged.message()))
    return error;
  return Invalid("%s; %s", error.message(), table.ragged.message());
}

absl::Status Fill(Lines lines, const Table& table, bool decimal_comma,
                  bool round, Tensor& tensor) {
  const DefaultFloatEnvironment environment;
  std::int64_t position = 0;
  if (table.skip_top && !lines.Next()) return absl::OkStatus();
  do {
    Words words(lines.line(), decimal_comma);
    if (table.skip_left) words.Next();
    while (words.Next()) {
      const std::string_view word = words.word();
      if (IsComplexPair(word) != table.complex_pairs) {
        return lines.At(
            Invalid("'%s' is not written like the first value", Excerpt(word)));
      }
      MXREF_RETURN_IF_ERROR(
          lines.At(table.codes ? StoreCode(word, tensor, position)
                               : StoreValue(word, round, tensor, position)));
    }
  } while (lines.Next());
  return absl::OkStatus();
}

absl::StatusOr<StoredTensor> ParseCodes(const Lines& lines, const Table& table,
                                        ReadOptions options) {
  if (!options.type) return Invalid("codes have no type; give --type");
  const ElementType part = PartType(*options.type);
  if (!options.shape) {
    MXREF_ASSIGN_OR_RETURN(
        options.shape,
        ChooseShape(table, options.type->is_complex() ? 2 : 1, std::nullopt));
  }
  MXREF_ASSIGN_OR_RETURN(
      Tensor codes,
      Tensor::Uninitialized(ElementType::Unsigned(8 * part.bytes()),
                            {table.words}));
  MXREF_RETURN_IF_ERROR(Fill(lines, table, false, false, codes));
  return LoadRaw(Bytes::Of(codes), FileFormat::kRaw, options);
}

// What spreadsheets, pandas and R write in place of a number.
bool IsMissingValue(std::string_view word) {
  constexpr const char* kMarks[] = {"NA",      "N/A", "<NA>", "None", "null",
                                    "missing", "-",   "--",   "?",    "."};
  return word.starts_with('#') ||
         std::ranges::any_of(kMarks, [word](const char* mark) {
           return absl::EqualsIgnoreCase({word.data(), word.size()}, mark);
         });
}

}  // namespace

bool IsTitle(std::string_view line, bool bare_hex) {
  // A label, as in "shape: 4 32", may have this many numbers.
  constexpr int kLabelWeight = 3;
  std::int64_t balance = 0;
  bool starts_with_text = false;
  bool first = true;
  for (Words words(line); words.Next(); first = false) {
    const std::string_view word = words.word();
    if (IsNumber(word) || IsMissingValue(word) ||
        (bare_hex && IsHexDigits(word))) {
      --balance;
    } else if (!HasAny(word.substr(0, HasAny(word.substr(0, 1), "+-.") ? 2 : 1),
                       "0123456789")) {
      // A word that starts like a number may be a date or a spoilt number.
      balance += first && word.ends_with(':') ? kLabelWeight : 1;
      starts_with_text |= first;
    }
  }
  return balance > 0 || (balance == 0 && starts_with_text);
}

absl::StatusOr<StoredTensor> ParseTable(const Lines& lines,
                                        std::string_view title, bool bare_hex,
                                        const ReadOptions& options) {
  Words first(lines.line());
  first.Next();
  if (bare_hex || IsPrefixedCode(first.word())) {
    MXREF_ASSIGN_OR_RETURN(Table table, Measure(lines, false));
    table.codes = true;
    MXREF_RETURN_IF_ERROR(CheckUnambiguous(table, lines, title, options.shape));
    return ParseCodes(lines, table, options);
  }
  MXREF_ASSIGN_OR_RETURN(
      const bool decimal_comma,
      options.decimal_comma ? true : HasDecimalCommas(lines));
  MXREF_ASSIGN_OR_RETURN(Table table, Measure(lines, decimal_comma));
  const ElementType type =
      options.type.value_or(table.complex_pairs ? kC128 : kF64);
  const int words_per_element =
      type.is_complex() && !table.complex_pairs ? 2 : 1;
  if (options.shape) {
    const absl::StatusOr<std::int64_t> count =
        CheckedElementCount(*options.shape);
    if (count.ok()) DropLabels(table, *count * words_per_element);
  }
  const absl::StatusOr<Shape> shape =
      ChooseShape(table, words_per_element, options.shape);
  if (!shape.ok())
    return ExplainShape(shape.status(), lines, table, decimal_comma);
  MXREF_RETURN_IF_ERROR(CheckUnambiguous(table, lines, title, options.shape));
  MXREF_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Uninitialized(type, *shape));
  MXREF_RETURN_IF_ERROR(
      Fill(lines, table, decimal_comma, options.round, tensor));
  return StoredTensor::Of(tensor);
}

}  // namespace mxref::io
