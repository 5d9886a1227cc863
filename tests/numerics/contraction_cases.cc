#include "tests/numerics/contraction_cases.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>

#include "tests/support/testing.h"

namespace mxref::testing {

Data ContractionMaker::AnyData() {
  return Pick({Data::kGaussian, Data::kGaussian, Data::kCoarse, Data::kCoarse,
               Data::kOutliers, Data::kSpread, Data::kNonFinite,
               Data::kRandomCodes});
}

ElementType ContractionMaker::AnyFloat() {
  if (OneIn(2)) return Pick({kF32, kF32, kBF16, kF64});
  return BuiltInFormats()[Between(0, std::ssize(BuiltInFormats()) - 1)].format;
}

ElementType ContractionMaker::AnyInteger() {
  return Pick({kBool, ElementType::Signed(4), kI8, kI8, kU8, kI16, kI32, kU32,
               kI64, kU64});
}

Policy ContractionMaker::AnyPolicy() {
  if (OneIn(2)) return {};
  return {.rounding = static_cast<Rounding>(Between(0, 4)),
          .overflow = static_cast<Overflow>(Between(0, 1)),
          .subnormals = static_cast<Subnormals>(Between(0, 1)),
          .nan_to_finite = static_cast<NanToFinite>(Between(0, 2)),
          .f4_f6_round = static_cast<F4F6Round>(Between(0, 2)),
          .e8m0_round = static_cast<E8M0Round>(Between(0, 4)),
          .e8m0_zero = static_cast<E8M0Zero>(Between(0, 1)),
          .e8m0_negative = static_cast<E8M0Negative>(Between(0, 1)),
          .e8m0_min = static_cast<E8M0Min>(Between(0, 1)),
          .via = static_cast<Via>(Between(0, 2))};
}

double ContractionMaker::Sample(Data data) {
  double value = -1.5;
  for (int i = 0; i < 3; ++i) value += std::ldexp(random_() >> 11, -53);
  value *= 2;
  switch (data) {
    case Data::kCoarse:
      return std::ldexp(std::trunc(value), OneIn(8) ? Pick({-60, -24, -8}) : 0);
    case Data::kOutliers:
      return OneIn(500) ? std::ldexp(value, Pick({-30, 6, 12})) : value;
    case Data::kSpread:
      return std::ldexp(value, Between(-20, 20));
    case Data::kNonFinite:
      if (OneIn(50)) return 0;
      return OneIn(1500) ? Pick({INFINITY, -INFINITY, INFINITY, NAN}) : value;
    default:
      return value;
  }
}

Tensor ContractionMaker::Make(ElementType type, const Shape& shape, Data data) {
  if (data == Data::kRandomCodes) return RandomCodes(type, shape, random_());
  Tensor tensor = Must(Tensor::Uninitialized(type, shape));
  const bool integral = type.is_integer() || type.is_bool();
  for (std::int64_t i = 0; i < tensor.part_count(); ++i) {
    if (integral) {
      tensor.SetInt(i, data == Data::kCoarse ? Between(-1, 1) : Between(0, 99));
    } else {
      const double value = Sample(data);
      tensor.SetDouble(i, type.format().has_sign ? value : std::abs(value));
    }
  }
  return tensor;
}

Contraction ContractionMaker::Matmul(ElementType type, std::int64_t rows,
                                     std::int64_t columns, std::int64_t depth,
                                     Data data) {
  return {.lhs = {Make(type, {rows, depth}, data)},
          .rhs = {Make(type, {columns, depth}, data)},
          .dimensions = {.lhs_contracting = {1}, .rhs_contracting = {1}},
          .result_type = kF32};
}

void ContractionMaker::AddScales(Contraction& matmul, ElementType type,
                                 std::int64_t block, int largest_exponent) {
  for (ScaledTensor* operand : {&matmul.lhs, &matmul.rhs}) {
    const Shape& shape = operand->values.shape();
    Tensor scale = Must(Tensor::Uninitialized(
        type, {shape[0], (shape[1] + block - 1) / block}));
    for (std::int64_t i = 0; i < scale.size(); ++i) {
      const double significand = 1 + Between(0, 48) / 100.0;
      scale.SetDouble(i, std::ldexp(significand, Between(-largest_exponent,
                                                         largest_exponent)));
    }
    operand->scale = scale;
    operand->block = {1, block};
  }
}

void ContractionMaker::Cancel(Contraction& matmul, std::int64_t survivors) {
  const auto repeat = [](Tensor& tensor, std::uint64_t flip,
                         std::int64_t kept) {
    const std::int64_t depth = tensor.shape()[1];
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (i % depth < depth / 2 || i % depth >= depth - kept) continue;
      tensor.SetCode(i, tensor.GetCode(i - depth / 2) ^ flip);
    }
  };
  repeat(matmul.lhs.values,
         matmul.lhs.values.element_type().format().sign_mask(), survivors);
  repeat(matmul.rhs.values, 0, 0);
  if (matmul.lhs.scale) repeat(*matmul.lhs.scale, 0, 0);
  if (matmul.rhs.scale) repeat(*matmul.rhs.scale, 0, 0);
}

ScaledTensor ContractionMaker::AnyOperand(ElementType type, bool scaled,
                                          const Shape& batch, const Shape& rows,
                                          const Shape& depth, Axes& batch_axes,
                                          Axes& contracting_axes) {
  Axes order(batch.size() + rows.size() + depth.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = 1; i < std::ssize(order); ++i) {
    std::swap(order[i], order[Between(0, i)]);
  }
  Shape shape(order.size());
  std::size_t next = 0;
  const auto place = [&](const Shape& sizes) {
    Axes axes;
    for (const std::int64_t size : sizes) {
      axes.push_back(order[next++]);
      shape[axes.back()] = size;
    }
    return axes;
  };
  batch_axes = place(batch);
  contracting_axes = place(depth);
  place(rows);

  ScaledTensor operand = {Make(type, shape, AnyData())};
  if (!scaled) return operand;
  Shape counts;
  if (!OneIn(6)) {
    for (const std::int64_t size : shape) {
      const auto block = Pick<std::int64_t>({1, 1, 2, 3, 16, 32, 1000});
      operand.block.push_back(block);
      counts.push_back((size + block - 1) / block);
    }
  }
  operand.scale = Make(OneIn(2) ? kF8E8M0FNU : AnyFloat(), counts, AnyData());
  return operand;
}

Contraction ContractionMaker::Any(const Shape& batch, const Shape& rows,
                                  const Shape& columns, const Shape& depth) {
  const bool integers = OneIn(6);
  const bool complex = !integers && OneIn(12);
  const auto operand = [&](const Shape& free, Axes& batch_axes, Axes& axes) {
    ElementType type = integers || OneIn(12) ? AnyInteger() : AnyFloat();
    if (complex && !OneIn(8)) type = Pick({kC64, kC128});
    const bool scaled = !integers && OneIn(complex ? 8 : 2);
    return AnyOperand(type, scaled, batch, free, depth, batch_axes, axes);
  };
  Contraction contraction;
  DotDimensions& axes = contraction.dimensions;
  contraction.lhs = operand(rows, axes.lhs_batch, axes.lhs_contracting);
  contraction.rhs = operand(columns, axes.rhs_batch, axes.rhs_contracting);
  if (complex) contraction.result_type = kC64;
  VaryResult(contraction);
  return contraction;
}

void ContractionMaker::AddEpilogue(Epilogue& epilogue, const Shape& shape) {
  const auto maybe = [&](Shape sizes) -> std::optional<Tensor> {
    if (OneIn(2)) return std::nullopt;
    for (std::int64_t& size : sizes) size = OneIn(3) ? 1 : size;
    const ElementType type = OneIn(10) ? AnyInteger() : AnyFloat();
    return Make(type, sizes, AnyData());
  };
  epilogue = {.alpha = maybe({}),
              .beta = maybe({}),
              .addend = maybe(shape),
              .bias = maybe(shape),
              .relu = OneIn(3),
              .output_scale = maybe({})};
}

void ContractionMaker::VaryResult(Contraction& contraction) {
  const auto is_integral = [](const ScaledTensor& operand) {
    const ElementType& type = operand.values.element_type();
    return !operand.scale && (type.is_integer() || type.is_bool());
  };
  const bool complex = contraction.result_type.is_complex();
  const bool integral =
      !complex && is_integral(contraction.lhs) && is_integral(contraction.rhs);
  const auto any_type = [&](bool integer) {
    if (complex) return Pick({kC64, kC128});
    return integer ? AnyInteger() : AnyFloat();
  };
  const Shape shape = Must(ContractionShape(contraction));
  const bool integer_sum = integral && !OneIn(4);
  const bool rounds_twice = OneIn(4);
  contraction.policy = AnyPolicy();
  contraction.result_type =
      any_type(integer_sum && !(rounds_twice && OneIn(2)));
  if (rounds_twice) contraction.accumulator_type = any_type(integer_sum);
  if (OneIn(3)) {
    const ElementType type = any_type(integer_sum);
    contraction.accumulator = Make(type, shape, AnyData());
  }
  if (contraction.result_type.is_float() && OneIn(3)) {
    AddEpilogue(contraction.epilogue, shape);
  }
}

}  // namespace mxref::testing
