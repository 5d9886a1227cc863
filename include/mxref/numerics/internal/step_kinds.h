// Classes of a tape's steps that span several primitives.

#ifndef MXREF_NUMERICS_INTERNAL_STEP_KINDS_H_
#define MXREF_NUMERICS_INTERNAL_STEP_KINDS_H_

#include <variant>

#include "mxref/numerics/follow.h"
#include "mxref/numerics/tape.h"

namespace mxref::tape {

// Its result is operand 0 with some elements replaced by the last operand's.
inline bool IsStore(const Step& step) {
  const auto* primitive = std::get_if<Primitive>(&step.operation);
  return primitive != nullptr && mxref::IsStore(*primitive);
}

// Operand 1 holds the positions that it loads or stores.
inline bool IsIndexed(const Step& step) {
  return step.As<primitive::Take>() != nullptr ||
         step.As<primitive::Put>() != nullptr;
}

// A contraction, or a reduction or scan that adds.
inline bool IsSum(const Step& step) {
  const auto* reduce = step.As<primitive::Reduce>();
  const auto* scan = step.As<primitive::Scan>();
  return step.Is<Contract>() ||
         (reduce != nullptr && reduce->op == Elementwise::kAdd) ||
         (scan != nullptr && scan->op == Elementwise::kAdd);
}

}  // namespace mxref::tape

#endif  // MXREF_NUMERICS_INTERNAL_STEP_KINDS_H_
