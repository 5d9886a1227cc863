#include "compare/judge/row_scale.h"

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mxref/numerics/cpu_backend.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

TEST(RowScale, TheLoopAndTheStepsLeaveOutTheSameValues) {
  const Tensor sizes = Floats(kF64, {4, 4},
                              {1, 2, 3, 1e9,         //
                               0.1, 0.1, 0.1, 0.1,   //
                               NAN, INFINITY, 1, 7,  //
                               0, 0, 0, 0});
  const std::vector<double> expected = {2, 0.1, 1, 0};
  const tape::Tape given{.steps = {{tape::Constant{sizes}, {}, sizes.type()}},
                         .results = {0},
                         .sites = std::make_shared<std::vector<tape::Site>>(1)};
  tape::Rewriter out(given);
  const tape::Tape steps = out.Rewrite(given.results, [&](tape::ValueId id) {
    return judge::ScalesOfRows(out, out.Before(id));
  });
  CpuBackend cpu;
  const Tensor scales = Must(tape::Replay(steps, cpu)).results[0];
  for (std::int64_t row = 0; row < 4; ++row) {
    EXPECT_DOUBLE_EQ(scales.GetDouble(row), expected[row]);
    EXPECT_DOUBLE_EQ(
        judge::ScaleOfRow(sizes.span<double>().subspan(4 * row, 4)),
        expected[row]);
  }
}

}  // namespace
}  // namespace mxref::testing
