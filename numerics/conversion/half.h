// Between f32 and f16 under the default policy, by x86's own instructions.
// Each does nothing, and gives false, unless `isa` has them and there are
// enough elements to fill a vector.

#ifndef MXREF_NUMERICS_CONVERSION_HALF_H_
#define MXREF_NUMERICS_CONVERSION_HALF_H_

#include "numerics/conversion/steps.h"

namespace mxref::conversion {

bool TryNarrowToHalf(Isa isa, const Buffers& buffers);
bool TryWidenHalf(Isa isa, const Buffers& buffers, bool keeps_payloads);

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_HALF_H_
