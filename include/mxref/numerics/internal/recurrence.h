// A short chain of elementwise primitives that is repeated over many trips, and
// carries some values from each trip to the next. `sum += a * b` is one.
//
// The bits are those of applying each primitive to whole tensors, trip after
// trip. But a small tile of the lanes goes through all of its trips at once.

#ifndef MXREF_NUMERICS_INTERNAL_RECURRENCE_H_
#define MXREF_NUMERICS_INTERNAL_RECURRENCE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "mxref/numerics/backend.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

struct Recurrence {
  struct Node {
    ElementType type;
    // A step has a Map, Convert, Scale or Bitcast that suits its operands,
    // which are earlier nodes.
    std::optional<Primitive> primitive = std::nullopt;
    std::vector<int> operands = {};
    // An accumulator has its first values, in the shape of the lanes. Any other
    // node is a stream, of the shape {groups..., rows, trips, columns}, with 1
    // along the axes where it does not vary; or of rank 0.
    Tensor values = {};
  };

  int accumulator_count() const { return static_cast<int>(yields.size()); }
  std::int64_t rows() const { return lanes[lanes.size() - 2]; }
  std::int64_t columns() const { return lanes.back(); }

  // {groups..., rows, columns}, none of them zero. A tile spans the last two.
  Shape lanes;
  std::int64_t trips = 1;  // At least one.
  // The accumulators come first.
  std::vector<Node> nodes = {};
  // For each accumulator, the node that it equals in the next trip.
  std::vector<int> yields = {};
};

// The accumulators after the last trip.
absl::StatusOr<std::vector<Tensor>> RunRecurrence(const Recurrence& recurrence,
                                                  const Execution& execution);

// A second base for a backend that follows values, and can do so through a
// whole recurrence without seeing each primitive of each trip.
class RecurrenceRunner {
 public:
  virtual ~RecurrenceRunner() = default;
  virtual absl::StatusOr<std::vector<Tensor>> Run(
      const Recurrence& recurrence) = 0;
};

// How to run a recurrence in place of `backend`. Empty unless that comes down
// to a plain CpuBackend: any other follows values.
std::optional<Execution> ExecutionInPlaceOf(const Backend& backend);

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_RECURRENCE_H_
