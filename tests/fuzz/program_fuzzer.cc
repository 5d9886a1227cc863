// Parses arbitrary bytes as HLO or MLIR, and runs what it accepts. That reaches
// the readers behind the ops too: PTX, shardings and backend configs. Any
// programs make a corpus.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "interpreter/launching/program_impl.h"
#include "mxref/interpreter/internal/program_text.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/memory.h"

namespace mxref {
namespace {

// The evaluator counts on each value being defined once, before its uses. For
// MLIR, its verifier sees to that.
void CheckHlo(const ir::Region& region, std::vector<bool>& is_defined) {
  const auto define = [&](ir::ValueId id) {
    if (is_defined.at(id)) std::abort();
    is_defined[id] = true;
  };
  for (const ir::Block& block : region.blocks) {
    std::ranges::for_each(block.arguments, define);
    for (const ir::Operation& op : block.operations) {
      for (const ir::ValueId id : op.operands) {
        if (!is_defined.at(id)) std::abort();
      }
      for (const ir::Region& inner : op.regions) CheckHlo(inner, is_defined);
      std::ranges::for_each(op.results, define);
    }
    if (!block.operations.back().name.ends_with(".return")) std::abort();
  }
}

// They serve as sizes and indices too.
absl::StatusOr<Tensor> SmallNumbers(const Port& port) {
  Shape shape = port.any_shape ? Shape{4096} : port.type.shape;
  std::ranges::replace(shape, kDynamicSize, 4);
  MXREF_ASSIGN_OR_RETURN(Tensor x, Tensor::Zeros(port.type.element, shape));
  for (std::int64_t i = 0; i < x.part_count(); ++i) x.SetCode(i, (i + 3) % 4);
  return x;
}

absl::Status ParseAndRun(std::string_view text) {
  MXREF_ASSIGN_OR_RETURN(const Program program,
                         Program::Parse(text, {"fuzzed"}));
  if (LooksLikeHlo(text)) {
    for (const ir::Function& function :
         Program::Impl::Of(program).module->functions) {
      std::vector<bool> is_defined(function.value_types.size());
      CheckHlo(function.body, is_defined);
    }
  }
  std::vector<Tensor> inputs;
  for (const Port& port : program.arguments()) {
    const absl::StatusOr<Tensor> input = SmallNumbers(port);
    if (!input.ok()) return absl::OkStatus();
    inputs.push_back(*input);
  }
  CpuBackend backend({.threads = 1});
  return program
      .Run(std::move(inputs), {.backend = &backend,
                               .grid = {2, 1, 1},
                               .max_iterations = 300,
                               .on_print = [](std::string_view) {}})
      .status();
}

}  // namespace
}  // namespace mxref

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  mxref::SetMemoryLimit(1 << 19);
  const absl::Status status =
      mxref::ParseAndRun({reinterpret_cast<const char*>(data), size});
  // Every error names the file, or the flag of a limit.
  if (!status.ok() && !absl::StrContains(status.message(), "fuzzed") &&
      !absl::StrContains(status.message(), "--max-")) {
    std::abort();
  }
  return 0;
}
