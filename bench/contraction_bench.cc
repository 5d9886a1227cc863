// Exact contractions and reductions in memory, friendly and not.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "mxref/numerics/contraction.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/reduce.h"
#include "mxref/numerics/rounding.h"

namespace mxref {
namespace {

// Gaussian data, quantised in blocks along the depth if it has a scale type.
struct Recipe {
  ElementType type;
  std::optional<FloatFormat> scale = std::nullopt;
  std::int64_t block = 32;
  int spread = 0;        // Each block is scaled by up to 2^±spread.
  double outlier = 0;    // One value in 2000 is multiplied by this, unless 0.
  bool cancels = false;  // The second half of the depth undoes the first.
};

const Recipe kMxfp4 = {kF4E2M1FN, kF8E8M0FNU};
const Recipe kMxfp8 = {kF8E4M3FN, kF8E8M0FNU};

double ScaleFor(const Recipe& recipe, double largest) {
  const FloatFormat& format = recipe.type.format();
  if (recipe.scale == kF8E8M0FNU) {
    return std::ldexp(1, std::ilogb(largest) - format.max_exponent());
  }
  const double scale = largest / ToDouble(format, format.max_finite_code());
  return ToDouble(*recipe.scale, FromDouble(*recipe.scale, scale));
}

// batches x rows x depth.
ScaledTensor MakeOperand(const Recipe& recipe, Shape shape, bool is_lhs) {
  std::mt19937_64 random(is_lhs ? 1 : 2);
  std::normal_distribution<double> gaussian(0, recipe.type.is_float() ? 1 : 40);
  std::vector<double> pool(1 << 16);
  for (double& value : pool) value = gaussian(random);

  const std::int64_t depth = shape[2];
  const std::int64_t block = std::min(recipe.block, depth);
  Tensor wide = *Tensor::Uninitialized(kF64, shape);
  std::vector<double> scales;
  for (std::int64_t i = 0; i < wide.size(); i += block) {
    const std::span<double> values =
        wide.mutable_span<double>().subspan(i, block);
    if (recipe.cancels && i % depth >= depth / 2) {
      std::transform(values.begin() - depth / 2, values.end() - depth / 2,
                     values.begin(), [=](double x) { return is_lhs ? -x : x; });
      if (recipe.scale) scales.push_back(*(scales.end() - depth / 2 / block));
      continue;
    }
    const double factor =
        std::ldexp(1, static_cast<int>(random() % (2 * recipe.spread + 1)) -
                          recipe.spread);
    double largest = 0;
    for (double& value : values) {
      const std::uint64_t bits = random();
      value = pool[bits % pool.size()] * factor;
      if (recipe.outlier != 0 && (bits >> 16) % 2000 == 0)
        value *= recipe.outlier;
      largest = std::max(largest, std::abs(value));
    }
    if (!recipe.scale) continue;
    scales.push_back(ScaleFor(recipe, largest));
    for (double& value : values) value /= scales.back();
  }
  const Policy policy = {.overflow = recipe.scale ? Overflow::kSaturate
                                                  : Overflow::kNonFinite};
  ScaledTensor operand = {*Convert(wide, recipe.type, policy)};
  shape[2] /= block;
  if (recipe.scale)
    operand.scale = *Tensor::FromDoubles(*recipe.scale, shape, scales);
  return operand;
}

struct Sizes {
  std::int64_t rows = 2048;
  std::int64_t columns = rows;
  std::int64_t depth = rows;
  std::int64_t batches = 1;
};

void Dot(benchmark::State& state, const Recipe& recipe, Sizes sizes = {},
         ElementType result = kF32, bool epilogue = false,
         Isa isa = BestIsa()) {
  const auto [rows, columns, depth, batches] = sizes;
  Contraction contraction = {
      .lhs = MakeOperand(recipe, {batches, rows, depth}, true),
      .rhs = MakeOperand(recipe, {batches, columns, depth}, false),
      .dimensions = {{0}, {0}, {2}, {2}},
      .result_type = result};
  if (epilogue) {
    contraction.epilogue = {
        .alpha = *Tensor::FromDoubles(kF32, {}, {0.3}),
        .bias = MakeOperand({kF32}, {1, 1, columns}, true).values,
        .relu = true};
  }
  const Execution execution = {.isa = std::min(isa, BestIsa())};
  for (auto _ : state) {
    benchmark::DoNotOptimize(Contract(contraction, execution).value());
  }
  state.counters["MAC"] = {
      static_cast<double>(batches * rows * columns * depth),
      benchmark::Counter::kIsIterationInvariantRate};
}

void Reduction(benchmark::State& state, Elementwise op, const Axes& axes) {
  const Tensor x = MakeOperand({kF32}, {1, 2048, 2048}, true).values;
  const Tensor zero = *Tensor::Zeros(kF32, {});
  for (auto _ : state)
    benchmark::DoNotOptimize(Reduce(op, x, zero, axes).value());
  state.SetItemsProcessed(state.iterations() * x.size());
}

#define MXREF_BENCHMARK(...) \
  BENCHMARK_CAPTURE(__VA_ARGS__)->UseRealTime()->Unit(benchmark::kMillisecond)

MXREF_BENCHMARK(Dot, mxfp8, kMxfp8);
MXREF_BENCHMARK(Dot, mxfp4, kMxfp4);
MXREF_BENCHMARK(Dot, bf16, Recipe{kBF16});
MXREF_BENCHMARK(Dot, mxfp8_avx2, kMxfp8, Sizes{}, kF32, false, Isa::kAvx2);
MXREF_BENCHMARK(Dot, mxfp8_portable, kMxfp8, Sizes{}, kF32, false,
                Isa::kPortable);
MXREF_BENCHMARK(Dot, s8, Recipe{kI8}, Sizes{}, kI32);
MXREF_BENCHMARK(Dot, nvfp4, Recipe{kF4E2M1FN, kF8E4M3FN, 16});
MXREF_BENCHMARK(Dot, mxfp8_e5m2, Recipe{kF8E5M2, kF8E8M0FNU});
MXREF_BENCHMARK(Dot, mxfp8_epilogue, kMxfp8, Sizes{}, kBF16, true);
MXREF_BENCHMARK(Dot, mxfp8_outliers,
                Recipe{.type = kF8E4M3FN, .scale = kF8E8M0FNU, .outlier = 100});
MXREF_BENCHMARK(Dot, mxfp8_spread, Recipe{kF8E4M3FN, kF8E8M0FNU, 32, 20});
MXREF_BENCHMARK(Dot, mxfp8_cancelling,
                Recipe{kF8E4M3FN, kF8E8M0FNU, 32, 0, 0, true});
MXREF_BENCHMARK(Dot, mxfp8_spread_cancelling,
                Recipe{kF8E4M3FN, kF8E8M0FNU, 32, 20, 0, true});
MXREF_BENCHMARK(Dot, bf16_cancelling, Recipe{.type = kBF16, .cancels = true});
MXREF_BENCHMARK(Dot, bf16_infinities,
                Recipe{.type = kBF16, .outlier = INFINITY});
MXREF_BENCHMARK(Dot, f16, Recipe{kF16});
MXREF_BENCHMARK(Dot, f32, Recipe{kF32});
MXREF_BENCHMARK(Dot, f32_cancelling, Recipe{.type = kF32, .cancels = true});
MXREF_BENCHMARK(Dot, f64, Recipe{kF64}, Sizes{}, kF64);
MXREF_BENCHMARK(Dot, matrix_vector, kMxfp8, Sizes{4096, 1, 4096});
MXREF_BENCHMARK(Dot, attention, Recipe{kBF16}, Sizes{512, 512, 64, 16}, kBF16);
MXREF_BENCHMARK(Dot, layer, Recipe{kBF16}, Sizes{512, 4096, 1024}, kBF16);
MXREF_BENCHMARK(Dot, batches_of_32, kMxfp8, Sizes{32, 32, 32, 4096});
MXREF_BENCHMARK(Dot, batches_of_4, kMxfp8, Sizes{4, 4, 32, 32768});
MXREF_BENCHMARK(Dot, long_vectors, kMxfp8, Sizes{1, 1, 1 << 23});
MXREF_BENCHMARK(Dot, tiny, kMxfp8, Sizes{8, 8, 32});
MXREF_BENCHMARK(Reduction, sum_rows, Elementwise::kAdd, Axes{2});
MXREF_BENCHMARK(Reduction, sum_columns, Elementwise::kAdd, Axes{1});
MXREF_BENCHMARK(Reduction, sum_all, Elementwise::kAdd, Axes{1, 2});
MXREF_BENCHMARK(Reduction, max_rows, Elementwise::kMaximum, Axes{2});
MXREF_BENCHMARK(Reduction, max_all, Elementwise::kMaximum, Axes{1, 2});

}  // namespace
}  // namespace mxref
