// The real functions that MPFR lacks. Each needs an MpfrScope. Poles and
// domains are XLA's, since no standard gives them.

#ifndef MXREF_NUMERICS_MATH_SPECIAL_FUNCTIONS_H_
#define MXREF_NUMERICS_MATH_SPECIAL_FUNCTIONS_H_

#include "mxref/numerics/rounding.h"

namespace mxref::math {

Unrounded Logistic(Unrounded x);
Unrounded ErfInv(Unrounded x);
Unrounded BesselI1e(Unrounded x);
// For `order` 0 or 1.
Unrounded BesselI(int order, Unrounded x);
// exp(x^2) erfc(x).
Unrounded Erfcx(Unrounded x);
Unrounded ErfcInv(Unrounded x);
Unrounded NormalCdf(Unrounded x);
Unrounded NormalCdfInv(Unrounded x);
// The sum of (q + k)^-s over k >= 0.
Unrounded HurwitzZeta(Unrounded s, Unrounded q);
// The n-th derivative of digamma, for an `n` that is not zero.
Unrounded Polygamma(Unrounded n, Unrounded x);

}  // namespace mxref::math

#endif  // MXREF_NUMERICS_MATH_SPECIAL_FUNCTIONS_H_
