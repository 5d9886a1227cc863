// How elements stored as one type are read as another.

#ifndef MXREF_IO_ELEMENT_RULES_H_
#define MXREF_IO_ELEMENT_RULES_H_

#include <cstdint>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref::io {

struct ElementRule {
  // The stored bits are elements of this type,
  ElementType meaning;
  // and their values are converted to this one.
  ElementType result;
  bool round = false;
};

// Where a piece lies within its tensor, for messages.
struct PiecePosition {
  const Shape& shape;
  std::int64_t begin = 0;
};

inline ElementType PartType(ElementType type) {
  return type.is_complex() ? ElementType(type.format()) : type;
}

absl::StatusOr<ElementRule> ChooseRule(ElementType stored, bool opaque,
                                       ElementType wanted, bool round);

// Fails at the first element that is no valid code, or has no exact value.
absl::StatusOr<Tensor> ApplyRule(const ElementRule& rule, const Tensor& piece,
                                 const PiecePosition& position,
                                 const Execution& execution);

}  // namespace mxref::io

#endif  // MXREF_IO_ELEMENT_RULES_H_
