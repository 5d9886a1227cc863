#include "numerics/contraction/problem.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

namespace mxref::contraction {
namespace {

constexpr int kF64Precision = kF64.precision();

// Whether products of several values of `type` stay far from the ends of f64.
bool HasModestRange(const ElementType& type) {
  return !type.is_float() ||
         (type.format().max_exponent() <= kF32.max_exponent() &&
          type.format().quantum_exponent() >= kF32.quantum_exponent());
}

// The most significant bits that a scaled value has.
int Precision(const Tensor& values, const Tensor* scales) {
  const ElementType& type = values.element_type();
  const int precision =
      type.is_float() ? type.format().precision() : type.bits();
  if (scales == nullptr) return precision;
  const FloatFormat& format = scales->element_type().format();
  return precision + (format.mantissa_bits == 0 ? 0 : format.precision());
}

bool FitsF64(const ScaledTensor& operand) {
  const Tensor& values = operand.values;
  const ElementType& type = values.element_type();
  if (type.is_complex()) return false;
  if (operand.scale) {
    return HasModestRange(type) &&
           HasModestRange(operand.scale->element_type()) &&
           Precision(values, &*operand.scale) <= kF64Precision;
  }
  if (Precision(values, nullptr) <= kF64Precision) return true;
  constexpr std::int64_t kLimit = std::int64_t{1} << kF64Precision;
  const std::int64_t lowest = type.is_signed() ? -kLimit : 0;
  return std::ranges::all_of(values.span<std::int64_t>(), [=](std::int64_t x) {
    return x >= lowest && x <= kLimit;
  });
}

Operand OperandOf(const ScaledTensor& operand, OperandLayout layout) {
  return {
      {&operand.values, std::move(layout.values)},
      {operand.scale ? &*operand.scale : nullptr, std::move(layout.scales)}};
}

// `term` has the result's rank, and on each axis its size or 1.
Source TermOf(const std::optional<Tensor>& term, const Contraction& contraction,
              const Shape& shape) {
  if (!term) return {};
  const std::int64_t batch_axes = std::ssize(contraction.dimensions.lhs_batch);
  const std::int64_t lhs_axes =
      contraction.lhs.values.rank() -
      std::ssize(contraction.dimensions.lhs_contracting);
  const Strides strides = RowMajorStrides(term->shape());
  Source source = {&*term};
  for (std::int64_t axis = 0; axis < term->rank(); ++axis) {
    OffsetMap& group = axis < batch_axes ? source.layout.batch
                       : axis < lhs_axes ? source.layout.row
                                         : source.layout.depth;
    group.AddAxis(shape[axis], term->shape()[axis] == 1 ? 0 : strides[axis]);
  }
  return source;
}

}  // namespace

ElementType Problem::result_type() const {
  const ElementType& type = result->element_type();
  return type.is_complex() ? ElementType(type.format()) : type;
}

bool Problem::has_exact_products() const {
  return HasModestRange(lhs.values.tensor->element_type()) &&
         HasModestRange(rhs.values.tensor->element_type()) &&
         Precision(*lhs.values.tensor, lhs.scales.tensor) +
                 Precision(*rhs.values.tensor, rhs.scales.tensor) <=
             kF64Precision;
}

std::int64_t Problem::exact_run() const {
  constexpr std::int64_t kShortest = 8;
  std::int64_t run = 128;
  int bits = 0;
  for (const Operand* operand : {&lhs, &rhs}) {
    const Tensor& values = *operand->values.tensor;
    const ElementType& type = values.element_type();
    // From the largest value's highest bit to the smallest one's lowest.
    bits += Precision(values, operand->scales.tensor);
    if (type.is_float()) {
      bits += type.format().max_exponent() - type.format().min_exponent();
    }
    if (operand->scales) {
      run = std::gcd(run, operand->scales.layout.depth.shared_run());
    }
  }
  if (!has_exact_products() || bits >= kF64Precision) return 1;
  run = std::min(run, std::int64_t{1} << (kF64Precision - bits));
  return run < kShortest ? 1 : run;
}

bool IsAllZero(const Tensor& tensor) {
  const ElementType& type = tensor.element_type();
  const std::span<const std::byte> bytes = tensor.span<std::byte>();
  return (!type.is_float() || type.format().has_zero) && !bytes.empty() &&
         bytes[0] == std::byte{0} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

bool IsProblem(const Contraction& contraction) {
  if (contraction.result_type.is_complex()) return false;
  // An or of ands is a sum that is not zero, if no terms can cancel.
  if (contraction.accumulator_type.value_or(contraction.result_type)
          .is_bool() &&
      (contraction.lhs.values.element_type().is_signed() ||
       contraction.rhs.values.element_type().is_signed() ||
       (contraction.accumulator &&
        contraction.accumulator->element_type().is_signed()))) {
    return false;
  }
  return FitsF64(contraction.lhs) && FitsF64(contraction.rhs);
}

Problem ProblemOf(const Contraction& contraction, const Shape& shape,
                  Tensor& result, const Execution& execution) {
  const auto factor = [&](const std::optional<Tensor>& tensor) {
    return tensor ? std::optional(ValueAt(*tensor, 0, contraction.policy))
                  : std::nullopt;
  };
  const Epilogue& epilogue = contraction.epilogue;
  // Rounding twice to one type changes nothing, unless that type lacks a zero.
  const ElementType& type = contraction.result_type;
  const bool rounds_once = contraction.accumulator_type == type &&
                           type.format().has_zero && IsEmpty(epilogue);
  const std::optional<Tensor>& start = contraction.accumulator;
  ContractionLayout layout = LayoutOf(contraction);
  return {.lhs = OperandOf(contraction.lhs, std::move(layout.lhs)),
          .rhs = OperandOf(contraction.rhs, std::move(layout.rhs)),
          .accumulator = start && IsAllZero(*start)
                             ? Source{}
                             : TermOf(start, contraction, shape),
          .addend = TermOf(epilogue.addend, contraction, shape),
          .bias = TermOf(epilogue.bias, contraction, shape),
          .alpha = factor(epilogue.alpha),
          .beta = factor(epilogue.beta),
          .output_scale = factor(epilogue.output_scale),
          .relu = epilogue.relu,
          .accumulator_type =
              rounds_once ? std::nullopt : contraction.accumulator_type,
          .result = &result,
          .policy = contraction.policy,
          .execution = execution};
}

Unrounded IntegerValue(const ElementType& type, std::uint64_t low_word) {
  const std::uint64_t mask = LowBits(type.bits());
  low_word &= mask;
  if (type.is_signed() && low_word > mask / 2) {
    return {.negative = true, .significand = mask - low_word + 1};
  }
  return {.significand = low_word};
}

Unrounded ValueAt(const Tensor& tensor, std::int64_t position,
                  const Policy& policy) {
  const ElementType& type = tensor.element_type();
  const std::uint64_t code = tensor.GetCode(position);
  return type.is_float() ? Decode(type.format(), code, policy)
                         : IntegerValue(type, code);
}

absl::StatusOr<Tensor> PartsOf(const Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.push_back(2);
  return Tensor::Borrow(tensor.element_type().format(), std::move(shape),
                        tensor.data(), std::make_shared<Tensor>(tensor));
}

}  // namespace mxref::contraction
