// The matrix instructions of a chip, as data. docs/chips.md gives each rule in
// full, and target.h evaluates a contraction with them.
//
//   const Chip mine = {.name = "mine",
//                      .instructions = {{.name = "bf16",
//                                        .inputs = {kBF16},
//                                        .products = 32,
//                                        .fraction_bits = 26}}};

#ifndef MXREF_NUMERICS_CHIP_H_
#define MXREF_NUMERICS_CHIP_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/format.h"
#include "mxref/numerics/status.h"

namespace mxref {

// How one step joins its products and the running sum.
enum class SumRule : std::uint8_t {
  // Cut every term at the largest exponent among them, and add exactly.
  kBlockStep,
  // Widen to f16, take two block steps from zero, then add the running sum.
  kWidenedHalves,
  // A block step whose terms are exact sums of 16 products, times their scales.
  kScaledRuns,
  // A tree of f32 additions that flush subnormals.
  kFlushedTree,
  // Cut the products alone, then join the running sum, rounding toward -Inf.
  kFlooredBlock,
  // The same, with even and odd positions summed apart.
  kFlooredHalves,
  // One IEEE 754 fused multiply-add for each product, in f32 or f64.
  kFmaChain,
};

// Why an instruction's description is believed.
enum class Evidence : std::uint8_t {
  kAssumed,            // By analogy with another instruction.
  kLiterature,         // A published model, with no capture to check it on.
  kPublishedCaptures,  // Checked against results that others captured.
  kOwnCaptures,        // Checked against results captured for this project.
};

// The scales that a block-scaled instruction takes: one for every `block`
// elements along K. Their sign is ignored.
struct BlockScaling {
  FloatFormat format = kF8E8M0FNU;
  int block = 32;
};

struct Instruction {
  std::string name = {};
  // Each operand may have any of these formats. kTF32 also serves f32 operands
  // where tf32 is allowed.
  std::vector<FloatFormat> inputs = {};
  std::optional<BlockScaling> scaling = std::nullopt;
  SumRule rule = SumRule::kBlockStep;
  int products = 1;       // In one step, up to 64.
  int fraction_bits = 0;  // That a term keeps below the largest exponent.
  int result_bits = 23;   // The fraction bits that a block step leaves in f32.
  bool has_f16_accumulator = false;
  // The least exponent that a block step aligns to, for each accumulator.
  std::optional<int> min_exponent = std::nullopt;
  std::optional<int> f16_min_exponent = std::nullopt;
  Evidence evidence = Evidence::kAssumed;
};

struct Chip {
  std::string name = {};
  std::string description = {};
  // The first one that takes the operands is used.
  std::vector<Instruction> instructions = {};
};

std::span<const Chip> BuiltInChips();

// Fails for parameters that the instruction's rule does not support.
absl::Status CheckInstruction(const Instruction& instruction);

// "block-step"; "own-captures".
std::string_view SumRuleName(SumRule rule);
std::string_view EvidenceName(Evidence evidence);

}  // namespace mxref

#endif  // MXREF_NUMERICS_CHIP_H_
