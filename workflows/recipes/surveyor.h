// The backend that fills a Survey.

#ifndef MXREF_WORKFLOWS_RECIPES_SURVEYOR_H_
#define MXREF_WORKFLOWS_RECIPES_SURVEYOR_H_

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "mxref/numerics/internal/contraction_layout.h"
#include "workflows/recipes/shadow.h"
#include "workflows/recipes/survey.h"

namespace mxref::recipes {

// What a value is: nothing known, an argument's element (perhaps converted and
// scaled), the product of two, or a sum.
struct Origin {
  static constexpr std::uint64_t kSumFlag = std::uint64_t{1} << 63;

  static Origin Product(Id a, Id b) {
    return {static_cast<std::uint64_t>(b) << 32 | a};
  }
  static Origin OfSum(std::int32_t sum) { return {kSumFlag | sum}; }

  bool is_sum() const { return word >= kSumFlag; }
  bool is_product() const { return !is_sum() && word >> 32 != 0; }
  Id element() const { return word >> 32 == 0 ? factor(0) : 0; }
  Id factor(int side) const { return static_cast<Id>(word >> 32 * side); }
  std::int32_t sum() const { return factor(0); }

  std::uint64_t word = 0;
};

class Surveyor : public ShadowBackend {
 public:
  // Arguments (data, factor), of which the second is no scale of the first.
  using Mistakes = std::set<std::pair<int, int>>;

  // `mistakes` grows when a guess proves wrong, and the survey is then void.
  Surveyor(Survey& survey, Mistakes& mistakes, const InputOptions& options);

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override;
  void Finish(const std::vector<Tensor>& results);

 protected:
  Survey& survey() { return survey_; }
  Origin NewSum(const ElementType& type);

 private:
  // A factor of whole sums, which may be the scale of either side's lines.
  struct LateScale {
    int arguments[2] = {kNoArgument, kNoArgument};
    std::vector<Id> by_lead[2];
    bool is_refuted[2] = {false, false};
  };

  absl::StatusOr<Words> Follow(const Primitive& primitive,
                               std::span<const Tensor> operands,
                               const Tensor& result) override;
  absl::StatusOr<Words> FollowSum(const Contraction& contraction,
                                  const Tensor& result) override;
  void FollowLines(const Contraction& contraction,
                   const ContractionLayout& layout, int side,
                   const Words& sums);
  absl::StatusOr<Words> Map(Elementwise op, std::span<const Tensor> operands,
                            const Tensor& result);
  absl::StatusOr<Words> Scan(const Tensor& x, const Tensor& initial);
  absl::StatusOr<Words> Reduce(const Axes& axes, const Tensor& x,
                               const Tensor& initial, const Tensor& result);
  absl::StatusOr<Words> Unpack(const Tensor& x, const Tensor& result);
  Words Convert(const Tensor& x, const ElementType& to);

  Origin Multiply(Origin x, Origin y);
  Origin Add(Origin x, Origin y, Side side, const ElementType& type);
  void Join(Id id, const Place& place);
  void MarkAddends(const std::optional<Tensor>& x);

  Id ScaleIn(Origin origin);
  bool MayScale(Id data, Id factor) const;
  void Pair(Id data, Id scale);
  void NoteLateScale(const Sum& sum, Id factor);
  void SettleLateScales();

  Survey& survey_;
  Mistakes& mistakes_;
  // The default recipe needs no sums but those of narrow or scaled products.
  bool wants_all_sums_;
  bool has_narrow_data_ = false;
  std::map<int, LateScale> late_scales_;
};

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_SURVEYOR_H_
