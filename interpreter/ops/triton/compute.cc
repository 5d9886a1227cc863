// Triton's arithmetic: elementwise ops, contractions, reductions and scans.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interpreter/ops/approximate.h"
#include "interpreter/ops/reduction.h"
#include "interpreter/ops/split_dot.h"
#include "interpreter/ops/triton/triton.h"
#include "interpreter/ops/upstream/upstream.h"

namespace mxref::interpreter::triton {
namespace {

using enum Elementwise;

// Whether the user asked for overflow=non-finite, and did not just leave it.
bool ForbidsSaturation(const Semantics& semantics) {
  Semantics asked = semantics;
  return asked.Set("overflow=non-finite").ok() && asked == semantics;
}

absl::StatusOr<Kernel> PrepareFloatCast(Op& op) {
  const std::string mode = op.String("rounding", "");
  std::optional<Rounding> rounding;
  if (mode == "rtne") rounding = Rounding::kNearestEven;
  if (mode == "rtz") rounding = Rounding::kTowardZero;
  if (!mode.empty() && !rounding) {
    return Unsupported("unknown rounding mode '%s'", mode);
  }
  op.DeclareBatchable();
  // cvt.satfinite. Truncating to E5M2 only drops bits, and so keeps Inf.
  const ElementType to = op.result_type().element;
  const bool saturates = to.is_float() && to.bits() == 8 &&
                         !(to == kF8E5M2 && rounding == Rounding::kTowardZero);
  return [=](Call& call) {
    Tensor x = std::move(call.tensor(0));
    if (!saturates || x.element_type() == to ||
        ForbidsSaturation(call.semantics())) {
      return call.Return(call.ConvertOrWarn(std::move(x), to, rounding));
    }
    Policy policy = call.semantics().ForConversion(x.element_type(), to);
    policy.rounding = rounding.value_or(policy.rounding);
    policy.overflow = Overflow::kSaturate;
    return call.Return(
        call.backend().Apply(primitive::Convert{to, policy}, {std::move(x)}));
  };
}

absl::StatusOr<Kernel> PrepareClamp(Op& op) {
  const std::string mode = op.String("propagateNan");
  if (mode != "all" && mode != "none") {
    return Unsupported("unknown propagateNan '%s'", mode);
  }
  op.DeclareBatchable();
  return [nan_wins = mode == "all"](Call& call) {
    MXREF_ASSIGN_OR_RETURN(
        const Tensor raised,
        call.Map(nan_wins ? kMaximum : kMaximumNumber, call.TakeTensors(0, 2)));
    return call.Return(call.Map(nan_wins ? kMinimum : kMinimumNumber,
                                {raised, call.tensor(2)}));
  };
}

absl::StatusOr<Kernel> PrepareApproximateDivision(Op& op) {
  MXREF_RETURN_IF_ERROR(PrepareElementwise(op, kDivide).status());
  return ApproximateKernel(kDivide);
}

absl::StatusOr<Kernel> PrepareMap(Op& op) {
  if (op.Int("pack") != 1) return Unsupported("only pack = 1 is supported");
  return [](Call& call) {
    if (call.operand_count() == 0) return Invalid("has no operands");
    const Shape shape = call.tensor(0).shape();
    return call.ReturnAll(call.MapRegion(0, call.TakeTensors(), shape));
  };
}

// [batch..., M, K] times [batch..., K, N], added to operand 2.
absl::StatusOr<Contraction> MatrixProduct(const Op& op) {
  const std::int64_t rank = std::ssize(op.result_type().shape);
  for (int i = 0; i < op.operand_count(); ++i) {
    if (rank < 2 || std::ssize(op.operand_type(i).shape) != rank) {
      return Invalid("its operands and result need one rank, of 2 or more");
    }
  }
  const Axes batch = AxisRange(0, rank - 2);
  return Contraction{.dimensions = {batch, batch, {rank - 1}, {rank - 2}},
                     .result_type = op.result_type().element};
}

// Nothing for "ieee" and "tf32", which take the operands whole.
absl::StatusOr<std::optional<SplitDot>> SplitOf(std::string_view precision) {
  if (precision == "ieee" || precision == "tf32") return std::nullopt;
  Split split = {kBF16, precision == "bf16x6" ? 3 : 2, Rounding::kNearestEven,
                 Rounding::kNearestEven};
  if (precision == "tf32x3") {
    // The remainder goes to the matrix unit as it is, and that truncates.
    split = {kTF32, 2, Rounding::kNearestAway, Rounding::kTowardZero};
  } else if (precision != "bf16x3" && precision != "bf16x6") {
    return Unsupported("unknown inputPrecision '%s'", precision);
  }
  return SplitDot::Make(split, split, split.count == 3 ? 6 : 3);
}

// How often Triton widens a sum of fp8 products on Hopper; 0 for never.
std::int64_t PromotionDepth(const Op& op, std::int64_t max_imprecise) {
  constexpr std::int64_t kWgmmaRows = 64;
  const ir::Type& lhs = op.operand_type(0);
  if (!lhs.element.is_float() || lhs.element.bits() != 8) return 0;
  // A tile that does not suit wgmma is multiplied in f16.
  if (lhs.shape.size() != 2 || lhs.shape[0] % kWgmmaRows != 0) return 1;
  if (op.result_type().element != kF32 || max_imprecise > lhs.shape[1]) {
    return 0;
  }
  return std::max<std::int64_t>(max_imprecise, 1);
}

absl::StatusOr<Kernel> PrepareDot(Op& op) {
  MXREF_ASSIGN_OR_RETURN(Contraction product, MatrixProduct(op));
  const std::string precision = op.String("inputPrecision", "ieee");
  MXREF_ASSIGN_OR_RETURN(std::optional<SplitDot> split, SplitOf(precision));
  const bool is_f32 =
      op.operand_type(0).element == kF32 && op.operand_type(1).element == kF32;
  if (!is_f32) split.reset();
  product.allow_tf32 = is_f32 && precision == "tf32";
  product.slice_k = PromotionDepth(op, op.Int("maxNumImpreciseAcc", 0));
  return [=](Call& call) {
    Contraction contraction = product;
    contraction.lhs.values = std::move(call.tensor(0));
    contraction.rhs.values = std::move(call.tensor(1));
    contraction.accumulator = std::move(call.tensor(2));
    if (split) {
      MXREF_RETURN_IF_ERROR(split->Apply(call, contraction));
      // The parts are chained from zero, and the accumulator is added last.
      contraction.epilogue.addend = std::exchange(contraction.accumulator, {});
    }
    return call.Return(call.Contract(std::move(contraction)));
  };
}

// Exchanges the last two axes.
absl::StatusOr<Tensor> Transposed(const Call& call, Tensor x) {
  Axes order = AxisRange(0, x.rank());
  std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  return call.Transpose(std::move(x), order);
}

// One side of a tt.dot_scaled.
struct ScaledOperand {
  int values = 0;
  std::optional<int> scale;
  ElementType format;
  bool packs_last_axis = true;

  bool is_rhs() const { return values == 1; }

  absl::StatusOr<Tensor> Unpack(const Call& call, Tensor x) const {
    if (format != kF4E2M1FN || x.element_type() == format) {
      return call.BitcastElements(std::move(x), format);
    }
    const std::int64_t axis = x.rank() - (packs_last_axis ? 1 : 2);
    return UnpackF4(call, std::move(x), axis);
  }

  absl::StatusOr<ScaledTensor> Read(Call& call) const {
    ScaledTensor result;
    MXREF_ASSIGN_OR_RETURN(result.values, Unpack(call, call.tensor(values)));
    if (!scale) return result;
    Tensor factors = call.tensor(*scale);
    if (factors.element_type().is_integer()) {
      MXREF_ASSIGN_OR_RETURN(factors,
                             call.BitcastElements(factors, kF8E8M0FNU));
    }
    // The rhs is [K, N], but its scale is [N, K / block].
    if (is_rhs()) {
      MXREF_ASSIGN_OR_RETURN(factors, Transposed(call, factors));
    }
    const Axes others =
        OtherAxes({factors.rank() - (is_rhs() ? 2 : 1)}, factors.rank());
    if (Select(factors.shape(), others) !=
        Select(result.values.shape(), others)) {
      return Invalid("the %s scale must be [%s, K / block], not %s",
                     is_rhs() ? "rhs" : "lhs", is_rhs() ? "N" : "M",
                     ShapeToString(call.tensor(*scale).shape()));
    }
    result.scale = std::move(factors);
    return result;
  }
};

absl::StatusOr<ElementType> ScaledFormat(std::string_view name) {
  if (name == "e2m1") return kF4E2M1FN;
  if (name == "e4m3") return kF8E4M3FN;
  if (name == "e5m2") return kF8E5M2;
  if (name == "bf16") return kBF16;
  if (name == "fp16") return kF16;
  return Unsupported("the format '%s' is not supported", name);
}

absl::StatusOr<Kernel> PrepareDotScaled(Op& op) {
  // fastMath lets a compiler overlook NaN scales.
  op.Ignore({"fastMath"});
  const std::vector<int> starts = op.Segments(5);
  if (starts[3] != 3) return Invalid("needs a, b and an accumulator");
  ScaledOperand lhs{.values = 0};
  ScaledOperand rhs{.values = 1};
  if (starts[4] > starts[3]) lhs.scale = starts[3];
  if (starts[5] > starts[4]) rhs.scale = starts[4];
  lhs.packs_last_axis = op.Int("lhs_k_pack", 1) != 0;
  rhs.packs_last_axis = op.Int("rhs_k_pack", 1) == 0;
  MXREF_ASSIGN_OR_RETURN(lhs.format, ScaledFormat(op.String("a_elem_type")));
  MXREF_ASSIGN_OR_RETURN(rhs.format, ScaledFormat(op.String("b_elem_type")));
  MXREF_ASSIGN_OR_RETURN(const Contraction product, MatrixProduct(op));
  return [=](Call& call) {
    Contraction contraction = product;
    MXREF_ASSIGN_OR_RETURN(contraction.lhs, lhs.Read(call));
    MXREF_ASSIGN_OR_RETURN(contraction.rhs, rhs.Read(call));
    contraction.accumulator = std::move(call.tensor(2));
    return call.Return(call.Contract(std::move(contraction)));
  };
}

Kernel PrepareReduce(Op& op) {
  return [axis = op.Int("axis")](Call& call) {
    return call.ReturnAll(
        ReduceByRegion(call, {.inputs = call.TakeTensors(), .axes = {axis}}));
  };
}

// Each prefix is what tt.reduce gives for it, so a sum is rounded only once.
absl::StatusOr<std::vector<Tensor>> Scan(Call& call, std::int64_t axis,
                                         bool reverse) {
  std::vector<Tensor> inputs = call.TakeTensors();
  if (inputs.empty()) return Invalid("has no operands");
  const Shape& shape = inputs[0].shape();
  MXREF_RETURN_IF_ERROR(CheckAxes({axis}, std::ssize(shape), "the axis"));
  for (const Tensor& input : inputs) {
    if (input.shape() != shape) return Invalid("its operands' shapes differ");
  }
  if (inputs[0].size() == 0) return inputs;
  View whole = View::Whole(shape);
  if (reverse) {
    whole.offset = (shape[axis] - 1) * whole.strides[axis];
    whole.strides[axis] = -whole.strides[axis];
  }
  const Axes others = OtherAxes({axis}, std::ssize(shape));
  View row{Select(shape, others), Select(whole.strides, others), whole.offset};

  const ElementType& type = inputs[0].element_type();
  if (call.region(0).combiner == kAdd && inputs.size() == 1 &&
      type.is_float()) {
    MXREF_ASSIGN_OR_RETURN(const Tensor nothing, FloatScalar(type, -0.0));
    MXREF_ASSIGN_OR_RETURN(Tensor sums, ScanAlong(call, kAdd, inputs[0],
                                                  nothing, {axis, reverse}));
    // Nothing is added to the first element, so it is not flushed either.
    MXREF_ASSIGN_OR_RETURN(const Tensor first, call.Read(inputs[0], row));
    MXREF_ASSIGN_OR_RETURN(sums, call.Write(std::move(sums), first, row));
    return std::vector{std::move(sums)};
  }

  std::vector<Tensor> results = inputs;
  std::vector<Tensor> running;
  for (std::int64_t i = 0; i < shape[axis]; ++i) {
    for (const Tensor& input : inputs) {
      MXREF_ASSIGN_OR_RETURN(running.emplace_back(), call.Read(input, row));
    }
    if (i > 0) {
      MXREF_ASSIGN_OR_RETURN(running,
                             call.MapRegion(0, std::move(running), row.shape));
    }
    if (running.size() != results.size()) {
      return Invalid("its body must yield %d values", results.size());
    }
    for (std::size_t r = 0; r < results.size(); ++r) {
      MXREF_ASSIGN_OR_RETURN(
          results[r], call.Write(std::move(results[r]), running[r], row));
    }
    row.offset += whole.strides[axis];
  }
  return results;
}

Kernel PrepareScan(Op& op) {
  return [axis = op.Int("axis"), reverse = op.Bool("reverse")](Call& call) {
    return call.ReturnAll(Scan(call, axis, reverse));
  };
}

// A value outside the bins is not counted.
absl::StatusOr<Kernel> PrepareHistogram(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckOperandCount(op, 1, 2));
  return [](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const Index values, call.FetchInts(call.tensor(0)));
    Index mask(values.size(), 1);
    if (call.operand_count() == 2) {
      MXREF_ASSIGN_OR_RETURN(mask, call.FetchInts(call.tensor(1)));
    }
    if (mask.size() != values.size()) {
      return Invalid("its operands' shapes differ");
    }
    MXREF_ASSIGN_OR_RETURN(Tensor bins,
                           Tensor::Zeros(kI64, call.result_type().shape));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (mask[i] != 0 && values[i] >= 0 && values[i] < bins.size()) {
        ++bins.mutable_span<std::int64_t>()[values[i]];
      }
    }
    return call.Return(call.Convert(bins, call.result_type().element));
  };
}

}  // namespace

absl::StatusOr<Tensor> UnpackF4(const Call& call, Tensor x, std::int64_t axis) {
  Axes order = AxisRange(0, x.rank());
  std::swap(order[axis], order.back());
  MXREF_ASSIGN_OR_RETURN(x, call.Transpose(std::move(x), order));
  TensorType unpacked{kF4E2M1FN, x.shape()};
  unpacked.shape.back() *= 2;
  MXREF_ASSIGN_OR_RETURN(x, call.Bitcast(std::move(x), unpacked));
  return call.Transpose(std::move(x), order);
}

void AddComputeOps(OpTable& table) {
  constexpr Signature kWithBody{.results = Signature::kAny, .regions = 1};
  table.Family("conversion");
  table.Add("tt.fp_to_fp", {.operands = 1}, PrepareFloatCast);

  table.Family("elementwise");
  table.Add("tt.approx_divf", {}, PrepareApproximateDivision);
  table.AddElementwise("tt.precise_divf", kDivide);
  table.AddElementwise("tt.precise_sqrt", kSqrt);
  AddIntegerOp(table, "tt.mulhiui", kMultiplyHigh, Sign::kUnsigned);
  table.Add("tt.clampf", {.operands = 3}, PrepareClamp);
  table.Add("tt.map_elementwise", kWithBody, PrepareMap);
  table.AddTerminator("tt.map_elementwise.return");

  table.Family("contraction");
  table.Add("tt.dot", {.operands = 3}, PrepareDot);
  table.Add("tt.dot_scaled", {}, PrepareDotScaled);

  table.Family("reduction");
  table.Add("tt.reduce", kWithBody, PrepareReduce);
  table.AddTerminator("tt.reduce.return");
  table.Add("tt.scan", kWithBody, PrepareScan);
  table.AddTerminator("tt.scan.return");
  table.Add("tt.histogram", {}, PrepareHistogram);
}

}  // namespace mxref::interpreter::triton
