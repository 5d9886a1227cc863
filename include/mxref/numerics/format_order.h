// Whether one format is narrower than another.

#ifndef MXREF_NUMERICS_FORMAT_ORDER_H_
#define MXREF_NUMERICS_FORMAT_ORDER_H_

#include "mxref/numerics/format.h"

namespace mxref {

// Whether `wide` is a format in IEEE 754's manner that has every value of
// `narrow`, so that converting to it changes nothing.
constexpr bool Holds(const FloatFormat& wide, const FloatFormat& narrow) {
  return wide.has_infinity() && wide.has_sign && wide.has_zero &&
         wide.mantissa_bits >= narrow.mantissa_bits &&
         wide.max_exponent() >= narrow.max_exponent() &&
         wide.quantum_exponent() <= narrow.quantum_exponent();
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_FORMAT_ORDER_H_
