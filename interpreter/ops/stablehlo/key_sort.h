// A quicker way to the sorting network's results, for a plain run in which
// elements are ordered by one number each.

#ifndef MXREF_INTERPRETER_OPS_STABLEHLO_KEY_SORT_H_
#define MXREF_INTERPRETER_OPS_STABLEHLO_KEY_SORT_H_

#include <cstdint>
#include <optional>

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {

struct SortKeys {
  Tensor values;  // In the shape of the inputs.
  bool descending = false;
  bool in_total_order = false;
};

// The keys of `inputs`, if the run is plain and region 0 compares a function of
// one element with the same of the other.
absl::StatusOr<std::optional<SortKeys>> KeysOfComparator(Call& call,
                                                         const Tensors& inputs);

// What SortByNetwork gives. Nothing if the run is not plain, or the keys may
// have no order.
absl::StatusOr<std::optional<Tensors>> TrySortByKeys(const Call& call,
                                                     const Tensors& inputs,
                                                     const SortKeys& keys,
                                                     std::int64_t axis,
                                                     std::int64_t wanted);

}  // namespace mxref::interpreter::stablehlo

#endif  // MXREF_INTERPRETER_OPS_STABLEHLO_KEY_SORT_H_
