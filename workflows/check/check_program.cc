#include "mxref/workflows/check_program.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "mxref/interpreter/carriers.h"
#include "mxref/numerics/deferring_backend.h"
#include "mxref/numerics/internal/polling_backend.h"

namespace mxref {
namespace {

// The first run that computes everything is the last to warn, and to look for
// races: the later ones repeat it, or are experiments.
Repeatable Repeat(const Program& program, const std::vector<Tensor>& inputs,
                  const CheckOptions& options, RunOptions& run) {
  run.on_warning = [warn = run.on_warning,
                    said = std::make_shared<std::set<std::string>>()](
                       std::string_view warning) {
    if (warn && said->emplace(warning).second) warn(warning);
  };
  return [&, caller = std::this_thread::get_id()](Backend& backend,
                                                  const Semantics& semantics) {
    PollingBackend polling(backend, options.poll);
    run.backend = std::this_thread::get_id() == caller ? &polling : &backend;
    run.semantics = semantics;
    absl::StatusOr<std::vector<Tensor>> results = program.Run(inputs, run);
    if (results.ok() && std::ranges::none_of(*results, &Tensor::is_absent)) {
      run.on_warning = nullptr;
      run.watch_memory = false;
    }
    return results;
  };
}

}  // namespace

absl::StatusOr<Verdict> CheckProgram(const Program& program,
                                     const std::vector<Tensor>& inputs,
                                     const std::vector<Tensor>& actual,
                                     const CheckOptions& options,
                                     const RunOptions& run) {
  MXREF_ASSIGN_OR_RETURN(const Program narrow, NarrowCarriers(program));
  for (const Tensor& input : inputs) {
    // The interpreter reads such things as sizes and scalars itself.
    if (input.size() < DeferringBackend::kLargeElements) {
      MXREF_RETURN_IF_ERROR(FetchInput(input, options.device));
    }
  }
  RunOptions own = run;
  return Check(Repeat(narrow, inputs, options, own), actual, options);
}

absl::StatusOr<DeviceVerdict> CheckProgramOn(Backend& device,
                                             const Program& program,
                                             const std::vector<Tensor>& inputs,
                                             const CheckOptions& options,
                                             const RunOptions& run) {
  MXREF_ASSIGN_OR_RETURN(const Program narrow, NarrowCarriers(program));
  RunOptions own = run;
  return CheckEachOp(Repeat(narrow, inputs, options, own), device, options);
}

}  // namespace mxref
