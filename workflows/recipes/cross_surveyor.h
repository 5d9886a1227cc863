// A surveyor that follows a fused body along only the first row and the first
// column of its lanes.
//
// Those meet every element that the body reads, so they show its scales and
// its place in a sum. The other lanes of the result have no known origin, which
// only a recipe that plans each sum would miss.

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
};

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_CROSS_SURVEYOR_H_
