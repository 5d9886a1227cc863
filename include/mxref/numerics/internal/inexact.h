// The element types whose arithmetic rounds.

#ifndef MXREF_NUMERICS_INTERNAL_INEXACT_H_
#define MXREF_NUMERICS_INTERNAL_INEXACT_H_

#include "mxref/numerics/element_type.h"

namespace mxref {

inline bool IsInexact(const ElementType& type) {
  return type.is_float() || type.is_complex();
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_INEXACT_H_
