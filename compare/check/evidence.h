// Holds each element against its bound, and against the errors that correct
// orders make on the same inputs.

#ifndef MXREF_COMPARE_CHECK_EVIDENCE_H_
#define MXREF_COMPARE_CHECK_EVIDENCE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compare/check/jitter.h"
#include "compare/check/lab.h"

namespace mxref::check {

struct Findings {
  std::int64_t violations = 0;  // Outside the rigorous bound.
  // For each result, booleans: beyond what correct orders come near. Every
  // violation is a suspect.
  std::vector<Tensor> suspects;
  std::int64_t suspect_count = 0;
  // The shares of elements whose range is about as wide as they are large.
  double wide_bounds = 0;
  double wide_limits = 0;

  // Where bounds are wide: that of the result which comes nearest to failing.
  std::optional<Drift> drift;

  // For a direct subject.
  std::optional<ErrorLevel> error;
  std::optional<ErrorLevel> correct_error;
  bool too_large = false;
  bool biased = false;
  bool negligible = false;  // No more than f32 sums are off by.
};

// `lab` supplies the sample for a direct subject's statistics.
absl::StatusOr<Findings> Weigh(const Subject& subject, const Lab& lab);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_EVIDENCE_H_
