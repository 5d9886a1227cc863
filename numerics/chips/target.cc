// A whole contraction on a target: operands, chains, epilogue, one rounding.

#include "mxref/numerics/target.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/internal/chain.h"
#include "mxref/numerics/internal/contraction_layout.h"

namespace mxref {
namespace {

// `x` rounded to the accumulator, in a tensor of the working format that
// nothing else shares.
absl::StatusOr<Tensor> AsSums(const Tensor& x, const FloatFormat& accumulator,
                              const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(Tensor sums, Convert(x, accumulator, {}, execution));
  if (accumulator == kF16) return Convert(sums, kF32, {}, execution);
  if (sums.is_unique()) return sums;
  return sums.Clone();
}

absl::StatusOr<Tensor> Evaluate(
    const Target& target, const Route& route, const Contraction& given,
    const Execution& execution,
    absl::FunctionRef<absl::Status(const Chain&, Tensor&)> run_chain) {
  MXREF_ASSIGN_OR_RETURN(const Contraction contraction,
                         Scheduled(target, route, given));
  MXREF_ASSIGN_OR_RETURN(const Shape shape, ContractionShape(contraction));
  if (ElementCount(shape) == 0) {
    return Tensor::Zeros(contraction.result_type, shape);
  }
  const ContractionLayout layout = LayoutOf(contraction);
  MXREF_ASSIGN_OR_RETURN(
      Tensor sums,
      contraction.accumulator
          ? AsSums(*contraction.accumulator, route.accumulator, execution)
          : Tensor::Zeros(WorkingFormat(route.accumulator), shape));
  {
    MXREF_ASSIGN_OR_RETURN(ChainOperand lhs,
                           PrepareOperand(contraction, contraction.lhs, route,
                                          route.lhs, execution));
    MXREF_ASSIGN_OR_RETURN(ChainOperand rhs,
                           PrepareOperand(contraction, contraction.rhs, route,
                                          route.rhs, execution));
    MXREF_RETURN_IF_ERROR(
        run_chain({route.instruction, layout, std::move(lhs), std::move(rhs),
                   route.accumulator, contraction.slice_k},
                  sums));
  }
  if (contraction.slice_k > 0 &&
      contraction.accumulator_type == ElementType(kF16)) {
    MXREF_ASSIGN_OR_RETURN(sums, AsSums(sums, kF16, execution));
  }
  MXREF_RETURN_IF_ERROR(
      ApplyEpilogue(contraction, layout, route.scales, sums, execution));
  return Convert(sums, contraction.result_type, contraction.policy, execution);
}

bool HasTf32(const Instruction& instruction) {
  return std::ranges::count(instruction.inputs, kTF32) > 0;
}

}  // namespace

absl::StatusOr<Target> Target::Named(std::string_view name) {
  std::string lower = absl::AsciiStrToLower(std::string(name));
  // The two cards have the same tensor cores.
  if (lower.starts_with("h200")) lower.replace(0, 4, "h100");
  if (lower == "exact") return Target();
  std::string known = "exact";
  for (const Chip& chip : BuiltInChips()) {
    if (chip.name == lower) return Target{.chip = chip};
    known += ", " + chip.name;
  }
  return Invalid("unknown target '%s'; the targets are %s", name, known);
}

absl::Status Target::Check() const {
  if (slice_k < 0) return Invalid("a slice of K cannot be %d long", slice_k);
  if (!chip) {
    if (!tf32 && slice_k == 0) return absl::OkStatus();
    return Invalid("%s needs a chip as the target, such as h100",
                   tf32 ? "tf32" : "slicing K");
  }
  for (const Instruction& instruction : chip->instructions) {
    if (const absl::Status status = CheckInstruction(instruction);
        !status.ok()) {
      return WithContext(status, absl::StrFormat("instruction '%s' of %s",
                                                 instruction.name, chip->name));
    }
  }
  if (tf32 && std::ranges::none_of(chip->instructions, HasTf32)) {
    return Unsupported("%s has no tf32 instruction", chip->name);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> ContractOn(const Target& target,
                                  const Contraction& contraction,
                                  const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(const std::optional<Route> route,
                         RouteOf(target, contraction));
  if (!route) return Contract(contraction, execution);
  return Evaluate(target, *route, contraction, execution,
                  [&](const Chain& chain, Tensor& sums) {
                    return RunChain(chain, sums, execution);
                  });
}

absl::StatusOr<Tensor> ContractPlainlyOn(const Target& target,
                                         const Contraction& contraction) {
  MXREF_ASSIGN_OR_RETURN(const std::optional<Route> route,
                         RouteOf(target, contraction));
  if (!route) return ContractPlainly(contraction);
  return Evaluate(target, *route, contraction,
                  {.threads = 1, .isa = Isa::kPortable},
                  [](const Chain& chain, Tensor& sums) {
                    RunChainPlainly(chain, sums);
                    return absl::OkStatus();
                  });
}

}  // namespace mxref
