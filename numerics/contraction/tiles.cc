#include "numerics/contraction/tiles.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include "mxref/numerics/convert.h"
#include "numerics/contraction/gather.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {
namespace {

struct Buffers {
  Scratch<std::int64_t> outer;
  Scratch<std::int64_t> inner;
  Scratch<std::byte> codes;
  Scratch<double> scales;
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

void ReadValues(const Problem& problem, const Tensor& tensor, std::int64_t base,
                Offsets outer, Offsets inner, std::int64_t stride,
                double* tile) {
  const ElementType& type = tensor.element_type();
  const std::int64_t count = std::ssize(outer) * stride;
  auto* destination = reinterpret_cast<std::byte*>(tile);
  std::byte* codes = type == kF64
                         ? destination
                         : ThreadBuffers().codes.Get(count * type.bytes());
  Gather(tensor.data() + base * type.bytes(), type.bytes(), outer, inner,
         stride, codes);
  if (type == kF64) return;
  ConvertElements(codes, type, destination, kF64, count,
                  {.subnormals = problem.policy.subnormals,
                   .e8m0_min = problem.policy.e8m0_min},
                  problem.execution.isa);
  if (!type.format().has_zero) {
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

// Decodes each scale once, however many elements share it.
void ApplyScales(const Problem& problem, const Tensor& tensor,
                 std::int64_t base, ScaleRuns outer, ScaleRuns inner,
                 std::int64_t stride, double* tile) {
  const std::int64_t runs = std::ssize(inner.offsets);
  const std::int64_t count = inner.ends[runs - 1];
  double* scales =
      ThreadBuffers().scales.Get(outer.offsets.size() * runs + count);
  double* spread = scales + outer.offsets.size() * runs;
  ReadValues(problem, tensor, base, outer.offsets, inner.offsets, runs, scales);

  Dispatch(problem.execution.isa, [=]() MXREF_KERNEL {
    for (std::int64_t run = 0, o = 0; run < std::ssize(outer.offsets); ++run) {
      const double* factors = scales + run * runs;
      if (runs < count) {
        for (std::int64_t j = 0, i = 0; j < runs; i = inner.ends[j++]) {
          for (; i < inner.ends[j]; i += kLanes) {
            Store(Splat(factors[j]), spread + i);
          }
        }
        factors = spread;
      }
      for (; o < outer.ends[run]; ++o) {
        double* row = tile + o * stride;
        std::int64_t i = 0;
        for (; i + kLanes <= count; i += kLanes) {
          Store(Load(row + i) * Load(factors + i), row + i);
        }
        for (; i < count; ++i) row[i] *= factors[i];
      }
    }
  });
}

}  // namespace

void ReadTile(const Problem& problem, const Operand& operand, Run fixed,
              Run outer, Run inner, std::int64_t stride, double* tile) {
  Buffers& buffers = ThreadBuffers();
  const Source& values = operand.values;
  ReadValues(problem, *values.tensor, (values.layout.*fixed.group)[fixed.begin],
             OffsetsOf(values, outer, buffers.outer),
             OffsetsOf(values, inner, buffers.inner), stride, tile);
  if (const Source& scales = operand.scales) {
    ApplyScales(problem, *scales.tensor,
                (scales.layout.*fixed.group)[fixed.begin],
                RunsOf(scales, outer, buffers.outer),
                RunsOf(scales, inner, buffers.inner), stride, tile);
  }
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
                RunsOf(scales, depths, buffers.inner), stride, tile);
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
