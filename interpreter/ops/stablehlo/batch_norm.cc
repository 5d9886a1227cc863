// Batch normalisation: the specification's formulas in f64, with each result
// rounded to its type at the end.

#include <cstdint>
#include <utility>

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

using enum Elementwise;

// Arithmetic on f64 tensors that have the input's shape or one element for
// each feature. Errors pass through, so that formulas stay readable.
class Formulas {
 public:
  Formulas(Call& call, std::int64_t axis, Tensor epsilon)
      : call_(call),
        shape_(call.tensor(0).shape()),
        axis_(axis),
        others_(OtherAxes({axis}, std::ssize(shape_))),
        epsilon_(std::move(epsilon)) {}

  absl::Status Inference() const {
    return Return(Normalise(Operand(3), Operand(4)));
  }

  absl::Status Training() const {
    const Result mean = Mean(Operand(0));
    const Result centred = Apply(kSubtract, Operand(0), mean);
    const Result variance = Mean(Apply(kMultiply, centred, centred));
    MXREF_RETURN_IF_ERROR(Return(Normalise(mean, variance)));
    MXREF_RETURN_IF_ERROR(Return(mean));
    return Return(variance);
  }

  absl::Status Gradient() const {
    const Result gradient = Operand(4);
    const Result deviation = Deviation(Operand(3));
    const Result normal =
        Apply(kDivide, Apply(kSubtract, Operand(0), Operand(2)), deviation);
    const Result weighted = Apply(kMultiply, gradient, normal);
    const Result residue =
        Apply(kSubtract, Apply(kSubtract, gradient, Mean(gradient)),
              Apply(kMultiply, normal, Mean(weighted)));
    MXREF_RETURN_IF_ERROR(Return(
        Apply(kMultiply, residue, Apply(kDivide, Operand(1), deviation))));
    MXREF_RETURN_IF_ERROR(Return(Sum(weighted)));
    return Return(Sum(gradient));
  }

 private:
  Result Operand(int i) const { return call_.Convert(call_.tensor(i), kF64); }

  absl::Status Return(const Result& x) const {
    MXREF_RETURN_IF_ERROR(x.status());
    return call_.Return(call_.Convert(*x, call_.result_type().element));
  }

  Result Apply(Elementwise op, const Result& a, const Result& b) const {
    MXREF_ASSIGN_OR_RETURN(Tensor x, a);
    MXREF_ASSIGN_OR_RETURN(Tensor y, b);
    if (y.rank() == 1 && x.rank() > 1) {
      MXREF_ASSIGN_OR_RETURN(y, call_.Broadcast(std::move(y), shape_, {axis_}));
    }
    return call_.Map(op, {std::move(x), std::move(y)});
  }

  Result Sum(const Result& x) const {
    MXREF_RETURN_IF_ERROR(x.status());
    MXREF_ASSIGN_OR_RETURN(Tensor zero, FloatScalar(kF64, 0));
    return call_.Reduce(kAdd, *x, std::move(zero), others_);
  }

  Result Mean(const Result& x) const {
    const std::int64_t count = ElementCount(Select(shape_, others_));
    return Apply(kDivide, Sum(x),
                 FloatScalar(kF64, static_cast<double>(count)));
  }

  Result Deviation(const Result& variance) const {
    MXREF_ASSIGN_OR_RETURN(
        Tensor square, Apply(kAdd, variance, call_.Convert(epsilon_, kF64)));
    return call_.Map(kSqrt, {std::move(square)});
  }

  Result Normalise(const Result& mean, const Result& variance) const {
    const Result normal =
        Apply(kDivide, Apply(kSubtract, Operand(0), mean), Deviation(variance));
    return Apply(kAdd, Apply(kMultiply, normal, Operand(1)), Operand(2));
  }

  Call& call_;
  Shape shape_;
  std::int64_t axis_;
  Axes others_;
  Tensor epsilon_;
};

// The operands from 1 up to `vector_end` have one element for each feature.
Prepare BatchNorm(absl::Status (Formulas::*formula)() const, int vector_end) {
  return [=](Op& op) -> absl::StatusOr<Kernel> {
    const std::int64_t axis = op.Int("feature_index");
    const Tensor epsilon = op.Get<ir::Elements>("epsilon").values;
    MXREF_RETURN_IF_ERROR(CheckAxes(
        {axis}, std::ssize(op.operand_type(0).shape), "the feature indices"));
    if (!op.operand_type(0).element.is_float() || epsilon.rank() != 0) {
      return Invalid("takes floats, and a scalar epsilon");
    }
    return [=](Call& call) -> absl::Status {
      const Shape& shape = call.tensor(0).shape();
      for (int i = 1; i < call.operand_count(); ++i) {
        MXREF_RETURN_IF_ERROR(CheckShapes(
            {call.tensor(i)}, i < vector_end ? Shape{shape[axis]} : shape,
            absl::StrFormat("operand %d", i)));
      }
      MXREF_ASSIGN_OR_RETURN(Tensor own, epsilon.Clone());
      return (Formulas(call, axis, std::move(own)).*formula)();
    };
  };
}

}  // namespace

void AddBatchNormOps(OpTable& table) {
  table.Family("normalisation");
  table.Add("stablehlo.batch_norm_inference", {.operands = 5},
            BatchNorm(&Formulas::Inference, 5));
  table.Add("stablehlo.batch_norm_training", {.operands = 3, .results = 3},
            BatchNorm(&Formulas::Training, 3));
  table.Add("stablehlo.batch_norm_grad", {.operands = 5, .results = 3},
            BatchNorm(&Formulas::Gradient, 4));
}

}  // namespace mxref::interpreter::stablehlo
