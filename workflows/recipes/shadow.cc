#include "workflows/recipes/shadow.h"

#include <memory>
#include <utility>
#include <variant>

namespace mxref::recipes {
namespace {

struct Shadow : Attachment {
  Words words;
};

constexpr int kNoControl = -1;

// For a primitive that only moves elements: the operand that says where.
std::optional<int> ControlOf(const Primitive& primitive) {
  if (std::holds_alternative<primitive::Read>(primitive) ||
      std::holds_alternative<primitive::Write>(primitive)) {
    return kNoControl;
  }
  if (std::holds_alternative<primitive::Take>(primitive) ||
      std::holds_alternative<primitive::Put>(primitive)) {
    return 1;
  }
  const auto* map = std::get_if<primitive::Map>(&primitive);
  if (map != nullptr && map->op == Elementwise::kSelect) return 0;
  return std::nullopt;
}

}  // namespace

Words Words::Of(const Tensor& x) {
  const auto shadow = x.FindAttachment<Shadow>();
  return shadow ? shadow->words : Words();
}

absl::StatusOr<Words> Words::Zeros(std::int64_t count) {
  Words words;
  MXREF_ASSIGN_OR_RETURN(words.words_, Tensor::Zeros(kU64, {count}));
  return words;
}

absl::StatusOr<Tensor> Words::AttachTo(Tensor x) const {
  const Words present = Of(x);
  if (empty() ? present.empty()
              : !present.empty() && present.words_->data() == words_->data()) {
    return x;
  }
  if (!x.is_unique()) {
    MXREF_ASSIGN_OR_RETURN(x, x.Clone());
  }
  auto shadow = std::make_shared<Shadow>();
  shadow->words = *this;
  x.Attach(std::move(shadow));
  return x;
}

absl::StatusOr<Tensor> ShadowBackend::Apply(const Primitive& primitive,
                                            std::vector<Tensor> operands) {
  if (operands.empty()) return golden_.Apply(primitive, {});
  if (const std::optional<int> control = ControlOf(primitive)) {
    return Move(primitive, std::move(operands), *control);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result, golden_.Apply(primitive, operands));
  MXREF_ASSIGN_OR_RETURN(const Words words,
                         Follow(primitive, operands, result));
  return words.AttachTo(std::move(result));
}

absl::StatusOr<Tensor> ShadowBackend::Contract(const Contraction& contraction) {
  MXREF_ASSIGN_OR_RETURN(Tensor result, golden_.Contract(contraction));
  if (result.size() == 0) return result;
  MXREF_ASSIGN_OR_RETURN(const Words words, FollowSum(contraction, result));
  return words.AttachTo(std::move(result));
}

absl::StatusOr<Tensor> ShadowBackend::Move(const Primitive& primitive,
                                           std::vector<Tensor> operands,
                                           int control) {
  bool has_words = false;
  for (const Tensor& x : operands) has_words |= !Words::Of(x).empty();
  if (!has_words) return golden_.Apply(primitive, std::move(operands));
  std::vector<Tensor> shadows;
  for (const Tensor& x : operands) {
    const Words words = Words::Of(x);
    if (std::ssize(shadows) == control) {
      shadows.push_back(x);
    } else {
      MXREF_ASSIGN_OR_RETURN(shadows.emplace_back(),
                             words.empty() ? Tensor::Zeros(kU64, x.shape())
                                           : words.words_->Reshape(x.shape()));
    }
  }
  // Letting go of the old words lets a store update them in place.
  if (operands[0].is_unique()) operands[0].Attach(std::make_shared<Shadow>());
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         golden_.Apply(primitive, std::move(operands)));
  Words moved;
  MXREF_ASSIGN_OR_RETURN(moved.words_,
                         golden_.Apply(primitive, std::move(shadows)));
  return moved.AttachTo(std::move(result));
}

}  // namespace mxref::recipes
