// Results that lie exactly halfway between two numbers of their type.
//
// For a sum of precision p, in units of its least term: the first terms make
// 1.5 * 2^p, the last one is odd, and those between are even and small. The
// total is then an odd integer of p + 1 bits.

#include <algorithm>
#include <cmath>
#include <vector>

#include "mxref/numerics/rounding.h"
#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

// The exponents of the least and the greatest power of two that a line can hold
// together.
struct Range {
  int low = 0;
  int high = 0;

  int width() const { return high - low; }
};

Range RangeOf(const ElementType& type) {
  if (!type.is_float()) return {0, type.bits() - 2};
  return {type.format().quantum_exponent(), type.format().max_exponent()};
}

Range RangeOf(const Survey& survey, const Line& line) {
  const Argument& argument = survey.Of(line.ids[0]);
  const Range own = RangeOf(NarrowestType(argument));
  const Id scale = survey.ScaleOf(line.ids[0]);
  if (scale == 0) return own;
  // Scales bring each block to the top of the element's range.
  const Range scales = RangeOf(survey.Of(scale).element);
  const int top = argument.element.bits() > 8 ? 0 : own.high;
  if (scale == survey.ScaleOf(line.ids.back())) {
    const int high =
        std::clamp(own.width() / 2, scales.low + top, scales.high + top);
    return {high - (top - own.low), high};
  }
  return {scales.low + top, scales.high + top};
}

class SumTies {
 public:
  SumTies(const Draft& draft, Reals& reals)
      : survey_(draft.survey()),
        random_(draft.Random(4)),
        reals_(reals),
        ranges_(survey_.arguments.size()) {}

  // For each argument, whether its reals have been set.
  std::vector<bool> Make() {
    const std::vector<Line> lines = survey_.Lines();
    for (const Line& line : lines) {
      ranges_[survey_.NumberOf(line.ids[0])] = RangeOf(survey_, line);
    }
    std::vector<bool> is_set(ranges_.size());
    for (const Line& line : lines) {
      if (line.precision < 2 || !Fill(line)) continue;
      for (const Id id : line.ids) is_set[survey_.NumberOf(id)] = true;
    }
    return is_set;
  }

 private:
  double Sign(Id id) const { return random_.Bits(-id) % 2 == 0 ? 1 : -1; }

  bool Fill(const Line& line) {
    const int p = line.precision;
    const std::int64_t length = std::ssize(line.ids);
    const Range range = ranges_[survey_.NumberOf(line.ids[0])];
    const bool is_rhs = line.side == Side::kRhs;
    // The large factors are 2^height units, and each side takes about half.
    int height = std::min(p, range.width());
    int missing = p - height;
    if (line.side != Side::kAdded) {
      if (line.partner == kNoArgument) return false;
      const int lhs = (is_rhs ? ranges_[line.partner] : range).width();
      const int rhs = (is_rhs ? range : ranges_[line.partner]).width();
      const int left = std::min({lhs, p, std::max((p + 1) / 2, p - rhs)});
      const int right = std::min(rhs, p - left);
      height = is_rhs ? right : left;
      missing = p - left - right;
    }
    if (missing > 30 || std::int64_t{2} << missing > length) return false;
    const std::int64_t large_count = std::int64_t{1} << missing;
    const int unit = std::clamp(-height / 2, range.low, range.high - height);
    // So many small terms stay within 2^(p - 1) units, at three deviations.
    const std::int64_t small_count =
        (std::int64_t{1} << std::min(2 * p - 2, 40)) / 48;

    double large = std::ldexp(is_rhs ? 1 : 1.5, height);
    if (line.side == Side::kAdded && height >= 4) {
      large += std::ldexp(random_.Uniform(line.ids[0], -1, 1), height - 3);
    }
    for (std::int64_t k = 0; k < length; ++k) {
      const Id id = line.ids[k];
      double units = 0;
      if (k < large_count) {
        units = Sign(line.ids[0]) * large;
      } else if (k == length - 1) {
        const bool is_three = !is_rhs && p > 3 && random_.Bits(id) % 2 == 0;
        units = Sign(id) * (is_three ? 3 : 1);
      } else if (is_rhs) {
        units = static_cast<double>(random_.Uniform(id, -2, 2));
      } else if (random_.Uniform(id, 0, length - 1) < small_count) {
        units = 2 * Sign(id);
      }
      reals_[id] = std::ldexp(units, unit);
    }
    return true;
  }

  const Survey& survey_;
  RandomStream random_;
  Reals& reals_;
  std::vector<Range> ranges_;
};

// Halfway between the number with that code and the next.
double TieAbove(const FloatFormat& format, std::uint64_t code) {
  code = std::min(code, format.max_finite_code() - 1);
  return (ToDouble(format, code) + ToDouble(format, code + 1)) / 2;
}

bool MakeConversionTies(Draft& draft, const Argument& argument) {
  if (!argument.element.is_float()) return false;
  std::vector<FloatFormat> targets = argument.targets;
  std::erase_if(targets, [&](const FloatFormat& target) {
    return target.precision() >= argument.element.format().precision();
  });
  if (targets.empty()) return false;
  const RandomStream random = draft.Random(5);
  for (const Id id : Ids(argument)) {
    const FloatFormat& target = targets[id % targets.size()];
    const double scale = draft.ScaleOf(id);
    const double sign = target.has_sign && random.Bits(-id) % 2 == 0 ? -1 : 1;
    const auto is_held = [&](std::uint64_t code) {
      const double tie = sign * TieAbove(target, code);
      const double value = argument.is_divided ? tie * scale : tie / scale;
      draft.Set(id, value);
      return draft.Get(id) == value;
    };
    // Any tie will do unless it goes on into sums.
    if (argument.reaches_result &&
        is_held(random.Bits(id) % target.max_finite_code())) {
      continue;
    }
    is_held(FromDouble(target, std::abs(random.Gaussian(id))));
  }
  return argument.count > 0;
}

// 1.5 times an odd number of p bits, below 4/3 of 2^(p - 1), has p + 1 bits.
bool MakeProductTies(Draft& draft, const Argument& argument) {
  const int p = argument.product_precision;
  if (p < 3 || !argument.element.is_float()) return false;
  const bool is_lhs = argument.product_side == Side::kLhs;
  if (is_lhs && argument.element.format().precision() < p) return false;
  const RandomStream random = draft.Random(6);
  const std::uint64_t leading = std::uint64_t{1} << (p - 1);
  for (const Id id : Ids(argument)) {
    const std::uint64_t odd = (leading + random.Bits(id) % (leading / 4)) | 1;
    const double value =
        is_lhs ? std::ldexp(static_cast<double>(odd), 1 - p) : 1.5;
    draft.Set(id, value * (random.Bits(-id) % 2 == 0 ? 1 : -2));
  }
  return is_lhs;
}

}  // namespace

absl::Status MakeTies(Draft& draft) {
  for (const Argument& argument : draft.arguments()) {
    if (!(argument.is_scale || argument.multiplies_sums) || !argument.is_free ||
        !argument.element.is_float()) {
      continue;
    }
    for (const Id id : Ids(argument)) {
      draft.SetCode(id, draft.GetCode(id) &
                            ~LowBits(argument.element.format().mantissa_bits));
    }
  }
  MXREF_ASSIGN_OR_RETURN(Reals reals, draft.NewReals());
  const std::vector<bool> is_summed = SumTies(draft, reals).Make();
  const bool has_sums = std::ranges::count(is_summed, true) > 0;
  bool has_ties = has_sums;
  for (std::size_t i = 0; i < is_summed.size(); ++i) {
    const Argument& argument = draft.arguments()[i];
    if (!IsData(argument)) continue;
    if (is_summed[i] || (has_sums && argument.is_addend)) {
      draft.Quantize(argument, reals, Scales::kPowersOfTwo);
    } else {
      has_ties |= MakeConversionTies(draft, argument) ||
                  MakeProductTies(draft, argument);
    }
  }
  if (has_ties) return absl::OkStatus();
  return Unsupported(
      "no tie can be placed. That needs arguments which go, without other "
      "arithmetic, into a narrowing conversion, a product, or one place of a "
      "sum whose terms can span the precision of its result");
}

}  // namespace mxref::recipes
