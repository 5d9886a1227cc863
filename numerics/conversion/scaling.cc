// Scaling conversions. Where f32 holds the operands they run in f64: there the
// product is exact, and the quotient is so near that it rounds, to a type that
// f32 holds, as the exact one does. The usual ones need only f32.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/internal/plain_conversion.h"
#include "numerics/conversion/converter.h"
#include "numerics/conversion/lanes.h"

namespace mxref {
namespace {

using conversion::ChunkBuffer;
using conversion::Converter;
using conversion::kChunk;
using conversion::ScalingOperation;

// Conversions one after another, of at most a chunk.
class Chain {
 public:
  Chain(const FloatFormat& from, Isa isa) : last_(from), isa_(isa) {}

  Chain& Then(const FloatFormat& to, const Policy& policy) {
    if (to != last_) converters_.emplace_back(last_, to, policy, isa_);
    last_ = to;
    return *this;
  }
  // Adds a copy if there is nothing else to do.
  void Finish() {
    if (converters_.empty())
      converters_.emplace_back(last_, last_, Policy{}, isa_);
  }

  void Tabulate(std::int64_t count) {
    for (Converter& converter : converters_) converter.Tabulate(count);
  }

  void Run(const std::byte* source, std::byte* destination,
           std::int64_t count) const {
    ChunkBuffer scratch[2];
    for (std::size_t i = 0; i < converters_.size(); ++i) {
      std::byte* next =
          i + 1 == converters_.size() ? destination : scratch[i % 2].data;
      converters_[i].Run(source, next, count);
      source = next;
    }
  }

 private:
  FloatFormat last_;
  Isa isa_;
  std::vector<Converter> converters_;
};

bool RunsInF64(const ScalingOperation& operation) {
  const Policy& policy = operation.policy;
  const auto fits = [](const FloatFormat& format) {
    return Holds(kF32, format);
  };
  const bool host_rounds_alike = operation.to == kF64 &&
                                 policy.rounding == Rounding::kNearestEven &&
                                 policy.overflow == Overflow::kNonFinite;
  return fits(operation.from) &&
         (operation.casts_scale() || fits(operation.scale)) &&
         (fits(operation.to) || host_rounds_alike);
}

// Of those that run in f64. With a power of two as the scale, f32 rounds only
// what overflows, or what is so small that the result is zero either way.
bool RunsInF32(const ScalingOperation& operation) {
  const FloatFormat& to = operation.to;
  const int lowest_exact =
      kF32.quantum_exponent() + operation.from.mantissa_bits;
  return operation.policy == Policy{} &&
         (operation.scale == kF8E8M0FNU || operation.casts_scale()) &&
         (to == kF32 || (to != kF64 && to.has_zero && to.has_sign &&
                         lowest_exact < to.quantum_exponent() - 1));
}

// Chooses the sign of a NaN itself, since CPUs differ in that.
template <typename Bits, bool kDivides>
void Combine(const std::byte* x, const std::byte* scale, std::byte* result,
             std::int64_t count, Isa isa) {
  using L = conversion::Lane<Bits>;
  using Real = typename L::Real;
  conversion::Map<Bits, Bits>(
      isa, {x, result, count}, [scale](Bits bits, std::int64_t i) MXREF_KERNEL {
        const auto factor = conversion::LoadAt<Real>(scale, i);
        const auto value = std::bit_cast<Real>(bits);
        const auto combined =
            std::bit_cast<Bits>(kDivides ? value / factor : value * factor);
        const Bits nan = (bits & ~L::kSign) > L::kInfinity
                             ? (bits & L::kSign) | L::kNan
                             : L::kNan;
        return (combined & ~L::kSign) > L::kInfinity ? nan : combined;
      });
}

template <typename Bits>
class VectorScaling {
 public:
  VectorScaling(const ScalingOperation& operation, Isa isa)
      : divides_(operation.divides),
        isa_(isa),
        operand_(operation.from, isa),
        scale_(operation.scale, isa),
        result_(kLane, isa) {
    if (operation.casts_scale()) {
      scale_.Then(kF8E8M0FNU, operation.ScaleCastPolicy());
    }
    if (operation.policy.scaling == Scaling::kExact) {
      operand_.Then(kLane, operation.policy);
      scale_.Then(kLane, operation.policy);
      result_.Then(operation.to, operation.policy);
    } else {
      Policy arithmetic = operation.ArithmeticPolicy();
      arithmetic.via = Via::kDirect;
      for (Chain* chain : {&operand_, &scale_}) {
        chain->Then(operation.wide(), operation.WideningPolicy())
            .Then(kLane, arithmetic);
      }
      result_.Then(operation.wide(), arithmetic)
          .Then(operation.to, operation.NarrowingPolicy());
    }
    operand_.Finish();
    result_.Finish();
  }

  void Run(const Tensor& x, const Tensor& scale, Tensor& result,
           std::int64_t begin, std::int64_t end) && {
    if (x.rank() != 0) operand_.Tabulate(end - begin);
    ChunkBuffer operands;
    ChunkBuffer factors;
    ChunkBuffer combined;
    for (std::int64_t i = begin; i < end; i += kChunk) {
      const std::int64_t count = std::min(kChunk, end - i);
      if (x.rank() != 0 || i == begin) Load(operand_, x, i, count, operands);
      if (scale.rank() != 0 || i == begin)
        Load(scale_, scale, i, count, factors);
      (divides_ ? Combine<Bits, true>
                : Combine<Bits, false>)(operands.data, factors.data,
                                        combined.data, count, isa_);
      result_.Run(combined.data,
                  result.mutable_data() + i * result.element_type().bytes(),
                  count);
    }
  }

 private:
  static constexpr FloatFormat kLane = conversion::Lane<Bits>::kFormat;

  static void Load(const Chain& chain, const Tensor& tensor, std::int64_t begin,
                   std::int64_t count, ChunkBuffer& buffer) {
    if (tensor.rank() != 0) {
      chain.Run(tensor.data() + begin * tensor.element_type().bytes(),
                buffer.data, count);
      return;
    }
    chain.Run(tensor.data(), buffer.data, 1);
    for (std::int64_t i = 1; i < count; ++i) {
      std::memcpy(buffer.data + i * sizeof(Bits), buffer.data, sizeof(Bits));
    }
  }

  bool divides_;
  Isa isa_;
  Chain operand_;
  Chain scale_;
  Chain result_;
};

absl::StatusOr<Tensor> Scale(bool divides, const Tensor& x, const Tensor& scale,
                             ElementType to, const Policy& policy,
                             const Execution& execution) {
  if (!x.element_type().is_float() || !scale.element_type().is_float() ||
      !to.is_float()) {
    return Invalid("a scaling conversion takes floats, not %s, %s to %s",
                   x.element_type().name(), scale.element_type().name(),
                   to.name());
  }
  if (x.rank() != 0 && scale.rank() != 0 && x.shape() != scale.shape()) {
    return Invalid("the scale's shape %s is not the operand's, %s",
                   ShapeToString(scale.shape()), ShapeToString(x.shape()));
  }
  if (policy.rounding == Rounding::kStochastic) {
    return Invalid("a scaling conversion cannot round stochastically");
  }
  const ScalingOperation operation{divides, x.element_type().format(),
                                   scale.element_type().format(), to.format(),
                                   policy};
  MXREF_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Uninitialized(to, x.rank() == 0 ? scale.shape() : x.shape()));
  ParallelFor(
      execution, result.size(), conversion::kGrain / 4,
      [&](std::int64_t begin, std::int64_t end) {
        if (end - begin >= 2 * conversion::kMinVectorCount &&
            RunsInF64(operation)) {
          conversion::WithLaneType(
              RunsInF32(operation) ? 4 : 8, [&]<typename Bits>(Bits) {
                VectorScaling<Bits>(operation, execution.isa)
                    .Run(x, scale, result, begin, end);
              });
          return;
        }
        for (std::int64_t i = begin; i < end; ++i) {
          result.SetCode(
              i, operation.Apply(x.GetCode(x.rank() == 0 ? 0 : i),
                                 scale.GetCode(scale.rank() == 0 ? 0 : i)));
        }
      });
  return result;
}

}  // namespace

absl::StatusOr<Tensor> ScalingExtend(const Tensor& x, const Tensor& scale,
                                     ElementType to, const Policy& policy,
                                     const Execution& execution) {
  return Scale(false, x, scale, to, policy, execution);
}

absl::StatusOr<Tensor> ScalingTruncate(const Tensor& x, const Tensor& scale,
                                       ElementType to, const Policy& policy,
                                       const Execution& execution) {
  return Scale(true, x, scale, to, policy, execution);
}

}  // namespace mxref
