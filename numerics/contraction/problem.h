// A contraction as the tuned paths see it: a batch of real matrix products,
// whose operands, scaled, are all f64 values.

#ifndef MXREF_NUMERICS_CONTRACTION_PROBLEM_H_
#define MXREF_NUMERICS_CONTRACTION_PROBLEM_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "mxref/numerics/contraction.h"
#include "mxref/numerics/internal/contraction_layout.h"
#include "mxref/numerics/rounding.h"

namespace mxref::contraction {

// The ways to a result, which tests count to see that each is taken.
enum class Path : std::uint8_t {
  kInt8,
  kInt16,
  kF4Codes,
  kRemainder,
  kF64,
  kLevels,
  kLevelsOfRuns,
  kF4Runs,
  kSmallBatches,
  kThin,
  kExactDot,
  kPlain,
};
using PathCounts =
    std::array<std::atomic<std::int64_t>, static_cast<int>(Path::kPlain) + 1>;

// A real tensor and the way through it. It may be absent.
struct Source {
  const Tensor* tensor = nullptr;
  MatrixLayout layout = {};

  explicit operator bool() const { return tensor != nullptr; }
};

struct Operand {
  Source values;
  Source scales = {};
};

struct Element {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;
};

// Some rows and columns of some batches of the result.
struct Block {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t batches = 1;

  std::int64_t size() const { return batches * rows * columns; }
  Element At(std::int64_t index) const {
    return {batch + index / columns / rows, row + index / columns % rows,
            column + index % columns};
  }
};

struct Problem {
  Operand lhs;
  Operand rhs;
  // In these three, a layout's depth is the result's column.
  Source accumulator = {};
  Source addend = {};
  Source bias = {};
  std::optional<Unrounded> alpha = std::nullopt;
  std::optional<Unrounded> beta = std::nullopt;
  std::optional<Unrounded> output_scale = std::nullopt;
  bool relu = false;
  std::optional<ElementType> accumulator_type = std::nullopt;
  // A complex result counts as its parts.
  Tensor* result = nullptr;
  Policy policy = {};
  Execution execution = {};
  PathCounts* counts = nullptr;

  std::int64_t batches() const { return lhs.values.layout.batch.size(); }
  std::int64_t rows() const { return lhs.values.layout.row.size(); }
  std::int64_t columns() const { return rhs.values.layout.row.size(); }
  std::int64_t depth() const { return lhs.values.layout.depth.size(); }
  std::int64_t PositionOf(const Element& at) const {
    return (at.batch * rows() + at.row) * columns() + at.column;
  }

  ElementType result_type() const;
  // Whether every product of two operand values is an f64 value.
  bool has_exact_products() const;
  // A power of two, such that f64 adds up so many products exactly from any
  // multiple of it on, because they share their scales. 1 if none is known.
  std::int64_t exact_run() const;
  bool has_epilogue() const {
    return alpha || addend || bias || relu || output_scale;
  }

  void Count(Path path) const {
    if (counts != nullptr) ++(*counts)[static_cast<int>(path)];
  }
};

// Such an accumulator can be left out, since a sum starts from +0 anyway.
bool IsAllZero(const Tensor& tensor);

// Whether ProblemOf takes `contraction`, which ContractionShape has accepted.
bool IsProblem(const Contraction& contraction);

// It refers to the tensors of `contraction`, and writes to `result`.
Problem ProblemOf(const Contraction& contraction, const Shape& shape,
                  Tensor& result, const Execution& execution);

// The exact value of an element of a real tensor.
Unrounded ValueAt(const Tensor& tensor, std::int64_t position,
                  const Policy& policy);
Unrounded IntegerValue(const ElementType& type, std::uint64_t low_word);

// A complex tensor as a real one, with a last axis of size 2.
absl::StatusOr<Tensor> PartsOf(const Tensor& tensor);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_PROBLEM_H_
