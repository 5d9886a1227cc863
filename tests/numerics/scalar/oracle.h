// A second opinion on values and roundings, from MPFR. It reads a format's
// fields and shares no code with the library.

#ifndef MXREF_TESTS_NUMERICS_SCALAR_ORACLE_H_
#define MXREF_TESTS_NUMERICS_SCALAR_ORACLE_H_

#include <gtest/gtest.h>
#include <mpfr.h>

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "mxref/numerics/elementwise.h"

namespace mxref::testing {

inline constexpr std::array kModes = {
    Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kTowardZero,
    Rounding::kUpward, Rounding::kDownward};

// The built-in formats, and some that a user might define.
std::vector<FloatFormat> TestFormats();

double OracleValue(FloatFormat format, std::uint64_t code);

// Equal values with equal signs, or two NaNs.
bool SameValue(double a, double b);

// A result to 80 bits, rounded to odd.
class OracleResult {
 public:
  // `compute` rounds toward zero and returns MPFR's ternary value.
  explicit OracleResult(const std::function<int(mpfr_ptr)>& compute);
  OracleResult(const OracleResult&) = delete;
  OracleResult& operator=(const OracleResult&) = delete;
  ~OracleResult() { mpfr_clear(value_); }

  // By the golden rule.
  double Rounded(FloatFormat format, Rounding mode) const;

 private:
  mpfr_t value_;
};

// `arity` tensors that hold every combination of codes, if there are no more
// than `limit`. Otherwise `count` seeded ones, rich in boundary cases.
std::vector<Tensor> Operands(ElementType type, int arity, std::int64_t count,
                             std::int64_t limit = 0);

// The signature of mpfr_fma. A function of fewer arguments ignores the rest.
using MpfrFunction = std::function<int(mpfr_ptr, mpfr_srcptr, mpfr_srcptr,
                                       mpfr_srcptr, mpfr_rnd_t)>;

template <auto kFunction>
int Binary(mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b, mpfr_srcptr /*c*/,
           mpfr_rnd_t mode) {
  return kFunction(result, a, b, mode);
}

template <auto kFunction>
int Unary(mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr /*b*/, mpfr_srcptr /*c*/,
          mpfr_rnd_t mode) {
  return kFunction(result, a, mode);
}

// For each mode, the codes that some implementation gives.
using Answers = std::array<std::vector<Tensor>, kModes.size()>;

// Holds if every answer is `function` of the operands, correctly rounded.
::testing::AssertionResult MatchesMpfr(const MpfrFunction& function,
                                       const std::vector<Tensor>& operands,
                                       const Answers& answers);

}  // namespace mxref::testing

#endif  // MXREF_TESTS_NUMERICS_SCALAR_ORACLE_H_
