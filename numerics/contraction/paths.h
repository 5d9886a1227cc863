// The tuned ways to a whole result. docs/contraction.md tells why each is
// exact.

#ifndef MXREF_NUMERICS_CONTRACTION_PATHS_H_
#define MXREF_NUMERICS_CONTRACTION_PATHS_H_

#include <cstdint>
#include <vector>

#include "numerics/contraction/problem.h"
#include "numerics/contraction/proof.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {

// Contract, which also counts the paths that it takes.
absl::StatusOr<Tensor> ContractCounting(const Contraction& contraction,
                                        const Execution& execution,
                                        PathCounts* counts);

// Fills the result by the quickest of the paths below.
void Solve(const Problem& problem);

// One batch, by an int8 or int16 GEMM. False if its operands do not suit one,
// and some of the batch may then have been stored.
bool SolveInIntegers(const Problem& problem, std::int64_t batch);

// Some batches, by an f64 GEMM.
void SolveInF64(const Problem& problem, std::int64_t first_batch,
                std::int64_t batches);

// Calls `solve` on runs of at most `most_lanes` batches, on all threads.
void ShareOutBatches(const Problem& problem, std::int64_t most_lanes,
                     void (*solve)(const Problem& problem, Run batches));

// Many small matrices, a batch to each lane of a vector.
void SolveSmallBatches(const Problem& problem);

// Solve, for a problem whose every batch is one row times a row of ones.
void SolveSums(const Problem& problem);

// A matrix times a few vectors, on either side. Products must be exact.
void SolveThin(const Problem& problem);

// Computes the elements of one batch's `block` that a first pass has left
// `undecided`. The summaries are those of the block's rows and columns.
void Settle(const Problem& problem, const Block& block, const RowSummaries& lhs,
            const RowSummaries& rhs, std::vector<Element>& undecided);

// How many tasks of `products` products each are worth waking a thread for.
inline std::int64_t GrainFor(std::int64_t products) {
  return CeilDivide(std::int64_t{1} << 20, products + 1);
}

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_PATHS_H_
