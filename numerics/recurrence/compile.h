// Translates a recurrence into the instructions of machine.h.

#ifndef MXREF_NUMERICS_RECURRENCE_COMPILE_H_
#define MXREF_NUMERICS_RECURRENCE_COMPILE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "mxref/numerics/internal/recurrence.h"
#include "numerics/recurrence/machine.h"

namespace mxref::recurrence {

// With n nodes, place i is where node i starts out. A stream that is the same
// in every column repeats. Place n + i is spare room for node i, and place
// 2n + i has the constants from number i on.
struct Code {
  int word_bytes = 4;
  std::vector<Instruction> instructions;
  std::vector<std::uint64_t> constants;

  // The type of a word that holds a `type`.
  ElementType WordFor(ElementType type) const {
    if (type.is_float()) return word_bytes == 4 ? kF32 : kF64;
    return ElementType::Signed(8 * word_bytes);
  }
};

// Empty if the machine lacks a type, an op or a policy. The code reads no bit
// of a NaN, so only the NaNs among its results can differ from the right ones.
std::optional<Code> Compile(const Recurrence& recurrence, Isa isa);

}  // namespace mxref::recurrence

#endif  // MXREF_NUMERICS_RECURRENCE_COMPILE_H_
