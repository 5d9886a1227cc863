#include "compare/judge/widen.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "compare/bounds/interval.h"
#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/rounding.h"

namespace mxref::judge {
namespace {

using enum Elementwise;

ElementType Widened(const ElementType& type) {
  if (type.is_complex()) return kC128;
  return type.is_float() ? kF64 : type;
}

bool HoldsAll(const FloatFormat& wide, const FloatFormat& narrow) {
  return wide.precision() >= narrow.precision() &&
         wide.quantum_exponent() <= narrow.quantum_exponent();
}

class Widener {
 public:
  explicit Widener(const Tape& tape) : old_(tape), out_(tape) {}

  WideTape Run() {
    Tape tape =
        out_.Rewrite(old_.results, [&](ValueId id) { return Rule(id); });
    // A step of its own lets a mutant change a result and none of its users.
    for (ValueId& id : tape.results) {
      tape.steps.push_back(
          {tape::Reshape{}, {id}, tape[id].type, tape[id].site});
      id = tape.size() - 1;
    }
    spellings_.resize(tape.size());
    return {std::move(tape), std::move(spellings_)};
  }

 private:
  ValueId Rule(ValueId id) {
    const Step& step = old_[id];
    const auto is_inexact = [&](ValueId x) {
      return IsInexact(old_[x].type.element);
    };
    if (!is_inexact(id) && std::ranges::none_of(step.operands, is_inexact)) {
      return Rewriter::kAsItIs;
    }
    if (step.Is<tape::Constant>()) return Wide(out_.Before(id));
    if (const auto* contract = std::get_if<tape::Contract>(&step.operation)) {
      return Contract(id, *contract->form);
    }
    if (step.Is<tape::Reshape>()) return InF64(id, step.operation);
    return std::visit([&](const auto& kind) { return Apply(id, kind); },
                      std::get<Primitive>(step.operation));
  }

  template <typename Moving>
  ValueId Apply(ValueId id, const Moving& primitive) {
    return InF64(id, primitive);
  }

  ValueId Apply(ValueId id, const primitive::Undefined& undefined) {
    return InF64(id, primitive::Undefined{{Widened(undefined.type.element),
                                           undefined.type.shape}});
  }

  ValueId Apply(ValueId id, const primitive::Bitcast& /*bitcast*/) {
    return InOwnTypes(id);
  }

  ValueId Apply(ValueId id, const primitive::Map& map) {
    if (map.op == kNextAfter || map.op == kIsNormal) return InOwnTypes(id);
    const ValueId x = InF64(id, primitive::Map{map.op, {}, map.approximate});
    const bool rounds =
        IsIn(map.op, {OpFamily::kArithmetic, OpFamily::kMath}) ||
        (IsIn(map.op, {OpFamily::kSign}) && map.op != kNegate &&
         old_[old_[id].operands[0]].type.element.is_complex());
    return rounds ? Spell(x, old_[id].type.element, map.policy) : x;
  }

  ValueId Apply(ValueId id, const primitive::Reduce& reduce) {
    const ValueId x = InF64(id, primitive::Reduce{reduce.op, reduce.axes});
    return reduce.op == kAdd ? Spell(x, old_[id].type.element, reduce.policy)
                             : x;
  }

  ValueId Apply(ValueId id, const primitive::Scan& scan) {
    const ValueId x = InF64(id, primitive::Scan{scan.op});
    return scan.op == kAdd ? Spell(x, old_[id].type.element, scan.policy) : x;
  }

  ValueId Apply(ValueId id, const primitive::Convert& convert) {
    const ValueId from = old_[id].operands[0];
    return Convert(out_.Now(from), old_[from].type.element, convert.to,
                   convert.policy);
  }

  ValueId Apply(ValueId id, const primitive::Scale& scale) {
    const Step& step = old_[id];
    const bool quantizes = scale.to.bits() < 16;
    const ElementType to = quantizes ? scale.to : kF64;
    const ValueId x =
        out_.Add(primitive::Scale{scale.divide, to, scale.policy},
                 {out_.Now(step.operands[0]), Own(step.operands[1])},
                 {to, step.type.shape});
    return quantizes ? Wide(x) : Convert(x, kF64, scale.to, scale.policy);
  }

  ValueId Convert(ValueId x, const ElementType& from, const ElementType& to,
                  const Policy& policy) {
    if (!IsInexact(to) || to.bits() < 16) {
      return Wide(out_.Convert(x, to, policy));
    }
    x = out_.Convert(x, Widened(to));
    if (IsInexact(from) && HoldsAll(to.format(), from.format())) return x;
    const TensorType type = out_.TypeOf(x);
    return Spell(out_.Add(primitive::Convert{type.element}, {x}, type), to,
                 policy);
  }

  ValueId Contract(ValueId id, Contraction form) {
    const Step& step = old_[id];
    const ElementType result = form.result_type;
    if (!IsInexact(result)) return InOwnTypes(id);
    const ElementType wide = Widened(result);
    const std::vector<Tensor*> places = TensorsOf(form);
    const auto operand = [&](const Tensor& place) {
      return step.operands[std::ranges::find(places, &place) - places.begin()];
    };
    const auto term = [&](const Tensor& place) {
      return out_.Convert(out_.Now(operand(place)), wide);
    };
    std::vector<ValueId> operands;
    for (const ScaledTensor* side : {&form.lhs, &form.rhs}) {
      ValueId& x = operands.emplace_back(term(side->values));
      if (!side->scale) continue;
      x = out_.Map(kMultiply, {x, Spread(term(*side->scale),
                                         out_.TypeOf(x).shape, side->block)});
    }

    const FloatFormat working = bounds::WorkingFormat(result.format());
    FloatFormat kept = working;
    auto plain = std::make_shared<Contraction>(
        Contraction{.dimensions = form.dimensions, .result_type = wide});
    if (form.accumulator) {
      plain->accumulator.emplace();
      operands.push_back(term(*form.accumulator));
      if (old_[operand(*form.accumulator)].type.element == result)
        kept = result.format();
    }
    if (form.accumulator_type) {
      kept = form.accumulator_type->is_float() ? form.accumulator_type->format()
                                               : working;
    }
    ValueId sum =
        out_.Add(tape::Contract{plain}, operands, {wide, step.type.shape});
    Note(sum, {kept, form.policy.rounding, form.allow_tf32});

    const auto join = [&](Elementwise op, ValueId a, ValueId b) {
      const ValueId x = out_.Map(op, {a, Spread(b, step.type.shape, {})});
      Note(x, {working});
      return x;
    };
    const Epilogue& epilogue = form.epilogue;
    if (epilogue.alpha) sum = join(kMultiply, sum, term(*epilogue.alpha));
    if (epilogue.addend) {
      ValueId addend = Spread(term(*epilogue.addend), step.type.shape, {});
      if (epilogue.beta) addend = join(kMultiply, addend, term(*epilogue.beta));
      sum = join(kAdd, sum, addend);
    }
    if (epilogue.bias) sum = join(kAdd, sum, term(*epilogue.bias));
    if (epilogue.relu) sum = out_.Map(kMaximum, {sum, out_.Scalar(0, wide)});
    if (epilogue.output_scale)
      sum = join(kMultiply, sum, term(*epilogue.output_scale));
    if (result.format() == working) return Saturated(sum, result, form.policy);
    return Convert(sum, kF64, result, form.policy);
  }

  // `x` with each element repeated over its block, so that it has `shape`.
  ValueId Spread(ValueId x, const Shape& shape, const Shape& block) {
    const Shape from = out_.TypeOf(x).shape;
    if (from.empty() || from == shape) return x;
    const Strides strides = RowMajorStrides(from);
    View repeated;
    Shape padded;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t count =
          block.empty() ? shape[axis] / std::max<std::int64_t>(from[axis], 1)
                        : std::min(block[axis], shape[axis]);
      repeated.shape.insert(repeated.shape.end(), {from[axis], count});
      repeated.strides.insert(repeated.strides.end(), {strides[axis], 0});
      padded.push_back(from[axis] * count);
    }
    x = out_.Reshape(out_.Read(x, repeated), padded);
    return padded == shape ? x : out_.Read(x, {shape, RowMajorStrides(padded)});
  }

  ValueId InF64(ValueId id, tape::Operation operation) {
    const TensorType& type = old_[id].type;
    return out_.Add(std::move(operation), out_.Operands(id),
                    {Widened(type.element), type.shape});
  }

  // For a step whose meaning depends on its operands' formats.
  ValueId InOwnTypes(ValueId id) {
    std::vector<ValueId> operands = old_[id].operands;
    for (ValueId& operand : operands) operand = Own(operand);
    return Wide(out_.Copy(id, std::move(operands)));
  }

  ValueId Own(ValueId id) {
    return out_.Convert(out_.Now(id), old_[id].type.element);
  }
  ValueId Wide(ValueId x) {
    return out_.Convert(x, Widened(out_.TypeOf(x).element));
  }

  ValueId Spell(ValueId x, const ElementType& type, const Policy& policy) {
    Note(x, {type.format(), policy.rounding});
    return Saturated(x, type, policy);
  }

  void Note(ValueId x, const Spelling& spelling) {
    spellings_.resize(x + 1);
    spellings_[x] = spelling;
  }

  ValueId Saturated(ValueId x, const ElementType& type, const Policy& policy) {
    const FloatFormat& format = type.format();
    if (!type.is_float() ||
        (policy.overflow != Overflow::kSaturate && format.has_nan())) {
      return x;
    }
    const double largest = ToDouble(format, format.max_finite_code());
    x = out_.Map(kMinimum, {x, out_.Scalar(largest)});
    return out_.Map(kMaximum, {x, out_.Scalar(-largest)});
  }

  const Tape& old_;
  Rewriter out_;
  std::vector<std::optional<Spelling>> spellings_;
};

}  // namespace

WideTape Widen(const Tape& tape) { return Widener(tape).Run(); }

}  // namespace mxref::judge
