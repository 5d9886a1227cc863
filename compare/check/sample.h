// Some outputs of a contraction, as a small contraction of their own.

#ifndef MXREF_COMPARE_CHECK_SAMPLE_H_
#define MXREF_COMPARE_CHECK_SAMPLE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "mxref/numerics/contraction.h"

namespace mxref::check {

using Positions = std::vector<std::int64_t>;

// `count` of the numbers below `size`, spread over them, and those of `also`.
Positions Spread(std::int64_t size, std::int64_t count, Positions also = {});

// Every combination of these batches, rows and columns.
struct Sample {
  Positions batches;
  Positions rows;
  Positions columns;
  Positions outputs;  // Their positions in the whole result.

  // About `side` squared outputs, those at `focus` among them.
  static Sample Of(const Contraction& contraction, std::int64_t side,
                   std::span<const std::int64_t> focus = {});
  static Sample Whole(const Contraction& contraction);
};

// What Restrict has already made of the values of each operand.
struct KnownValues {
  const Tensor* lhs = nullptr;
  const Tensor* rhs = nullptr;
};

// The terms from `begin` to `end` along K of those outputs. The operands are
// batch x row x depth, and the result batch x row x column.
absl::StatusOr<Contraction> Restrict(const Contraction& contraction,
                                     const Sample& sample, std::int64_t begin,
                                     std::int64_t end, KnownValues known = {});
absl::StatusOr<Contraction> Restrict(const Contraction& contraction,
                                     const Sample& sample,
                                     KnownValues known = {});

std::vector<double> ValuesAt(const Tensor& x, const Positions& positions);
absl::StatusOr<std::vector<double>> ValuesOf(const Tensor& x);
// Values times scales, of an operand that Restrict gave.
absl::StatusOr<std::vector<double>> Dequantized(const ScaledTensor& operand);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_SAMPLE_H_
