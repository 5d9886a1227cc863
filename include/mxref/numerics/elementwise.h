// Elementwise operations on whole tensors of any element type.
//
//   MXREF_ASSIGN_OR_RETURN(const Tensor sum,
//                          ApplyElementwise(Elementwise::kAdd, {{a, b}}));
//
// Float results are the exact value, rounded once. Integer results wrap.

#ifndef MXREF_NUMERICS_ELEMENTWISE_H_
#define MXREF_NUMERICS_ELEMENTWISE_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// clang-format off
enum class Elementwise : std::uint8_t {
  // On booleans, add and maximum are or; multiply and minimum are and. An
  // integer x / 0 has all bits set and x % 0 is x; MIN / -1 is MIN.
  kAdd, kSubtract, kMultiply, kDivide, kRemainder, kFma, kNegate, kAbs, kSign,
  kCopySign, kNextAfter,
  // NaN wins and -0 < +0. In the Number forms, NaN loses.
  kMaximum, kMinimum, kMaximumNumber, kMinimumNumber,

  kCeil, kFloor, kTrunc, kRoundHalfAway, kRoundHalfEven,

  // Correctly rounded math functions. kPow also takes integers, and
  // kPowInteger a float and an integer of any type.
  kSqrt, kRsqrt, kCbrt, kExp, kExp2, kExp10, kExpm1, kLog, kLog2, kLog10,
  kLog1p, kLogistic, kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kTanh,
  kAsinh, kAcosh, kAtanh, kErf, kErfc, kErfInv, kLgamma, kDigamma, kAtan2,
  kHypot, kPow, kPowInteger,
  // Those that CUDA's math library adds: sinpi, cospi, tgamma, rcbrt, rhypot,
  // erfcx, erfcinv, normcdf, normcdfinv, and Bessel functions.
  kSinPi, kCosPi, kGamma, kRcbrt, kRhypot, kErfcx, kErfcInv, kNormalCdf,
  kNormalCdfInv, kBesselJ0, kBesselJ1, kBesselY0, kBesselY1, kBesselI0,
  kBesselI1,
  // Hurwitz's zeta(s, q), polygamma(n, x) and exp(-|x|) I1(x).
  kZeta, kPolygamma, kBesselI1e,

  // Integers and booleans. A shift by the width or more shifts every bit out.
  kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRightLogical, kShiftRightArithmetic,
  kPopulationCount, kCountLeadingZeros, kCountTrailingZeros, kCeilDivide,
  kFloorDivide, kMultiplyHigh,

  // These give booleans. Only kNotEqual and kUnordered hold for NaN. Complex
  // numbers are ordered by real part first. The TotalOrder forms rank
  // -NaN < -Inf < -0 < +0 < Inf < NaN.
  kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kUnordered,
  kTotalOrderEqual, kTotalOrderLess, kIsNan, kIsInf, kIsFinite, kIsNormal,
  kIsPositiveInf, kIsNegativeInf,

  // (condition, if true, if false)
  kSelect,

  kComplex, kReal, kImag, kConjugate,
};
// clang-format on

// "add", "shift_left".
std::string_view ElementwiseName(Elementwise op);

// The element type of the result. Fails if `op` does not take such operands.
absl::StatusOr<ElementType> ElementwiseResultType(
    Elementwise op, std::span<const ElementType> operands);

// Operands have one shape, except that one of rank 0 stands for every element.
absl::StatusOr<Tensor> ApplyElementwise(Elementwise op,
                                        std::span<const Tensor> operands,
                                        const Policy& policy = {},
                                        const Execution& execution = {});

}  // namespace mxref

#endif  // MXREF_NUMERICS_ELEMENTWISE_H_
