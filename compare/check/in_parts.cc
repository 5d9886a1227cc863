#include "compare/check/in_parts.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "compare/check/kernel.h"
#include "compare/check/part_chooser.h"
#include "compare/check/part_wording.h"
#include "compare/judge/screen.h"
#include "mxref/numerics/cpu_backend.h"

namespace mxref::check {
namespace {

using judge::Tiling;
using tape::Boxes;
using verdict::Ruling;

// In the units of tape::WorkOf. Judging this much at once takes some seconds.
constexpr double kLargeWork = 4e7;
// A tile is judged too if its squared error is so many times the sample's.
constexpr double kNoisier = 1.25;

// Some boxes of the results, as a subject of their own.
struct Part {
  Boxes boxes;
  tape::Tape slice;
  Repeatable computation;
  std::optional<Subject> subject;
  std::unique_ptr<judge::Judge> judge;
  Ruling ruling;
};

class Panel {
 public:
  explicit Panel(Subject& subject)
      : subject_(subject),
        options_(subject.options),
        tape_(subject.recording.tape),
        slicer_(tape_),
        count_(tape_.results.size()),
        suspects_(count_),
        reaches_(count_),
        loosest_(count_) {}

  absl::StatusOr<std::optional<Ruling>> Run() {
    Boxes all;
    for (const Tensor& x : subject_.actual) {
      all.emplace_back(Box::Whole(x.shape()));
      elements_ += x.size();
    }
    const double work = slicer_.CostOf(all).work;
    if (work < kLargeWork) return std::nullopt;
    chooser_.emplace(tape_, slicer_);
    const std::vector<Boxes> samples = chooser_->Samples(subject_.actual);
    if (slicer_.CostOf(samples[0]).work > work / 2) return std::nullopt;

    std::unique_ptr<Part> first;
    for (const Boxes& sample : samples) {
      MXREF_ASSIGN_OR_RETURN(first, Hear(sample, {.parts = PartsLike(sample)}));
      if (!first->ruling.verdict.inconclusive) break;
    }
    precision_ = first->ruling.verdict.precision;
    const Precision tightest = precision_.value_or(Precision::kF32);
    for (std::size_t r = 0; r < count_; ++r) {
      MXREF_RETURN_IF_ERROR(Consult(*first, r));
    }
    if (!first->ruling.is_wrong()) first->judge.reset();
    // The sample's rows may be far worse conditioned than others.
    for (const Boxes& sample : samples) {
      if (first->ruling.is_wrong() || sample == first->boxes) continue;
      MXREF_ASSIGN_OR_RETURN(const std::unique_ptr<Part> other,
                             Hear(sample, {.parts = PartsLike(sample),
                                           .elements_only = true,
                                           .tightest = tightest}));
      for (std::size_t r = 0; r < count_; ++r) {
        MXREF_RETURN_IF_ERROR(Consult(*other, r));
      }
    }
    for (std::size_t r = 0; r < count_; ++r) {
      MXREF_RETURN_IF_ERROR(Screen(r, reaches_[r]));
    }
    if (first->ruling.is_wrong()) return Condemn(*first);
    for (std::size_t r = 0; r < count_; ++r) {
      MXREF_ASSIGN_OR_RETURN(std::unique_ptr<Part> wrong,
                             HearNoisiest(r, *first->boxes[r]));
      if (!wrong) {
        MXREF_ASSIGN_OR_RETURN(wrong, HearSuspects(r, tightest));
      }
      if (wrong) return Condemn(*wrong);
    }
    first->ruling.verdict.precision = precision_;
    RestateRight(first->ruling);
    return std::move(first->ruling);
  }

 private:
  double PartsLike(const Boxes& boxes) const {
    std::int64_t elements = 0;
    for (const std::optional<Box>& box : boxes)
      elements += box ? box->size() : 0;
    return static_cast<double>(elements_) / static_cast<double>(elements);
  }

  absl::StatusOr<std::unique_ptr<Part>> Hear(const Boxes& boxes,
                                             const judge::Scope& scope) const {
    auto part = std::make_unique<Part>(Part{boxes});
    CpuBackend cpu(options_.execution);
    Backend& mover = options_.device != nullptr ? *options_.device : cpu;
    MXREF_ASSIGN_OR_RETURN(part->slice, slicer_.Slice(boxes, mover));
    MXREF_RETURN_IF_ERROR(FetchConstants(part->slice, mover));
    part->computation =
        [&slice = part->slice](
            Backend& backend,
            const Semantics&) -> absl::StatusOr<std::vector<Tensor>> {
      MXREF_ASSIGN_OR_RETURN(tape::Playback playback,
                             tape::Replay(slice, backend));
      return std::move(playback.results);
    };
    std::vector<Tensor> actual;
    for (std::size_t r = 0; r < count_; ++r) {
      const Tensor& whole = subject_.actual[r];
      MXREF_ASSIGN_OR_RETURN(
          actual.emplace_back(),
          boxes[r]
              ? Read(whole, boxes[r]->In(whole.shape()), options_.execution)
              : Tensor::Zeros(whole.element_type(), {0}));
    }
    // The host has a small part done before a card has been told about it.
    CheckOptions options = options_;
    if (slicer_.CostOf(boxes).work < kLargeWork) options.device = nullptr;
    MXREF_ASSIGN_OR_RETURN(Subject subject,
                           Subject::Of(part->computation, actual, options));
    part->subject.emplace(std::move(subject));
    MXREF_ASSIGN_OR_RETURN(part->judge, JudgeOf(*part->subject, scope));
    MXREF_ASSIGN_OR_RETURN(
        part->ruling, scope.elements_only ? part->judge->Decide()
                                          : Rule(*part->subject, *part->judge));
    return part;
  }

  // The whole judge on a tile that was picked for its errors. Null unless it is
  // wrong.
  absl::StatusOr<std::unique_ptr<Part>> HearTile(std::size_t result,
                                                 std::int64_t number) {
    const Boxes boxes =
        chooser_->WithCompanions(result, chooser_->ForJudge(result).At(number));
    MXREF_ASSIGN_OR_RETURN(
        std::unique_ptr<Part> part,
        Hear(boxes, {.parts = PartsLike(boxes), .is_picked = true}));
    if (part->ruling.is_wrong()) return part;
    precision_ = std::max(precision_, part->ruling.verdict.precision);
    return nullptr;
  }

  // Takes the part's model of the noise, if it is the first or much the least.
  absl::Status Consult(Part& part, std::size_t result) {
    const auto size = [](const judge::Reach& reach) {
      return reach.of_value + reach.of_row;
    };
    MXREF_ASSIGN_OR_RETURN(const judge::Reach reach,
                           part.judge->ReachOf(result));
    const double least = size(reaches_[result]);
    if (least > 0 && !(size(reach) > 0 && size(reach) < least / 3))
      return absl::OkStatus();
    reaches_[result] = reach;
    MXREF_ASSIGN_OR_RETURN(loosest_[result], part.judge->ReachOf(result, true));
    return absl::OkStatus();
  }

  absl::Status Screen(std::size_t result, const judge::Reach& reach) {
    const Tiling& tiling =
        chooser_->ForScreen(result, options_.device != nullptr);
    MXREF_ASSIGN_OR_RETURN(
        judge::Screening screening,
        judge::Screen(tape_, slicer_, result, tiling, subject_.actual[result],
                      reach, options_));
    Tensor& golden = subject_.recording.results[result];
    if (golden.is_absent()) golden = std::move(screening.expected);
    suspects_[result] = std::move(screening.suspects);
    reaches_[result] = reach;
    return absl::OkStatus();
  }

  // A subtle fault may keep to one head or one stretch of rows.
  absl::StatusOr<std::unique_ptr<Part>> HearNoisiest(std::size_t result,
                                                     const Box& sample) {
    const Tensor& actual = subject_.actual[result];
    if (!actual.element_type().is_float()) return nullptr;
    const Tiling& tiling = chooser_->ForJudge(result);
    MXREF_ASSIGN_OR_RETURN(
        const judge::Row errors,
        judge::RelativeErrors(tiling, actual, subject_.golden()[result],
                              reaches_[result], options_.execution));
    const auto worst = std::ranges::max_element(errors);
    Index last = IndexIn(sample, sample.shape);
    for (std::int64_t& i : last) --i;
    if (*worst <= kNoisier * errors[tiling.NumberOf(last)]) return nullptr;
    return HearTile(result, worst - errors.begin());
  }

  std::vector<Box> CoverSuspects(std::size_t result) const {
    if (!suspects_[result]) return {};
    return chooser_->Cover(result, *suspects_[result]);
  }

  // The first tile that is wrong where the screen suspected, if there is one.
  absl::StatusOr<std::unique_ptr<Part>> HearSuspects(std::size_t result,
                                                     Precision tightest) {
    constexpr std::size_t kPatience = 4;
    std::vector<Box> boxes = CoverSuspects(result);
    const judge::Reach& loose = loosest_[result];
    // Many suspects of whom the first are innocent show that the sample's grade
    // is too tight for the rest.
    if (boxes.size() > 2 * kPatience && loose != reaches_[result]) {
      MXREF_ASSIGN_OR_RETURN(
          std::unique_ptr<Part> wrong,
          HearBoxes(result, std::span(boxes).first(kPatience), tightest));
      if (wrong) return wrong;
      MXREF_RETURN_IF_ERROR(Screen(result, loose));
      boxes = CoverSuspects(result);
    }
    return HearBoxes(result, boxes, tightest);
  }

  absl::StatusOr<std::unique_ptr<Part>> HearBoxes(
      std::size_t result, std::span<const Box> suspected, Precision tightest) {
    for (const Box& box : suspected) {
      const Boxes boxes = chooser_->WithCompanions(result, box);
      MXREF_ASSIGN_OR_RETURN(const std::unique_ptr<Part> part,
                             Hear(boxes, {.parts = PartsLike(boxes),
                                          .elements_only = true,
                                          .tightest = tightest}));
      std::set<std::pair<int, std::int64_t>> tiles;
      if (part->ruling.is_wrong()) {
        for (const WrongElement& worst : part->ruling.verdict.worst) {
          tiles.emplace(
              worst.result,
              chooser_->ForJudge(worst.result)
                  .NumberOf(IndexIn(*boxes[worst.result], worst.index)));
        }
      } else if (part->ruling.verdict.precision > precision_) {
        // Only beside its neighbours does a row show whether it is a stray.
        tiles.emplace(result, chooser_->ForJudge(result).NumberOf(box.origin));
      }
      for (const auto& [r, number] : tiles) {
        MXREF_ASSIGN_OR_RETURN(std::unique_ptr<Part> wrong,
                               HearTile(r, number));
        if (wrong) return wrong;
      }
      precision_ = std::max(precision_, part->ruling.verdict.precision);
      MXREF_ASSIGN_OR_RETURN(const Tensor no, Tensor::Zeros(kBool, {}));
      MXREF_RETURN_IF_ERROR(Mark(*suspects_[result], box, no));
    }
    return nullptr;
  }

  static absl::Status Mark(Tensor& marks, const Box& box, const Tensor& part) {
    const View view = box.In(marks.shape());
    MXREF_ASSIGN_OR_RETURN(marks, Write(std::move(marks), part, view));
    return absl::OkStatus();
  }

  // The screen's guess at the wrong elements, given those of one part.
  absl::StatusOr<Tensor> MarksAround(std::size_t result, const Tensor& judged) {
    constexpr double kFarther = 4;
    const std::int64_t count =
        std::ranges::count(judged.span<std::uint8_t>(), 1);
    judge::Reach reach = reaches_[result];
    if (count == 0 || reach.is_tied) suspects_[result].reset();
    // Innocent suspects could outnumber the elements that a rare fault spoils.
    if (suspects_[result] && 100 * count < judged.size() &&
        std::ranges::count(suspects_[result]->span<std::uint8_t>(), 1) >
            count) {
      reach.of_value *= std::max(kFarther, reach.misfit);
      reach.of_row *= std::max(kFarther, reach.misfit);
      MXREF_RETURN_IF_ERROR(Screen(result, reach));
    }
    if (suspects_[result]) return *std::move(suspects_[result]);
    return Tensor::Zeros(kBool, subject_.actual[result].shape());
  }

  absl::StatusOr<Ruling> Condemn(Part& part) {
    Ruling ruling = std::move(part.ruling);
    for (std::size_t r = 0; r < count_; ++r) {
      const Tensor judged = std::move(ruling.wrong[r]);
      MXREF_ASSIGN_OR_RETURN(ruling.wrong[r], MarksAround(r, judged));
      if (!part.boxes[r]) continue;
      MXREF_RETURN_IF_ERROR(Mark(ruling.wrong[r], *part.boxes[r], judged));
    }
    RestateWrong(part.boxes, ruling);
    using Rival = judge::Judge::Rival;
    part.judge->BlameUnwrittenTiles(
        subject_.actual, subject_.golden(),
        ruling.verdict.cause ? Rival::kFull : Rival::kNone, ruling);
    return ruling;
  }

  Subject& subject_;
  const CheckOptions& options_;
  const tape::Tape& tape_;
  tape::Slicer slicer_;
  std::size_t count_;
  std::int64_t elements_ = 0;
  std::optional<PartChooser> chooser_;  // Only a large subject pays for one.
  // For each result.
  std::vector<std::optional<Tensor>> suspects_;
  std::vector<judge::Reach> reaches_;
  std::vector<judge::Reach> loosest_;   // At the loosest grade.
  std::optional<Precision> precision_;  // The loosest that a part needed.
};

}  // namespace

absl::StatusOr<std::optional<Ruling>> JudgeInParts(Subject& subject) {
  if (subject.form != Subject::Form::kKernel ||
      !tape::Slicer::CanSlice(subject.recording.tape)) {
    return std::nullopt;
  }
  return Panel(subject).Run();
}

}  // namespace mxref::check
