// A machine whose one register is a tile of lanes, held in the CPU's vector
// registers. An instruction combines that with a tile in memory, so the cost of
// decoding it is shared by up to 256 lanes.
//
// Every lane is a word of 32 bits, or every lane one of 64. A word holds a
// float as the host's of that width, an integer extended by its sign or by
// zeros, and a boolean as 0 or 1. Which NaN an instruction gives is left open.

#ifndef MXREF_NUMERICS_RECURRENCE_MACHINE_H_
#define MXREF_NUMERICS_RECURRENCE_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "mxref/numerics/execution.h"

namespace mxref::recurrence {

// clang-format off
enum class Opcode : std::uint8_t {
  kLoad, kStore,
  // On floats, as the elementwise ops of these names.
  kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kMaximumNumber,
  kMinimumNumber, kEqual, kLess, kLessEqual, kUnordered,
  // On signed integers.
  kAddWords, kSubtractWords, kMultiplyWords, kMaximumWord, kMinimumWord,
  kEqualWords, kLessWords, kAnd, kOr, kXor,
  // The register is the first of three operands.
  kFma, kSelect,
  // These have no operand.
  kSquare, kAbsWord, kWordToFloat, kRoundToBfloat,
  // To nearest even, in a format of IEEE 754's manner. The operand is four
  // floats: the least normal number, the power of two beyond the largest
  // number, 2 to the number of bits that are dropped, and the largest number.
  kRound,
};
// clang-format on

// Where a tile is in the first trip. The steps are in bytes.
struct Place {
  std::byte* data = nullptr;
  std::int64_t row_step = 0;
  std::int64_t trip_step = 0;
};

struct Instruction {
  Opcode opcode;
  // Whether each row of the operand is one word, which stands for all of them.
  bool repeats = false;
  // These count places. The last operand of three never repeats.
  int operand = 0;
  int last_operand = 0;
};

struct Machine {
  int height;  // Of a tile.
  int width;
  // Runs the code once for each trip, in the default floating-point
  // environment.
  void (*run)(std::span<const Instruction> code, const Place* places,
              std::int64_t trips);
};

// One that suits `code`, and whose tiles have `rows` rows at most.
Machine ChooseMachine(std::span<const Instruction> code, Isa isa,
                      int word_bytes, std::int64_t rows);

}  // namespace mxref::recurrence

#endif  // MXREF_NUMERICS_RECURRENCE_MACHINE_H_
