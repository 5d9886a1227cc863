// Shorthands for tests that run a program.

#ifndef MXREF_TESTS_INTERPRETER_EVALUATE_H_
#define MXREF_TESTS_INTERPRETER_EVALUATE_H_

#include <string_view>
#include <utility>
#include <vector>

#include "mxref/interpreter/program.h"
#include "tests/support/testing.h"  // IWYU pragma: export

namespace mxref::testing {

inline absl::StatusOr<std::vector<Tensor>> TryEvaluate(
    std::string_view text, std::vector<Tensor> inputs = {},
    const RunOptions& options = {}) {
  MXREF_ASSIGN_OR_RETURN(const Program program,
                         Program::Parse(text, {.file_name = "test"}));
  return program.Run(std::move(inputs), options);
}

// The values of each result.
using Rows = std::vector<std::vector<double>>;

inline Rows Evaluate(std::string_view text, std::vector<Tensor> inputs = {},
                     const RunOptions& options = {}) {
  Rows rows;
  for (const Tensor& x : Must(TryEvaluate(text, std::move(inputs), options))) {
    rows.push_back(Values(x));
  }
  return rows;
}

}  // namespace mxref::testing

#endif  // MXREF_TESTS_INTERPRETER_EVALUATE_H_
