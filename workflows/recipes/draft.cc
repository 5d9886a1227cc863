#include "workflows/recipes/draft.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mxref/numerics/movement.h"
#include "mxref/numerics/rounding.h"

namespace mxref::recipes {
namespace {

int FloorLog2(double magnitude) {
  int exponent = 0;
  std::frexp(magnitude, &exponent);
  return exponent - 1;
}

// The scale of a block whose largest magnitude is `largest`: OCP's rule for a
// power of two, and otherwise the one that maps it to the element's largest.
// Elements of over 8 bits need no such range, and are brought to about 1.
double ScaleFor(double largest, const ElementType& element,
                const FloatFormat& scale, Scales scales) {
  const double limit =
      element.bits() > 8 && element.is_float() ? 1 : LargestOf(element);
  const bool is_power = scales == Scales::kPowersOfTwo || scale == kF8E8M0FNU;
  const double wanted =
      is_power ? std::ldexp(1, FloorLog2(largest) - FloorLog2(limit))
               : largest / limit;
  return std::clamp(wanted, SmallestOf(scale),
                    std::ldexp(1, scale.max_exponent()));
}

}  // namespace

double LargestOf(const ElementType& type) {
  if (type.is_float()) {
    return ToDouble(type.format(), type.format().max_finite_code());
  }
  // The largest that a double holds too.
  const int bits = type.bits() - (type.is_signed() ? 1 : 0);
  return static_cast<double>(LowBits(bits) & ~LowBits(std::max(bits - 53, 0)));
}

double SmallestOf(const ElementType& type) {
  return type.is_float() ? std::ldexp(1, type.format().quantum_exponent()) : 1;
}

ElementType NarrowestType(const Argument& argument) {
  ElementType type = argument.element;
  for (const FloatFormat& target : argument.targets) {
    if (type.is_float() && target.precision() < type.format().precision()) {
      type = target;
    }
  }
  return type;
}

absl::StatusOr<Draft> Draft::Make(const Program& program,
                                  std::vector<Tensor> plain,
                                  const InputOptions& options) {
  Draft draft;
  draft.program_ = &program;
  draft.options_ = &options;
  MXREF_ASSIGN_OR_RETURN(draft.survey_, MakeSurvey(program, plain, options));
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const Argument& argument = draft.arguments()[i];
    const Port::Role role = program.arguments()[i].role;
    draft.types_.push_back(plain[i].type());
    if (argument.element != plain[i].element_type() ||
        argument.is_scale != (role == Port::Role::kScale)) {
      MXREF_ASSIGN_OR_RETURN(
          plain[i], Draw({argument.element, {argument.count}},
                         argument.is_scale ? Port::Role::kScale : role,
                         RandomStream(options.seed, i), options.execution));
    }
    draft.is_settled_.resize(argument.first + argument.count);
  }
  draft.tensors_ = std::move(plain);
  return draft;
}

double Draft::Get(Id id) const {
  const int number = survey_.NumberOf(id);
  return tensors_[number].GetDouble(id - arguments()[number].first);
}

void Draft::Set(Id id, double value) {
  const int number = survey_.NumberOf(id);
  const ElementType& type = arguments()[number].element;
  const std::int64_t position = id - arguments()[number].first;
  if (type.is_float()) {
    const FloatFormat& format = type.format();
    const bool saturates = !std::isinf(value) || !format.has_infinity();
    tensors_[number].SetCode(
        position, FromDouble(format, format.has_sign ? value : std::abs(value),
                             {.overflow = saturates ? Overflow::kSaturate
                                                    : Overflow::kNonFinite}));
    return;
  }
  const double limit = LargestOf(type);
  if (std::isnan(value)) value = 0;
  if (!type.is_signed()) value = std::abs(value);
  tensors_[number].SetDouble(position,
                             std::clamp(std::round(value), -limit - 1, limit));
}

std::uint64_t Draft::GetCode(Id id) const {
  const int number = survey_.NumberOf(id);
  return tensors_[number].GetCode(id - arguments()[number].first);
}

void Draft::SetCode(Id id, std::uint64_t code) {
  const int number = survey_.NumberOf(id);
  tensors_[number].SetCode(id - arguments()[number].first, code);
}

double Draft::ScaleOf(Id id) const {
  const Id scale = survey_.ScaleOf(id);
  return scale == 0 ? 1 : Get(scale);
}

absl::StatusOr<Reals> Draft::NewReals() const {
  const std::int64_t count = std::ssize(is_settled_);
  // A tensor is refused beyond the memory limit, where a vector would throw.
  MXREF_RETURN_IF_ERROR(Tensor::Uninitialized(kF64, {count}).status());
  return Reals(count);
}

void Draft::Quantize(const Argument& argument, const Reals& reals,
                     Scales scales) {
  if (!argument.scales.empty()) {
    const Id low = *std::ranges::min_element(
        argument.scales, {}, [](Id id) -> std::uint32_t { return id - 1; });
    std::vector<double> largest(std::ranges::max(argument.scales) - low + 1);
    for (const Id id : Ids(argument)) {
      const Id scale = argument.scales[id - argument.first];
      if (scale == 0) continue;
      largest[scale - low] =
          std::max(largest[scale - low], std::abs(reals[id]));
    }
    const ElementType element =
        argument.is_divided ? NarrowestType(argument) : argument.element;
    for (Id scale = low; scale - low < std::ssize(largest); ++scale) {
      if (largest[scale - low] == 0 || is_settled_[scale]) continue;
      is_settled_[scale] = true;
      Set(scale, ScaleFor(largest[scale - low], element,
                          survey_.Of(scale).element.format(), scales));
    }
  }
  const auto fill = [&](std::int64_t begin, std::int64_t end) {
    for (Id id = argument.first + begin; id < argument.first + end; ++id) {
      Set(id, argument.is_divided ? reals[id] : reals[id] / ScaleOf(id));
    }
  };
  ParallelFor(options_->execution, argument.count, 1 << 14, fill);
}

absl::StatusOr<std::vector<Tensor>> Draft::Inputs() const {
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& x = tensors_[i];
    MXREF_ASSIGN_OR_RETURN(inputs.emplace_back(),
                           x.element_type() == types_[i].element
                               ? x.Reshape(types_[i].shape)
                               : Bitcast(x, types_[i], options_->execution));
  }
  return inputs;
}

}  // namespace mxref::recipes
