// The library's own time for the calls that bench/python.py makes from Python,
// on the same data.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "mxref/compare/comparison.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/quantize.h"
#include "mxref/workflows/inputs.h"

namespace mxref {
namespace {

constexpr const char* kAdd = R"(
  !t = tensor<4096x4096xf32>
  func.func @add(%a: !t, %b: !t) -> !t {
    %c = arith.addf %a, %b : !t
    return %c : !t
  })";

const Program& Add() {
  static const Program program = Program::Parse(kAdd).value();
  return program;
}

const std::vector<Tensor>& Inputs() {
  static const std::vector<Tensor> inputs = MakeInputs(Add(), {}).value();
  return inputs;
}

ScaledTensor Mx(const Tensor& x, const char* format, int axis) {
  Quantization quantization = ParseQuantization(format).value();
  quantization.axes = {axis};
  return Quantize(x, quantization).value().scaled;
}

// Reports the shortest of state.range(0) calls, as the script does.
template <typename Work>
void Time(benchmark::State& state, Work work) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  for (auto _ : state) {
    Seconds best = Seconds::max();
    for (int i = 0; i < state.range(0); ++i) {
      const Clock::time_point start = Clock::now();
      benchmark::DoNotOptimize(work().value());
      best = std::min<Seconds>(best, Clock::now() - start);
    }
    state.SetIterationTime(best.count());
  }
}

void TimeConvert(benchmark::State& state) {
  Time(state, [] { return Convert(Inputs()[0], kF8E4M3FN); });
}

void TimeQuantize(benchmark::State& state) {
  Time(state, [] { return Quantize(Inputs()[0], {}); });
}

void TimeCompare(benchmark::State& state) {
  Time(state,
       [] { return Compare(Inputs()[0], Inputs()[1], {.worst_count = 5}); });
}

void TimeRun(benchmark::State& state) {
  Time(state, [] { return Add().Run(Inputs()); });
}

void TimeScaledDot(benchmark::State& state) {
  const Contraction dot{.lhs = Mx(Inputs()[0], "mxfp4", 1),
                        .rhs = Mx(Inputs()[1], "mxfp4", 0),
                        .dimensions = {{}, {}, {1}, {0}},
                        .result_type = kF32};
  Time(state, [&] { return Contract(dot); });
}

BENCHMARK(TimeConvert)->Arg(20)->Iterations(1)->UseManualTime();
BENCHMARK(TimeQuantize)->Arg(20)->Iterations(1)->UseManualTime();
BENCHMARK(TimeCompare)->Arg(4)->Iterations(1)->UseManualTime();
BENCHMARK(TimeRun)->Arg(20)->Iterations(1)->UseManualTime();
BENCHMARK(TimeScaledDot)->Arg(2)->Iterations(1)->UseManualTime();

}  // namespace
}  // namespace mxref
