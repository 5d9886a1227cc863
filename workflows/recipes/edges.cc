// The values at which implementations part ways.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "mxref/numerics/format_order.h"
#include "mxref/numerics/rounding.h"
#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Edge {
  double value;
  // Whether it is meant to appear after scaling, in the type converted to.
  bool is_after_scaling = false;
  int steps = 0;  // Codes to move away from zero.
};

double LeastNormal(const ElementType& type) {
  return type.is_float() ? std::ldexp(1, type.format().min_exponent()) : 2;
}

// A small tensor gets only the first few.
void AddEdgesOfTarget(const FloatFormat& format, std::vector<Edge>& edges) {
  const double ulp = std::ldexp(1, -format.mantissa_bits);
  const double largest = LargestOf(format);
  const double limit = largest + std::ldexp(ulp / 2, format.max_exponent());
  const double least = SmallestOf(format);
  const double normal = LeastNormal(format);
  const double tie = 1 + ulp / 2;
  const double next_tie = format.mantissa_bits == 0 ? 3 : tie + ulp;
  for (const auto& [value, steps] :
       std::initializer_list<std::pair<double, int>>{{2 * largest, 0},
                                                     {tie, 0},
                                                     {next_tie, 0},
                                                     {tie, 1},
                                                     {next_tie, -1},
                                                     {1.25 * least, 0},
                                                     {least / 2, 0},
                                                     {least / 2, 1},
                                                     {least / 4, 0},
                                                     {1.5 * least, 0},
                                                     {normal - least / 2, 0},
                                                     {largest, 0},
                                                     {limit, 0},
                                                     {limit, -1},
                                                     {limit, 1}}) {
    edges.push_back({value, true, steps});
  }
}

std::vector<Edge> EdgesOf(const Argument& argument) {
  const ElementType& type = argument.element;
  std::vector<Edge> edges;
  if (type.is_float() && type.format().has_nan()) edges.push_back({kNan});
  edges.push_back({kInfinity});
  edges.push_back({0});
  for (const FloatFormat& target : argument.targets) {
    if (!type.is_float() || !Holds(target, type.format()) ||
        !argument.scales.empty()) {
      AddEdgesOfTarget(target, edges);
    }
  }
  const double normal = LeastNormal(type);
  for (const double value : {SmallestOf(type), normal - SmallestOf(type),
                             normal, LargestOf(type), 1.0}) {
    edges.push_back({value});
  }
  return edges;
}

// Counts through the edges with alternating signs, then with the other ones.
void SetEdge(Draft& draft, Id id, const std::vector<Edge>& edges,
             std::int64_t turn) {
  const Argument& argument = draft.survey().Of(id);
  const std::int64_t which = turn % std::ssize(edges);
  const Edge& edge = edges[which];
  double value = edge.value;
  const double scale = draft.ScaleOf(id);
  if (edge.is_after_scaling && std::isnormal(scale)) {
    value = argument.is_divided ? value * scale : value / scale;
  }
  const bool negative = (which + turn / std::ssize(edges)) % 2 != 0;
  draft.Set(id, negative ? -value : value);
  const double stored = std::abs(draft.Get(id));
  if (stored > 0 && stored < LargestOf(argument.element) &&
      argument.element.is_float()) {
    draft.SetCode(id, draft.GetCode(id) + edge.steps);
  }
}

// The first three are the smallest, the largest and NaN. Two lie just outside
// f16, to which a lowering may cast a scale.
double ScaleEdge(const ElementType& type, std::int64_t turn) {
  const double edges[] = {SmallestOf(type), LargestOf(type), kNan, 0,
                          0x1p-25,          0x1p16,          -1.5};
  return edges[turn % std::ssize(edges)];
}

// One of every `stride` elements, at no fixed lane.
bool IsPicked(const RandomStream& random, const Argument& argument, Id id,
              std::int64_t stride) {
  const std::int64_t i = id - argument.first;
  return i % stride == random.Uniform(id - i % stride, 0, stride - 1);
}

void SprinkleInto(Draft& draft, const Argument& argument,
                  const std::vector<bool>& has_edge) {
  const std::vector<Edge> edges = EdgesOf(argument);
  const auto has_odd_scale = [&](Id id) -> bool {
    return has_edge[draft.survey().ScaleOf(id)];
  };
  std::int64_t ordinary = 0;
  for (const Id id : Ids(argument)) ordinary += !has_odd_scale(id);
  const std::int64_t stride =
      std::clamp<std::int64_t>(ordinary / (3 * std::ssize(edges)), 2, 16);
  std::int64_t turns[2] = {0, 0};
  for (const Id id : Ids(argument)) {
    // Under an odd scale, ordinary values would all vanish or overflow.
    if (has_odd_scale(id) || IsPicked(draft.Random(2), argument, id, stride)) {
      SetEdge(draft, id, edges, turns[has_odd_scale(id)]++);
    }
  }
}

// What is odd about one row or column.
enum class Oddity : std::uint8_t {
  kSomeTiny,
  kAllTiny,
  kAllZero,
  // These would spoil all results if one element reached them all.
  kLeastScale,
  kGreatestScale,
  kNanScale,
  kOneLargest,
  kAllLargest,
  kOneInfinity,
  kOneNan,
};

void MakeOdd(Draft& draft, const std::vector<Id>& ids, Oddity oddity) {
  using enum Oddity;
  const RandomStream random = draft.Random(3);
  const Id chosen = ids[random.Uniform(ids[0], 0, std::ssize(ids) - 1)];
  if (oddity >= kLeastScale && oddity <= kNanScale) {
    // A scale of the whole tensor would spoil all results too.
    const Id scale = draft.survey().ScaleOf(chosen);
    if (scale == 0 || draft.survey().Of(scale).count < 8) return;
    for (const Id id : ids) {
      const Id own = draft.survey().ScaleOf(id);
      if (own == 0 || (oddity != kLeastScale && own != scale)) continue;
      draft.Set(own, ScaleEdge(draft.survey().Of(own).element,
                               static_cast<int>(oddity) -
                                   static_cast<int>(kLeastScale)));
    }
    return;
  }
  for (const Id id : ids) {
    const ElementType& type = draft.survey().Of(id).element;
    const std::uint64_t bits = random.Bits(id);
    const double least = SmallestOf(type);
    const double tiny[] = {0, least, LeastNormal(type) - least,
                           LeastNormal(type)};
    const double sign = bits % 2 == 0 ? 1 : -1;
    if (oddity == kAllTiny || (oddity == kSomeTiny && bits / 8 % 4 == 0)) {
      draft.Set(id, sign * tiny[bits / 2 % 4]);
    } else if (oddity == kAllZero) {
      draft.Set(id, sign * 0.0);
    } else if (oddity == kAllLargest ||
               (oddity == kOneLargest && id == chosen)) {
      draft.Set(id, sign * LargestOf(type));
    } else if (oddity >= kOneInfinity && id == chosen) {
      draft.Set(id, oddity == kOneNan ? kNan : sign * kInfinity);
    }
  }
}

// NaN everywhere would give nothing but NaN, so each line has one oddity.
void MakeOddLines(Draft& draft) {
  using enum Oddity;
  constexpr Oddity kTurns[] = {
      kSomeTiny,    kAllTiny,    kOneNan,     kAllZero,
      kOneInfinity, kOneLargest, kLeastScale, kGreatestScale,
      kNanScale,    kAllLargest, kSomeTiny,   kSomeTiny,
      kAllTiny,     kSomeTiny,   kSomeTiny,   kSomeTiny};
  const Survey& survey = draft.survey();
  std::vector<std::int64_t> turns(survey.arguments.size());
  const auto make_odd = [&](const std::vector<Id>& ids) {
    const Oddity oddity =
        kTurns[turns[survey.NumberOf(ids[0])]++ % std::ssize(kTurns)];
    const bool is_safe = oddity < kLeastScale || !survey.has_computed_factors ||
                         survey.Of(ids[0]).sum_reaches_result;
    MakeOdd(draft, ids, is_safe ? oddity : kSomeTiny);
  };
  for (const Line& line : survey.Lines()) make_odd(line.ids);
  for (int i = 0; i < std::ssize(turns); ++i) {
    const Argument& argument = survey.arguments[i];
    if (turns[i] > 0 || !IsData(argument) || argument.count < 2) continue;
    const Shape& shape = draft.ShapeOf(i);
    const std::int64_t length =
        shape.size() < 2 ? argument.count : shape.back();
    std::vector<Id> row;
    for (const Id id : Ids(argument)) {
      row.push_back(id);
      if (std::ssize(row) < length) continue;
      make_odd(row);
      row.clear();
    }
  }
}

}  // namespace

void SprinkleEdges(Draft& draft) {
  const Survey& survey = draft.survey();
  std::vector<bool> has_edge;  // Of scales, by Id.
  for (const Argument& argument : survey.arguments) {
    if (!argument.reaches_result || argument.targets.empty() ||
        argument.count < 2) {
      continue;
    }
    has_edge.resize(survey.arguments.back().first +
                    survey.arguments.back().count);
    std::int64_t turn = 0;
    for (const Id scale : argument.scales) {
      if (scale == 0 || has_edge[scale]) continue;
      const Argument& scales = survey.Of(scale);
      const std::int64_t stride =
          std::clamp<std::int64_t>(scales.count / 16, 3, 16);
      if (scales.count < 4 ||
          !IsPicked(draft.Random(2), scales, scale, stride)) {
        continue;
      }
      has_edge[scale] = true;
      draft.Set(scale, ScaleEdge(scales.element, turn++));
    }
    SprinkleInto(draft, argument, has_edge);
  }
}

absl::Status MakeEdges(Draft& draft) {
  if (draft.survey().mixes()) {
    MXREF_RETURN_IF_ERROR(MakeRealistic(draft));
    MakeOddLines(draft);
    return absl::OkStatus();
  }
  const RandomStream random = draft.Random(3);
  for (const Argument& argument : draft.arguments()) {
    if (!argument.is_free || !argument.is_scale) continue;
    std::int64_t turn = 0;
    for (const Id id : Ids(argument)) {
      if (argument.count > 1 && IsPicked(random, argument, id, 2)) {
        draft.Set(id, ScaleEdge(argument.element, turn++));
      }
    }
  }
  // The first argument counts through its edges, and the others meet them at
  // random. A seed picks where to start, for the sake of small tensors.
  bool is_first = true;
  for (const Argument& argument : draft.arguments()) {
    if (!IsData(argument)) continue;
    const std::vector<Edge> edges = EdgesOf(argument);
    for (const Id id : Ids(argument)) {
      const std::int64_t turn =
          random.Uniform(is_first ? 0 : id, 0, 2 * std::ssize(edges) - 1);
      SetEdge(draft, id, edges, is_first ? turn + id : turn);
    }
    is_first = false;
  }
  return absl::OkStatus();
}

}  // namespace mxref::recipes
