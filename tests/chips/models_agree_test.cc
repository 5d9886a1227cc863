// The vectorised model against the scalar one, NaN bits included.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>

#include "mxref/numerics/target.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  int Below(std::int64_t count) { return static_cast<int>(random_() % count); }

  // Exponent fields within `spread` of `centre`, a fraction of the format's
  // range, mixed with as many zeros, full significands and special values as
  // this tensor happens to get.
  Tensor Codes(const FloatFormat& format, const Shape& shape, double centre,
               int spread) {
    Tensor tensor = Must(Tensor::Uninitialized(format, shape));
    const std::uint64_t mantissas = LowBits(format.mantissa_bits);
    const auto top =
        static_cast<int>(format.max_finite_code() >> format.mantissa_bits);
    const int zeros_in_16 = std::array{0, 1, 8, 15}[Below(4)];
    const int special_one_in = std::array{0, 0, 0, 400}[Below(4)];
    const int style = Below(4);
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const std::uint64_t field = std::clamp(
          static_cast<int>(centre * top) + Below(2 * spread + 1) - spread, 0,
          top);
      std::uint64_t mantissa = random_() & mantissas;
      if (style == 0) mantissa = mantissas;
      if (style == 1) mantissa &= ~(mantissas >> 1);  // Ties and cancellation.
      std::uint64_t code = std::min((field << format.mantissa_bits) | mantissa,
                                    format.max_finite_code());
      if (format.has_zero && Below(16) < zeros_in_16) code = 0;
      if (special_one_in > 0 && Below(special_one_in) == 0) {
        code = Special(format);
      }
      const bool can_be_negative = code != 0 || format.has_negative_zero();
      if (style != 0 && can_be_negative && Below(2) == 0) {
        code |= format.sign_mask();
      }
      tensor.SetCode(i, code);
    }
    return tensor;
  }

 private:
  std::uint64_t Special(const FloatFormat& format) {
    if (format.has_infinity() && Below(4) > 0) return format.infinity_code();
    return format.has_nan() ? format.nan_code() : format.max_finite_code();
  }

  std::mt19937_64 random_;
};

// Where in their ranges the lhs, the rhs and the accumulator lie.
struct Regime {
  double lhs, rhs, sum;
  int spread;
};
constexpr std::array<Regime, 11> kRegimes = {{
    {0.5, 0.5, 0.5, 0},
    {0.5, 0.5, 0.5, 3},
    {0.5, 0.5, 0.55, 14},
    {0.5, 0.5, 0.5, 300},  // Everything.
    {0, 1, 0.5, 4},        // Subnormals times the largest values.
    {0.24, 0.24, 0, 6},    // Subnormal sums of wide formats.
    {0.08, 0.08, 0, 3},    // Those of f16.
    {0.74, 0.74, 1, 3},    // Overflow.
    // Where the 32-bit kernels hand over to the 64-bit one.
    {0.33, 0.33, 0.27, 1},
    {0.61, 0.61, 0.88, 2},
    {0.33, 0.33, 0.15, 3},
}};

struct Sizes {
  std::int64_t batches, rows, columns, depth;
};
constexpr std::array<Sizes, 5> kSizes = {{{1, 2, 35, 70},
                                          {2, 33, 2, 64},
                                          {30, 1, 1, 131},
                                          {1, 34, 33, 7},
                                          {2, 5, 6, 33}}};

Contraction RandomContraction(const Instruction& instruction,
                              const FloatFormat& accumulator,
                              const Regime& regime, Generator& generator) {
  const auto [batches, rows, columns, depth] =
      kSizes[generator.Below(kSizes.size())];
  const auto operand = [&](std::int64_t lines, std::int64_t length,
                           std::int64_t count, double centre) {
    const FloatFormat format =
        instruction.inputs[generator.Below(std::ssize(instruction.inputs))];
    ScaledTensor result = {
        generator.Codes(format, {count, lines, length}, centre, regime.spread)};
    if (instruction.scaling) {
      const int block = instruction.scaling->block;
      result.block = {1, 1, block};
      result.scale = generator.Codes(
          instruction.scaling->format,
          {count, lines, (length + block - 1) / block}, centre, regime.spread);
    }
    return result;
  };
  return {.lhs = operand(rows, depth, batches, regime.lhs),
          .rhs = operand(columns, depth, batches, regime.rhs),
          .dimensions = {{0}, {0}, {2}, {2}},
          .result_type = accumulator,
          .accumulator = generator.Codes(accumulator, {batches, rows, columns},
                                         regime.sum, regime.spread)};
}

void ExpectModelsAgree(const Target& target, const Contraction& contraction) {
  const Tensor plain = Must(ContractPlainlyOn(target, contraction));
  for (const Execution& execution : AllExecutions()) {
    const Tensor fast = Must(ContractOn(target, contraction, execution));
    ASSERT_TRUE(SameBits(fast, plain)) << IsaName(execution.isa);
    ASSERT_EQ(std::memcmp(fast.data(), plain.data(), plain.byte_size()), 0);
  }
}

void SweepInstruction(const Instruction& instruction, std::uint64_t seed) {
  Target target = {.chip = Chip{.name = "one", .instructions = {instruction}}};
  Generator generator(seed);
  const int trials = (LongTestsEnabled() ? 100 : 3) * std::ssize(kRegimes);
  for (int trial = 0; trial < trials; ++trial) {
    SCOPED_TRACE(instruction.name + ", trial " + std::to_string(trial));
    FloatFormat accumulator = instruction.inputs[0] == kF64 ? kF64 : kF32;
    if (instruction.has_f16_accumulator && trial % 2 == 1) accumulator = kF16;
    target.slice_k = std::array{0, 0, 0, 1, 20, 64}[generator.Below(6)];
    if (instruction.scaling && target.slice_k > 0) {
      target.slice_k = instruction.scaling->block;
    }
    ExpectModelsAgree(
        target,
        RandomContraction(instruction, accumulator,
                          kRegimes[trial % kRegimes.size()], generator));
  }
}

TEST(ChipModels, AgreeOnEveryBuiltInInstruction) {
  std::uint64_t seed = 0;
  for (const Chip& chip : BuiltInChips()) {
    SCOPED_TRACE(chip.name);
    for (const Instruction& row : chip.instructions) {
      SweepInstruction(row, ++seed);
    }
  }
}

TEST(ChipModels, AgreeAtTheLimitsOfWhatAUserCanDescribe) {
  constexpr FloatFormat kE6M5 = {6, 5, 31};
  const Chip chip = {
      .instructions = {
          {"widest", {kTF32, kBF16}, {}, SumRule::kBlockStep, 64, 35},
          {"longest", {kF16}, {}, SumRule::kBlockStep, 64, 25, 23, true},
          {"odd", {kE6M5}, {}, SumRule::kBlockStep, 3, 1, 1, true, 0, 0},
          {"scaled", {kBF16}, BlockScaling{}, SumRule::kBlockStep, 8, 25},
          {"halves", {kF16}, {}, SumRule::kWidenedHalves, 6, 12, 9, true},
          {"runs",
           {kF6E3M2FN},
           {{kF8E4M3FN, 32}},
           SumRule::kScaledRuns,
           48,
           35},
          {"pairs", {kBF16}, {}, SumRule::kFlushedTree, 2},
          {"floor", {kBF16}, {}, SumRule::kFlooredHalves, 64, 31},
          {"fma", {kBF16, kF32}, {}, SumRule::kFmaChain}}};
  std::uint64_t seed = 1000;
  for (const Instruction& row : chip.instructions) {
    SweepInstruction(row, ++seed);
  }
}

TEST(ChipModels, AgreeOverManyTilesWhateverTheRoundingMode) {
  Generator generator(7);
  const Contraction contraction = {
      .lhs = {generator.Codes(kF8E4M3FN, {6, 50, 11, 4}, 0.5, 4)},
      .rhs = {generator.Codes(kF8E5M2, {4, 100, 50}, 0.5, 4)},
      .dimensions = {{}, {}, {3, 1}, {0, 2}},
      .result_type = kBF16,
      .epilogue = {.alpha = Floats(kF32, {}, {0.3})}};
  const Target target = Must(Target::Named("h100-mma"));
  const Tensor expected = Must(ContractPlainlyOn(target, contraction));
  for (const Execution& execution : AllExecutions()) {
    std::fesetround(FE_UPWARD);
    const absl::StatusOr<Tensor> fast =
        ContractOn(target, contraction, execution);
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(SameBits(Must(fast), expected));
  }
}

}  // namespace
}  // namespace mxref::testing
