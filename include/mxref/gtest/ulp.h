// A GoogleTest matcher for distances in units in the last place
// (docs/matchers.md). Link mxref::gtest_ulp, which needs no MLIR.
//
//   EXPECT_THAT(FastExp(BF16(1)), IsWithinUlps(std::exp(1.0), 1));
//   EXPECT_THAT(floats, IsWithinUlps(expected_floats, 2));
//   EXPECT_THAT(uint16s, IsWithinUlps(expected_tensor, 0).As(kBF16));
//
// Any NaN equals any NaN, and -0 equals 0. A NaN or an infinity on one side
// only never matches.

#ifndef MXREF_GTEST_ULP_H_
#define MXREF_GTEST_ULP_H_

#include <gmock/gmock.h>

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>

#include "mxref/compare/report.h"
#include "mxref/gtest/elements.h"  // IWYU pragma: export
#include "mxref/gtest/misuse.h"

namespace mxref {

class UlpMatcher {
 public:
  using is_gtest_matcher = void;

  UlpMatcher(absl::StatusOr<Tensor> expected, std::uint64_t ulps)
      : expected_(std::move(expected)), ulps_(ulps) {}

  // Counts the steps of `type`: for bit patterns, or narrow values in floats.
  [[nodiscard]] UlpMatcher As(ElementType type) const {
    UlpMatcher matcher = *this;
    matcher.type_ = type;
    return matcher;
  }

  template <typename T>
  bool MatchAndExplain(const T& actual,
                       ::testing::MatchResultListener* listener) const {
    const absl::StatusOr<bool> matches = Judge(actual, *listener);
    return matches.ok() ? *matches : misuse_.Fail(matches.status(), *listener);
  }
  void DescribeTo(std::ostream* out) const { Describe("is within", out); }
  void DescribeNegationTo(std::ostream* out) const {
    Describe("is not within", out);
  }

 private:
  template <typename T>
  absl::StatusOr<bool> Judge(const T& value,
                             ::testing::MatchResultListener& listener) const {
    MXREF_RETURN_IF_ERROR(expected_.status());
    MXREF_ASSIGN_OR_RETURN(const Tensor actual,
                           gtest_internal::CopyOf(value, expected_->size()));
    return JudgeTensor(actual, listener);
  }

  absl::StatusOr<bool> JudgeTensor(
      Tensor actual, ::testing::MatchResultListener& listener) const {
    using gtest_internal::AsType;
    using gtest_internal::Inexact;
    Tensor expected = *expected_;
    // A container has no shape of its own, so it takes the other side's.
    if (actual.size() != expected.size() ||
        (actual.rank() > 1 && expected.rank() > 1 &&
         actual.shape() != expected.shape())) {
      listener << "whose shape is " << ShapeToString(actual.shape()) << ", not "
               << ShapeToString(expected.shape());
      return false;
    }
    const Shape shape = (actual.rank() > 1 ? actual : expected).shape();
    const bool holds_bits = actual.element_type().is_unsigned() &&
                            expected.element_type().is_float();
    const ElementType type =
        type_.value_or((holds_bits ? expected : actual).element_type());
    MXREF_ASSIGN_OR_RETURN(actual, AsType(actual, type, Inexact::kRefuse));
    MXREF_ASSIGN_OR_RETURN(actual, actual.Reshape(shape));
    MXREF_ASSIGN_OR_RETURN(expected, AsType(expected, type, Inexact::kRound));
    MXREF_ASSIGN_OR_RETURN(expected, expected.Reshape(shape));

    MXREF_ASSIGN_OR_RETURN(
        const Comparison comparison,
        Compare(actual, expected, {.tolerance = {.ulp = ulps_}}));
    if (!shape.empty()) {
      listener << "\n" << ComparisonToText(comparison);
    } else if (comparison.nan_mismatches + comparison.inf_mismatches == 0) {
      listener << "which is " << comparison.max_ulp << " ULP of " << type.name()
               << " from " << ElementToString(expected, 0);
    }
    return comparison.agrees();
  }

  void Describe(const char* relation, std::ostream* out) const {
    *out << relation << " " << ulps_ << " ULP of ";
    if (!expected_.ok()) {
      *out << "values that could not be read";
    } else if (expected_->rank() == 0) {
      *out << ElementToString(*expected_, 0);
    } else {
      PrintTo(*expected_, out);
    }
  }

  absl::StatusOr<Tensor> expected_;
  std::uint64_t ulps_;
  std::optional<ElementType> type_;
  gtest_internal::Misuse misuse_;
};

// Matches a number, a container, a pointer or a Tensor, each of whose elements
// is at most `ulps` steps from that of `expected`. The steps are those of the
// matched value's type, to which `expected` is first rounded. `expected` is
// copied.
template <typename T>
UlpMatcher IsWithinUlps(const T& expected, std::uint64_t ulps) {
  static_assert(!std::is_pointer_v<T>,
                "a pointer has no size; pass a std::span as `expected`");
  return {gtest_internal::CopyOf(expected), ulps};
}

}  // namespace mxref

#endif  // MXREF_GTEST_ULP_H_
