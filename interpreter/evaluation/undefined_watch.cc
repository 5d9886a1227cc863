#include "interpreter/evaluation/undefined_watch.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/follow.h"

namespace mxref::interpreter {
namespace {

constexpr std::uint8_t kUnnamedOrigin = 255;

// Which elements of a tensor are undefined.
struct Holes {
  // For each element, the op that left it undefined, or 0.
  std::optional<Tensor> mask = std::nullopt;
  // No element before this one is undefined.
  std::int64_t first = 0;
  // Without a mask: in each row of `pitch` elements, `origin` left all but the
  // `first` undefined. Filling a tensor in order never needs more.
  std::uint8_t origin = 0;
  std::int64_t pitch = 0;

  bool is_everything() const { return !mask && first == 0; }
};

// The program holds a borrowed view of `values` that carries this. Attached to
// `values` itself, it would make every write copy them.
struct Partial : Attachment {
  Tensor values;
  Holes holes;
};

struct Operand {
  std::shared_ptr<Partial> partial;  // Null if all is defined.
  Shape shape;
};

bool IsPartial(const Tensor& tensor) {
  return tensor.FindAttachment<Partial>() != nullptr;
}

// Replaces `tensor` by what the inner backend made, unique if it was.
absl::StatusOr<Operand> Unwrap(Tensor& tensor) {
  Operand operand{tensor.FindAttachment<Partial>(), tensor.shape()};
  if (operand.partial == nullptr) return operand;
  MXREF_ASSIGN_OR_RETURN(tensor,
                         operand.partial->values.Reshape(operand.shape));
  if (operand.partial.use_count() == 1) operand.partial->values = {};
  return operand;
}

absl::StatusOr<Tensor> Wrap(Tensor values, Holes holes) {
  if (holes.mask) {
    const auto mask = holes.mask->span<std::uint8_t>();
    holes.first = std::find_if(mask.begin() + holes.first, mask.end(),
                               [](std::uint8_t op) { return op != 0; }) -
                  mask.begin();
  }
  if (holes.mask || holes.pitch == 0) holes.pitch = values.size();
  if (holes.first == holes.pitch) return values;
  MXREF_ASSIGN_OR_RETURN(Tensor view,
                         Tensor::Borrow(values.element_type(), values.shape(),
                                        values.data(), nullptr));
  for (const auto& attachment : values.attachments()) view.Attach(attachment);
  auto partial = std::make_shared<Partial>();
  partial->values = std::move(values);
  partial->holes = std::move(holes);
  view.Attach(std::move(partial));
  return view;
}

// Unique if nothing else refers to the operand.
absl::StatusOr<Tensor> TakeMask(const Operand& operand) {
  if (operand.partial == nullptr) return Tensor::Zeros(kU8, operand.shape);
  Holes& holes = operand.partial->holes;
  if (!holes.mask) {
    MXREF_ASSIGN_OR_RETURN(holes.mask, Tensor::Zeros(kU8, operand.shape));
    const auto mask = holes.mask->mutable_span<std::uint8_t>();
    for (std::int64_t row = 0; row < std::ssize(mask); row += holes.pitch) {
      std::fill_n(&mask[row + holes.first], holes.pitch - holes.first,
                  holes.origin);
    }
  }
  absl::StatusOr<Tensor> mask = holes.mask->Reshape(operand.shape);
  if (operand.partial.use_count() == 1) holes.mask.reset();
  return mask;
}

std::uint8_t FirstOrigin(const Holes& holes) {
  return holes.mask ? holes.mask->span<std::uint8_t>()[holes.first]
                    : holes.origin;
}

// What is left of `holes` after a write to `view`, if that continues each row.
std::optional<Holes> FillInOrder(Holes holes, const View& view,
                                 std::int64_t size) {
  std::int64_t width = 1;
  std::int64_t rows = 1;
  std::int64_t pitch = size;
  for (std::size_t axis = view.shape.size(); axis-- > 0;) {
    if (view.shape[axis] == 1) continue;
    if (rows == 1 && view.strides[axis] == width) {
      width *= view.shape[axis];
      continue;
    }
    if (rows == 1) pitch = view.strides[axis];
    if (view.strides[axis] != pitch * rows) return std::nullopt;
    rows *= view.shape[axis];
  }
  if (holes.mask || view.offset != holes.first || rows * pitch != size ||
      holes.first + width > pitch ||
      (holes.first != 0 && holes.pitch != pitch)) {
    return std::nullopt;
  }
  holes.first += width;
  holes.pitch = pitch;
  return holes;
}

// The holes of a result, where they follow without a mask.
std::optional<Holes> Shortcut(const Primitive& primitive,
                              const std::vector<Operand>& operands) {
  const Partial* first = operands[0].partial.get();
  if (const auto* write = std::get_if<primitive::Write>(&primitive)) {
    if (operands[1].partial != nullptr) return std::nullopt;
    const std::int64_t size = ElementCount(operands[0].shape);
    if (write->view.IsIdentity(size)) return Holes{.first = size};
    return FillInOrder(first->holes, write->view, size);
  }
  if (std::holds_alternative<primitive::Read>(primitive) &&
      first->holes.is_everything()) {
    return Holes{.origin = first->holes.origin};
  }
  return std::nullopt;
}

absl::StatusOr<Tensor> Regroup(const Tensor& mask, const Shape& shape) {
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(kU8, shape));
  const auto from = mask.span<std::uint8_t>();
  const std::int64_t common = std::gcd(mask.size(), result.size());
  // Each element's width, in a unit that divides both.
  const std::int64_t old_width = result.size() / common;
  const std::int64_t width = mask.size() / common;
  for (std::int64_t i = 0; i < result.size(); ++i) {
    result.mutable_span<std::uint8_t>()[i] =
        *std::max_element(from.begin() + i * width / old_width,
                          from.begin() + ((i + 1) * width - 1) / old_width + 1);
  }
  return result;
}

// For a primitive that computes.
absl::StatusOr<Tensor> ComputedMask(const Primitive& primitive,
                                    std::vector<Tensor> masks,
                                    const Shape& shape) {
  if (const auto* reduce = std::get_if<primitive::Reduce>(&primitive)) {
    return CpuBackend().Apply(
        primitive::Reduce{Elementwise::kMaximum, reduce->axes},
        std::move(masks));
  }
  if (IsA<primitive::Scan>(primitive)) {
    return CpuBackend().Apply(primitive::Scan{Elementwise::kMaximum},
                              std::move(masks));
  }
  if (std::holds_alternative<primitive::Bitcast>(primitive)) {
    return Regroup(masks[0], shape);
  }
  for (std::size_t i = 1; i < masks.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(masks[0], ApplyElementwise(Elementwise::kMaximum,
                                                      {{masks[0], masks[i]}}));
  }
  return std::move(masks[0]);
}

// `steering` is the value of the steering operand, if there is one.
absl::StatusOr<Tensor> ResultMask(const Primitive& primitive,
                                  std::vector<Tensor> masks,
                                  const std::optional<Tensor>& steering,
                                  const Shape& shape) {
  if (!OnlyMoves(primitive)) {
    return ComputedMask(primitive, std::move(masks), shape);
  }
  Tensor of_steering;
  if (steering) {
    of_steering = std::exchange(masks[*SteeringOperand(primitive)], *steering);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor moved,
                         CpuBackend().Apply(primitive, std::move(masks)));
  // An undefined condition selects nothing definite.
  if (!IsA<primitive::Map>(primitive)) return moved;
  return ApplyElementwise(Elementwise::kMaximum, {{of_steering, moved}});
}

}  // namespace

std::uint8_t UndefinedWatch::CurrentOrigin() {
  const std::ptrdiff_t position =
      std::ranges::find(origins_, current_) - origins_.begin();
  if (position == std::ssize(origins_) && position + 1 < kUnnamedOrigin) {
    origins_.push_back(current_);
  }
  return position + 1;
}

absl::StatusOr<Tensor> UndefinedWatch::Apply(const Primitive& primitive,
                                             std::vector<Tensor> operands) {
  if (std::holds_alternative<primitive::Undefined>(primitive)) {
    MXREF_ASSIGN_OR_RETURN(Tensor values, inner().Apply(primitive, {}));
    return Wrap(std::move(values), {.origin = CurrentOrigin()});
  }
  if (origins_.empty() || std::ranges::none_of(operands, IsPartial)) {
    return inner().Apply(primitive, std::move(operands));
  }
  const std::optional<int> steers = SteeringOperand(primitive);
  // An undefined position is an error at once.
  if (steers && !IsA<primitive::Map>(primitive)) {
    MXREF_RETURN_IF_ERROR(Fetch(operands[*steers]));
  }
  std::vector<Operand> before;
  for (Tensor& operand : operands) {
    MXREF_ASSIGN_OR_RETURN(before.emplace_back(), Unwrap(operand));
  }
  std::optional<Tensor> steering;
  if (steers) steering = operands[*steers];
  if (steers && IsA<primitive::Map>(primitive)) {
    MXREF_RETURN_IF_ERROR(inner().Fetch(*steering));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor values,
                         inner().Apply(primitive, std::move(operands)));
  if (values.size() == 0) return values;
  if (std::optional<Holes> holes = Shortcut(primitive, before)) {
    return Wrap(std::move(values), *std::move(holes));
  }

  // Storing defined elements opens no hole, so the search for one resumes.
  const bool fills = IsStore(primitive) && before.back().partial == nullptr;
  Holes holes = {.first = fills ? before[0].partial->holes.first : 0};
  std::vector<Tensor> masks;
  for (const Operand& operand : before) {
    MXREF_ASSIGN_OR_RETURN(masks.emplace_back(), TakeMask(operand));
  }
  MXREF_ASSIGN_OR_RETURN(holes.mask, ResultMask(primitive, std::move(masks),
                                                steering, values.shape()));
  return Wrap(std::move(values), std::move(holes));
}

absl::StatusOr<Tensor> UndefinedWatch::Contract(
    const Contraction& contraction) {
  if (origins_.empty()) return inner().Contract(contraction);
  Contraction plain = contraction;
  std::vector<Tensor*> operands = {&plain.lhs.values, &plain.rhs.values};
  Epilogue& epilogue = plain.epilogue;
  for (std::optional<Tensor>* term :
       {&plain.lhs.scale, &plain.rhs.scale, &plain.accumulator, &epilogue.alpha,
        &epilogue.beta, &epilogue.addend, &epilogue.bias,
        &epilogue.output_scale}) {
    if (*term) operands.push_back(&**term);
  }
  std::uint8_t origin = 0;
  for (Tensor* tensor : operands) {
    MXREF_ASSIGN_OR_RETURN(const Operand operand, Unwrap(*tensor));
    if (operand.partial) origin = FirstOrigin(operand.partial->holes);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor values, inner().Contract(plain));
  if (origin == 0) return values;
  return Wrap(std::move(values), {.origin = origin});
}

absl::Status UndefinedWatch::Fetch(const Tensor& tensor) {
  const std::shared_ptr<Partial> partial = tensor.FindAttachment<Partial>();
  if (partial == nullptr) return inner().Fetch(tensor);
  const std::uint8_t origin = FirstOrigin(partial->holes);
  const std::string source =
      origin == kUnnamedOrigin
          ? "an earlier op"
          : absl::StrFormat("%s at %s", origins_[origin - 1].first,
                            origins_[origin - 1].second);
  const std::string lane =
      tensor.rank() == 0
          ? "the value"
          : "element " +
                IndexToString(Unravel(partial->holes.first, tensor.shape()));
  return absl::DataLossError(
      absl::StrFormat("%s depends on what %s left undefined", lane, source));
}

bool HasUndefined(const Tensor& tensor) { return IsPartial(tensor); }

}  // namespace mxref::interpreter
