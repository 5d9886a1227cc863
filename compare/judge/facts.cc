#include "compare/judge/facts.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/slicer.h"

namespace mxref::judge {
namespace {

using enum Elementwise;

double WorkOf(const Tape& tape, const Step& step) {
  double work = tape::WorkOf(tape, step, ElementCount(step.type.shape));
  if (!step.Is<tape::Contract>()) return work;
  // The operands are packed first.
  for (const ValueId x : step.operands) {
    work += static_cast<double>(ElementCount(tape[x].type.shape));
  }
  return work;
}

void FollowForward(const WideTape& wide, const FloatFormat& working,
                   std::vector<Facts>& facts) {
  const Tape& tape = wide.tape;
  for (ValueId id = 0; id < tape.size(); ++id) {
    const Step& step = tape[id];
    const ElementType& type = step.type.element;
    Facts& own = facts[id];
    const auto any = [&](bool Facts::* fact) {
      return std::ranges::any_of(step.operands, [&](ValueId x) {
        return facts[x].*fact && IsInexact(tape[x].type.element);
      });
    };
    const auto all = [&](bool Facts::* fact) {
      return std::ranges::all_of(step.operands,
                                 [&](ValueId x) { return facts[x].*fact; });
    };
    const bool converts = step.As<primitive::Convert>() != nullptr;
    own.is_uniform = !IsData(step) && all(&Facts::is_uniform);
    own.follows_data = (IsData(step) && IsInexact(type)) ||
                       std::ranges::any_of(step.operands, [&](ValueId x) {
                         return facts[x].follows_data;
                       });
    own.is_narrowable = any(&Facts::is_narrowable) ||
                        (IsData(step) && type.is_float() &&
                         type.format().precision() <= working.precision());
    own.is_fp8 =
        (type.is_float() && type.bits() == 8 && type.format().has_sign) ||
        (any(&Facts::is_fp8) && (converts || OnlyPicks(wide, id) ||
                                 step.IsMap(kMultiply) || step.IsMap(kDivide)));
    if (const auto* constant = std::get_if<tape::Constant>(&step.operation)) {
      own.is_integer = constant->value.size() == 1 && type.is_float() &&
                       std::fmod(constant->value.GetDouble(0), 1) == 0;
    } else {
      const auto* map = step.As<primitive::Map>();
      own.is_integer =
          (map != nullptr && IsIn(map->op, {OpFamily::kRounding})) ||
          (all(&Facts::is_integer) &&
           (map == nullptr ||
            !(IsMathFunction(map->op) || map->op == kDivide)));
    }
    own.is_integer |= !IsInexact(type);
  }
}

void FollowBackward(const WideTape& wide, const FloatFormat& working,
                    std::span<const Tensor> results,
                    std::vector<Facts>& facts) {
  const Tape& tape = wide.tape;
  std::vector<bool> feeds_wide(tape.size());
  const auto use = [&](ValueId x, int precision) {
    Facts& used = facts[x];
    used.stored_precision =
        !used.is_live || used.stored_precision == precision ? precision : 0;
    used.is_live = true;
  };
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ElementType& type = results[i].element_type();
    const int precision = IsInexact(type) ? type.format().precision() : 0;
    use(tape.results[i], precision);
    if (precision > working.precision()) feeds_wide[tape.results[i]] = true;
  }
  double work = 0;
  for (ValueId id = tape.size(); id-- > 0;) {
    const Step& step = tape[id];
    Facts& own = facts[id];
    own.is_live |= step.Is<tape::Guard>();
    own.work_from = work += own.is_live ? WorkOf(tape, step) : 0;
    if (!own.is_live) continue;
    if (feeds_wide[id]) own.is_narrowable = false;
    const bool passes_on =
        OnlyPicks(wide, id) ||
        (step.As<primitive::Convert>() != nullptr && wide.spellings[id] &&
         wide.spellings[id]->format.precision() >= own.stored_precision);
    for (const ValueId x : step.operands) {
      use(x, passes_on ? own.stored_precision : 0);
      ++facts[x].users;
      facts[x].first_user = id;
      // A quantiser's operand and a mask's lie behind a step of their own.
      if (feeds_wide[id] && !IsDecision(tape, id)) feeds_wide[x] = true;
    }
  }
}

}  // namespace

FloatFormat WorkingType(const Tape& tape, std::span<const Tensor> results) {
  std::optional<FloatFormat> working;
  const auto consider = [&](const ElementType& type) {
    if (IsInexact(type) && type.bits() >= 16 &&
        (!working || type.format().precision() < working->precision())) {
      working = type.format();
    }
  };
  for (const Step& step : tape.steps) {
    if (IsData(step)) consider(step.type.element);
  }
  for (const Tensor& result : results) consider(result.element_type());
  return working.value_or(kF32);
}

std::vector<Facts> FindFacts(const WideTape& wide, const FloatFormat& working,
                             std::span<const Tensor> results) {
  std::vector<Facts> facts(wide.tape.size());
  FollowForward(wide, working, facts);
  FollowBackward(wide, working, results, facts);
  return facts;
}

bool IsData(const Step& step) {
  return step.Is<tape::Constant>() && ElementCount(step.type.shape) > 1;
}

bool OnlyPicks(const WideTape& wide, ValueId id) {
  const Step& step = wide.tape[id];
  if (step.Is<tape::Reshape>()) return true;
  const auto* primitive = std::get_if<Primitive>(&step.operation);
  if (primitive == nullptr || wide.spellings[id] || IsDecision(wide.tape, id)) {
    return false;
  }
  const auto picks = [](Elementwise op) {
    return IsIn(op, {OpFamily::kSign, OpFamily::kExtremum, OpFamily::kSelection,
                     OpFamily::kParts});
  };
  if (const auto* map = step.As<primitive::Map>()) return picks(map->op);
  if (const auto* reduce = step.As<primitive::Reduce>())
    return picks(reduce->op);
  if (const auto* scan = step.As<primitive::Scan>()) return picks(scan->op);
  return IsA<primitive::Read, primitive::Write, primitive::Take,
             primitive::Put>(*primitive);
}

std::optional<ValueId> SourceOf(const Step& step) {
  if (IsStore(step)) return step.operands.back();
  if (step.Is<tape::Reshape>() || step.As<primitive::Read>() != nullptr ||
      step.As<primitive::Convert>() != nullptr) {
    return step.operands[0];
  }
  return std::nullopt;
}

ValueId MakerOf(const Tape& tape, ValueId id) {
  while (const std::optional<ValueId> source = SourceOf(tape[id])) id = *source;
  return id;
}

bool IsDecision(const Tape& tape, ValueId id) {
  const Step& step = tape[id];
  if (step.operands.empty() || !IsWide(tape[step.operands[0]].type.element)) {
    return false;
  }
  const auto* map = step.As<primitive::Map>();
  return !IsWide(step.type.element) ||
         (map != nullptr && step.type.element == kF64 &&
          (map->op == kSign || IsIn(map->op, {OpFamily::kRounding})));
}

Axes SummedAxes(const Tape& tape, const Step& step, int k) {
  if (const auto* contract = std::get_if<tape::Contract>(&step.operation)) {
    const DotDimensions& axes = contract->form->dimensions;
    return k == 0 ? axes.lhs_contracting : axes.rhs_contracting;
  }
  if (const auto* reduce = step.As<primitive::Reduce>()) return reduce->axes;
  return {std::ssize(tape[step.operands[0]].type.shape) - 1};
}

std::int64_t DepthOf(const Tape& tape, const Step& step) {
  return ElementCount(
      Select(tape[step.operands[0]].type.shape, SummedAxes(tape, step)));
}

}  // namespace mxref::judge
