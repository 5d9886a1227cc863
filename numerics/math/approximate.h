// Quick, vectorised approximations of math functions at f32 arguments.

#ifndef MXREF_NUMERICS_MATH_APPROXIMATE_H_
#define MXREF_NUMERICS_MATH_APPROXIMATE_H_

#include <cstdint>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/execution.h"

namespace mxref::math {

// The relative error that a caller allows for. The tests hold every function to
// an eighth of it.
inline constexpr double kApproximationError = 0x1p-40;

// Each result is one of:
//   - within kApproximationError of the true value, so a zero or an infinity is
//     exact;
//   - of the true value's sign, and like it above 2^129 or below 2^-151;
//   - NaN, which means "ask MPFR".
// Needs the default floating-point environment.
using Approximation = void (*)(Isa isa, const double* x, const double* y,
                               double* result, std::int64_t count);

// Null if there is none for `op`.
Approximation FindApproximation(Elementwise op);

}  // namespace mxref::math

#endif  // MXREF_NUMERICS_MATH_APPROXIMATE_H_
