#include "workflows/recipes/survey.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>

#include "workflows/recipes/cross_surveyor.h"
#include "workflows/recipes/surveyor.h"

namespace mxref::recipes {
namespace {

absl::StatusOr<Survey> Blank(const Program& program,
                             const std::vector<Tensor>& inputs,
                             const InputOptions& options) {
  Survey survey;
  std::int64_t next = 1;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const ElementType& type = inputs[i].element_type();
    const Port::Role role = program.arguments()[i].role;
    survey.arguments.push_back(
        {.element = type,
         .count = inputs[i].size(),
         .first = static_cast<Id>(next),
         .is_free = (type.is_float() || type.is_integer()) &&
                    role != Port::Role::kIndex && !options.values.contains(i),
         .is_scale = role == Port::Role::kScale});
    // An integer may turn out to pack several floats, of four bits at least.
    next += inputs[i].size() * (type.is_integer() ? 2 * type.bytes() : 1);
    if (next > std::numeric_limits<Id>::max()) {
      return OverLimit(
          "the arguments have too many elements to follow; use --recipe "
          "gaussian");
    }
  }
  return survey;
}

absl::StatusOr<std::vector<Tensor>> Numbered(std::vector<Tensor> inputs,
                                             const Survey& survey) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Argument& argument = survey.arguments[i];
    if (!argument.is_free) continue;
    MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(argument.count));
    for (std::int64_t k = 0; k < argument.count; ++k) {
      words.Set(k, argument.first + k);
    }
    MXREF_ASSIGN_OR_RETURN(inputs[i], words.AttachTo(inputs[i]));
  }
  return inputs;
}

}  // namespace

std::vector<Line> Survey::Lines() const {
  // Sum, side, depth and element.
  std::vector<std::tuple<std::int32_t, Side, std::int32_t, Id>> terms;
  for (const Argument& argument : arguments) {
    if (argument.is_tangled || argument.is_scale) continue;
    Id id = argument.first;
    for (const Place& place : argument.places) {
      const Side side = place.is_factor() ? place.side : Side::kAdded;
      if (place.sum >= 0) terms.emplace_back(place.sum, side, place.depth, id);
      ++id;
    }
  }
  std::ranges::sort(terms);
  std::vector<Line> lines;
  std::int32_t last = -1;
  for (const auto& [number, side, depth, id] : terms) {
    if (std::exchange(last, number) != number || lines.back().side != side) {
      if (!lines.empty() && lines.back().ids.size() < 2) lines.pop_back();
      const Sum& sum = sums[number];
      const Id other = side == Side::kAdded ? 0 : sum.leads[side == Side::kLhs];
      const bool is_usable =
          other != 0 && !Of(other).is_tangled && !Of(other).is_scale;
      lines.push_back({.side = side,
                       .partner = is_usable ? NumberOf(other) : kNoArgument,
                       .precision = sum.precision});
    }
    lines.back().ids.push_back(id);
  }
  if (!lines.empty() && lines.back().ids.size() < 2) lines.pop_back();
  return lines;
}

absl::StatusOr<Survey> MakeSurvey(const Program& program,
                                  const std::vector<Tensor>& inputs,
                                  const InputOptions& options) {
  Surveyor::Mistakes mistakes;
  while (true) {
    const std::size_t known_mistakes = mistakes.size();
    MXREF_ASSIGN_OR_RETURN(Survey survey, Blank(program, inputs, options));
    MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> numbered,
                           Numbered(inputs, survey));
    const std::unique_ptr<Surveyor> surveyor =
        options.recipe == Recipe::kRealistic
            ? std::make_unique<CrossSurveyor>(survey, mistakes, options)
            : std::make_unique<Surveyor>(survey, mistakes, options);
    const RunOptions& run = options.run;
    const absl::StatusOr<std::vector<Tensor>> results =
        program.Run(std::move(numbered), {.backend = surveyor.get(),
                                          .grid = run.grid,
                                          .max_iterations = run.max_iterations,
                                          .max_depth = run.max_depth,
                                          .watch_memory = false});
    if (absl::IsCancelled(results.status())) return survey;
    MXREF_RETURN_IF_ERROR(results.status());
    if (mistakes.size() > known_mistakes) continue;
    surveyor->Finish(*results);
    return survey;
  }
}

}  // namespace mxref::recipes
