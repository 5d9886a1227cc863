// A surveyor that follows a fused body along only the first row and the first
// column of its lanes.
//
// Those meet every element that the body reads, so they show its scales and
// its place in a sum. The sum of each other lane is inferred from those of its
// row and its column. A recipe that plans each sum needs more than that.

#ifndef MXREF_WORKFLOWS_RECIPES_CROSS_SURVEYOR_H_
#define MXREF_WORKFLOWS_RECIPES_CROSS_SURVEYOR_H_

#include <vector>

#include "mxref/numerics/internal/recurrence.h"
#include "workflows/recipes/surveyor.h"

namespace mxref::recipes {

class CrossSurveyor : public Surveyor, public RecurrenceRunner {
 public:
  using Surveyor::Surveyor;

  absl::StatusOr<std::vector<Tensor>> Run(
      const Recurrence& recurrence) override;

 private:
  // Takes a box of the lanes through each trip, and stores it in `results`.
  absl::Status FollowLanes(const Recurrence& recurrence, const Index& starts,
                           const Shape& sizes, std::vector<Tensor>& results);
  // Gives `result` the sums of the lanes that are off the cross.
  absl::Status InferSums(const Recurrence& recurrence, const Tensor& initial,
                         Tensor& result);
};

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_CROSS_SURVEYOR_H_
