#include "mxref/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include "mxref/compare/report.h"
#include "mxref/numerics/arithmetic.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// One element, worked out from its values.
struct PlainElement {
  bool nan_mismatch = false;
  bool inf_mismatch = false;
  bool both_nan = false;
  bool both_inf = false;
  bool zero_sign = false;
  std::uint64_t ulp = 0;
  double error = 0;
  double size = 0;
};

PlainElement Examine(const Tensor& actual, const Tensor& expected,
                     std::int64_t element) {
  const ElementType type = actual.element_type();
  PlainElement plain;
  if (!type.is_float() && !type.is_complex()) {
    const auto value = [&](const Tensor& tensor) -> __int128_t {
      if (type.is_signed()) return tensor.GetInt(element);
      return tensor.GetCode(element);
    };
    const __int128_t gap = value(actual) - value(expected);
    plain.ulp = static_cast<std::uint64_t>(gap < 0 ? -gap : gap);
    plain.error = static_cast<double>(plain.ulp);
    plain.size = std::abs(expected.GetDouble(element));
    return plain;
  }
  const int parts = type.is_complex() ? 2 : 1;
  for (std::int64_t i = parts * element; i < parts * (element + 1); ++i) {
    const double a = actual.GetDouble(i);
    const double e = expected.GetDouble(i);
    if (std::isnan(a) || std::isnan(e)) {
      (std::isnan(a) && std::isnan(e) ? plain.both_nan : plain.nan_mismatch) =
          true;
    } else if (std::isinf(a) || std::isinf(e)) {
      (a == e ? plain.both_inf : plain.inf_mismatch) = true;
    } else {
      plain.zero_sign |= a == e && std::signbit(a) != std::signbit(e);
      plain.ulp = std::max(
          plain.ulp,
          UlpDistance(type.format(), actual.GetCode(i), expected.GetCode(i)));
      plain.error = std::hypot(plain.error, a - e);
      plain.size = std::hypot(plain.size, e);
    }
  }
  if (plain.nan_mismatch || plain.inf_mismatch) plain.error = plain.ulp = 0;
  return plain;
}

Comparison ComparePlainly(const Tensor& actual, const Tensor& expected,
                          const Tolerance& tolerance) {
  Comparison result;
  std::vector<std::tuple<bool, bool, std::uint64_t, std::int64_t>> ranks;
  const double atol = tolerance.atol.value_or(0);
  const double rtol = tolerance.rtol.value_or(0);
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const PlainElement plain = Examine(actual, expected, i);
    const bool lost = plain.nan_mismatch || plain.inf_mismatch;
    const bool differs = lost || plain.zero_sign || plain.ulp > 0;
    const double bound = tolerance.bounds ? tolerance.bounds->GetDouble(i) : 0;
    const bool tolerated = (tolerance.ulp && plain.ulp <= *tolerance.ulp) ||
                           (tolerance.limits_error() &&
                            plain.error <= atol + rtol * plain.size + bound);
    const bool mismatch = lost ? !std::isinf(bound) : differs && !tolerated;
    ++result.elements;
    result.differing += differs;
    result.mismatches += mismatch;
    result.ulp_violations += tolerance.ulp && plain.ulp > *tolerance.ulp;
    result.abs_violations += tolerance.atol && plain.error > atol;
    result.rel_violations += tolerance.rtol && plain.error > rtol * plain.size;
    result.nan_mismatches += plain.nan_mismatch;
    result.inf_mismatches += plain.inf_mismatch && !plain.nan_mismatch;
    result.both_nan += plain.both_nan && !lost;
    result.both_inf += plain.both_inf && !plain.both_nan && !lost;
    result.zero_sign_differences += plain.zero_sign;
    result.toward_zero += actual.element_type().is_float() && !lost &&
                          std::abs(actual.GetDouble(i)) < plain.size;
    result.max_ulp = std::max(result.max_ulp, plain.ulp);
    result.max_abs_error = std::max(result.max_abs_error, plain.error);
    if (plain.size > 0) {
      result.max_rel_error =
          std::max(result.max_rel_error, plain.error / plain.size);
    }
    int bucket = 0;
    while (plain.ulp > UlpHistogram::Highest(bucket)) ++bucket;
    result.histogram.counts[bucket] += !lost;
    if (differs) ranks.emplace_back(mismatch, lost, plain.ulp, -i);
    if (mismatch) result.last_mismatch = Unravel(i, actual.shape());
    if (!result.first_mismatch) result.first_mismatch = result.last_mismatch;
  }
  const auto worst_end =
      ranks.begin() + std::min<std::size_t>(ranks.size(), 10);
  std::ranges::partial_sort(ranks, worst_end, std::greater());
  for (auto rank = ranks.begin(); rank != worst_end; ++rank) {
    result.worst.push_back({Unravel(-std::get<3>(*rank), actual.shape())});
  }
  return result;
}

void ExpectSame(const Comparison& found, const Comparison& plain) {
  EXPECT_TRUE(static_cast<const ComparisonCounts&>(found) == plain);
  EXPECT_EQ(found.histogram.counts, plain.histogram.counts);
  EXPECT_EQ(found.max_ulp, plain.max_ulp);
  EXPECT_DOUBLE_EQ(found.max_abs_error, plain.max_abs_error);
  EXPECT_DOUBLE_EQ(found.max_rel_error, plain.max_rel_error);
  EXPECT_EQ(found.first_mismatch, plain.first_mismatch);
  EXPECT_EQ(found.last_mismatch, plain.last_mismatch);
  ASSERT_EQ(found.worst.size(), plain.worst.size());
  for (std::size_t i = 0; i < plain.worst.size(); ++i) {
    EXPECT_EQ(found.worst[i].index, plain.worst[i].index);
  }
}

// The first block stays equal. Later elements are kept, nudged, negated or
// replaced, and some pairs are made of edge values.
std::pair<Tensor, Tensor> RandomPair(ElementType type, const Shape& shape) {
  Tensor expected = RandomCodes(type, shape, 1);
  Tensor actual = Must(expected.Clone());
  const int bits = type.is_complex() ? type.bits() / 2 : type.bits();
  const std::vector<double> edges = {0.0, -0.0, kInf, -kInf, kNan, 1};
  std::mt19937_64 random(2);
  for (std::int64_t i = 2048; i < actual.part_count(); ++i) {
    const std::uint64_t code = expected.GetCode(i);
    const std::uint64_t choice = random() % 8;
    if (choice < 3) actual.SetCode(i, code + random() % 7 - 3);
    if (choice == 3) actual.SetCode(i, code ^ (std::uint64_t{1} << (bits - 1)));
    if (choice == 4) actual.SetCode(i, random());
    if (choice == 5 && (type.is_float() || type.is_complex())) {
      actual.SetDouble(i, edges[random() % edges.size()]);
      expected.SetDouble(i, edges[random() % edges.size()]);
    }
  }
  return {actual, expected};
}

void ExpectPlainResults(const Tensor& actual, const Tensor& expected,
                        const std::vector<Tolerance>& tolerances) {
  for (const Tolerance& tolerance : tolerances) {
    const Comparison plain = ComparePlainly(actual, expected, tolerance);
    for (const Isa isa : SupportedIsas()) {
      ExpectSame(Must(Compare(actual, expected,
                              {.tolerance = tolerance, .execution = {1, isa}})),
                 plain);
    }
  }
}

TEST(Compare, EqualsAPlainLoopOnEveryType) {
  std::vector<ElementType> types = {kBool, kI8,  kU8,  kI16, kU16, kI32,
                                    kU32,  kI64, kU64, kC64, kC128};
  types.push_back(ElementType::Signed(4));
  for (const NamedFormat& row : BuiltInFormats())
    types.emplace_back(row.format);
  const Shape shape = {7, 601};
  Tensor bounds = Must(Tensor::Zeros(kF64, shape));
  for (int i = 0; i < bounds.size(); ++i) bounds.SetDouble(i, i % 5 * 0.7);
  for (int i = 0; i < bounds.size(); i += 3) bounds.SetDouble(i, HUGE_VAL);
  const std::vector<Tolerance> tolerances = {
      {}, {.ulp = 2}, {.atol = 0.6, .rtol = 0.3}, {.ulp = 1, .bounds = bounds}};
  for (const ElementType type : types) {
    SCOPED_TRACE(type.name());
    const auto [actual, expected] = RandomPair(type, shape);
    ExpectPlainResults(actual, expected, tolerances);
  }
}

// Blocks without NaN and Inf are counted by a loop of their own.
TEST(Compare, EqualsAPlainLoopOnFiniteBlocks) {
  const Shape shape = {13, 601};
  Tensor bounds = Must(Tensor::Zeros(kF64, shape));
  for (int i = 0; i < bounds.size(); ++i) bounds.SetDouble(i, i % 5 * 0.7);
  const std::vector<Tolerance> tolerances = {{},
                                             {.ulp = 2},
                                             {.rtol = 0.25},
                                             {.atol = 0.5, .rtol = 2},
                                             {.ulp = 1, .bounds = bounds}};
  for (const NamedFormat& row : BuiltInFormats()) {
    SCOPED_TRACE(row.name);
    auto [actual, expected] = RandomPair(row.format, shape);
    for (Tensor* tensor : {&actual, &expected}) {
      for (std::int64_t i = 0; i < tensor->size(); ++i) {
        if (!std::isfinite(tensor->GetDouble(i))) tensor->SetDouble(i, 1);
      }
    }
    for (const bool one_nan : {false, true}) {
      if (one_nan) actual.SetDouble(5000, kNan);
      ExpectPlainResults(actual, expected, tolerances);
    }
  }
}

TEST(Compare, ThreadsAndPiecesChangeNothing) {
  const auto [actual, expected] = RandomPair(kF4E2M1FN, {401, 1001});
  CompareOptions options{.tolerance = {.ulp = 3}, .error_map = true};
  const Comparison plain = ComparePlainly(actual, expected, options.tolerance);
  for (const Execution& execution : AllExecutions()) {
    options.execution = execution;
    ExpectSame(Must(Compare(actual, expected, options)), plain);
  }
  const auto comparator = Must(Comparator::Create(actual.type(), options));
  for (std::int64_t begin = 0; begin < actual.size(); begin += 401) {
    const auto piece = [begin](const Tensor& whole) {
      return Must(Tensor::Borrow(kF4E2M1FN, {401}, whole.data() + begin, {}));
    };
    EXPECT_FALSE(comparator->Finish().ok());
    Must(comparator->Add(piece(actual), piece(expected)));
  }
  const Comparison pieced = Must(comparator->Finish());
  ExpectSame(pieced, plain);
  EXPECT_EQ(pieced.error_map->cells,
            Must(Compare(actual, expected, options)).error_map->cells);
  EXPECT_TRUE(FailsWith(comparator->Add(actual, expected), "next piece"));
}

TEST(Compare, EdgeValues) {
  const Tensor actual = Floats(kF16, {5}, {-0.0, kNan, kInf, kNan, 1});
  const Tensor expected = Floats(kF16, {5}, {0, -kNan, 65504, 1, 1 + 0x1p-9});
  const Comparison equal = Must(Compare(actual, expected));
  EXPECT_EQ(equal.mismatches, 4);
  EXPECT_EQ(equal.max_ulp, 2);
  EXPECT_EQ(equal.worst[0].index, Index{2});
  EXPECT_FALSE(equal.worst[0].ulp);
  EXPECT_EQ(equal.worst[2].expected.GetCode(0), 0x3c02);
  EXPECT_EQ(
      Must(Compare(actual, expected, {{.ulp = 9, .atol = 1e300}})).mismatches,
      2);
  EXPECT_TRUE(FailsWith(Compare(actual, expected, {{.atol = kNan}}), "atol"));
  EXPECT_TRUE(FailsWith(Compare(actual, Tensor()), "cannot compare"));
  EXPECT_TRUE(Must(Compare(Tensor(), Tensor(), {.error_map = true})).agrees());
}

TEST(Compare, MapsErrorsToCells) {
  const Tensor expected = Must(Tensor::Zeros(kI8, {2, 100, 300}));
  Tensor actual = Must(expected.Clone());
  actual.SetInt(199 * 300 + 17, -5);
  const ErrorMap map =
      *Must(Compare(actual, expected, {.error_map = true})).error_map;
  EXPECT_EQ(map.cell_rows, 4);
  EXPECT_EQ(map.cell_columns, 8);
  std::vector<ErrorMap::Cell> cells(50 * 38);
  cells[49 * 38 + 2] = {5, 1, 1};
  EXPECT_EQ(map.cells, cells);
}

TEST(Compare, HintsNameOnlyWhatFits) {
  std::vector<double> values(64);
  for (int i = 0; i < 64; ++i) values[i] = 1 + i * i;
  const Tensor expected = Floats(kF32, {4, 16}, values);
  const auto hint = [&](auto value_at) -> std::string {
    Tensor actual = Must(expected.Clone());
    for (int i = 0; i < 64; ++i) actual.SetDouble(i, value_at(i));
    const auto hints = Must(Compare(actual, expected)).hints;
    return hints.empty() ? "none" : hints[0];
  };
  const std::vector<std::pair<std::string, const char*>> cases = {
      {hint([](int) { return 0; }), "all zero"},
      {hint([&](int i) { return values[i ^ 1]; }), "swapped"},
      {hint([&](int i) { return values[i % 4 * 16 + i / 4]; }), "transposed"},
      {hint([&](int i) { return -values[i] / 4; }), "times -0.25"},
      {hint([&](int i) { return std::nextafterf(values[i], 0); }),
       "truncation"},
      {hint([&](int i) { return i == 63 ? 5 : 2 * values[i]; }), "none"},
      {hint([&](int i) { return values[i] + 1; }), "none"},
  };
  for (const auto& [text, wanted] : cases) {
    EXPECT_NE(text.find(wanted), std::string::npos) << text;
  }
}

TEST(Report, NamesStayText) {
  const Comparison comparison = Must(Compare(
      Floats(kF32, {1}, {1}), Floats(kF32, {1}, {2}), {.error_map = true}));
  const std::string name = "<script>\x1b[2J\n\xff";
  const Report report{name, name, {{name, comparison}}, {name}, {name}, {name}};
  const std::string html = ReportToHtml(report);
  EXPECT_EQ(html.find("<script"), std::string::npos);
  EXPECT_NE(html.find("&lt;script&gt;"), std::string::npos);
  EXPECT_NE(html.find("<rect"), std::string::npos);
  EXPECT_EQ(ReportToText(report).find('\x1b'), std::string::npos);
  EXPECT_TRUE(ReportToText(report).starts_with("MISMATCH"));
  EXPECT_EQ(ReportToJson(report).find('\xff'), std::string::npos);
}

}  // namespace
}  // namespace mxref::testing
