#include "compare/check/sample.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "compare/bounds/sums.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/internal/contraction_layout.h"

namespace mxref::check {
namespace {

template <int kBytes>
void CopyRow(const std::byte* from, const Positions& offsets, std::byte* to) {
  for (const std::int64_t offset : offsets) {
    std::memcpy(to, from + offset * kBytes, kBytes);
    to += kBytes;
  }
}

// The elements at starts[i] + offsets[j].
absl::StatusOr<Tensor> Gather(const Tensor& x, const Positions& starts,
                              const Positions& offsets, Shape shape) {
  MXREF_ASSIGN_OR_RETURN(
      Tensor result, Tensor::Uninitialized(x.element_type(), std::move(shape)));
  const int bytes = x.element_type().bytes();
  const auto copy = bytes == 1   ? CopyRow<1>
                    : bytes == 2 ? CopyRow<2>
                    : bytes == 4 ? CopyRow<4>
                                 : CopyRow<8>;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    copy(x.data() + starts[i] * bytes, offsets,
         result.mutable_data() + i * offsets.size() * bytes);
  }
  return result;
}

// The length of the runs of equal offsets, or 1 if they are irregular.
std::int64_t BlockOf(const Positions& offsets) {
  std::size_t block = 1;
  while (block < offsets.size() && offsets[block] == offsets[0]) ++block;
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    if (offsets[k] != offsets[k - k % block]) return 1;
  }
  return static_cast<std::int64_t>(block);
}

absl::StatusOr<ScaledTensor> RestrictOperand(
    const ScaledTensor& operand, const OperandLayout& layout,
    const Positions& batches, const Positions& rows, std::int64_t begin,
    std::int64_t end, const Tensor* known) {
  const auto gather = [&](const Tensor& x, const MatrixLayout& matrix,
                          const Positions& offsets) {
    Positions starts;
    for (const std::int64_t batch : batches) {
      for (const std::int64_t row : rows) {
        starts.push_back(matrix.batch[batch] + matrix.row[row]);
      }
    }
    return Gather(x, starts, offsets,
                  {std::ssize(batches), std::ssize(rows), std::ssize(offsets)});
  };
  Positions offsets(end - begin);
  ScaledTensor result{.scale = operand.scale};
  if (known != nullptr) {
    result.values = *known;
  } else {
    layout.values.depth.Fill(begin, end - begin, offsets.data());
    MXREF_ASSIGN_OR_RETURN(result.values,
                           gather(operand.values, layout.values, offsets));
  }
  if (!operand.scale || operand.scale->rank() == 0) return result;

  layout.scales.depth.Fill(begin, end - begin, offsets.data());
  const std::int64_t block = BlockOf(offsets);
  Positions firsts;
  for (std::size_t k = 0; k < offsets.size(); k += block) {
    firsts.push_back(offsets[k]);
  }
  MXREF_ASSIGN_OR_RETURN(result.scale,
                         gather(*operand.scale, layout.scales, firsts));
  result.block = {1, 1, block};
  return result;
}

Sample Combine(const ContractionLayout& layout, Sample sample) {
  for (const std::int64_t batch : sample.batches) {
    for (const std::int64_t row : sample.rows) {
      for (const std::int64_t column : sample.columns) {
        sample.outputs.push_back(layout.ResultAt(batch, row, column));
      }
    }
  }
  return sample;
}

}  // namespace

Positions Spread(std::int64_t size, std::int64_t count, Positions also) {
  count = std::min(count, size);
  for (std::int64_t i = 0; i < count; ++i) {
    // A varying place in each stretch, so as not to keep step with tiles.
    const std::int64_t first = i * size / count;
    also.push_back(first + i * 37 % ((i + 1) * size / count - first));
  }
  std::ranges::sort(also);
  also.erase(std::unique(also.begin(), also.end()), also.end());
  return also;
}

Sample Sample::Of(const Contraction& contraction, std::int64_t side,
                  std::span<const std::int64_t> focus) {
  const ContractionLayout layout = LayoutOf(contraction);
  Sample sample;
  for (const std::int64_t position : focus) {
    sample.batches.push_back(position / layout.columns() / layout.rows());
    sample.rows.push_back(position / layout.columns() % layout.rows());
    sample.columns.push_back(position % layout.columns());
  }
  // What a short axis leaves over goes to the others.
  const std::int64_t area = side * side;
  const std::int64_t columns =
      std::min(layout.columns(), area / std::min(layout.rows(), side));
  const std::int64_t rows = std::min(layout.rows(), area / columns);
  sample.batches =
      Spread(layout.batches(), std::max<std::int64_t>(area / rows / columns, 2),
             sample.batches);
  sample.rows = Spread(layout.rows(), rows, sample.rows);
  sample.columns = Spread(layout.columns(), columns, sample.columns);
  return Combine(layout, std::move(sample));
}

Sample Sample::Whole(const Contraction& contraction) {
  const ContractionLayout layout = LayoutOf(contraction);
  return Combine(layout, {Spread(layout.batches(), layout.batches()),
                          Spread(layout.rows(), layout.rows()),
                          Spread(layout.columns(), layout.columns())});
}

absl::StatusOr<Contraction> Restrict(const Contraction& contraction,
                                     const Sample& sample, std::int64_t begin,
                                     std::int64_t end, KnownValues known) {
  MXREF_ASSIGN_OR_RETURN(const Shape whole, ContractionShape(contraction));
  const ContractionLayout layout = LayoutOf(contraction);
  Contraction part = contraction;
  part.dimensions = {{0}, {0}, {2}, {2}};
  MXREF_ASSIGN_OR_RETURN(
      part.lhs, RestrictOperand(contraction.lhs, layout.lhs, sample.batches,
                                sample.rows, begin, end, known.lhs));
  MXREF_ASSIGN_OR_RETURN(
      part.rhs, RestrictOperand(contraction.rhs, layout.rhs, sample.batches,
                                sample.columns, begin, end, known.rhs));
  for (std::optional<Tensor>* term :
       {&part.accumulator, &part.epilogue.addend, &part.epilogue.bias}) {
    if (!*term) continue;
    const OffsetMap map = BroadcastOffsets((*term)->shape(), whole);
    Positions offsets = sample.outputs;
    for (std::int64_t& offset : offsets) offset = map[offset];
    MXREF_ASSIGN_OR_RETURN(
        *term, Gather(**term, {0}, offsets,
                      {std::ssize(sample.batches), std::ssize(sample.rows),
                       std::ssize(sample.columns)}));
  }
  return part;
}

absl::StatusOr<Contraction> Restrict(const Contraction& contraction,
                                     const Sample& sample, KnownValues known) {
  return Restrict(contraction, sample, 0, bounds::DepthOf(contraction), known);
}

std::vector<double> ValuesAt(const Tensor& x, const Positions& positions) {
  std::vector<double> values;
  values.reserve(positions.size());
  for (const std::int64_t i : positions) values.push_back(x.GetDouble(i));
  return values;
}

absl::StatusOr<std::vector<double>> ValuesOf(const Tensor& x) {
  MXREF_ASSIGN_OR_RETURN(const Tensor wide,
                         Convert(x, kF64, {}, {.threads = 1}));
  const std::span<const double> values = wide.span<double>();
  return std::vector<double>(values.begin(), values.end());
}

absl::StatusOr<std::vector<double>> Dequantized(const ScaledTensor& operand) {
  MXREF_ASSIGN_OR_RETURN(std::vector<double> values, ValuesOf(operand.values));
  if (!operand.scale) return values;
  MXREF_ASSIGN_OR_RETURN(const auto scales, ValuesOf(*operand.scale));
  const MatrixLayout layout = LayoutOf(operand, {0}, {2}).scales;
  std::size_t i = 0;
  do {
    const std::int64_t row = i / layout.depth.size();
    values[i] *=
        scales[layout.At(row / layout.row.size(), row % layout.row.size(),
                         i % layout.depth.size())];
  } while (++i < values.size());
  return values;
}

}  // namespace mxref::check
