#include "compare/check/subject.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "compare/bounds/sums.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/deferring_backend.h"
#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/internal/forwarding_backend.h"
#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/internal/step_kinds.h"

namespace mxref::check {
namespace {

using tape::Step;
using tape::Tape;
using tape::ValueId;

// Costs, in multiply-adds.
constexpr double kElementWork = 20;
constexpr double kPrimitiveWork = 20'000;

// A tape holds no values but its constants, so this keeps the dots' operands.
class DotKeeper : public ForwardingBackend {
 public:
  DotKeeper(Subject& subject, Backend& inner)
      : ForwardingBackend(inner), subject_(subject) {}

  void BeginOp(const OpSite& site) override {
    location_ = site.location;
    inner().BeginOp(site);
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, inner().Contract(contraction));
    const double work =
        static_cast<double>(result.size()) * bounds::DepthOf(contraction);
    subject_.work += work;
    if (!bounds::IsFloatSum(contraction) || work == 0) return result;
    if (contraction.lhs.values.element_type().bits() <= 8 ||
        contraction.rhs.values.element_type().bits() <= 8 ||
        contraction.lhs.scale || contraction.rhs.scale) {
      subject_.dots.try_emplace(location_, contraction);
    }
    if (work > most_work_) {
      most_work_ = work;
      subject_.contraction = contraction;
    }
    return result;
  }

 private:
  Subject& subject_;
  std::string location_;
  double most_work_ = 0;
};

bool ReadsFloats(const Tape& tape, const Step& step) {
  return std::ranges::any_of(step.operands, [&](ValueId x) {
    return IsInexact(tape[x].type.element);
  });
}

// A rounding that a compiler may skip.
bool Narrows(const Tape& tape, const Step& step) {
  if (step.As<primitive::Convert>() == nullptr) return false;
  const ElementType& from = tape[step.operands[0]].type.element;
  const ElementType& to = step.type.element;
  return from.is_float() && to.is_float() && to.bits() >= 16 &&
         to.format().precision() < from.format().precision();
}

bool Computes(const Tape& tape, const Step& step) {
  const bool is_op = (step.As<primitive::Map>() != nullptr &&
                      !step.IsMap(Elementwise::kSelect)) ||
                     step.As<primitive::Reduce>() != nullptr ||
                     step.As<primitive::Scan>() != nullptr;
  return step.Is<tape::Contract>()
             ? IsInexact(step.type.element) || ReadsFloats(tape, step)
             : is_op && ReadsFloats(tape, step);
}

ValueId BeforeReshapes(const Tape& tape, ValueId id) {
  while (tape[id].Is<tape::Reshape>()) id = tape[id].operands[0];
  return id;
}

// If the program is one dot: the conversion that finishes it, or the dot
// itself.
std::optional<ValueId> FinishOfDot(const Tape& tape) {
  if (tape.results.size() != 1) return std::nullopt;
  const ValueId last = BeforeReshapes(tape, tape.results[0]);
  ValueId dot = last;
  if (tape[last].As<primitive::Convert>() != nullptr &&
      tape[last].type.element.is_float() &&
      tape[last].type.element.bits() < 32) {
    dot = BeforeReshapes(tape, tape[last].operands[0]);
    if (tape[dot].type.element != kF32) return std::nullopt;
  }
  if (!tape[dot].Is<tape::Contract>()) return std::nullopt;
  for (ValueId id = 0; id < tape.size(); ++id) {
    const Step& step = tape[id];
    if (id != dot && id != last &&
        (Computes(tape, step) || Narrows(tape, step) ||
         step.Is<tape::Contract>()))
      return std::nullopt;
  }
  return last;
}

// Whether intervals are as tight as the errors of correct kernels are.
bool IsOneOp(const Tape& tape) {
  enum State : std::uint8_t { kExact, kNarrowed, kRounded };
  std::vector<State> states(tape.size(), kExact);
  int narrowest = kF64.precision();
  for (const ValueId id : tape.results) {
    const ElementType& type = tape[id].type.element;
    if (type.is_float())
      narrowest = std::min(narrowest, type.format().precision());
  }
  for (ValueId id = 0; id < tape.size(); ++id) {
    const Step& step = tape[id];
    State& state = states[id];
    for (const ValueId x : step.operands) state = std::max(state, states[x]);
    if (Narrows(tape, step)) state = std::max(state, kNarrowed);
    const auto* map = step.As<primitive::Map>();
    if (IsSum(step) && IsInexact(step.type.element)) return false;
    if (map != nullptr && ReadsFloats(tape, step) &&
        IsIn(map->op, {OpFamily::kArithmetic, OpFamily::kMath})) {
      // A looser grade would let it round its operands.
      const bool is_wide = step.operands.size() > 1 &&
                           step.type.element.format().precision() > narrowest;
      if (state == kRounded || is_wide) return false;
      state = kRounded;
      continue;
    }
    const bool decides =
        step.Is<tape::Guard, tape::Contract>() ||
        (map != nullptr &&
         !IsIn(map->op, {OpFamily::kSign, OpFamily::kExtremum}) &&
         states[step.operands[0]] != kExact) ||
        (map != nullptr && step.type.element.is_bool());
    if ((decides && state != kExact) ||
        (IsIndexed(step) && states[step.operands[1]] != kExact))
      return false;
  }
  return true;
}

void Classify(Subject& subject) {
  const Tape& tape = subject.recording.tape;
  const std::optional<ValueId> finish =
      subject.contraction ? FinishOfDot(tape) : std::nullopt;
  for (ValueId id = 0; id < tape.size(); ++id) {
    const Step& step = tape[id];
    if (step.Is<tape::Constant, tape::Reshape>()) continue;
    subject.work +=
        kPrimitiveWork +
        kElementWork *
            static_cast<double>(ElementCount(
                tape[IsStore(step) ? step.operands.back() : id].type.shape));
    subject.computes |= Computes(tape, step);
    const auto* map = step.As<primitive::Map>();
    subject.has_functions |= map != nullptr && IsMathFunction(map->op);
    const auto* convert = step.As<primitive::Convert>();
    if (convert == nullptr) continue;
    const ElementType& from = tape[step.operands[0]].type.element;
    if (id == finish) {
      subject.contraction->result_type = convert->to;
      subject.contraction->policy = convert->policy;
    } else if (std::ranges::count(subject.converted, from) == 0) {
      subject.converted.push_back(from);
    }
  }
  if (finish) {
    subject.form = Subject::Form::kDot;
  } else if (IsOneOp(tape)) {
    subject.form = Subject::Form::kOneOp;
  }
}

absl::Status Record(Subject& subject, Backend& backend) {
  subject.contraction.reset();
  subject.dots.clear();
  subject.work = 1;
  DotKeeper keeper(subject, backend);
  MXREF_ASSIGN_OR_RETURN(subject.recording,
                         tape::Record(
                             [&](Backend& recorder) {
                               return subject.computation(
                                   recorder, subject.options.semantics);
                             },
                             keeper));
  subject.form = Subject::Form::kKernel;
  Classify(subject);
  return subject.contraction
             ? RouteOf(subject.options.target, *subject.contraction).status()
             : absl::OkStatus();
}

absl::Status TakeActual(std::span<const Tensor> actual, Subject& subject) {
  if (subject.golden().empty()) return Invalid("there is no result to check");
  if (actual.size() != subject.golden().size()) {
    return Invalid("there are %d results, but %d actual tensors",
                   subject.golden().size(), actual.size());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Tensor& golden = subject.golden()[i];
    if (actual[i].element_type() != golden.element_type() ||
        actual[i].size() != golden.size()) {
      return Invalid("result %d is %s, but the actual tensor is %s", i,
                     golden.type().ToString(), actual[i].type().ToString());
    }
    MXREF_RETURN_IF_ERROR(FetchInput(actual[i], subject.options.device));
    MXREF_ASSIGN_OR_RETURN(subject.actual.emplace_back(),
                           actual[i].Reshape(golden.shape()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Subject> Subject::Of(const Repeatable& computation,
                                    std::span<const Tensor> actual,
                                    const CheckOptions& options) {
  MXREF_RETURN_IF_ERROR(options.target.Check());
  Subject subject{
      .computation = computation, .options = options, .is_sketch = true};
  MXREF_RETURN_IF_ERROR(subject.Compute());
  MXREF_RETURN_IF_ERROR(TakeActual(actual, subject));
  return subject;
}

absl::StatusOr<Subject> Subject::Sketch(const Repeatable& computation,
                                        std::span<const Tensor> actual,
                                        const CheckOptions& options) {
  MXREF_RETURN_IF_ERROR(options.target.Check());
  Subject subject{computation, options};
  CpuBackend cpu(options.execution);
  DeferringBackend backend(cpu, options.device);
  const absl::Status recorded = Record(subject, backend);
  subject.is_sketch = backend.has_deferred();
  if (!subject.is_sketch) MXREF_RETURN_IF_ERROR(recorded);
  if (!recorded.ok() || backend.WasMisled(subject.golden())) {
    MXREF_RETURN_IF_ERROR(subject.Compute());
  }
  MXREF_RETURN_IF_ERROR(TakeActual(actual, subject));
  return subject;
}

absl::Status Subject::Compute() {
  if (!std::exchange(is_sketch, false)) return absl::OkStatus();
  CpuBackend cpu(options.execution);
  DeferringBackend backend(cpu, options.device, DeferringBackend::kNever);
  return Record(*this, backend);
}

absl::Status FetchConstants(const Tape& tape, Backend& device) {
  for (const Step& step : tape.steps) {
    if (const auto* constant = std::get_if<tape::Constant>(&step.operation)) {
      MXREF_RETURN_IF_ERROR(device.Fetch(constant->value));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> Subject::Run(const Target& order) const {
  CpuBackend backend(options.execution, order);
  return computation(backend, options.semantics);
}

}  // namespace mxref::check
