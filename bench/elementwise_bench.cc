// Times an elementwise op on one thread, result allocation included, and prints
// the best seconds. bench/elementwise.py runs it beside PyTorch.
//
//   elementwise_bench OP TYPE ISA RESULT OPERAND...
//
// The files hold nothing but elements. An empty ISA stands for the best.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>
#include <string_view>
#include <vector>

#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/elementwise_traits.h"

namespace mxref {
namespace {

constexpr int kRepeats = 30;

absl::StatusOr<Elementwise> ParseOp(std::string_view name) {
  for (const ElementwiseTraits& traits : traits_internal::kTable) {
    if (traits.name == name) return traits.op;
  }
  return Invalid("no op is named '%s'", name);
}

absl::StatusOr<Tensor> Read(const char* path, ElementType type) {
  const auto bytes =
      static_cast<std::int64_t>(std::filesystem::file_size(path));
  MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Uninitialized(type, {bytes / type.bytes()}));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(tensor.mutable_data()), tensor.byte_size());
  return tensor;
}

absl::Status Run(std::span<char*> arguments) {
  if (arguments.size() < 5)
    return Invalid("give OP TYPE ISA RESULT OPERAND...");
  MXREF_ASSIGN_OR_RETURN(const Elementwise op, ParseOp(arguments[0]));
  MXREF_ASSIGN_OR_RETURN(const ElementType type,
                         ElementType::Parse(arguments[1]));
  Execution execution = {.threads = 1};
  if (*arguments[2] != 0) {
    MXREF_ASSIGN_OR_RETURN(execution.isa, ParseIsa(arguments[2]));
  }
  std::vector<Tensor> operands;
  for (const char* path : arguments.subspan(4)) {
    MXREF_ASSIGN_OR_RETURN(operands.emplace_back(), Read(path, type));
  }
  Tensor result;
  auto best = std::chrono::duration<double>::max();
  for (int i = 0; i < kRepeats; ++i) {
    result = {};
    const auto start = std::chrono::steady_clock::now();
    MXREF_ASSIGN_OR_RETURN(result,
                           ApplyElementwise(op, operands, {}, execution));
    best = std::min<decltype(best)>(best,
                                    std::chrono::steady_clock::now() - start);
  }
  std::ofstream(arguments[3], std::ios::binary)
      .write(reinterpret_cast<const char*>(result.data()), result.byte_size());
  std::cout << best.count() << "\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace mxref

int main(int argc, char** argv) {
  const absl::Status status = mxref::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
