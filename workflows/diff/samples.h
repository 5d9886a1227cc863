// Whole inputs, for programs whose elements cannot be swept one by one.

#ifndef MXREF_WORKFLOWS_DIFF_SAMPLES_H_
#define MXREF_WORKFLOWS_DIFF_SAMPLES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "mxref/workflows/diff.h"

namespace mxref::diff {

class InputSamples {
 public:
  // `program` and `options` must outlive the result.
  static absl::StatusOr<InputSamples> Make(const Program& program,
                                           const DiffOptions& options);

  // Ordinary inputs, which any program should accept.
  const std::vector<Tensor>& model() const { return model_; }

  // Whether inputs of other sizes are possible.
  bool has_open_sizes() const { return has_open_sizes_; }

  std::int64_t count() const { return count_; }
  // Whether the samples are all the inputs that there are.
  bool are_all() const { return are_all_; }
  // Otherwise they take turns: seeded data, that with a few boundary values in
  // it, and boundary values alone.
  absl::StatusOr<std::vector<Tensor>> Get(std::int64_t sample) const;
  std::string Name(std::int64_t sample) const;

 private:
  InputSamples(const Program& program, const DiffOptions& options)
      : program_(program), options_(options) {}

  bool IsAllBoundaries(std::int64_t sample) const;
  absl::StatusOr<std::vector<Tensor>> Seeded(std::int64_t sample) const;
  absl::StatusOr<std::vector<Tensor>> FromBits(std::uint64_t bits) const;

  const Program& program_;
  const DiffOptions& options_;
  std::vector<Tensor> model_;
  // For each argument; empty for one that may be an index or a size.
  std::vector<std::vector<std::uint64_t>> boundaries_;
  std::int64_t count_ = 1;
  bool are_all_ = false;
  bool has_open_sizes_ = false;
};

}  // namespace mxref::diff

#endif  // MXREF_WORKFLOWS_DIFF_SAMPLES_H_
