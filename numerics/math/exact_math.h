// Math functions to 64 bits and a sticky bit, so that Round rounds them
// correctly to any format in any mode.

#ifndef MXREF_NUMERICS_MATH_EXACT_MATH_H_
#define MXREF_NUMERICS_MATH_EXACT_MATH_H_

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/rounding.h"

namespace mxref::math {

// `op` is one of the enum's math functions, or kRemainder. A function of one
// argument ignores `y`.
Unrounded ExactMath(Elementwise op, Unrounded x, Unrounded y = {});

struct UnroundedComplex {
  Unrounded real;
  Unrounded imag;
};

// `op` is a math function that takes complex numbers, kMultiply, kDivide or
// kSign.
UnroundedComplex ComplexMath(Elementwise op, UnroundedComplex x,
                             UnroundedComplex y = {});

}  // namespace mxref::math

#endif  // MXREF_NUMERICS_MATH_EXACT_MATH_H_
