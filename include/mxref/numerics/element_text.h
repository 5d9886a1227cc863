// One element of a tensor as text.

#ifndef MXREF_NUMERICS_ELEMENT_TEXT_H_
#define MXREF_NUMERICS_ELEMENT_TEXT_H_

#include <cstdint>
#include <string>

#include "mxref/numerics/tensor.h"

namespace mxref {

// The element at a row-major position: "0.3", "-7", "true" or "(1, -2)". A
// float gets the fewest digits that identify it within its type.
std::string ElementToString(const Tensor& tensor, std::int64_t position);

// Its bits: "0x3f80", or "(0x3f800000, 0xc0000000)".
std::string ElementBitsToString(const Tensor& tensor, std::int64_t position);

}  // namespace mxref

#endif  // MXREF_NUMERICS_ELEMENT_TEXT_H_
