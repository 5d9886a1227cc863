// Contract: chooses a path.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "mxref/numerics/contraction.h"
#include "numerics/contraction/exact_dot.h"
#include "numerics/contraction/kernels.h"
#include "numerics/contraction/paths.h"

namespace mxref {
namespace contraction {
namespace {

// Matrices of at most this many elements leave most of a GEMM's tile idle.
constexpr std::int64_t kSmallMatrix = 64;
constexpr std::int64_t kFewElements = 16;
constexpr std::int64_t kFewVectors = 4;
// Below these sizes, packing integers costs more than it saves.
constexpr std::int64_t kLeastIntegerSide = 48;
constexpr std::int64_t kLeastIntegerDepth = 96;

void SolveLargeBatches(const Problem& problem) {
  // Batches tend to be alike, so after one fails to suit, none is tried.
  std::atomic<bool> suits = true;
  const auto solve = [&](std::int64_t begin, std::int64_t end) {
    while (begin < end && suits && SolveInIntegers(problem, begin)) ++begin;
    if (begin == end) return;
    suits = false;
    SolveInF64(problem, begin, end - begin);
  };
  // A thread takes whole batches if there are enough, and they pack small.
  const std::int64_t threads = problem.execution.thread_count();
  const std::int64_t packed =
      (problem.rows() + problem.columns()) * problem.depth();
  if (problem.batches() >= 2 * threads && packed * threads < (16 << 20)) {
    ParallelFor(problem.execution, problem.batches(), 1, solve);
  } else {
    solve(0, problem.batches());
  }
}

bool IsAllComplex(const Contraction& contraction) {
  const auto is_complex = [](const ScaledTensor& operand) {
    return operand.values.element_type().is_complex() && !operand.scale;
  };
  return is_complex(contraction.lhs) && is_complex(contraction.rhs) &&
         (!contraction.accumulator ||
          contraction.accumulator->element_type().is_complex());
}

// The same sums over real tensors. The lhs contracts over its two parts, and
// each x + iy of the rhs becomes the matrix [[x, y], [-y, x]].
absl::StatusOr<Contraction> InParts(const Contraction& complex) {
  const Tensor& rhs = complex.rhs.values;
  const FloatFormat format = rhs.element_type().format();
  Shape shape = rhs.shape();
  shape.insert(shape.end(), {2, 2});
  MXREF_ASSIGN_OR_RETURN(Tensor matrices, Tensor::Uninitialized(format, shape));
  for (std::int64_t i = 0; i < rhs.size(); ++i) {
    const std::uint64_t x = rhs.GetCode(2 * i);
    const std::uint64_t y = rhs.GetCode(2 * i + 1);
    std::int64_t position = 4 * i;
    for (const std::uint64_t code : {x, y, y ^ format.sign_mask(), x}) {
      matrices.SetCode(position++, code);
    }
  }
  Contraction real = complex;
  MXREF_ASSIGN_OR_RETURN(real.lhs.values, PartsOf(complex.lhs.values));
  real.rhs.values = std::move(matrices);
  real.dimensions.lhs_contracting.push_back(complex.lhs.values.rank());
  real.dimensions.rhs_contracting.push_back(rhs.rank());
  real.result_type = complex.result_type.format();
  if (complex.accumulator) {
    MXREF_ASSIGN_OR_RETURN(real.accumulator, PartsOf(*complex.accumulator));
  }
  if (complex.accumulator_type) {
    real.accumulator_type = complex.accumulator_type->format();
  }
  return real;
}

}  // namespace

void Solve(const Problem& problem) {
  if (problem.result->size() == 0) return;
  const DefaultFloatEnvironment environment;
  const std::int64_t area = problem.rows() * problem.columns();
  const std::int64_t side = std::min(problem.rows(), problem.columns());
  if (problem.batches() * area <= kFewElements) {
    ComputeFewElements(problem);
  } else if (area <= kSmallMatrix && problem.batches() >= kLanes) {
    SolveSmallBatches(problem);
  } else if (side <= kFewVectors && problem.has_exact_products()) {
    SolveThin(problem);
  } else if (side >= kLeastIntegerSide &&
             problem.depth() >= kLeastIntegerDepth &&
             HasIntegerKernels(problem.execution.isa)) {
    SolveLargeBatches(problem);
  } else {
    SolveInF64(problem, 0, problem.batches());
  }
}

absl::StatusOr<Tensor> ContractCounting(const Contraction& contraction,
                                        const Execution& execution,
                                        PathCounts* counts) {
  MXREF_ASSIGN_OR_RETURN(Shape shape, ContractionShape(contraction));
  std::optional<Contraction> parts;
  if (IsAllComplex(contraction)) {
    MXREF_ASSIGN_OR_RETURN(parts, InParts(contraction));
  } else if (!IsProblem(contraction)) {
    if (counts != nullptr) ++(*counts)[static_cast<int>(Path::kPlain)];
    return ContractPlainly(contraction);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Uninitialized(contraction.result_type, shape));
  if (parts) shape.push_back(2);
  Problem problem =
      ProblemOf(parts ? *parts : contraction, shape, result, execution);
  problem.counts = counts;
  Solve(problem);
  return result;
}

}  // namespace contraction

absl::StatusOr<Tensor> Contract(const Contraction& contraction,
                                const Execution& execution) {
  return contraction::ContractCounting(contraction, execution, nullptr);
}

}  // namespace mxref
