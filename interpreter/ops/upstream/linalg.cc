// linalg's structured ops. The importer gives each its indexing maps and its
// body, so one evaluator serves them all. Ops that are named as sums get the
// exact sum; a linalg.generic gets every rounding that its body spells out.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "interpreter/ops/fusion/fold.h"
#include "interpreter/ops/upstream/affine_map.h"
#include "interpreter/ops/upstream/einsum.h"
#include "interpreter/ops/upstream/loop_access.h"
#include "interpreter/ops/upstream/memory.h"
#include "interpreter/ops/upstream/upstream.h"
#include "mxref/numerics/format_order.h"
#include "mxref/numerics/reduce.h"

namespace mxref::interpreter {
namespace {

// One op while it runs.
struct Nest {
  const std::vector<ir::AffineMap>& maps;
  std::vector<MemRef> operands;
  std::size_t input_count;
  Sign sign;  // Of integer inputs.
  Shape sizes = {};

  absl::StatusOr<LoopAccess> Access(std::size_t i, const Axes& lanes) const {
    return LoopAccess::Make(maps[i], operands[i], sizes, lanes);
  }
  // Operand `i` with one axis for each of `loops`.
  absl::StatusOr<Tensor> Load(Call& call, std::size_t i,
                              const Axes& loops) const {
    MXREF_ASSIGN_OR_RETURN(const LoopAccess access, Access(i, loops));
    MXREF_ASSIGN_OR_RETURN(Tensor x, access.Load(call, Index(sizes.size())));
    return call.BroadcastTo(std::move(x), Select(sizes, loops));
  }
  absl::Status Store(Call& call, std::size_t i, const Axes& loops,
                     Tensor values) const {
    MXREF_ASSIGN_OR_RETURN(const LoopAccess access, Access(i, loops));
    return access.Store(call, Index(sizes.size()), std::move(values));
  }
  Axes LoopsOf(std::size_t i) const {
    Axes loops;
    for (const auto& result : maps[i].results) AppendDimensions(result, loops);
    return loops;
  }
};

// Gives linalg.index along a loop, for the body that is being evaluated.
struct LoopIndex {
  std::function<absl::StatusOr<Tensor>(std::int64_t loop)> along;
};

using Strategy = absl::Status (*)(Call&, const Nest&);

bool IndexesDirectly(const ir::AffineMap& map, std::int64_t loop) {
  return std::ranges::any_of(map.results, [&](const ir::AffineExpr& result) {
    return result.kind == ir::AffineExpr::Kind::kDimension &&
           result.value == loop;
  });
}

// The loops that index each of `maps` directly.
Axes DirectLoops(const Nest& nest, std::span<const ir::AffineMap> maps) {
  Axes loops = AxisRange(0, std::ssize(nest.sizes));
  for (const ir::AffineMap& map : maps) {
    std::erase_if(
        loops, [&](std::int64_t loop) { return !IndexesDirectly(map, loop); });
  }
  return loops;
}

// Their iterations touch different elements, so they can all run at once.
Axes IndependentLoops(const Nest& nest) {
  return DirectLoops(nest, std::span(nest.maps).subspan(nest.input_count));
}

// The inputs and the loop indices of the body.
std::vector<Fold::Source> SourcesOfBody(Call& call, const Nest& nest) {
  const BlockPlan& body = call.region(0).blocks[0];
  std::vector<Fold::Source> sources;
  for (std::size_t i = 0; i < nest.input_count; ++i) {
    const auto load = [&, i](const Index& starts, const Shape& sizes,
                             const Axes& order) -> Compute::Result {
      MXREF_ASSIGN_OR_RETURN(const LoopAccess access, nest.Access(i, order));
      return access.LoadBox(call, starts, sizes);
    };
    sources.push_back({body.block->arguments[i], nest.LoopsOf(i), load});
  }
  for (const ir::Operation& operation : body.block->operations) {
    if (operation.name != "linalg.index") continue;
    const std::int64_t loop = Attributes(operation.attributes).Int("dim");
    const auto load = [&, loop](const Index& starts, const Shape& sizes,
                                const Axes& order) -> Compute::Result {
      MXREF_ASSIGN_OR_RETURN(Tensor first, IntScalar(kI64, starts[loop]));
      if (order.empty()) return first;
      MXREF_ASSIGN_OR_RETURN(Tensor rest, call.Iota({kI64, {sizes[loop]}}, 0));
      return call.Map(Elementwise::kAdd, {std::move(first), std::move(rest)});
    };
    sources.push_back({operation.results[0], {loop}, load});
  }
  return sources;
}

// Outputs that different loops index are different folds. False if the body has
// to run a step at a time, and nothing was stored.
absl::StatusOr<bool> RunFused(Call& call, const Nest& nest) {
  const RegionPlan& body = call.region(0);
  const ir::Block& block = *body.blocks[0].block;
  std::map<Axes, std::vector<std::size_t>> groups;
  for (std::size_t i = nest.input_count; i < nest.maps.size(); ++i) {
    groups[DirectLoops(nest, {&nest.maps[i], 1})].push_back(i);
  }
  // With several groups, a trip could load what an earlier one has stored.
  const bool on_memrefs = call.operation().results.empty();
  if (block.arguments.size() != nest.maps.size() ||
      (groups.size() > 1 && on_memrefs)) {
    return false;
  }
  const Index origin(nest.sizes.size());
  std::vector<LoopAccess> accesses;
  std::vector<Tensor> values;
  for (const auto& [lanes, outputs] : groups) {
    Fold fold{body, nest.sizes, lanes, SourcesOfBody(call, nest)};
    for (const std::size_t i : outputs) {
      MXREF_ASSIGN_OR_RETURN(LoopAccess access, nest.Access(i, lanes));
      if (access.moves()) return false;
      MXREF_ASSIGN_OR_RETURN(fold.initials.emplace_back(),
                             access.Load(call, origin));
      fold.accumulators.push_back(block.arguments[i]);
      fold.yields.push_back(
          block.operations.back().operands[i - nest.input_count]);
      accesses.push_back(std::move(access));
    }
    MXREF_ASSIGN_OR_RETURN(const auto results, TryToFuse(call, fold));
    if (!results) return false;
    values.insert(values.end(), results->begin(), results->end());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    MXREF_RETURN_IF_ERROR(
        accesses[i].Store(call, origin, std::move(values[i])));
  }
  return true;
}

// Runs the body on all independent iterations at once, and the rest in order.
absl::Status RunBody(Call& call, const Nest& nest) {
  const Axes lanes = IndependentLoops(nest);
  const Shape lane_shape = Select(nest.sizes, lanes);
  Shape steps = nest.sizes;
  for (const std::int64_t loop : lanes) steps[loop] = 1;
  Index point(steps.size());
  std::optional<std::int64_t> position;  // If the lanes run one by one.
  const ScopedValue<LoopIndex> loop_index(
      call.state().Of<LoopIndex>(), {[&](std::int64_t loop) {
        const std::int64_t axis =
            std::ranges::find(lanes, loop) - lanes.begin();
        if (axis == std::ssize(lanes)) return IntScalar(kI64, point[loop]);
        return position ? IntScalar(kI64, Unravel(*position, lane_shape)[axis])
                        : call.Iota({kI64, lane_shape}, axis);
      }});
  // More steps than any operand has elements are loops, not a pass over data.
  if (const std::int64_t trips = ElementCount(steps);
      std::ranges::all_of(nest.operands, [&](const MemRef& operand) {
        return ElementCount(operand.view.shape) < trips;
      })) {
    MXREF_RETURN_IF_ERROR(call.CountIteration(trips));
  }

  std::vector<LoopAccess> accesses;
  for (std::size_t i = 0; i < nest.maps.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(LoopAccess access, nest.Access(i, lanes));
    accesses.push_back(std::move(access));
  }
  if (MayFuse(call, call.region(0), ElementCount(steps))) {
    MXREF_ASSIGN_OR_RETURN(const bool is_done, RunFused(call, nest));
    if (is_done) return absl::OkStatus();
  }
  // The bodies of a few named ops leave out the outputs.
  const std::size_t taken = call.region(0).blocks[0].block->arguments.size();
  // What does not move with the point is loaded first and stored last.
  std::vector<Tensor> current(accesses.size());
  for (bool first = true, more = true; more; first = false) {
    for (std::size_t i = 0; i < taken; ++i) {
      if (!first && !accesses[i].moves()) continue;
      MXREF_ASSIGN_OR_RETURN(current[i], accesses[i].Load(call, point));
    }
    MXREF_ASSIGN_OR_RETURN(
        std::vector<Tensor> results,
        call.MapRegion(0, {current.begin(), current.begin() + taken},
                       lane_shape, &position));
    const Index here = point;
    more = NextIndex(point, steps);
    for (std::size_t i = nest.input_count; i < accesses.size(); ++i) {
      current[i] = std::move(results[i - nest.input_count]);
      if (more && !accesses[i].moves()) continue;
      MXREF_RETURN_IF_ERROR(accesses[i].Store(call, here, current[i]));
    }
  }
  return absl::OkStatus();
}

bool HoldsEveryValue(ElementType wide, ElementType narrow) {
  if (!wide.is_float()) return narrow.is_integer() && wide.is_integer();
  return narrow.is_float() && Holds(wide.format(), narrow.format());
}

// A named op casts its inputs to the output's type. Where that changes no value
// it is left out, so that a chip model sees the narrow type.
absl::StatusOr<Tensor> CastInput(Call& call, Tensor x, ElementType to,
                                 Sign sign) {
  if (x.element_type() == to) return x;
  if (x.element_type().is_integer() || x.element_type().is_bool()) {
    MXREF_ASSIGN_OR_RETURN(x, WithSign(call, std::move(x), sign));
  }
  if (HoldsEveryValue(to, x.element_type())) return x;
  return call.Convert(std::move(x), to);
}

absl::Status RunContraction(Call& call, const Nest& nest) {
  std::vector<LoopTensor> parts(3);
  const ElementType type = nest.operands[2].buffer->element_type();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].loops = nest.LoopsOf(i);
    MXREF_ASSIGN_OR_RETURN(Tensor x, nest.Load(call, i, parts[i].loops));
    MXREF_ASSIGN_OR_RETURN(parts[i].values,
                           CastInput(call, std::move(x), type, nest.sign));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result, Einsum(call, std::move(parts[0]),
                                               std::move(parts[1]), parts[2]));
  return nest.Store(call, 2, parts[2].loops, std::move(result));
}

// Folds input 0 into the last operand by `op`.
absl::Status RunOrderFree(Call& call, const Nest& nest, Elementwise op) {
  const std::size_t output = nest.maps.size() - 1;
  const Axes all = AxisRange(0, std::ssize(nest.sizes));
  const Axes kept = IndependentLoops(nest);
  MXREF_ASSIGN_OR_RETURN(Tensor initial, nest.Load(call, output, kept));
  MXREF_ASSIGN_OR_RETURN(Tensor x, nest.Load(call, 0, all));
  MXREF_ASSIGN_OR_RETURN(x, call.Convert(std::move(x), initial.element_type()));
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         call.Reduce(op, std::move(x), std::move(initial),
                                     OtherAxes(kept, std::ssize(all))));
  return nest.Store(call, output, kept, std::move(result));
}

absl::Status RunSumPooling(Call& call, const Nest& nest) {
  return RunOrderFree(call, nest, Elementwise::kAdd);
}

Strategy ChooseStrategy(const Op& op, const std::vector<ir::AffineMap>& maps) {
  const std::string& name = op.name();
  if (name.ends_with("_sum")) return RunSumPooling;
  const std::optional<Elementwise> combiner = op.region(0).combiner;
  const ElementType type = op.operand_type(0).element;
  if (combiner && maps.size() == 2 && AsDimensions(maps[1]) &&
      IsOrderFreeReduction(*combiner, type) &&
      (name == "linalg.reduce" || combiner != Elementwise::kAdd ||
       type.is_integer())) {
    return [](Call& call, const Nest& nest) {
      if (nest.input_count != 1) return RunBody(call, nest);
      return RunOrderFree(call, nest, *call.region(0).combiner);
    };
  }
  for (const char* part : {"mat", "mmt4d", "dot", "contract", "conv_"}) {
    if (absl::StrContains(name, part) && maps.size() == 3)
      return RunContraction;
  }
  return RunBody;
}

absl::StatusOr<Kernel> PrepareStructured(Op& op) {
  // The maps and the body hold all that these say.
  op.Ignore({"iterator_types", "doc", "library_call", "dilations", "strides",
             "dimensions", "permutation", "kind"});
  const auto maps = op.List<ir::AffineMap>("indexing_maps");
  if (maps.empty() || std::ssize(maps) != op.operand_count()) {
    return Invalid("needs an indexing map for each operand");
  }
  const Sign sign = op.String("cast", "") == "cast_unsigned" ? Sign::kUnsigned
                                                             : Sign::kSigned;
  const std::size_t input_count =
      maps.size() -
      op.region(0).blocks[0].steps.back().operation->operands.size();
  return [=, strategy = ChooseStrategy(op, maps)](Call& call) {
    Nest nest{maps, {}, input_count, sign};
    for (Value& value : call.operands())
      nest.operands.push_back(AsMemory(value));
    MXREF_ASSIGN_OR_RETURN(nest.sizes, LoopSizes(maps, nest.operands));
    if (ElementCount(nest.sizes) != 0)
      MXREF_RETURN_IF_ERROR(strategy(call, nest));
    for (std::size_t i = input_count; i < maps.size(); ++i) {
      MXREF_RETURN_IF_ERROR(ReturnIfTensor(call, nest.operands[i]));
    }
    return absl::OkStatus();
  };
}

Kernel PrepareIndex(Op& op) {
  op.DeclareBatchable();
  return [loop = op.Int("dim")](Call& call) {
    return call.Return(call.state().Of<LoopIndex>().along(loop));
  };
}

constexpr char kElementwiseOps[] =
    "abs add ceil copy div div_unsigned elementwise erf exp fill fill_rng_2d "
    "floor log map max min mul negf powf reciprocal round rsqrt select sqrt "
    "square sub tanh";
constexpr char kContractionOps[] =
    "batch_matmul batch_matvec batch_mmt4d batch_reduce_matmul batch_vecmat "
    "contract dot matmul matvec mmt4d quantized_batch_matmul quantized_matmul "
    "vecmat";
constexpr char kConvolutionOps[] =
    "conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw "
    "conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw "
    "conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q "
    "conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc "
    "conv_2d_nhwgc_gfhwc_q conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf "
    "conv_3d_ndhwc_dhwcf_q depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc "
    "depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw "
    "depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q "
    "depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q "
    "depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc "
    "depthwise_conv_3d_ndhwc_dhwcm";
constexpr char kReductionOps[] =
    "pooling_nchw_max pooling_nchw_sum pooling_ncw_max pooling_ncw_sum "
    "pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max "
    "pooling_nhwc_max_unsigned pooling_nhwc_min pooling_nhwc_min_unsigned "
    "pooling_nhwc_sum pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min "
    "pooling_nwc_min_unsigned pooling_nwc_sum reduce";

}  // namespace

void AddLinalgOps(OpTable& table) {
  for (const auto& [family, names] :
       {std::pair<const char*, const char*>{"elementwise", kElementwiseOps},
        {"contraction", kContractionOps},
        {"convolution", kConvolutionOps},
        {"reduction", kReductionOps},
        {"shape", "broadcast transpose"},
        {"loop nest", "generic"}}) {
    table.Family(family);
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      table.Add("linalg." + std::string(name), WithRegions(1),
                PrepareStructured);
    }
  }
  table.Add("linalg.index", {}, PrepareIndex);
  table.AddTerminator("linalg.yield");
}

}  // namespace mxref::interpreter
