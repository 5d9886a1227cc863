// Math functions of f64 arguments to about 70 bits, vectorised, and the test of
// whether that decides their rounding (Ziv's strategy). All of it needs the
// default floating-point environment.

#ifndef MXREF_NUMERICS_MATH_F64_ESTIMATE_H_
#define MXREF_NUMERICS_MATH_F64_ESTIMATE_H_

#include <cstdint>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"

namespace mxref::math::f64 {

// The relative error that an estimate claims. The comments beside each function
// derive a bound of less than half of it, and the tests hold each to a quarter.
inline constexpr double kEstimateError = 0x1p-68;

// Element i says that (high + low + e) 2^scale, for some |e| <= error, rounds
// to f64 in every mode as the true value does. Mostly it is the true value.
// Where that is far out of range or very near a number of f64, as exp(-1000)
// and tanh(100) are, it is the value at a tamer argument.
//
// high + low is normalised, |high| is within 2^+-300, and |scale| is below
// 2000. But a zero, an infinity or NaN has nothing but its `high`.
struct Estimates {
  static constexpr std::int64_t kCapacity = 256;

  alignas(64) double high[kCapacity];
  alignas(64) double low[kCapacity];
  alignas(64) double error[kCapacity];
  alignas(64) std::int64_t scale[kCapacity];
};

// A function of one argument ignores the values of `y`.
using Estimator = void (*)(Isa isa, const double* x, const double* y,
                           std::int64_t count, Estimates& estimates);

// Null if there is none for `op`.
Estimator FindEstimator(Elementwise op);

// A NaN that is no op's result.
inline constexpr std::uint64_t kUndecided = ~std::uint64_t{0};

// Stores the f64 code that each estimate rounds to, or kUndecided. Returns
// whether all were decided.
bool RoundEstimates(Isa isa, const Policy& policy, const Estimates& estimates,
                    std::int64_t count, std::uint64_t* codes);

}  // namespace mxref::math::f64

#endif  // MXREF_NUMERICS_MATH_F64_ESTIMATE_H_
