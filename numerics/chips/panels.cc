#include "numerics/chips/panels.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/dispatch.h"

namespace mxref {
namespace {

constexpr int kHugeExponent = 4000;

// Up to kRangeDepth positions of one panel.
struct Stretch {
  std::array<std::int64_t, kLanes> rows;
  std::array<std::int64_t, kRangeDepth> positions;
  std::int64_t row_count;
  std::int64_t depth;
  std::int64_t stride;
};

template <typename Code>
void Gather(const std::byte* source, const Stretch& stretch, std::byte* codes) {
  const std::int64_t rows = stretch.row_count;
  for (std::int64_t k = 0; k < stretch.depth; ++k) {
    const std::byte* from = source + stretch.positions[k] * sizeof(Code);
    std::byte* to = codes + k * stretch.stride * sizeof(Code);
    for (std::int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * sizeof(Code),
                  from + stretch.rows[row] * sizeof(Code), sizeof(Code));
    }
  }
}

void GatherCodes(const Tensor& tensor, const Stretch& stretch,
                 std::byte* codes) {
  const int bytes = tensor.element_type().bytes();
  if (stretch.row_count < stretch.stride) {
    std::memset(codes, 0, stretch.depth * stretch.stride * bytes);
  }
  if (bytes == 1) Gather<std::uint8_t>(tensor.data(), stretch, codes);
  if (bytes == 2) Gather<std::uint16_t>(tensor.data(), stretch, codes);
  if (bytes == 4) Gather<std::uint32_t>(tensor.data(), stretch, codes);
  if (bytes == 8) Gather<std::uint64_t>(tensor.data(), stretch, codes);
}

// Finds the exponents that f32 `codes` had in a format whose smallest is
// `min_exponent`.
MXREF_INLINE ExponentRange FindExponents(std::uint32_t* codes,
                                         std::int16_t* exponents,
                                         std::int64_t count, int min_exponent,
                                         bool flush_subnormals) {
  int least = kHugeExponent;
  int most = kZeroExponent;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint32_t code = codes[i];
    const int leading = static_cast<int>((code << 1) >> 24) - kF32.bias;
    const bool zero = (code << 1) == 0;
    const int exponent = leading < min_exponent ? min_exponent : leading;
    const int low = zero ? kHugeExponent : exponent;
    const int high = leading > kF32.bias ? kHugeExponent : exponent;
    least = low < least ? low : least;
    most = high > most ? high : most;
    exponents[i] = static_cast<std::int16_t>(zero ? kZeroExponent : exponent);
    codes[i] = flush_subnormals && !zero && leading < min_exponent ? 0 : code;
  }
  return {static_cast<std::int16_t>(least), static_cast<std::int16_t>(most)};
}

}  // namespace

absl::StatusOr<Panels> Panels::Pack(const Tensor& tensor,
                                    const MatrixLayout& layout,
                                    const Options& options,
                                    const Execution& execution) {
  Panels panels;
  panels.format_ = tensor.element_type() == kF64 ? kF64 : kF32;
  panels.depth_ = DivideRoundingUp(layout.depth.size(), options.depth_step);
  // A thin operand is not widened: its spare lanes see later positions.
  panels.stride_ = std::min<std::int64_t>(kLanes, layout.row.size());
  panels.panels_per_batch_ = DivideRoundingUp(layout.row.size(), kLanes);
  panels.panel_size_ = (panels.depth_ - 1) * panels.stride_ + kLanes;
  panels.ranges_per_panel_ = DivideRoundingUp(panels.depth_, kRangeDepth);
  const std::int64_t count = layout.batch.size() * panels.panels_per_batch_;
  const Shape shape = {count, panels.panel_size_};
  MXREF_ASSIGN_OR_RETURN(panels.values_,
                         Tensor::Uninitialized(panels.format_, shape));
  MXREF_ASSIGN_OR_RETURN(panels.exponents_, Tensor::Uninitialized(kI16, shape));
  MXREF_ASSIGN_OR_RETURN(
      panels.ranges_,
      Tensor::Uninitialized(kI16, {count, panels.ranges_per_panel_, 2}));
  constexpr std::int64_t kStretchesPerThread = 32;
  ParallelFor(execution, count * panels.ranges_per_panel_, kStretchesPerThread,
              [&](std::int64_t begin, std::int64_t end) {
                for (; begin < end; ++begin) {
                  panels.PackStretch(tensor, layout, options, begin,
                                     execution.isa);
                }
              });
  return panels;
}

void Panels::PackStretch(const Tensor& tensor, const MatrixLayout& layout,
                         const Options& options, std::int64_t stretch,
                         Isa isa) {
  const std::int64_t panel = stretch / ranges_per_panel_;
  const std::int64_t first_k = stretch % ranges_per_panel_ * kRangeDepth;
  const std::int64_t first_row = panel % panels_per_batch_ * kLanes;
  const std::int64_t batch_offset = layout.batch[panel / panels_per_batch_];
  Stretch source;
  source.stride = stride_;
  source.row_count = std::min(stride_, layout.row.size() - first_row);
  source.depth = std::min<std::int64_t>(kRangeDepth, depth_ - first_k);
  layout.row.Fill(first_row, source.row_count, source.rows.data());
  for (std::int64_t k = 0; k < source.depth; ++k) {
    source.positions[k] =
        batch_offset + layout.depth[(first_k + k) * options.depth_step];
  }
  alignas(double) std::array<std::byte, sizeof(double) * kLanes * kRangeDepth>
      codes;
  GatherCodes(tensor, source, codes.data());

  const int bytes = values_.element_type().bytes();
  const std::int64_t start = panel * panel_size_ + first_k * stride_;
  const std::int64_t count = source.depth * stride_;
  std::byte* values = values_.mutable_data() + start * bytes;
  std::int16_t* exponents = &exponents_.mutable_span<std::int16_t>()[start];
  ConvertElements(codes.data(), tensor.element_type(), values, format_, count,
                  {}, isa);
  if (first_k + source.depth == depth_) {
    std::memset(values + count * bytes, 0, (kLanes - stride_) * bytes);
    std::fill_n(exponents + count, kLanes - stride_, kZeroExponent);
  }
  ExponentRange range = {-kHugeExponent, kHugeExponent};
  if (format_ == kF32) {
    const int min_exponent = tensor.element_type().format().min_exponent();
    const bool flush = options.flush_subnormals;
    range = Dispatch(isa, [=]() MXREF_KERNEL {
      return FindExponents(reinterpret_cast<std::uint32_t*>(values), exponents,
                           count, min_exponent, flush);
    });
  }
  ranges_.mutable_span<ExponentRange>()[stretch] = range;
}

Panel Panels::Get(std::int64_t batch, std::int64_t index) const {
  if (depth_ == 0) return {};
  const std::int64_t panel = batch * panels_per_batch_ + index;
  const std::int64_t start = panel * panel_size_;
  return {values_.data() + start * values_.element_type().bytes(),
          &exponents_.span<std::int16_t>()[start],
          &ranges_.span<ExponentRange>()[panel * ranges_per_panel_], stride_};
}

}  // namespace mxref
