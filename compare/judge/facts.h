// What can be told of each step of a wide tape without running it.

#ifndef MXREF_COMPARE_JUDGE_FACTS_H_
#define MXREF_COMPARE_JUDGE_FACTS_H_

#include <optional>
#include <span>
#include <vector>

#include "compare/judge/widen.h"
#include "mxref/numerics/internal/step_kinds.h"

namespace mxref::judge {

struct Facts {
  bool is_live = false;       // A result depends on it.
  bool is_uniform = false;    // Computed from single numbers alone.
  bool is_integer = false;    // Whole numbers, whatever its type.
  bool is_fp8 = false;        // 8-bit floats, perhaps times scales.
  bool follows_data = false;  // Computed from a tensor of floats.
  // Computed from an input of the working type or a narrower one, and no part
  // of a wider result. A kernel may hold such a value in the working type.
  bool is_narrowable = false;
  // If nothing happens to it but being stored: the results' precision, else 0.
  int stored_precision = 0;
  int users = 0;
  ValueId first_user = -1;
  // What computing it and all later steps costs, in elements or the like.
  double work_from = 0;
};

// The narrowest float of 16 bits or more among the inputs and `results`.
FloatFormat WorkingType(const Tape& tape, std::span<const Tensor> results);

std::vector<Facts> FindFacts(const WideTape& wide, const FloatFormat& working,
                             std::span<const Tensor> results);

// A tensor that the program was given, and not a mere number.
bool IsData(const Step& step);
// Gives elements of its operands, as they are or negated.
bool OnlyPicks(const WideTape& wide, ValueId id);
// The operand that a step which only moves or converts takes its elements from.
std::optional<ValueId> SourceOf(const Step& step);
// The last step behind `id` that is not such a one.
ValueId MakerOf(const Tape& tape, ValueId id);
// Jumps where a float operand crosses a threshold, as a comparison or a
// quantiser does.
bool IsDecision(const Tape& tape, ValueId id);
// The axes of operand `k` that a contraction, a reduction or a scan runs over.
Axes SummedAxes(const Tape& tape, const Step& step, int k = 0);
// How many terms meet in one of its results.
std::int64_t DepthOf(const Tape& tape, const Step& step);

}  // namespace mxref::judge

#endif  // MXREF_COMPARE_JUDGE_FACTS_H_
