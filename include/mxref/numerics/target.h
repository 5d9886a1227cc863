// The bits that a named chip gives for a contraction, computed on any CPU.
//
//   MXREF_ASSIGN_OR_RETURN(Target h100, Target::Named("h100"));
//   h100.slice_k = 128;  // cuBLASLt's fp8 GEMM without fast accumulation.
//   MXREF_ASSIGN_OR_RETURN(const Tensor c, ContractOn(h100, contraction));
//
// Integer contractions are exact on every chip. Types that a chip has no
// instruction for give an Unimplemented error. A NaN result is the positive
// quiet NaN, whatever payload the chip writes. See docs/chips.md.

#ifndef MXREF_NUMERICS_TARGET_H_
#define MXREF_NUMERICS_TARGET_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mxref/numerics/chip.h"  // IWYU pragma: export
#include "mxref/numerics/contraction.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

struct Target {
  // Without a chip the result is golden.
  std::optional<Chip> chip = std::nullopt;
  // Multiply f32 operands as tf32, even where the program does not say so.
  bool tf32 = false;
  // 0: one chain along K. Otherwise each slice of this many elements is chained
  // from zero, and the slices are added in order, in f32 (f64 for f64).
  std::int64_t slice_k = 0;

  // "exact", or the name of a built-in chip, in any letter case.
  static absl::StatusOr<Target> Named(std::string_view name);

  std::string name() const { return chip ? chip->name : "exact"; }
  // Fails for a bad instruction, and for options that could have no effect.
  absl::Status Check() const;
};

absl::StatusOr<Tensor> ContractOn(const Target& target,
                                  const Contraction& contraction,
                                  const Execution& execution = {});

// The same bits from a scalar model in integer arithmetic: the oracle that
// ContractOn is tested against.
absl::StatusOr<Tensor> ContractPlainlyOn(const Target& target,
                                         const Contraction& contraction);

// Where a chip applies the scales of a contraction.
enum class ScaleUse : std::uint8_t {
  kNone,
  kInInstruction,
  kAfterSum,   // Per-tensor and per-row scales of fp8 operands.
  kBeforeSum,  // Operands times scales, rounded to the instruction's input.
};

// How a chip runs a contraction of floats.
struct Route {
  Instruction instruction;
  FloatFormat accumulator = kF32;
  ScaleUse scales = ScaleUse::kNone;
  // What the instruction is given. kTF32 is f32 with its low bits cleared.
  FloatFormat lhs = kF32;
  FloatFormat rhs = kF32;
};

// Nothing where the result is exact: without a chip, or on integers.
absl::StatusOr<std::optional<Route>> RouteOf(const Target& target,
                                             const Contraction& contraction);

}  // namespace mxref

#endif  // MXREF_NUMERICS_TARGET_H_
