// fma of floats of one byte, by x86's instructions for f16.

#ifndef MXREF_NUMERICS_ELEMENTWISE_BYTE_FMA_H_
#define MXREF_NUMERICS_ELEMENTWISE_BYTE_FMA_H_

#include "numerics/elementwise/kernel.h"

namespace mxref::elementwise {

// For a format with a zero and exponents within +-60. It does nothing, and
// gives false, unless it suits the format, the policy and the instruction set,
// and the chunk is whole vectors of finite numbers.
bool TryByteFma(const Application& call, const Chunk& chunk);

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_BYTE_FMA_H_
