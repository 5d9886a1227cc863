#include "numerics/contraction/tiles.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "mxref/numerics/format_order.h"
#include "numerics/contraction/gather.h"
#include "numerics/contraction/vectors.h"
#include "numerics/conversion/converter.h"

namespace mxref::contraction {
namespace {

// The last few conversions, since planning one costs a tenth of a tile.
class Decoders {
 public:
  const conversion::Converter& Get(const Problem& problem,
                                   const ElementType& from,
                                   const ElementType& to) {
    const Key key = {from, to, problem.policy.subnormals,
                     problem.policy.e8m0_min, problem.execution.isa};
    for (const auto& [known, converter] : recent_) {
      if (known == key) return converter;
    }
    if (recent_.size() == kCapacity) recent_.clear();
    const Policy policy = {.subnormals = key.subnormals,
                           .e8m0_min = key.e8m0_min};
    recent_.emplace_back(key, conversion::Converter(from, to, policy, key.isa));
    recent_.back().second.Tabulate();
    return recent_.back().second;
  }

 private:
  static constexpr std::size_t kCapacity = 8;
  struct Key {
    ElementType from;
    ElementType to;
    Subnormals subnormals;
    E8M0Min e8m0_min;
    Isa isa;

    bool operator==(const Key&) const = default;
  };

  std::vector<std::pair<Key, conversion::Converter>> recent_;
};

struct Buffers {
  Scratch<std::int64_t> outer;
  Scratch<std::int64_t> inner;
  Scratch<std::byte> codes;
  Scratch<float> values;
  Scratch<double> scales;
  Decoders decoders;
};

Buffers& ThreadBuffers() {
  thread_local Buffers buffers;
  return buffers;
}

using MutableOffsets = std::span<std::int64_t>;

MutableOffsets OffsetsOf(const Source& source, Run run,
                         Scratch<std::int64_t>& scratch) {
  const MutableOffsets offsets(scratch.Get(run.count), run.count);
  (source.layout.*run.group).Fill(run.begin, run.count, offsets.data());
  return offsets;
}

Offsets DepthOffsets(const Source& source, Run depths, std::int64_t step,
                     Scratch<std::int64_t>& scratch) {
  if (step == 1) return OffsetsOf(source, depths, scratch);
  const MutableOffsets offsets(scratch.Get(depths.count), depths.count);
  for (std::int64_t i = 0; i < depths.count; ++i) {
    offsets[i] = source.layout.depth[depths.begin + i * step];
  }
  return offsets;
}

// From this length on, a contiguous row is decoded from where it lies.
constexpr std::int64_t kLongRow = 128;

template <typename Real>
const conversion::Converter& DecoderOf(const Problem& problem,
                                       const Tensor& tensor) {
  return ThreadBuffers().decoders.Get(
      problem, tensor.element_type(),
      sizeof(Real) == sizeof(double) ? kF64 : kF32);
}

template <typename Real>
void ReadLongRows(const Problem& problem, const Tensor& tensor,
                  std::int64_t base, Offsets outer, std::int64_t count,
                  std::int64_t stride, Real* tile) {
  const conversion::Converter& decoder = DecoderOf<Real>(problem, tensor);
  const int bytes = tensor.element_type().bytes();
  for (const std::int64_t offset : outer) {
    const std::byte* row = tensor.data() + (base + offset) * bytes;
    PrefetchAfter(row, count * bytes);
    decoder.Run(row, tile, count);
    std::fill(tile + count, tile + stride, 0);
    tile += stride;
  }
}

// `Real` is double, or float if that holds the tensor's type.
template <typename Real>
void ReadValues(const Problem& problem, const Tensor& tensor, std::int64_t base,
                Offsets outer, Offsets inner, std::int64_t stride, Real* tile) {
  const ElementType& type = tensor.element_type();
  const bool as_is = type == (sizeof(Real) == sizeof(double) ? kF64 : kF32);
  const std::int64_t count = std::ssize(outer) * stride;
  Buffers& buffers = ThreadBuffers();
  std::byte* codes = as_is ? reinterpret_cast<std::byte*>(tile)
                           : buffers.codes.Get(count * type.bytes());
  Gather(tensor.data() + base * type.bytes(), type.bytes(), outer, inner,
         stride, codes);
  if (as_is) return;
  DecoderOf<Real>(problem, tensor).Run(codes, tile, count);
  if (!type.format().has_zero && std::ssize(inner) < stride) {
    for (std::int64_t row = 0; row < count; row += stride) {
      std::fill(tile + row + inner.size(), tile + row + stride, 0);
    }
  }
}

// The scales along one side of a tile. Scale i serves the elements before
// ends[i] that the earlier ones do not.
struct ScaleRuns {
  Offsets offsets;
  const std::int64_t* ends;
};

ScaleRuns RunsOf(const Source& scales, Run run,
                 Scratch<std::int64_t>& scratch) {
  std::int64_t* offsets = scratch.Get(2 * run.count);
  std::int64_t* ends = offsets + run.count;
  const std::int64_t count =
      (scales.layout.*run.group).FillRuns(run.begin, run.count, offsets, ends);
  return {Offsets(offsets, count), ends};
}

MXREF_INLINE Doubles LoadWide(const double* values) { return Load(values); }
MXREF_INLINE Doubles LoadWide(const float* values) {
  return __builtin_convertvector(Load<Floats>(values), Doubles);
}

// Decodes each scale once, however many elements share it. `values` may be
// `tile` itself.
template <typename Real>
void ApplyScales(const Problem& problem, const Tensor& tensor,
                 std::int64_t base, ScaleRuns outer, ScaleRuns inner,
                 std::int64_t stride, const Real* values, double* tile) {
  const std::int64_t runs = std::ssize(inner.offsets);
  const std::int64_t count = inner.ends[runs - 1];
  double* scales =
      ThreadBuffers().scales.Get(outer.offsets.size() * runs + count);
  double* spread = scales + outer.offsets.size() * runs;
  ReadValues(problem, tensor, base, outer.offsets, inner.offsets, runs, scales);
  const bool whole_vectors =
      std::all_of(inner.ends, inner.ends + runs,
                  [](auto end) { return end % kLanes == 0; });

  Dispatch(problem.execution.isa, [=]() MXREF_KERNEL {
    for (std::int64_t run = 0, o = 0; run < std::ssize(outer.offsets); ++run) {
      const double* factors = scales + run * runs;
      if (runs < count && !whole_vectors) {
        for (std::int64_t j = 0, i = 0; j < runs; i = inner.ends[j++]) {
          for (; i < inner.ends[j]; i += kLanes) {
            Store(Splat(factors[j]), spread + i);
          }
        }
        factors = spread;
      }
      for (const std::int64_t last = outer.ends[run]; o < last; ++o) {
        const Real* from = values + o * stride;
        double* row = tile + o * stride;
        std::int64_t i = 0;
        for (std::int64_t j = 0; whole_vectors && j < runs; ++j) {
          const double factor = factors[j];
          for (const std::int64_t end = inner.ends[j]; i < end; i += kLanes) {
            Store(LoadWide(from + i) * factor, row + i);
          }
        }
        for (; i + kLanes <= count; i += kLanes) {
          Store(LoadWide(from + i) * Load(factors + i), row + i);
        }
        for (; i < count; ++i) row[i] = from[i] * factors[i];
        for (; i < stride; ++i) row[i] = 0;
      }
    }
  });
}

// Calls read(values) with the narrowest array that can stage a scaled tile.
template <typename Read>
void WithStage(const Tensor& values, std::int64_t count, double* tile,
               Read read) {
  const ElementType& type = values.element_type();
  if (type.is_float() && type.bits() <= 16 && Holds(kF32, type.format())) {
    read(ThreadBuffers().values.Get(count));
  } else {
    read(tile);
  }
}

}  // namespace

void ReadTile(const Problem& problem, const Operand& operand, Run fixed,
              Run outer, Run inner, std::int64_t stride, double* tile) {
  Buffers& buffers = ThreadBuffers();
  const Source& values = operand.values;
  const Source& scales = operand.scales;
  const auto read = [&](auto* destination) {
    const std::int64_t base = (values.layout.*fixed.group)[fixed.begin];
    const Offsets starts = OffsetsOf(values, outer, buffers.outer);
    if (inner.count >= kLongRow && (values.layout.*inner.group).stride() == 1) {
      ReadLongRows(problem, *values.tensor, base + inner.begin, starts,
                   inner.count, stride, destination);
    } else {
      ReadValues(problem, *values.tensor, base, starts,
                 OffsetsOf(values, inner, buffers.inner), stride, destination);
    }
  };
  if (!scales) return read(tile);
  WithStage(*values.tensor, outer.count * stride, tile, [&](auto* stage) {
    read(stage);
    ApplyScales(problem, *scales.tensor,
                (scales.layout.*fixed.group)[fixed.begin],
                RunsOf(scales, outer, buffers.outer),
                RunsOf(scales, inner, buffers.inner), stride, stage, tile);
  });
}

void ReadCodes(const Source& source, std::int64_t batch, Run depths,
               std::int64_t step, Run rows, std::int64_t stride,
               std::uint8_t* tile) {
  Buffers& buffers = ThreadBuffers();
  Gather(source.tensor->data() + source.layout.batch[batch], 1,
         DepthOffsets(source, depths, step, buffers.outer),
         OffsetsOf(source, rows, buffers.inner), stride,
         reinterpret_cast<std::byte*>(tile));
}

void ReadScales(const Problem& problem, const Source& scales,
                std::int64_t batch, Run depths, std::int64_t step, Run rows,
                std::int64_t stride, double* tile) {
  Buffers& buffers = ThreadBuffers();
  ReadValues(problem, *scales.tensor, scales.layout.batch[batch],
             DepthOffsets(scales, depths, step, buffers.outer),
             OffsetsOf(scales, rows, buffers.inner), stride, tile);
}

void ReadRows(const Problem& problem, const Operand& operand,
              std::span<const RowIndex> rows, Run depths, std::int64_t stride,
              double* tile) {
  Buffers& buffers = ThreadBuffers();
  const auto starts = [&](const Source& source) {
    const MutableOffsets offsets(buffers.outer.Get(2 * rows.size()),
                                 rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      offsets[i] =
          source.layout.batch[rows[i].batch] + source.layout.row[rows[i].row];
    }
    return offsets;
  };
  ReadValues(problem, *operand.values.tensor, 0, starts(operand.values),
             OffsetsOf(operand.values, depths, buffers.inner), stride, tile);
  if (const Source& scales = operand.scales) {
    const MutableOffsets offsets = starts(scales);
    std::int64_t* ends = offsets.data() + rows.size();
    std::iota(ends, ends + rows.size(), 1);
    ApplyScales(problem, *scales.tensor, 0, {offsets, ends},
                RunsOf(scales, depths, buffers.inner), stride, tile, tile);
  }
}

void ReadTerm(const Problem& problem, const Source& term, const Block& block,
              double* values) {
  Buffers& buffers = ThreadBuffers();
  const std::int64_t count = block.batches * block.rows;
  const MutableOffsets starts(buffers.outer.Get(count), count);
  for (std::int64_t b = 0, i = 0; b < block.batches; ++b) {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      starts[i++] =
          term.layout.batch[block.batch + b] + term.layout.row[block.row + row];
    }
  }
  ReadValues(
      problem, *term.tensor, 0, starts,
      OffsetsOf(term, Depths(block.column, block.columns), buffers.inner),
      block.columns, values);
}

}  // namespace mxref::contraction
