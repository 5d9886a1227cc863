// Conversions in memory, result allocation included. bench/conversion.py runs
// this beside other libraries.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <utility>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/packing.h"
#include "mxref/numerics/quantize.h"

namespace mxref {
namespace {

constexpr std::int64_t kLarge = std::int64_t{1} << 26;
constexpr std::int64_t kSweep = std::int64_t{1} << 24;

// Normally distributed values, of which a short run repeats.
Tensor Gaussian(ElementType type, std::int64_t count) {
  constexpr std::int64_t kPeriod = 1 << 18;
  static Tensor last;  // Repetitions ask for the same.
  if (last.type() == TensorType{type, {count}}) return last;
  Tensor x = Tensor::Uninitialized(kF32, {count}).value();
  const std::span<float> values = x.mutable_span<float>();
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = i < kPeriod ? normal(random) : values[i - kPeriod];
  }
  last = Convert(x, type, {.e8m0_negative = E8M0Negative::kAbs}).value();
  return last;
}

// `work` turns `count` values of `from` into a tensor.
template <typename Work>
void Register(const std::string& name, ElementType from, std::int64_t count,
              Work work) {
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    const Tensor x = Gaussian(from, count);
    // The first call starts the threads and has the system find fresh pages.
    benchmark::DoNotOptimize(work(x).value().data());
    for (auto _ : state) benchmark::DoNotOptimize(work(x).value().data());
    state.SetItemsProcessed(state.iterations() * count);
  })->UseRealTime();
}

void RegisterConversion(const std::string& kind, ElementType from,
                        ElementType to, std::int64_t count,
                        const Policy& policy = {}, Isa isa = BestIsa()) {
  Register(kind + "/" + from.name() + "/" + to.name(), from, count,
           [=](const Tensor& x) { return Convert(x, to, policy, {0, isa}); });
}

// Both ways, and again as an older CPU would run them.
void RegisterPair(ElementType wide, ElementType narrow) {
  for (const auto& [from, to] : {std::pair(wide, narrow), {narrow, wide}}) {
    RegisterConversion("convert", from, to, kLarge);
    if (HasAvx512(BestIsa())) {
      RegisterConversion("convert-avx2", from, to, kLarge, {}, Isa::kAvx2);
    }
  }
}

bool RegisterAll() {
  for (const NamedFormat& narrow : BuiltInFormats()) {
    if (narrow.format.bits() <= 16) RegisterPair(kF32, narrow.format);
  }
  for (const FloatFormat& wide : {kF64, kBF16, kF16}) {
    RegisterPair(wide, kF8E4M3FN);
  }
  RegisterConversion("upward", kF32, kF8E4M3FN, kLarge, {Rounding::kUpward});
  RegisterConversion("one", kF32, kF8E4M3FN, 1);
  RegisterConversion("thirty-two", kF32, kF8E4M3FN, 32);
  RegisterConversion("cached", kF32, kF8E4M3FN, 1 << 15);
  RegisterConversion("cached", kF8E4M3FN, kF32, 1 << 15);
  Register("stochastic/f32/f8E4M3FN", kF32, kLarge, [](const Tensor& x) {
    return ConvertStochastically(x, kF8E4M3FN, x.Reinterpret(kU32).value());
  });
  Register("scaling-extend/f8E4M3FN/bf16", kF8E4M3FN, kSweep,
           [](const Tensor& x) {
             return ScalingExtend(x, x.Reinterpret(kF8E8M0FNU).value(), kBF16);
           });
  Register("scaling-truncate/bf16/f4E2M1FN", kBF16, kSweep,
           [](const Tensor& x) { return ScalingTruncate(x, x, kF4E2M1FN); });
  for (const NamedQuantization& named : Quantizations()) {
    Register("quantize/" + std::string(named.name), kF32, kSweep,
             [&named](const Tensor& x) {
               return absl::StatusOr<Tensor>(
                   Quantize(x.Reshape({4096, 4096}).value(), named.quantization)
                       .value()
                       .scaled.values);
             });
  }
  for (const FloatFormat& format : {kF4E2M1FN, kF6E2M3FN}) {
    Register("pack/" + ElementType(format).name(), format, kLarge,
             [](const Tensor& x) { return Pack(x); });
  }
  return true;
}

const bool kRegistered = RegisterAll();

}  // namespace
}  // namespace mxref
