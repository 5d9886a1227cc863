// Worst cases multiply from one op to the next, until a deep program's bounds
// say nothing. This measures how far typical errors move its results instead.

#ifndef MXREF_COMPARE_CHECK_JITTER_H_
#define MXREF_COMPARE_CHECK_JITTER_H_

#include <vector>

#include "compare/bounds/sums.h"
#include "compare/check/lab.h"

namespace mxref::check {

// Median distances from golden, over the median magnitude of a result.
struct Drift {
  double actual = 0;
  // The most that a correct implementation's is taken to be. Infinite where the
  // result has too few floats to tell.
  double allowed = bounds::kInfinity;
};

// One for each result. `model` gives a contraction's typical error.
absl::StatusOr<std::vector<Drift>> MeasureDrift(
    const Subject& subject, const bounds::ErrorModel& model);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_JITTER_H_
