// A golden backend that keeps a word of its own beside each element.

#ifndef MXREF_WORKFLOWS_RECIPES_SHADOW_H_
#define MXREF_WORKFLOWS_RECIPES_SHADOW_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "mxref/numerics/cpu_backend.h"

namespace mxref::recipes {

// The words of one tensor. Without any, each is 0. A tensor of one element
// gives its word for every position, as an operand of rank 0 must.
class Words {
 public:
  Words() = default;
  static Words Of(const Tensor& x);
  static absl::StatusOr<Words> Zeros(std::int64_t count);

  bool empty() const { return !words_; }
  std::uint64_t operator[](std::int64_t i) const {
    return words_ ? words_->span<std::uint64_t>()[words_->size() == 1 ? 0 : i]
                  : 0;
  }
  // Only after Zeros.
  void Set(std::int64_t i, std::uint64_t word) {
    words_->mutable_span<std::uint64_t>()[i] = word;
  }

  // `x` with these words, copied if others share its elements.
  absl::StatusOr<Tensor> AttachTo(Tensor x) const;

 private:
  friend class ShadowBackend;

  std::optional<Tensor> words_;
};

// Words move with their elements, also through a select. A subclass says what
// every other primitive makes of them.
class ShadowBackend : public Backend {
 public:
  explicit ShadowBackend(const Execution& execution) : golden_(execution) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override;
  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;

 protected:
  const Execution& execution() const { return golden_.execution(); }

  virtual absl::StatusOr<Words> Follow(const Primitive& primitive,
                                       std::span<const Tensor> operands,
                                       const Tensor& result) = 0;
  virtual absl::StatusOr<Words> FollowSum(const Contraction& contraction,
                                          const Tensor& result) = 0;

 private:
  absl::StatusOr<Tensor> Move(const Primitive& primitive,
                              std::vector<Tensor> operands);

  CpuBackend golden_;
};

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_SHADOW_H_
