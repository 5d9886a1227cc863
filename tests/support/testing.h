// Helpers that all tests share.

#ifndef MXREF_TESTS_SUPPORT_TESTING_H_
#define MXREF_TESTS_SUPPORT_TESTING_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref::testing {

// The value of `result`. An error fails the test, with its message.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}
void Must(const absl::Status& status);

// Holds for an error whose message contains `text`.
::testing::AssertionResult FailsWith(const absl::Status& status,
                                     std::string_view text);
template <typename T>
::testing::AssertionResult FailsWith(const absl::StatusOr<T>& result,
                                     std::string_view text) {
  return FailsWith(result.status(), text);
}

// Holds if types and bits are equal, with any NaN equal to any NaN.
::testing::AssertionResult SameBits(const Tensor& actual,
                                    const Tensor& expected);

Tensor Floats(ElementType type, Shape shape, const std::vector<double>& values);
Tensor Ints(ElementType type, Shape shape,
            const std::vector<std::int64_t>& values);
std::vector<double> Values(const Tensor& tensor);

// Uniformly random codes, NaN and Inf among them.
Tensor RandomCodes(ElementType type, Shape shape, std::uint64_t seed);

// Every instruction set of this CPU, on one thread and on three.
std::vector<Execution> AllExecutions();

// Whether MXREF_LONG_TESTS is set, which opts in to the long sweeps.
bool LongTestsEnabled();

// `relative`, from the root of the source tree.
std::string SourcePath(std::string_view relative);

// A fresh folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string Path(std::string_view name) const;
  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string FileContents(const std::string& path);

struct ProcessResult {
  int exit_code = 0;  // 128 plus the signal, if one ended it.
  std::string out;
  std::string err;
};

// Runs the built `mxref` program.
ProcessResult RunMxref(const std::vector<std::string>& arguments);

}  // namespace mxref::testing

#endif  // MXREF_TESTS_SUPPORT_TESTING_H_
