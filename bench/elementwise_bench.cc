// Elementwise ops on one thread. bench/elementwise.py sets them beside PyTorch.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <random>
#include <vector>

#include "mxref/numerics/elementwise.h"

namespace mxref {
namespace {

using enum Elementwise;

constexpr std::int64_t kSize = 1 << 18;

// Floats are uniform in (0, 1), and integers in [0, 32).
Tensor Operand(ElementType type, const Shape& shape, std::mt19937& random) {
  Tensor tensor = Tensor::Uninitialized(type, shape).value();
  std::uniform_real_distribution<double> unit;
  for (std::int64_t i = 0; i < tensor.part_count(); ++i) {
    tensor.SetDouble(i, unit(random) * (type.is_integer() ? 32 : 1));
  }
  return tensor;
}

void Run(benchmark::State& state, Elementwise op, ElementType type, int arity,
         const Shape& shape = {kSize}) {
  std::mt19937 random;
  std::vector<Tensor> operands(arity);
  for (Tensor& operand : operands) operand = Operand(type, shape, random);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(
        ApplyElementwise(op, operands, {}, {.threads = 1}).value());
  }
  state.SetItemsProcessed(state.iterations() * operands[0].size());
}

BENCHMARK_CAPTURE(Run, add_i32, kAdd, kI32, 2);
BENCHMARK_CAPTURE(Run, shift_left_i32, kShiftLeft, kI32, 2);
BENCHMARK_CAPTURE(Run, less_i32, kLess, kI32, 2);
BENCHMARK_CAPTURE(Run, add_f32, kAdd, kF32, 2);
BENCHMARK_CAPTURE(Run, multiply_bf16, kMultiply, kBF16, 2);
BENCHMARK_CAPTURE(Run, maximum_bf16, kMaximum, kBF16, 2);
BENCHMARK_CAPTURE(Run, multiply_f16, kMultiply, kF16, 2);
BENCHMARK_CAPTURE(Run, exp_bf16, kExp, kBF16, 1);
BENCHMARK_CAPTURE(Run, exp_f32, kExp, kF32, 1);
BENCHMARK_CAPTURE(Run, log_f32, kLog, kF32, 1);
BENCHMARK_CAPTURE(Run, tanh_f32, kTanh, kF32, 1);
BENCHMARK_CAPTURE(Run, sin_f32, kSin, kF32, 1);
BENCHMARK_CAPTURE(Run, erf_f32, kErf, kF32, 1);
BENCHMARK_CAPTURE(Run, pow_f32, kPow, kF32, 2);
BENCHMARK_CAPTURE(Run, exp_f64, kExp, kF64, 1, {4096});
BENCHMARK_CAPTURE(Run, add_scalar, kAdd, kF32, 2, {});

}  // namespace
}  // namespace mxref
