// The name of each elementwise op, and the types that it takes and gives.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/status.h"
#include "numerics/elementwise/kernel.h"

namespace mxref {
namespace {

// Sets of element kinds.
constexpr unsigned kFloats = 1;
constexpr unsigned kIntegers = 2;  // With booleans.
constexpr unsigned kComplexes = 4;
constexpr unsigned kReals = kFloats | kIntegers;
constexpr unsigned kInexact = kFloats | kComplexes;
constexpr unsigned kAll = kReals | kComplexes;

enum class Result : std::uint8_t { kSame, kBoolean, kPart };

struct Signature {
  Elementwise op;
  std::string_view name;
  std::size_t arity;
  unsigned kinds;
  Result result = Result::kSame;
};

using enum Elementwise;

constexpr auto kSignatures = std::to_array<Signature>({
    {kAdd, "add", 2, kAll},
    {kSubtract, "subtract", 2, kAll},
    {kMultiply, "multiply", 2, kAll},
    {kDivide, "divide", 2, kAll},
    {kRemainder, "remainder", 2, kReals},
    {kFma, "fma", 3, kFloats},
    {kNegate, "negate", 1, kAll},
    {kAbs, "abs", 1, kAll, Result::kPart},
    {kSign, "sign", 1, kAll},
    {kCopySign, "copy_sign", 2, kFloats},
    {kNextAfter, "next_after", 2, kFloats},
    {kMaximum, "maximum", 2, kAll},
    {kMinimum, "minimum", 2, kAll},
    {kMaximumNumber, "maximum_number", 2, kFloats},
    {kMinimumNumber, "minimum_number", 2, kFloats},
    {kCeil, "ceil", 1, kFloats},
    {kFloor, "floor", 1, kFloats},
    {kTrunc, "trunc", 1, kFloats},
    {kRoundHalfAway, "round_half_away", 1, kFloats},
    {kRoundHalfEven, "round_half_even", 1, kFloats},
    {kSqrt, "sqrt", 1, kInexact},
    {kRsqrt, "rsqrt", 1, kInexact},
    {kCbrt, "cbrt", 1, kInexact},
    {kExp, "exp", 1, kInexact},
    {kExp2, "exp2", 1, kFloats},
    {kExp10, "exp10", 1, kFloats},
    {kExpm1, "expm1", 1, kInexact},
    {kLog, "log", 1, kInexact},
    {kLog2, "log2", 1, kFloats},
    {kLog10, "log10", 1, kFloats},
    {kLog1p, "log1p", 1, kInexact},
    {kLogistic, "logistic", 1, kInexact},
    {kSin, "sin", 1, kInexact},
    {kCos, "cos", 1, kInexact},
    {kTan, "tan", 1, kInexact},
    {kAsin, "asin", 1, kInexact},
    {kAcos, "acos", 1, kInexact},
    {kAtan, "atan", 1, kInexact},
    {kSinh, "sinh", 1, kInexact},
    {kCosh, "cosh", 1, kInexact},
    {kTanh, "tanh", 1, kInexact},
    {kAsinh, "asinh", 1, kInexact},
    {kAcosh, "acosh", 1, kInexact},
    {kAtanh, "atanh", 1, kInexact},
    {kErf, "erf", 1, kFloats},
    {kErfc, "erfc", 1, kFloats},
    {kErfInv, "erf_inv", 1, kFloats},
    {kLgamma, "lgamma", 1, kFloats},
    {kDigamma, "digamma", 1, kFloats},
    {kAtan2, "atan2", 2, kInexact},
    {kHypot, "hypot", 2, kFloats},
    {kPow, "pow", 2, kAll},
    {kPowInteger, "pow_integer", 2, kFloats},
    {kSinPi, "sin_pi", 1, kFloats},
    {kCosPi, "cos_pi", 1, kFloats},
    {kGamma, "gamma", 1, kFloats},
    {kRcbrt, "rcbrt", 1, kFloats},
    {kRhypot, "rhypot", 2, kFloats},
    {kErfcx, "erfcx", 1, kFloats},
    {kErfcInv, "erfc_inv", 1, kFloats},
    {kNormalCdf, "normal_cdf", 1, kFloats},
    {kNormalCdfInv, "normal_cdf_inv", 1, kFloats},
    {kBesselJ0, "bessel_j0", 1, kFloats},
    {kBesselJ1, "bessel_j1", 1, kFloats},
    {kBesselY0, "bessel_y0", 1, kFloats},
    {kBesselY1, "bessel_y1", 1, kFloats},
    {kBesselI0, "bessel_i0", 1, kFloats},
    {kBesselI1, "bessel_i1", 1, kFloats},
    {kZeta, "zeta", 2, kFloats},
    {kPolygamma, "polygamma", 2, kFloats},
    {kBesselI1e, "bessel_i1e", 1, kFloats},
    {kAnd, "and", 2, kIntegers},
    {kOr, "or", 2, kIntegers},
    {kXor, "xor", 2, kIntegers},
    {kNot, "not", 1, kIntegers},
    {kShiftLeft, "shift_left", 2, kIntegers},
    {kShiftRightLogical, "shift_right_logical", 2, kIntegers},
    {kShiftRightArithmetic, "shift_right_arithmetic", 2, kIntegers},
    {kPopulationCount, "population_count", 1, kIntegers},
    {kCountLeadingZeros, "count_leading_zeros", 1, kIntegers},
    {kCountTrailingZeros, "count_trailing_zeros", 1, kIntegers},
    {kCeilDivide, "ceil_divide", 2, kIntegers},
    {kFloorDivide, "floor_divide", 2, kIntegers},
    {kMultiplyHigh, "multiply_high", 2, kIntegers},
    {kEqual, "equal", 2, kAll, Result::kBoolean},
    {kNotEqual, "not_equal", 2, kAll, Result::kBoolean},
    {kLess, "less", 2, kAll, Result::kBoolean},
    {kLessEqual, "less_equal", 2, kAll, Result::kBoolean},
    {kGreater, "greater", 2, kAll, Result::kBoolean},
    {kGreaterEqual, "greater_equal", 2, kAll, Result::kBoolean},
    {kUnordered, "unordered", 2, kFloats, Result::kBoolean},
    {kTotalOrderEqual, "total_order_equal", 2, kReals, Result::kBoolean},
    {kTotalOrderLess, "total_order_less", 2, kReals, Result::kBoolean},
    {kIsNan, "is_nan", 1, kFloats, Result::kBoolean},
    {kIsInf, "is_inf", 1, kFloats, Result::kBoolean},
    {kIsFinite, "is_finite", 1, kFloats, Result::kBoolean},
    {kIsNormal, "is_normal", 1, kFloats, Result::kBoolean},
    {kIsPositiveInf, "is_positive_inf", 1, kFloats, Result::kBoolean},
    {kIsNegativeInf, "is_negative_inf", 1, kFloats, Result::kBoolean},
    {kSelect, "select", 3, kAll},
    {kComplex, "complex", 2, kFloats},
    {kReal, "real", 1, kInexact, Result::kPart},
    {kImag, "imag", 1, kInexact, Result::kPart},
    {kConjugate, "conjugate", 1, kInexact},
});

constexpr bool FollowsTheEnum() {
  for (std::size_t i = 0; i < kSignatures.size(); ++i) {
    if (static_cast<std::size_t>(kSignatures[i].op) != i) return false;
  }
  return kSignatures.back().op == kConjugate;
}
static_assert(FollowsTheEnum());

unsigned KindOf(ElementType type) {
  if (type.is_float()) return kFloats;
  return type.is_complex() ? kComplexes : kIntegers;
}

}  // namespace

int elementwise::Arity(Elementwise op) {
  return static_cast<int>(kSignatures[static_cast<std::size_t>(op)].arity);
}

std::string_view ElementwiseName(Elementwise op) {
  return kSignatures[static_cast<std::size_t>(op)].name;
}

absl::StatusOr<ElementType> ElementwiseResultType(
    Elementwise op, std::span<const ElementType> operands) {
  const Signature& signature = kSignatures[static_cast<std::size_t>(op)];
  if (operands.size() != signature.arity) {
    return Invalid("%s takes %d operand%s, not %d", signature.name,
                   signature.arity, signature.arity == 1 ? "" : "s",
                   operands.size());
  }
  if (op == kSelect) {
    if (!operands[0].is_bool()) {
      return Invalid("select takes a condition of type i1, not %s",
                     operands[0].name());
    }
    operands = operands.subspan(1);
  } else if (op == kPowInteger) {
    if (KindOf(operands[1]) != kIntegers) {
      return Invalid("pow_integer takes an integer exponent, not %s",
                     operands[1].name());
    }
    operands = operands.first(1);
  }
  const ElementType type = operands[0];
  for (const ElementType other : operands.subspan(1)) {
    if (other != type) {
      return Invalid("%s takes operands of one type, not %s and %s",
                     signature.name, type.name(), other.name());
    }
  }
  if ((signature.kinds & KindOf(type)) == 0 ||
      (op == kComplex && type != kF32 && type != kF64)) {
    return Invalid("%s does not take %s", signature.name, type.name());
  }
  if (op == kComplex) return ElementType::Complex(type.format());
  if (signature.result == Result::kBoolean) return kBool;
  const bool part = signature.result == Result::kPart && type.is_complex();
  return part ? ElementType(type.format()) : type;
}

}  // namespace mxref
