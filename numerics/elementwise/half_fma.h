// fma of f16, by x86's fma of f32 wherever rounding twice does no harm.

#ifndef MXREF_NUMERICS_ELEMENTWISE_HALF_FMA_H_
#define MXREF_NUMERICS_ELEMENTWISE_HALF_FMA_H_

#include "numerics/elementwise/kernel.h"

namespace mxref::elementwise {

// For AVX2 and the default policy. `call.inner` takes the other elements.
void HalfFmaKernel(const Application& call, const Chunk& chunk);

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_HALF_FMA_H_
