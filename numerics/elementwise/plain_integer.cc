#include <algorithm>
#include <bit>
#include <cstdint>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/plain.h"

namespace mxref::elementwise {
namespace {

using enum Elementwise;
// Holds any operand, and any quotient.
using Int128 = __int128_t;

Int128 Divide(Elementwise op, Int128 x, Int128 y) {
  if (y == 0) return op == kRemainder ? x : -1;
  const Int128 remainder = x % y;
  if (op == kRemainder) return remainder;
  const bool negative = (x < 0) != (y < 0);
  if (remainder != 0 && op == kCeilDivide && !negative) return x / y + 1;
  if (remainder != 0 && op == kFloorDivide && negative) return x / y - 1;
  return x / y;
}

std::uint64_t Power(Int128 base, Int128 exponent) {
  if (exponent < 0) {
    if (base != 1 && base != -1) return 0;
    exponent = -exponent;
  }
  std::uint64_t result = 1;
  for (auto square = static_cast<std::uint64_t>(base); exponent != 0;
       exponent /= 2, square *= square) {
    if (exponent % 2 != 0) result *= square;
  }
  return result;
}

}  // namespace

std::uint64_t IntegerOp(Elementwise op, ElementType type, std::uint64_t a,
                        std::uint64_t b) {
  const int bits = type.bits();
  const Int128 x = type.is_signed() ? Int128{SignExtend(a, bits)} : Int128{a};
  const Int128 y = type.is_signed() ? Int128{SignExtend(b, bits)} : Int128{b};
  const bool shifts_out = b >= static_cast<std::uint64_t>(bits);
  // clang-format off
  switch (op) {
    case kAdd: return type.is_bool() ? a | b : a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: case kRemainder: case kCeilDivide: case kFloorDivide:
      return Divide(op, x, y);
    case kNegate: return 0 - a;
    case kAbs: return x < 0 ? 0 - a : a;
    case kSign: return std::clamp<Int128>(x, -1, 1);
    case kMaximum: return std::max(x, y);
    case kMinimum: return std::min(x, y);
    case kPow: return Power(x, y);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kNot: return ~a;
    case kShiftLeft: return shifts_out ? 0 : a << b;
    case kShiftRightLogical: return shifts_out ? 0 : a >> b;
    case kShiftRightArithmetic: return SignExtend(a, bits) >> (shifts_out ? 63 : b);
    case kPopulationCount: return std::popcount(a);
    case kCountLeadingZeros: return std::countl_zero(a) - (64 - bits);
    case kCountTrailingZeros: return std::min(std::countr_zero(a), bits);
    case kMultiplyHigh:
      return (static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y)) >> bits;
    default:
      if (x == y) return Satisfies(op, Order::kEqual);
      return Satisfies(op, x < y ? Order::kLess : Order::kGreater);
  }
  // clang-format on
}

}  // namespace mxref::elementwise
