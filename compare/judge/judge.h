// Judges the output of a whole kernel, by the errors that correct runs of its
// program make on the same inputs. docs/check.md explains the method.

#ifndef MXREF_COMPARE_JUDGE_JUDGE_H_
#define MXREF_COMPARE_JUDGE_JUDGE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compare/judge/locate.h"
#include "compare/judge/screen.h"
#include "compare/verdict/ruling.h"

namespace mxref::judge {

inline constexpr char kWithinNoise[] =
    "every element is within the noise of correct kernels, and the errors "
    "point to no fault";

class Judge {
 public:
  // `recording` and `actual` must outlive it.
  static absl::StatusOr<std::unique_ptr<Judge>> Create(
      Computation computation, const tape::Recording& recording,
      std::span<const Tensor> actual, const CheckOptions& options,
      const Scope& scope);

  // Says whether the output is right, but not why it is wrong.
  absl::StatusOr<verdict::Ruling> Decide();
  // Adds the cause and the suspects to a ruling that it is wrong.
  absl::Status Diagnose(const std::vector<Rerun>& reruns,
                        verdict::Ruling& ruling);
  // At the grade that Decide accepted, unless none was or the `loosest` is
  // wanted.
  absl::StatusOr<Reach> ReachOf(std::size_t result, bool loosest = false);
  // How much of the error another fault explains.
  enum class Rival : std::uint8_t { kNone, kPartial, kFull };
  // Names the cause "tile-unwritten", if the wrong elements show it and no
  // rival is likelier. The results may be those that this judge has a part of.
  bool BlameUnwrittenTiles(std::span<const Tensor> actual,
                           std::span<const Tensor> golden, Rival rival,
                           verdict::Ruling& ruling) const;

 private:
  struct Rung {
    Allowance allowance;
    NoisePlan plan;
    std::unique_ptr<Exam> exam = nullptr;  // Made when it is first needed.
  };
  // How the output did on one rung.
  struct Attempt {
    const Exam* exam;
    Findings findings;
    Positions outliers;
  };

  Judge(Reference reference, std::span<const Tensor> actual,
        std::span<const Tensor> golden, CheckOptions options);

  absl::Status BuildLadder();
  absl::StatusOr<const Exam*> ExamOf(Rung& rung);
  bool IsGolden() const;
  Positions FindOutliers(const Exam& exam) const;
  // Evidence that an output which passes `loose` is a faulty one of `tight`.
  bool HasStrays(const Attempt& tight, const Exam& loose);
  bool FitsAsMutant(const Attempt& tight, const Exam& loose) const;

  absl::Status Accept(std::size_t rung, verdict::Ruling& ruling);
  // Why the exam is too weak to pass anything, if it is.
  std::optional<std::string> Weakness(
      const Exam& exam, std::vector<std::optional<double>>& sensitivity) const;
  absl::Status Reject(const Attempt& attempt, verdict::Ruling& ruling);
  absl::Status Blame(const Exam& exam, verdict::Ruling& ruling) const;
  // The last op that computes a result.
  Suspect MakerOf(std::size_t result, std::string fault) const;

  Reference reference_;
  Groups groups_;
  std::span<const Tensor> tensors_;
  std::span<const Tensor> golden_;
  CheckOptions options_;
  Row actual_;
  Row sampled_;
  std::vector<Probe> probes_;
  std::vector<Rung> ladder_;
  std::optional<std::size_t> accepted_;  // The rung.
  Positions outliers_;                   // That the verdict blames.
};

}  // namespace mxref::judge

#endif  // MXREF_COMPARE_JUDGE_JUDGE_H_
