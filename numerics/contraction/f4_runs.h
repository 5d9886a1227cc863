// The f64 GEMM's products for two f4E2M1FN operands, whatever their scales. A
// run that shares its scales is summed in integers, and only that sum is
// scaled.

#ifndef MXREF_NUMERICS_CONTRACTION_F4_RUNS_H_
#define MXREF_NUMERICS_CONTRACTION_F4_RUNS_H_

#include <cstdint>

#include "numerics/contraction/kernels.h"
#include "numerics/contraction/problem.h"
#include "numerics/contraction/proof.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {

// A piece of some rows of an operand, in runs of Problem::exact_run().
class F4Runs {
 public:
  static bool Suit(const Problem& problem);

  // `operand` is problem.lhs or problem.rhs itself, and `depths` starts a run.
  // Adds the rows to `summaries` if there are any.
  void Pack(const Problem& problem, const Operand& operand, std::int64_t batch,
            Run rows, Run depths, RowSummaries* summaries);

  // Adds the products with `rhs` to the sums, as MultiplyFloats does.
  void Multiply(Isa isa, const F4Runs& rhs, const Sums& sums) const;

  struct Panels {
    std::int64_t rows;  // Padded to whole panels.
    std::int64_t runs;
    std::int64_t run_words;
    std::int32_t* words;
    // For each run and then each row: the value of the integer 1, and what
    // cancels the bias of the rhs in a product with this run.
    double* units;
    std::int32_t* starts;
  };

 private:
  Panels panels_ = {};
  Scratch<std::uint8_t> codes_;
  Scratch<std::int32_t> integers_;
  Scratch<double> units_;
};

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_F4_RUNS_H_
