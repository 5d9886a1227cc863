#include <cstdint>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/rounding.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/plain.h"
#include "numerics/math/exact_math.h"

namespace mxref::elementwise {
namespace {

using enum Elementwise;

Unrounded RoundToIntegral(Unrounded x, Rounding rounding) {
  if (x.category == Category::kNan) return {Category::kNan};
  if (x.significand == 0 || x.exponent >= 0) return x;
  const int dropped = -x.exponent;
  const std::uint64_t whole = dropped < 64 ? x.significand >> dropped : 0;
  const std::uint64_t fraction =
      dropped < 64 ? x.significand << (64 - dropped) : 1;
  const bool away = rounding_internal::RoundsAway(rounding, x.negative,
                                                  whole % 2 != 0, fraction, {});
  return {Category::kFinite, x.negative, whole + (away ? 1 : 0)};
}

Unrounded Extremum(Elementwise op, Unrounded x, Unrounded y) {
  const Order order = ExactCompare(x, y);
  if (order == Order::kUnordered) {
    const Unrounded other = x.category == Category::kNan ? y : x;
    const bool nan_wins = op == kMaximum || op == kMinimum;
    if (nan_wins || other.category == Category::kNan) return {Category::kNan};
    return other;
  }
  const bool less = order == Order::kEqual ? x.negative : order == Order::kLess;
  return less == (op == kMinimum || op == kMinimumNumber) ? x : y;
}

Unrounded Sign(Unrounded x) {
  if (x.category == Category::kNan) return {Category::kNan};
  return x.is_zero() ? x : ExactInteger(x.negative ? -1 : 1);
}

Unrounded Evaluate(Elementwise op, Unrounded x, Unrounded y, Unrounded z,
                   Rounding rounding) {
  // clang-format off
  switch (op) {
    case kAdd: return ExactAdd(x, y, rounding);
    case kSubtract: return ExactSubtract(x, y, rounding);
    case kMultiply: return ExactMultiply(x, y);
    case kDivide: return ExactDivide(x, y);
    case kFma: return ExactFma(x, y, z, rounding);
    case kSign: return Sign(x);
    case kMaximum: case kMinimum: case kMaximumNumber: case kMinimumNumber:
      return Extremum(op, x, y);
    case kCeil: return RoundToIntegral(x, Rounding::kUpward);
    case kFloor: return RoundToIntegral(x, Rounding::kDownward);
    case kTrunc: return RoundToIntegral(x, Rounding::kTowardZero);
    case kRoundHalfAway: return RoundToIntegral(x, Rounding::kNearestAway);
    case kRoundHalfEven: return RoundToIntegral(x, Rounding::kNearestEven);
    case kImag: return {};
    default: return math::ExactMath(op, x, y);
  }
  // clang-format on
}

// Changes the sign and nothing else, if the format has such a code.
std::uint64_t WithSign(FloatFormat format, std::uint64_t code, bool negative,
                       const Policy& policy) {
  if (!format.has_sign) {
    Unrounded value = Decode(format, code);
    value.negative = negative;
    return Round(format, value, policy).code;
  }
  const std::uint64_t magnitude = code & format.magnitude_mask();
  if (magnitude == 0 && format.non_finite == NonFinite::kNanNegativeZero) {
    return code;
  }
  return magnitude | (negative ? format.sign_mask() : 0);
}

std::uint64_t NextAfter(FloatFormat format, std::uint64_t from,
                        std::uint64_t toward) {
  const Order order =
      ExactCompare(Decode(format, from), Decode(format, toward));
  if (order == Order::kUnordered) return format.nan_code();
  if (order == Order::kEqual) return toward;
  return order == Order::kLess ? NextUp(format, from) : NextDown(format, from);
}

std::int64_t TotalOrderKey(FloatFormat format, std::uint64_t code) {
  const auto magnitude =
      static_cast<std::int64_t>(code & format.magnitude_mask());
  if ((code & format.sign_mask()) == 0) return magnitude;
  // A NaN in the place of -0 has its sign bit set, and ranks as -NaN.
  if (magnitude == 0 && format.IsNan(code)) return INT64_MIN;
  return ~magnitude;
}

bool IsNormal(FloatFormat format, std::uint64_t code) {
  const std::uint64_t magnitude = code & format.magnitude_mask();
  return magnitude <= format.max_finite_code() &&
         (!format.has_zero || (magnitude >> format.mantissa_bits) != 0);
}

}  // namespace

std::uint64_t FloatOp(Elementwise op, FloatFormat format, const Policy& policy,
                      std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  const Unrounded x = Decode(format, a, policy);
  const Unrounded y = Decode(format, b, policy);
  if (IsComparison(op)) return Satisfies(op, ExactCompare(x, y));
  // clang-format off
  switch (op) {
    case kNegate: return WithSign(format, a, !x.negative, policy);
    case kAbs: return WithSign(format, a, false, policy);
    case kCopySign: return WithSign(format, a, y.negative, policy);
    case kNextAfter: return NextAfter(format, a, b);
    case kTotalOrderEqual: return a == b;
    case kTotalOrderLess: return TotalOrderKey(format, a) < TotalOrderKey(format, b);
    case kIsNan: return format.IsNan(a);
    case kIsInf: return format.IsInfinity(a);
    case kIsPositiveInf: return format.IsInfinity(a) && !x.negative;
    case kIsNegativeInf: return format.IsInfinity(a) && x.negative;
    case kIsFinite: return x.category == Category::kFinite;
    case kIsNormal: return IsNormal(format, a);
    case kReal: case kConjugate: return a;
    default: break;
  }
  // clang-format on
  const Unrounded z = Decode(format, c, policy);
  return Round(format, Evaluate(op, x, y, z, policy.rounding), policy).code;
}

}  // namespace mxref::elementwise
