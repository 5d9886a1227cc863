#include "tests/support/faults.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/target.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

std::int64_t Pick(std::mt19937& random, int low, int high) {
  return low + random() % (high - low + 1);
}

void Misread(const std::string& fault, ScaledTensor& operand,
             std::mt19937& random) {
  const Tensor values = operand.values;
  const std::int64_t depth = values.shape()[1];
  const std::int64_t kept = depth - Pick(random, 1, 40);
  operand.values = Must(Tensor::Zeros(
      fault == "format-confusion" ? kF8E5M2 : values.element_type(),
      values.shape()));
  for (std::int64_t i = 0; i < values.size(); ++i) {
    if (fault == "k-tail-dropped" && i % depth >= kept) continue;
    operand.values.SetCode(i,
                           values.GetCode(fault == "nibble-order" ? i ^ 1 : i));
  }
  if (!operand.scale) return;
  const Tensor scale = *operand.scale;
  const std::int64_t blocks = scale.shape()[1];
  operand.scale = Must(scale.Clone());
  for (std::int64_t i = 0; i < scale.size(); ++i) {
    const std::int64_t transposed = i % blocks * scale.shape()[0] + i / blocks;
    if (fault == "scales-ignored") {
      operand.scale->SetCode(i, 127);
    } else if (fault == "scale-bias") {
      operand.scale->SetCode(i, scale.GetCode(i) + 1);
    } else if (fault == "scale-layout") {
      operand.scale->SetCode(i, scale.GetCode(transposed));
    }
  }
}

Tensor NarrowSums(const Contraction& dot, std::int64_t step) {
  const std::int64_t depth = dot.lhs.values.shape()[1];
  const std::int64_t columns = dot.rhs.values.shape()[0];
  const std::vector<double> a = Values(dot.lhs.values);
  const std::vector<double> b = Values(dot.rhs.values);
  Tensor sums =
      Must(Tensor::Zeros(kBF16, {dot.lhs.values.shape()[0], columns}));
  for (std::int64_t i = 0; i < sums.size(); ++i) {
    for (std::int64_t first = 0; first < depth; first += step) {
      double sum = sums.GetDouble(i);
      for (std::int64_t k = first; k < std::min(first + step, depth); ++k) {
        sum += a[i / columns * depth + k] * b[i % columns * depth + k];
      }
      sums.SetDouble(i, sum);
    }
  }
  return Must(Convert(sums, dot.result_type));
}

}  // namespace

Tensor FaultyOutput(const Contraction& dot, const std::string& fault,
                    std::mt19937& random) {
  Contraction faulty = dot;
  Misread(fault, Pick(random, 0, 1) == 0 ? faulty.lhs : faulty.rhs, random);
  if (fault == "narrow-accumulator") {
    return NarrowSums(dot, 32 * Pick(random, 1, 2));
  }
  if (fault == "output-truncated") faulty.result_type = kF32;
  Target h100 = Must(Target::Named("h100"));
  h100.slice_k = 32 * Pick(random, 0, 4);
  Tensor sums = Must(ContractOn(h100, faulty));
  const Tensor right = Must(sums.Clone());
  const std::int64_t rows = sums.shape()[0];
  const std::int64_t columns = sums.shape()[1];
  for (std::int64_t i = 0; i < sums.size(); ++i) {
    if (fault == "output-truncated") {
      sums.SetCode(i, right.GetCode(i) & 0xffff0000);
    } else if (fault == "output-transposed") {
      sums.SetCode(i % columns * rows + i / columns, right.GetCode(i));
    } else if (fault == "tile-unwritten" && i / columns / 8 == 1 &&
               i % columns / 16 == 1) {
      sums.SetCode(i, right.GetCode(i * 7 % 101));
    }
  }
  return Must(Convert(sums, dot.result_type));
}

}  // namespace mxref::testing
