// Three passes: each block's largest magnitude, its scale, and its elements.

#include "mxref/numerics/quantize.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/internal/element_limits.h"
#include "mxref/numerics/internal/plain_conversion.h"
#include "mxref/numerics/internal/prefetch.h"
#include "numerics/conversion/converter.h"
#include "numerics/conversion/lanes.h"
#include "numerics/quantization/block_grid.h"

namespace mxref {
namespace {

using conversion::Converter;
using conversion::kChunk;
using conversion::kGrain;

// MXINT8's elements have six bits after the binary point.
constexpr int kIntegerFractionBits = 6;
constexpr double kIntegerUnit = 1.0 / (1 << kIntegerFractionBits);
constexpr float kLargestNvfp4Scale = 448;
constexpr float kLeastTorchaoScale = 0x1p-6;

// CPUs differ in the sign of the NaN that arithmetic gives.
template <typename Real>
MXREF_INLINE Real WithPositiveNan(Real x) {
  return std::isnan(x) ? std::numeric_limits<Real>::quiet_NaN() : x;
}

// `Bits` selects the type that the formulas are evaluated in.
template <typename Bits>
class Quantizer {
 public:
  Quantizer(const Tensor& x, const Quantization& quantization,
            const QuantizedType& type, const Execution& execution)
      : x_(x),
        quantization_(quantization),
        type_(type),
        execution_(execution),
        grid_(x.shape(), type.block),
        read_(x.element_type(), kWorking, {}, execution.isa),
        unit_(quantization.element.is_float() ? 1 : kIntegerUnit),
        largest_(quantization::LargestElement(quantization.element) * unit_) {}

  absl::StatusOr<Quantized> Run() const {
    MXREF_ASSIGN_OR_RETURN(const Tensor magnitudes, LargestMagnitudes());
    // Such a scale has no room for Inf, and may serve the whole tensor.
    if (type_.scale.element != kF8E8M0FNU &&
        !IsFinite(GreatestOf(magnitudes))) {
      return RunAroundNonFinite();
    }
    return RunWith(magnitudes);
  }

 private:
  using Real = typename conversion::Lane<Bits>::Real;
  static constexpr FloatFormat kWorking = conversion::Lane<Bits>::kFormat;

  static bool IsFinite(Bits magnitude) {
    return magnitude <= kWorking.max_finite_code();
  }

  static Bits GreatestOf(const Tensor& magnitudes) {
    Bits greatest = 0;
    for (const Bits bits : magnitudes.span<Bits>())
      greatest = std::max(greatest, bits);
    return greatest;
  }

  absl::StatusOr<Quantized> RunWith(const Tensor& magnitudes) const {
    const float tensor_scale = TensorScale(magnitudes);
    MXREF_ASSIGN_OR_RETURN(const Tensor scale,
                           Scales(magnitudes, tensor_scale));
    MXREF_ASSIGN_OR_RETURN(const Tensor factors, Factors(scale, tensor_scale));
    MXREF_ASSIGN_OR_RETURN(Tensor values, Elements(factors));
    Quantized result = {{std::move(values), scale, type_.block}};
    if (type_.has_tensor_scale) {
      MXREF_ASSIGN_OR_RETURN(result.tensor_scale,
                             Tensor::FromDoubles(kF32, {}, {tensor_scale}));
    }
    return result;
  }

  // Quantises the finite elements alone. Each other one then stays non-finite,
  // or if its type cannot, makes its block's scale NaN.
  absl::StatusOr<Quantized> RunAroundNonFinite() const {
    MXREF_ASSIGN_OR_RETURN(Tensor finite, x_.Clone());
    for (std::int64_t i = 0; i < x_.size(); ++i) {
      if (!std::isfinite(x_.GetDouble(i))) finite.SetCode(i, 0);
    }
    const Quantizer others(finite, quantization_, type_, execution_);
    MXREF_ASSIGN_OR_RETURN(const Tensor magnitudes, others.LargestMagnitudes());
    MXREF_ASSIGN_OR_RETURN(Quantized result, others.RunWith(magnitudes));
    const Strides strides = RowMajorStrides(type_.scale.shape);
    for (std::int64_t i = 0; i < x_.size(); ++i) {
      const double value = x_.GetDouble(i);
      if (std::isfinite(value)) continue;
      if (quantization_.element.format().has_nan()) {
        result.scaled.values.SetDouble(i, value);
        continue;
      }
      const Index index = Unravel(i, x_.shape());
      std::int64_t block = 0;
      for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        block += index[axis] / type_.block[axis] * strides[axis];
      }
      result.scaled.scale->SetCode(block,
                                   type_.scale.element.format().nan_code());
    }
    return result;
  }

  bool is(ScaleRule rule) const { return quantization_.rule == rule; }

  // The elements from `begin` in the working type: in place, or in `buffer`.
  template <typename T>
  const T* Read(std::int64_t begin, std::int64_t count, T* buffer) const {
    // Memory would idle while this chunk is worked on.
    const int bytes = x_.element_type().bytes();
    PrefetchStream(x_.data(), (begin + count) * bytes, count * bytes);
    if (x_.element_type() == kWorking) return x_.span<T>().data() + begin;
    read_.Run(x_.data() + begin * bytes, buffer, count);
    return buffer;
  }

  absl::StatusOr<Tensor> LargestMagnitudes() const {
    MXREF_ASSIGN_OR_RETURN(Tensor largest,
                           Tensor::Zeros(kWorking, type_.scale.shape));
    const std::int64_t slab = grid_.slab_size();
    ParallelFor(execution_, x_.size(), (kGrain + slab - 1) / slab * slab,
                [&](std::int64_t begin, std::int64_t end) {
                  Bits buffer[kChunk];
                  for (std::int64_t i = begin; i < end; i += kChunk) {
                    const std::int64_t count = std::min(kChunk, end - i);
                    grid_.RaiseToMagnitudes(Read(i, count, buffer), i, count,
                                            largest.mutable_span<Bits>().data(),
                                            execution_.isa);
                  }
                });
    return largest;
  }

  float TensorScale(const Tensor& magnitudes) const {
    if (type_.scale.element != kF8E4M3FN) return unit_;
    if (quantization_.tensor_scale) return *quantization_.tensor_scale;
    return static_cast<float>(std::bit_cast<Real>(GreatestOf(magnitudes)) /
                              (kLargestNvfp4Scale * largest_));
  }

  // function(entry) for each entry of `blocks`, which has the working type.
  template <typename Result, typename Function>
  absl::StatusOr<Tensor> ForEachBlock(const Tensor& blocks,
                                      Function function) const {
    MXREF_ASSIGN_OR_RETURN(
        Tensor result, Tensor::Uninitialized(sizeof(Result) == 4 ? kF32 : kF64,
                                             blocks.shape()));
    const Real* in = blocks.span<Real>().data();
    Result* out = result.mutable_span<Result>().data();
    ParallelFor(execution_, blocks.size(), kGrain,
                [=](std::int64_t begin, std::int64_t end) {
                  for (std::int64_t i = begin; i < end; ++i) {
                    out[i] = WithPositiveNan<Result>(function(in[i]));
                  }
                });
    return result;
  }

  // The rules that take a logarithm round a / this to a power of two.
  double BinadeDivisor() const {
    const double binade = std::ldexp(1.0, std::ilogb(largest_));
    if (!is(ScaleRule::kEven)) return binade;
    // From half a last place below a power of two, `a` rounds up to it.
    const ElementType element = quantization_.element;
    const int mantissa_bits = element.is_float()
                                  ? element.format().mantissa_bits
                                  : kIntegerFractionBits;
    return binade - std::ldexp(binade, -mantissa_bits - 2);
  }

  // Each scale before it is rounded to its type.
  absl::StatusOr<Tensor> UnroundedScales(const Tensor& magnitudes,
                                         Real g) const {
    const Real largest = largest_;
    if (is(ScaleRule::kRceil) || is(ScaleRule::kAmax)) {
      return ForEachBlock<Real>(magnitudes,
                                [=](Real a) { return a / largest; });
    }
    if (is(ScaleRule::kNvfp4)) {
      return ForEachBlock<Real>(
          magnitudes, [=](Real a) { return g == 0 ? 0 : a / (largest * g); });
    }
    if (is(ScaleRule::kNvfp4Torchao)) {
      return ForEachBlock<Real>(magnitudes, [=](Real a) {
        return std::max<Real>(a / largest / g, kLeastTorchaoScale);
      });
    }
    return ForEachBlock<double>(
        magnitudes,
        [divisor = BinadeDivisor()](double a) { return a / divisor; });
  }

  absl::StatusOr<Tensor> Scales(const Tensor& magnitudes,
                                float tensor_scale) const {
    MXREF_ASSIGN_OR_RETURN(const Tensor unrounded,
                           UnroundedScales(magnitudes, tensor_scale));
    const bool upward = is(ScaleRule::kCeil) || is(ScaleRule::kRceil);
    return Convert(unrounded, type_.scale.element,
                   {.overflow = is(ScaleRule::kAmax) ? Overflow::kNonFinite
                                                     : Overflow::kSaturate,
                    .e8m0_round = upward ? E8M0Round::kUp : E8M0Round::kFloor},
                   execution_);
  }

  // What each block's elements are divided by; for torchao, multiplied by.
  absl::StatusOr<Tensor> Factors(const Tensor& scale, Real g) const {
    MXREF_ASSIGN_OR_RETURN(const Tensor wide,
                           Convert(scale, kWorking, {}, execution_));
    if (is(ScaleRule::kNvfp4Torchao)) {
      return ForEachBlock<Real>(wide, [=](Real s) { return 1 / g / s; });
    }
    // Under a scale of zero, the elements are zeros too.
    return ForEachBlock<Real>(wide, [=](Real s) {
      return g * s == 0 ? std::numeric_limits<Real>::infinity() : g * s;
    });
  }

  void ApplyFactors(const Real* x, Real* factors, std::int64_t count) const {
    const bool multiplies = is(ScaleRule::kNvfp4Torchao);
    const bool integer = !quantization_.element.is_float();
    const Real limit = largest_ / unit_;
    Dispatch(execution_.isa, [=]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < count; ++i) {
        factors[i] =
            WithPositiveNan(multiplies ? x[i] * factors[i] : x[i] / factors[i]);
      }
      if (!integer) return;
      // Conversion would truncate, and would use the most negative integer.
      for (std::int64_t i = 0; i < count; ++i) {
        factors[i] = std::nearbyint(conversion::Max(factors[i], -limit));
      }
    });
  }

  absl::StatusOr<Tensor> Elements(const Tensor& factors) const {
    MXREF_ASSIGN_OR_RETURN(
        Tensor values,
        Tensor::Uninitialized(quantization_.element, x_.shape()));
    const Converter write(kWorking, quantization_.element,
                          {.overflow = Overflow::kSaturate}, execution_.isa);
    ParallelFor(execution_, x_.size(), kGrain,
                [&](std::int64_t begin, std::int64_t end) {
                  Real buffer[kChunk];
                  Real scaled[kChunk];
                  for (std::int64_t i = begin; i < end; i += kChunk) {
                    const std::int64_t count = std::min(kChunk, end - i);
                    grid_.Spread(factors.span<Real>().data(), i, count, scaled,
                                 execution_.isa);
                    ApplyFactors(Read(i, count, buffer), scaled, count);
                    write.Run(scaled, values.mutable_data() + i, count);
                  }
                });
    return values;
  }

  const Tensor& x_;
  const Quantization& quantization_;
  const QuantizedType& type_;
  Execution execution_;
  quantization::BlockGrid grid_;
  Converter read_;
  Real unit_;
  Real largest_;  // The element's largest value, M.
};

}  // namespace

absl::StatusOr<Quantized> Quantize(const Tensor& x,
                                   const Quantization& quantization,
                                   const Execution& execution) {
  if (!x.element_type().is_float()) {
    return Invalid("only floats can be quantised, not %s",
                   x.element_type().name());
  }
  const DefaultFloatEnvironment environment;
  MXREF_ASSIGN_OR_RETURN(const QuantizedType type,
                         TypeOfQuantized(x.shape(), quantization));
  if (Holds(kF32, x.element_type().format())) {
    return Quantizer<std::uint32_t>(x, quantization, type, execution).Run();
  }
  return Quantizer<std::uint64_t>(x, quantization, type, execution).Run();
}

}  // namespace mxref
