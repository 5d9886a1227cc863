#include "mxref/interpreter/program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "interpreter/evaluation/body_tracer.h"
#include "interpreter/evaluation/find_op.h"
#include "interpreter/evaluation/problems.h"
#include "interpreter/evaluation/undefined_watch.h"
#include "interpreter/front_ends/front_end.h"
#include "interpreter/launching/program_impl.h"
#include "interpreter/launching/sections.h"
#include "mxref/numerics/cpu_backend.h"

namespace mxref {

bool Port::Accepts(const TensorType& actual) const {
  return actual.element == type.element &&
         (any_shape ||
          std::ranges::equal(actual.shape, type.shape,
                             [](std::int64_t size, std::int64_t wanted) {
                               return size == wanted || wanted == kDynamicSize;
                             }));
}

std::string Port::ToString() const {
  return any_shape ? "a buffer of " + type.element.name() : type.ToString();
}

RunOptions::Grid RunOptions::GridSizes() const {
  Grid sizes = grid;
  std::ranges::replace(sizes, kDynamicSize, 1);
  return sizes;
}

absl::StatusOr<ir::Module> ParseModule(std::string_view text,
                                       std::string_view file_name) {
  if (LooksLikeHlo(text)) return ParseHlo(text, file_name);
  absl::StatusOr<ir::Module> module = ParseMlir(text, file_name);
  const bool is_text = text.find('\0') == std::string_view::npos;
  if (absl::IsUnimplemented(module.status()) && is_text) {
    MXREF_RETURN_IF_ERROR(interpreter::SurveyOps(text, file_name));
  }
  return module;
}

absl::StatusOr<Program> Program::Impl::Make(
    std::shared_ptr<const ir::Module> module, const ParseOptions& options) {
  const absl::StatusOr<const ir::Function*> entry =
      interpreter::ChooseEntry(*module, options.entry);
  if (!entry.ok()) return WithContext(entry.status(), options.file_name);
  MXREF_ASSIGN_OR_RETURN(interpreter::Plan plan,
                         interpreter::MakePlan(*module, **entry));
  absl::StatusOr<interpreter::Interface> interface =
      interpreter::DescribeInterface(*module, plan);
  if (!interface.ok())
    return WithContext(interface.status(), (*entry)->location);
  return Program(std::make_shared<const Impl>(
      Impl{options.file_name, std::move(module), std::move(plan),
           *std::move(interface)}));
}

Program::Program(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

absl::StatusOr<Program> Program::Parse(std::string_view text,
                                       const ParseOptions& options) {
  ParseOptions chosen = options;
  MXREF_ASSIGN_OR_RETURN(ir::Module module,
                         interpreter::ParseSectionOfEntry(text, chosen));
  return Impl::Make(std::make_shared<const ir::Module>(std::move(module)),
                    chosen);
}

const std::string& Program::file_name() const { return impl_->file_name; }

const std::vector<Port>& Program::arguments() const {
  return impl_->interface.arguments;
}

const std::vector<Port>& Program::results() const {
  return impl_->interface.results;
}

absl::StatusOr<std::vector<Tensor>> Program::Run(
    std::vector<Tensor> inputs, const RunOptions& options) const {
  std::int64_t checks_passed = 0;
  return impl_->Run(std::move(inputs), options, checks_passed);
}

absl::StatusOr<std::vector<Tensor>> Program::Impl::Run(
    std::vector<Tensor> inputs, const RunOptions& options,
    std::int64_t& checks_passed) const {
  if (options.max_depth > RunOptions::kMaxDepthLimit) {
    return Invalid("--max-depth can be %d at most", RunOptions::kMaxDepthLimit);
  }
  CpuBackend golden;
  Backend& backend = options.backend != nullptr ? *options.backend : golden;
  interpreter::UndefinedWatch watch(backend);
  std::optional<interpreter::BodyTracer> tracer;
  if (auto run = interpreter::BodyTracer::RunnerFor(backend)) {
    tracer.emplace(watch, std::move(run));
  }
  interpreter::RunState state{options,
                              tracer ? static_cast<Backend&>(*tracer) : watch};
  absl::StatusOr<std::vector<Tensor>> results =
      interpreter::RunEntry(state, *plan.entry, interface, std::move(inputs));
  checks_passed = state.checks_passed;
  return results;
}

bool HasOp(const Program& program, std::span<const std::string_view> parts) {
  const auto matches = [&](const ir::Operation& op) {
    return std::ranges::any_of(parts, [&](std::string_view part) {
      return op.name.find(part) != std::string::npos;
    });
  };
  return std::ranges::any_of(
      Program::Impl::Of(program).plan.functions, [&](const auto& named) {
        return ir::FindOp(named.second.function->body, matches) != nullptr;
      });
}

}  // namespace mxref
