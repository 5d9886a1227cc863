// Runs a body of scalar ops over a nest of loops, without a pass over whole
// tensors for each op of each trip.
//
// An op that does not depend on every loop is hoisted: it runs once, at the
// shape of its own loops. The others become a Recurrence.

#ifndef MXREF_INTERPRETER_OPS_FUSION_FOLD_H_
#define MXREF_INTERPRETER_OPS_FUSION_FOLD_H_

#include <functional>
#include <optional>
#include <vector>

#include "interpreter/evaluation/call.h"

namespace mxref::interpreter {

struct Fold {
  // A value of the body that the loops decide: an argument, or the result of an
  // op, which is then not run.
  struct Source {
    ir::ValueId id;
    Axes loops;
    // Its elements in a box of the nest, which has an entry for each loop. They
    // have an axis for each loop in `order`, and vary along no other.
    std::function<absl::StatusOr<Tensor>(const Index& starts,
                                         const Shape& sizes, const Axes& order)>
        load;
  };

  const RegionPlan& body;
  Shape sizes;  // Of the loops; none is zero.
  // The loops that are independent, ascending. The others go in row-major
  // order.
  Axes lanes;
  std::vector<Source> sources = {};
  // Arguments of the body, and the values that replace them after each trip.
  std::vector<ir::ValueId> accumulators = {};
  std::vector<ir::ValueId> yields = {};
  // Their first values, in the shape of the lanes or of rank 0.
  std::vector<Tensor> initials = {};
};

// False where TryToFuse would do nothing, or be no quicker.
bool MayFuse(const Call& call, const RegionPlan& body, std::int64_t trips);

// The last values of the accumulators, in the shape of the lanes. Empty if the
// caller has to run the trips itself.
absl::StatusOr<std::optional<std::vector<Tensor>>> TryToFuse(Call& call,
                                                             const Fold& fold);

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_OPS_FUSION_FOLD_H_
