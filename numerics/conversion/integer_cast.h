// The vector path between integers and booleans.

#ifndef MXREF_NUMERICS_CONVERSION_INTEGER_CAST_H_
#define MXREF_NUMERICS_CONVERSION_INTEGER_CAST_H_

#include <cstddef>
#include <cstdint>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/execution.h"

namespace mxref::conversion {

void CastIntegers(const std::byte* source, const ElementType& from,
                  std::byte* destination, const ElementType& to,
                  std::int64_t count, Isa isa);

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_INTEGER_CAST_H_
