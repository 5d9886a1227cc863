// The chip models on square products of normally distributed values.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/target.h"

namespace mxref {
namespace {

constexpr std::int64_t kCheckedColumns = 16;

struct Case {
  const char* target = "h100";
  FloatFormat format = kBF16;
  int block = 0;  // Of E8M0 scales.
  int slice_k = 0;
  bool with_nans = false;
  bool plain = false;
  std::int64_t size = 2048;  // Rows and columns.
  std::int64_t depth = 2048;
};

// With fewer rows, it is the start of the same operand.
absl::StatusOr<ScaledTensor> Operand(const Case& c, std::int64_t rows,
                                     int seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> pool(1 << 14);
  for (float& value : pool) value = normal(random);
  MXREF_ASSIGN_OR_RETURN(Tensor wide,
                         Tensor::Uninitialized(kF32, {rows, c.depth}));
  for (float& value : wide.mutable_span<float>()) {
    value = pool[random() % pool.size()];
  }
  // Often enough that no stretch of a panel is without one.
  for (std::int64_t i = 0; c.with_nans && i < wide.size(); i += 61) {
    wide.mutable_span<float>()[i] = std::numeric_limits<float>::quiet_NaN();
  }
  ScaledTensor operand;
  MXREF_ASSIGN_OR_RETURN(operand.values, Convert(wide, c.format));
  if (c.block == 0) return operand;
  MXREF_ASSIGN_OR_RETURN(
      Tensor scale,
      Tensor::Uninitialized(kF8E8M0FNU, {rows, c.depth / c.block}));
  random.seed(seed);
  for (std::uint8_t& code : scale.mutable_span<std::uint8_t>()) {
    code = kF8E8M0FNU.bias - 4 + random() % 8;
  }
  operand.scale = std::move(scale);
  return operand;
}

absl::Status Measure(benchmark::State& state, const Case& c) {
  MXREF_ASSIGN_OR_RETURN(Target target, Target::Named(c.target));
  target.slice_k = c.slice_k;
  Contraction contraction = {.dimensions = {{}, {}, {1}, {1}},
                             .result_type = kF32};
  MXREF_ASSIGN_OR_RETURN(contraction.lhs, Operand(c, c.size, 1));
  MXREF_ASSIGN_OR_RETURN(contraction.rhs, Operand(c, c.size, 2));
  Execution execution;
  if (const char* isa = std::getenv("MXREF_BENCH_ISA")) {
    MXREF_ASSIGN_OR_RETURN(execution.isa, ParseIsa(isa));
  }
  Tensor result;
  while (state.KeepRunning()) {
    MXREF_ASSIGN_OR_RETURN(
        result, c.plain ? ContractPlainlyOn(target, contraction)
                        : ContractOn(target, contraction, execution));
  }
  state.SetItemsProcessed(state.iterations() * c.size * c.size * c.depth);

  MXREF_ASSIGN_OR_RETURN(contraction.lhs, Operand(c, 1, 1));
  MXREF_ASSIGN_OR_RETURN(contraction.rhs, Operand(c, kCheckedColumns, 2));
  MXREF_ASSIGN_OR_RETURN(const Tensor corner,
                         ContractPlainlyOn(target, contraction));
  if (std::memcmp(result.data(), corner.data(), corner.byte_size()) == 0) {
    return absl::OkStatus();
  }
  return absl::InternalError("the result differs from the scalar model's");
}

void Register(const char* name, const Case& c) {
  benchmark::RegisterBenchmark(
      (std::string(c.target) + "/" + name).c_str(),
      [c](benchmark::State& state) {
        if (const absl::Status status = Measure(state, c); !status.ok()) {
          state.SkipWithError(status.ToString().c_str());
        }
      })
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

const bool kRegistered = [] {
  Register("bf16", {});
  Register("e4m3", {.format = kF8E4M3FN});
  Register("mxfp8", {.format = kF8E4M3FN, .block = 32});
  Register("e4m3-slices", {.format = kF8E4M3FN, .slice_k = 128});
  Register("bf16-nans", {.with_nans = true});
  Register("bf16-16x16", {.size = 16});
  Register("bf16-plain", {.plain = true, .size = 32});
  Register("f32", {.format = kF32});
  Register("e4m3", {"h100-mma", kF8E4M3FN});
  Register("f16", {"v100", kF16});
  Register("mxfp8", {"b200", kF8E4M3FN, 32});
  Register("mxfp4", {"b200", kF4E2M1FN, 32});
  Register("bf16", {"mi250"});
  Register("bf16", {"mi300"});
  return true;
}();

}  // namespace
}  // namespace mxref
