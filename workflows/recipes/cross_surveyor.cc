#include "workflows/recipes/cross_surveyor.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

namespace mxref::recipes {
namespace {

// Whether some elements of a stream reach only one lane, as no cross shows.
bool VariesBothWays(const Recurrence::Node& node) {
  const Shape& shape = node.values.shape();
  return !node.primitive && shape.size() >= 3 && shape.back() > 1 &&
         *(shape.end() - 3) > 1;
}

// What a stream gives a box of the lanes in one trip.
absl::StatusOr<View> StreamAt(const Recurrence& recurrence,
                              const Tensor& stream, const Index& starts,
                              const Shape& sizes, std::int64_t trip) {
  Shape all = recurrence.lanes;
  all.insert(all.end() - 1, recurrence.trips);
  MXREF_ASSIGN_OR_RETURN(
      View view,
      View::Whole(stream.shape()).Broadcast(all, OtherAxes({}, stream.rank())));
  view.offset = trip * *(view.strides.end() - 2);
  view.strides.erase(view.strides.end() - 2);
  view.shape = recurrence.lanes;
  return view.Slice(starts, sizes);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> CrossSurveyor::Run(
    const Recurrence& recurrence) {
  MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         RunRecurrence(recurrence, execution()));
  Index starts(recurrence.lanes.size());
  Shape sizes = recurrence.lanes;
  if (recurrence.rows() == 1 ||
      std::any_of(recurrence.nodes.begin() + recurrence.accumulator_count(),
                  recurrence.nodes.end(), VariesBothWays)) {
    MXREF_RETURN_IF_ERROR(FollowLanes(recurrence, starts, sizes, results));
    return results;
  }
  std::int64_t& rows = *(sizes.end() - 2);
  rows = 1;
  MXREF_RETURN_IF_ERROR(FollowLanes(recurrence, starts, sizes, results));
  *(starts.end() - 2) = 1;
  rows = recurrence.rows() - 1;
  sizes.back() = 1;
  MXREF_RETURN_IF_ERROR(FollowLanes(recurrence, starts, sizes, results));
  for (int i = 0; i < recurrence.accumulator_count(); ++i) {
    MXREF_RETURN_IF_ERROR(
        InferSums(recurrence, recurrence.nodes[i].values, results[i]));
  }
  return results;
}

absl::Status CrossSurveyor::InferSums(const Recurrence& recurrence,
                                      const Tensor& initial, Tensor& result) {
  const Words followed = Words::Of(result);
  if (followed.empty()) return absl::OkStatus();
  const Words earlier = Words::Of(initial);
  MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(result.size()));
  std::vector<Sum>& sums = survey().sums;
  const std::int64_t columns = recurrence.columns();
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t first = i - i % (recurrence.rows() * columns);
    const Origin corner{followed[first]};
    const Origin left{followed[i - i % columns]};
    const Origin top{followed[first + i % columns]};
    Origin origin{followed[i]};
    if (origin.word == 0 && corner.is_sum() && left.is_sum() && top.is_sum()) {
      Sum sum = sums[left.sum()];
      // A side's elements vary along the rows or the columns, but not both.
      for (const int side : {0, 1}) {
        if (sum.leads[side] != sums[corner.sum()].leads[side]) continue;
        sum.leads[side] = sums[top.sum()].leads[side];
      }
      origin = {earlier[i]};
      if (!origin.is_sum()) origin = NewSum(result.element_type());
      sums[origin.sum()] = sum;
      ++survey().inferred_sums;
    }
    words.Set(i, origin.word);
  }
  MXREF_ASSIGN_OR_RETURN(result, words.AttachTo(std::move(result)));
  return absl::OkStatus();
}

absl::Status CrossSurveyor::FollowLanes(const Recurrence& recurrence,
                                        const Index& starts, const Shape& sizes,
                                        std::vector<Tensor>& results) {
  MXREF_ASSIGN_OR_RETURN(const View box,
                         View::Whole(recurrence.lanes).Slice(starts, sizes));
  std::vector<Tensor> carried;
  for (int i = 0; i < recurrence.accumulator_count(); ++i) {
    MXREF_ASSIGN_OR_RETURN(
        carried.emplace_back(),
        Apply(primitive::Read{box}, {recurrence.nodes[i].values}));
  }
  const auto value_of =
      [&](const Recurrence::Node& node, std::int64_t trip,
          const std::vector<Tensor>& earlier) -> absl::StatusOr<Tensor> {
    if (!node.primitive) {
      MXREF_ASSIGN_OR_RETURN(
          View view, StreamAt(recurrence, node.values, starts, sizes, trip));
      return Apply(primitive::Read{std::move(view)}, {node.values});
    }
    std::vector<Tensor> operands;
    operands.reserve(node.operands.size());
    for (const int operand : node.operands)
      operands.push_back(earlier[operand]);
    // It was traced on another shape.
    if (IsA<primitive::Bitcast>(*node.primitive)) {
      return Apply(primitive::Bitcast{{node.type, sizes}}, std::move(operands));
    }
    return Apply(*node.primitive, std::move(operands));
  };
  for (std::int64_t trip = 0; trip < recurrence.trips; ++trip) {
    std::vector<Tensor> values = std::exchange(carried, {});
    while (values.size() < recurrence.nodes.size()) {
      MXREF_ASSIGN_OR_RETURN(
          Tensor value,
          value_of(recurrence.nodes[values.size()], trip, values));
      values.push_back(std::move(value));
    }
    for (const int node : recurrence.yields) carried.push_back(values[node]);
  }
  for (int i = 0; i < recurrence.accumulator_count(); ++i) {
    MXREF_ASSIGN_OR_RETURN(
        results[i], Apply(primitive::Write{box}, {results[i], carried[i]}));
  }
  return absl::OkStatus();
}

}  // namespace mxref::recipes
