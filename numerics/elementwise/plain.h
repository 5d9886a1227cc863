// Each elementwise op on one element. Operands and results are codes, as
// Tensor::GetCode gives them.

#ifndef MXREF_NUMERICS_ELEMENTWISE_PLAIN_H_
#define MXREF_NUMERICS_ELEMENTWISE_PLAIN_H_

#include <cstdint>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/elementwise.h"

namespace mxref::elementwise {

// Whether the comparison `op` holds for operands in this order.
constexpr bool Satisfies(Elementwise op, Order order) {
  using enum Elementwise;
  // clang-format off
  switch (op) {
    case kEqual: case kTotalOrderEqual: return order == Order::kEqual;
    case kNotEqual: return order != Order::kEqual;
    case kLess: case kTotalOrderLess: return order == Order::kLess;
    case kLessEqual: return order == Order::kLess || order == Order::kEqual;
    case kGreater: return order == Order::kGreater;
    case kGreaterEqual: return order == Order::kGreater || order == Order::kEqual;
    default: return order == Order::kUnordered;
  }
  // clang-format on
}

// Not kPowInteger, kSelect or kComplex, whose types are mixed.
std::uint64_t FloatOp(Elementwise op, FloatFormat format, const Policy& policy,
                      std::uint64_t a, std::uint64_t b = 0,
                      std::uint64_t c = 0);

// The result may have bits above the type's width.
std::uint64_t IntegerOp(Elementwise op, ElementType type, std::uint64_t a,
                        std::uint64_t b);

constexpr std::int64_t SignExtend(std::uint64_t code, int bits) {
  return static_cast<std::int64_t>(code << (64 - bits)) >> (64 - bits);
}

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_PLAIN_H_
