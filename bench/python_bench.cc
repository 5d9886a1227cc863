// The library's own time for the calls that bench/python.py makes from Python,
// on the same data. For each name on standard input, it prints the seconds that
// one such call takes.

#include <chrono>
#include <exception>
#include <functional>
#include <iostream>
#include <map>
#include <string>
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

ScaledTensor Mxfp4(const Tensor& x, int axis) {
  Quantization quantization = ParseQuantization("mxfp4").value();
  quantization.axes = {axis};
  return Quantize(x, quantization).value().scaled;
}

void Serve() {
  const Program program = Program::Parse(kAdd).value();
  const std::vector<Tensor> inputs = MakeInputs(program, {}).value();
  const Tensor& x = inputs[0];
  const Tensor& y = inputs[1];
  const Contraction dot{.lhs = Mxfp4(x, 1),
                        .rhs = Mxfp4(y, 0),
                        .dimensions = {{}, {}, {1}, {0}},
                        .result_type = kF32};
  const std::map<std::string, std::function<void()>> calls = {
      {"convert", [&] { Convert(x, kF8E4M3FN).value(); }},
      {"quantize", [&] { Quantize(x, {}).value(); }},
      {"compare", [&] { Compare(x, y, {.worst_count = 5}).value(); }},
      {"run", [&] { program.Run(inputs).value(); }},
      {"scaled_dot", [&] { Contract(dot).value(); }}};
  using Clock = std::chrono::steady_clock;
  for (std::string name; std::cin >> name;) {
    const Clock::time_point start = Clock::now();
    calls.at(name)();
    const std::chrono::duration<double> seconds = Clock::now() - start;
    std::cout << seconds.count() << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace mxref

int main() {
  try {
    mxref::Serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
