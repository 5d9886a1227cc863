// The launch of a kernel over its grid.

#include "mxref/interpreter/launch.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "interpreter/evaluation/plain_run.h"
#include "interpreter/evaluation/undefined_watch.h"
#include "interpreter/launching/launcher.h"
#include "interpreter/launching/program_impl.h"
#include "interpreter/ops/triton/memory.h"
#include "interpreter/ops/triton/triton.h"
#include "mxref/numerics/cpu_backend.h"

namespace mxref {
namespace interpreter::triton {
namespace {

// Each thread has a copy of the results. This bounds them all together.
constexpr std::int64_t kMaxCopiedBytes = std::int64_t{1} << 30;

// A kernel and all that it is given.
struct Job {
  const FunctionPlan& kernel;
  std::map<int, LaunchBuffer> buffers = {};
  std::vector<LaunchArgument> arguments = {};
};

const ir::Type& ArgumentType(const ir::Function& function, std::size_t i) {
  return function.value_types[function.body.blocks[0].arguments[i]];
}

// Checks the job's shape, and counts its programs.
absl::StatusOr<std::int64_t> CountPrograms(const ir::Function& function,
                                           std::size_t arguments,
                                           const RunOptions& options) {
  const auto [x, y, z] = options.GridSizes();
  absl::StatusOr<std::int64_t> programs = CheckedElementCount({x, y, z});
  if (!programs.ok() || *programs > options.max_iterations) {
    return OverLimit(
        "--grid must have from 0 to %d programs (--max-iterations)",
        options.max_iterations);
  }
  if (!function.result_types.empty() ||
      arguments != function.body.blocks[0].arguments.size()) {
    return Invalid(
        "%s: a kernel takes pointers and numbers, and returns nothing",
        function.location);
  }
  return programs;
}

// A descriptor made on the host arrives with its shape and its strides as the
// arguments that follow it.
absl::StatusOr<Value> HostDescriptor(const Compute& compute, Window window,
                                     std::size_t rank, std::size_t argument,
                                     const Job& job) {
  window.offsets.resize(rank);
  for (std::size_t i = 0; i < 2 * rank; ++i) {
    const std::size_t next = argument + 1 + i;
    const Tensor* input = next < job.arguments.size()
                              ? std::get_if<Tensor>(&job.arguments[next])
                              : nullptr;
    const absl::StatusOr<std::int64_t> number =
        input != nullptr ? compute.FetchInt(*input) : Invalid("no number");
    if (!number.ok()) {
      return Invalid(
          "argument %d is a descriptor, so its shape and strides must follow",
          argument);
    }
    (i < rank ? window.shape : window.strides).push_back(*number);
  }
  return std::make_shared<Window>(std::move(window));
}

absl::StatusOr<Values> BindArguments(const Compute& compute, Memory& memory,
                                     const Job& job) {
  for (const auto& [number, buffer] : job.buffers) {
    MXREF_RETURN_IF_ERROR(memory.Add(compute, number, buffer));
  }
  Values arguments;
  for (std::size_t i = 0; i < job.arguments.size(); ++i) {
    const auto* pointer = std::get_if<LaunchPointer>(&job.arguments[i]);
    if (pointer == nullptr) {
      arguments.emplace_back(std::get<Tensor>(job.arguments[i]));
      continue;
    }
    Window window;
    window.base = memory.Point(*pointer);
    window.pads_with_nan = pointer->pads_with_nan;
    if (const ir::Type& type = ArgumentType(*job.kernel.function, i);
        IsWindow(type)) {
      MXREF_ASSIGN_OR_RETURN(
          arguments.emplace_back(),
          HostDescriptor(compute, window, type.shape.size(), i, job));
    } else {
      MXREF_ASSIGN_OR_RETURN(arguments.emplace_back(),
                             IntScalar(kI64, window.base));
    }
  }
  return arguments;
}

// Runs the programs from `begin` up to `end`, x fastest, on a new `memory`.
absl::Status RunPrograms(RunState& state, const Job& job, Memory& memory,
                         std::int64_t begin, std::int64_t end,
                         const std::atomic<bool>& stop = false) {
  const ScopedValue in_launch(state.Of<CurrentMemory>().memory, &memory);
  const absl::StatusOr<Values> arguments = BindArguments(
      Compute(state.backend, state.options.semantics), memory, job);
  MXREF_RETURN_IF_ERROR(
      WithContext(arguments.status(), job.kernel.function->location));
  Launcher launcher(state, state.options.GridSizes());
  return launcher.Run(
      [&] {
        if (stop) return absl::CancelledError();
        memory.BeginProgram(launcher.block_id());
        return RunFunction(state, job.kernel, *arguments).status();
      },
      begin, end);
}

// Gives each thread a part of the grid and a memory of its own. If no part has
// an atomic, an error, a print, or an access to what another stores, then
// joining them gives just what running in order does. Otherwise, gives nothing.
std::optional<Memory> RunInParts(const Job& job, std::int64_t programs,
                                 const RunOptions& options,
                                 const Execution& execution) {
  std::int64_t bytes = 1;
  for (const auto& [number, buffer] : job.buffers) {
    if (buffer.is_watched) bytes += buffer.contents.byte_size();
  }
  const std::int64_t count = std::min<std::int64_t>(
      {execution.thread_count(), programs, kMaxCopiedBytes / bytes});
  if (count < 2 || options.on_op) return std::nullopt;
  struct Part {
    Memory memory{Memory::Watch::kPartOfGrid};
    std::vector<std::string> warnings = {};
  };
  std::vector<Part> parts(count);
  CpuBackend golden(execution);
  Backend& backend = options.backend != nullptr ? *options.backend : golden;
  std::atomic<bool> failed = false;
  std::atomic<std::int64_t> iterations = 0;
  ParallelFor(execution, count, 1, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      RunOptions own = options;
      own.on_warning = [&](std::string_view message) {
        parts[i].warnings.emplace_back(message);
      };
      if (own.on_print) own.on_print = [&](std::string_view) { failed = true; };
      if (own.on_shown) own.on_shown = [&](const Tensor&) { failed = true; };
      UndefinedWatch watch(backend);
      RunState state{own, watch};
      if (!RunPrograms(state, job, parts[i].memory, programs * i / count,
                       programs * (i + 1) / count, failed)
               .ok() ||
          !parts[i].memory.Fetch(watch).ok()) {
        failed = true;
      }
      iterations += state.iterations;
    }
  });
  if (failed || iterations > options.max_iterations) return std::nullopt;
  for (std::int64_t i = 1; i < count; ++i) {
    if (!parts[0].memory.Absorb(parts[i].memory).ok()) return std::nullopt;
  }
  std::set<std::string_view> said;
  for (const Part& part : parts) {
    for (const std::string& warning : part.warnings) {
      if (options.on_warning && said.insert(warning).second) {
        options.on_warning(warning);
      }
    }
  }
  return std::move(parts[0].memory);
}

// Only the CPU's values can be read without disturbing what a backend follows.
Memory::Watch WatchFor(const RunOptions& options) {
  if (!options.watch_memory) return Memory::Watch::kNothing;
  return PlainExecution(options) ? Memory::Watch::kValues
                                 : Memory::Watch::kAddresses;
}

// Whether the overlaps that the addresses showed are races.
absl::Status CompareOverlaps(const Job& job, std::int64_t programs,
                             RunOptions options) {
  options.on_warning = nullptr;
  options.on_print = nullptr;
  options.on_shown = nullptr;
  options.on_op = nullptr;
  CpuBackend golden;
  RunState state{options, golden};
  Memory memory(Memory::Watch::kValues);
  return RunPrograms(state, job, memory, 0, programs);
}

absl::StatusOr<Memory> RunGrid(RunState& state, const Job& job,
                               std::int64_t programs) {
  const RunOptions& options = state.options;
  const Memory::Watch watch = WatchFor(options);
  if (const std::optional<Execution> execution = PlainExecution(options);
      execution && watch == Memory::Watch::kValues) {
    std::optional<Memory> joined =
        RunInParts(job, programs, options, *execution);
    if (joined) return *std::move(joined);
  }
  Memory memory(watch);
  MXREF_RETURN_IF_ERROR(RunPrograms(state, job, memory, 0, programs));
  if (watch == Memory::Watch::kAddresses && memory.has_overlap()) {
    MXREF_RETURN_IF_ERROR(CompareOverlaps(job, programs, options));
  }
  return memory;
}

absl::Status CheckArgument(const Job& job, std::size_t i) {
  const ir::Type& type = ArgumentType(*job.kernel.function, i);
  const auto* pointer = std::get_if<LaunchPointer>(&job.arguments[i]);
  if (type.is_pointer != (pointer != nullptr)) {
    return Invalid("argument %d is %s", i, type.ToString());
  }
  if (pointer == nullptr) return absl::OkStatus();
  const auto buffer = job.buffers.find(pointer->buffer);
  if (buffer == job.buffers.end() || pointer->begin < 0 ||
      pointer->begin > pointer->end ||
      pointer->end > buffer->second.contents.byte_size()) {
    return Invalid("argument %d lies outside its buffer", i);
  }
  return absl::OkStatus();
}

bool TakesPointer(const Plan& plan) {
  const ir::Function& function = *plan.entry->function;
  return std::ranges::any_of(
      function.body.blocks[0].arguments,
      [&](ir::ValueId id) { return function.value_types[id].is_pointer; });
}

// Gives the final contents of the buffers that the kernel stores to.
absl::StatusOr<std::vector<Tensor>> Launch(RunState& state,
                                           const FunctionPlan& kernel,
                                           const Interface& interface,
                                           std::vector<Tensor> inputs) {
  const std::vector<int>& outputs = interface.output_arguments;
  const ir::Function& function = *kernel.function;
  const RunOptions& options = state.options;
  MXREF_ASSIGN_OR_RETURN(const std::int64_t programs,
                         CountPrograms(function, inputs.size(), options));
  Job job{kernel};
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!ArgumentType(function, i).is_pointer) {
      job.arguments.emplace_back(std::move(inputs[i]));
      continue;
    }
    job.arguments.emplace_back(LaunchPointer{
        i, 0, inputs[i].byte_size(), absl::StrFormat("argument %d", i)});
    job.buffers[i] = {std::move(inputs[i]),
                      std::ranges::count(outputs, i) != 0};
  }
  MXREF_ASSIGN_OR_RETURN(Memory memory, RunGrid(state, job, programs));
  for (const auto& [number, buffer] : job.buffers) {
    const ir::Operation* store = memory.LastStore(number);
    if (store != nullptr && !buffer.is_watched) {
      return Unsupported(
          "%s: %s: stores to argument %d through an address that mxref cannot "
          "trace to it, so the results would lack that buffer",
          store->location, store->name, number);
    }
    const std::optional<std::string> unwritten = memory.Unwritten(number);
    if (unwritten && options.on_warning) {
      options.on_warning(absl::StrFormat("%s: @%s %s", function.location,
                                         function.name, *unwritten));
    }
  }
  const Compute compute(state.backend, options.semantics);
  std::vector<Tensor> results;
  for (const int argument : outputs) {
    MXREF_ASSIGN_OR_RETURN(results.emplace_back(),
                           memory.Contents(compute, argument));
  }
  return results;
}

constexpr EntryKind kKernel = {TakesPointer, nullptr, Launch};

}  // namespace

void AddKernelEntry(OpTable& table) { table.AddEntryKind(&kKernel); }

}  // namespace interpreter::triton

std::vector<int> StoredArguments(const Program& kernel) {
  return Program::Impl::Of(kernel).interface.output_arguments;
}

absl::StatusOr<std::vector<std::optional<BufferUse>>> LaunchKernel(
    const Program& kernel, const std::vector<LaunchBuffer>& buffers,
    const std::vector<LaunchArgument>& arguments, const RunOptions& options,
    const Execution& execution) {
  namespace triton = interpreter::triton;
  triton::Job job{*Program::Impl::Of(kernel).plan.entry, {}, arguments};
  MXREF_ASSIGN_OR_RETURN(
      const std::int64_t programs,
      triton::CountPrograms(*job.kernel.function, arguments.size(), options));
  if (options.max_depth > RunOptions::kMaxDepthLimit) {
    return Invalid("--max-depth can be %d at most", RunOptions::kMaxDepthLimit);
  }
  for (int i = 0; i < std::ssize(buffers); ++i) job.buffers[i] = buffers[i];
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    MXREF_RETURN_IF_ERROR(triton::CheckArgument(job, i));
  }
  for (int i = 0; i < std::ssize(buffers); ++i) {
    if (std::ranges::none_of(arguments, [&](const LaunchArgument& argument) {
          const auto* pointer = std::get_if<LaunchPointer>(&argument);
          return pointer != nullptr && pointer->buffer == i;
        })) {
      return Invalid("no argument points into buffer %d", i);
    }
  }
  for (const int i : StoredArguments(kernel)) {
    if (const auto* pointer = std::get_if<LaunchPointer>(&arguments[i])) {
      job.buffers[pointer->buffer].is_watched = true;
    }
  }

  std::optional<triton::Memory> memory =
      triton::RunInParts(job, programs, options, execution);
  if (!memory) {
    CpuBackend golden(execution);
    interpreter::UndefinedWatch watch(
        options.backend != nullptr ? *options.backend : golden);
    interpreter::RunState state{options, watch};
    memory.emplace(triton::Memory::Watch::kValues);
    MXREF_RETURN_IF_ERROR(
        triton::RunPrograms(state, job, *memory, 0, programs));
    MXREF_RETURN_IF_ERROR(memory->Fetch(watch));
  }
  std::vector<std::optional<BufferUse>> uses;
  for (int i = 0; i < std::ssize(buffers); ++i) {
    MXREF_ASSIGN_OR_RETURN(uses.emplace_back(), memory->Use(i));
  }
  return uses;
}

}  // namespace mxref
