#include "numerics/contraction/finish.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "mxref/numerics/convert.h"
#include "numerics/contraction/proof.h"
#include "numerics/contraction/tiles.h"
#include "numerics/contraction/vectors.h"
#include "numerics/conversion/converter.h"

namespace mxref::contraction {
namespace {

constexpr Unrounded kOne = {.significand = 1};

Unrounded TermAt(const Problem& problem, const Source& term,
                 const Element& at) {
  return ValueAt(*term.tensor, term.layout.At(at.batch, at.row, at.column),
                 problem.policy);
}

std::uint64_t CodeOf(const ExactNumber& number, const ElementType& type,
                     const Policy& policy) {
  if (type.is_integer()) return number.LowWord();
  if (type.is_bool()) return number.Value().is_zero() ? 0 : 1;
  return Round(type.format(), number.Value(), policy).code;
}

// A sum is rounded once, whatever way a conversion would take.
Policy RoundingOf(const Problem& problem) {
  Policy policy = problem.policy;
  policy.via = Via::kDirect;
  return policy;
}

// With terms and factors within 2^±150, as every f32 is, no step of an epilogue
// overflows or underflows.
constexpr double kLargestTerm = 0x1p150;

// `factor` as an f64, or NaN if the intervals cannot take it.
double ModestFactor(const Unrounded& factor) {
  const Rounded rounded = Round(kF64, factor);
  const auto value = std::bit_cast<double>(rounded.code);
  const bool modest =
      std::abs(value) < kLargestTerm && std::abs(value) > 1 / kLargestTerm;
  return !rounded.flags.inexact && (modest || value == 0) ? value : NAN;
}

// The elements of a block on their way to the result, each as a centre and a
// radius. The radius is 0 while all is exact, and Inf once an element is given
// up. Each step adds its own rounding error, and not a bound on it.
class Intervals {
 public:
  Intervals(const Problem& problem, const Block& block, const double* sums,
            const double* bounds)
      : problem_(problem),
        block_(block),
        count_(RoundUp(block.size(), kLanes)),
        centres_(sums),
        radii_(bounds) {
    thread_local Scratch<double> scratch;
    memory_ = scratch.Get(kArrays * count_);
  }

  void Add(const Source& term, const std::optional<Unrounded>& factor,
           bool starts_sum = false) {
    double* terms = array(kLow);
    ReadTerm(problem_, term, block_, terms);
    const double scale = factor ? ModestFactor(*factor) : 1;
    const double largest =
        term.tensor->element_type().is_float() ? kLargestTerm : 0x1p53;
    Update([=](std::int64_t i, Doubles& centre, Doubles& radius) MXREF_KERNEL {
      const Doubles value = Load(terms + i);
      const Doubles size = FiniteOrZero(Abs(value));
      const Doubles product = value * scale;
      const Doubles sum = centre + product;
      radius += FiniteOrZero(Abs(AdditionError(centre, product, sum)));
      if (scale != 1) radius += ProductError(value, scale, product);
      radius = size < largest ? radius : Splat(kInfinity);
      radius =
          (size > 0) && (size < 1 / kLargestTerm) ? Splat(kInfinity) : radius;
      // After -0, the sign of a zero depends on that of every product.
      if (starts_sum) {
        radius = (centre == 0) && (BitsOf(value) == INT64_MIN)
                     ? Splat(kInfinity)
                     : radius;
      }
      centre = sum;
    });
    if (std::isnan(scale)) GiveUp();
  }

  void Multiply(const Unrounded& factor) {
    const double scale = ModestFactor(factor);
    Update([=](std::int64_t, Doubles& centre, Doubles& radius) MXREF_KERNEL {
      const Doubles product = centre * scale;
      if (scale == 0) {  // The product keeps the sign, which must be known.
        radius = (radius > 0) && !(radius * kBoundMargin < Abs(centre))
                     ? Splat(kInfinity)
                     : Doubles{};
      } else {
        radius =
            radius * std::abs(scale) + ProductError(centre, scale, product);
      }
      centre = product;
    });
    if (std::isnan(scale)) GiveUp();
  }

  // An interval around zero stays as it is, and so undecided.
  void Rectify() {
    Update([](std::int64_t, Doubles& centre, Doubles& radius) MXREF_KERNEL {
      const Longs negative = centre + radius * kBoundMargin <= 0;
      centre = negative ? Doubles{} : centre;
      radius = negative ? Doubles{} : radius;
    });
  }

  // Replaces each element by its value in `type`.
  void RoundTo(const ElementType& type) {
    double* values = array(kLow);
    Convert(Decide(type), type, Bytes(values), kF64, {});
    Update([=](std::int64_t i, Doubles& centre, Doubles&)
               MXREF_KERNEL { centre = Load(values + i); });
    // Such a type turns a small negative sum into a number that f64 lacks.
    if (type.is_unsigned() && type.bits() > kF64.precision()) GiveUp();
    if (!type.format().has_zero) GiveUp();
  }

  // The elements' codes in `type`. Afterwards each radius is 0 or Inf.
  const std::byte* Decide(const ElementType& type) {
    const bool inexact = FindEnds(type);
    std::byte* codes = Bytes(array(kCodes));
    Round(array(kLow), type, codes);
    if (!inexact) return codes;
    std::byte* others = Bytes(array(kLow));
    Round(array(kHigh), type, others);
    const int bytes = type.bytes();
    constexpr std::int64_t kRun = 64;
    for (std::int64_t first = 0; first < block_.size(); first += kRun) {
      const std::int64_t last = std::min(block_.size(), first + kRun);
      const auto differ = [&](std::int64_t i, std::int64_t count) {
        return std::memcmp(codes + i * bytes, others + i * bytes,
                           count * bytes) != 0;
      };
      if (!differ(first, last - first)) continue;
      for (std::int64_t i = first; i < last; ++i) {
        if (differ(i, 1)) array(kRadii)[i] = kInfinity;
      }
      any_undecided_ = true;
    }
    return codes;
  }

  // These two hold after Decide.
  bool any_undecided() const { return any_undecided_; }
  bool is_undecided(std::int64_t i) const { return radii_[i] != 0; }

 private:
  enum Array : std::uint8_t { kCentres, kRadii, kLow, kHigh, kCodes, kArrays };

  double* array(Array which) const { return memory_ + which * count_; }
  static std::byte* Bytes(double* values) {
    return reinterpret_cast<std::byte*>(values);
  }

  static MXREF_INLINE Doubles ProductError(Doubles a, double b,
                                           Doubles product) {
    Doubles error;
    for (int i = 0; i < kLanes; ++i) {
      error[i] = __builtin_fma(a[i], b, -product[i]);
    }
    return FiniteOrZero(Abs(error));
  }

  template <typename Step>
  void Update(Step step) {
    const double* from_centres = centres_;
    const double* from_radii = radii_;
    double* centres = array(kCentres);
    double* radii = array(kRadii);
    Dispatch(problem_.execution.isa, [=, count = count_]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < count; i += kLanes) {
        Doubles centre = Load(from_centres + i);
        Doubles radius = Load(from_radii + i);
        step(i, centre, radius);
        Store(centre, centres + i);
        Store(radius, radii + i);
      }
    });
    centres_ = centres;
    radii_ = radii;
  }

  void GiveUp() { std::fill_n(array(kRadii), count_, kInfinity); }

  // Rounding is monotonic on each side of zero, so an interval on one side is
  // decided if its ends round alike. Returns whether any two ends differ.
  bool FindEnds(const ElementType& type) {
    // Rounding downward gives zeros other signs than f64 arithmetic did here.
    const bool unsure_of_zero =
        type.is_float() && problem_.policy.rounding == Rounding::kDownward;
    // ConvertElements leaves an f64 infinity as it is.
    const bool unsure_of_infinity =
        type == kF64 && problem_.policy.overflow == Overflow::kSaturate;
    const bool integral = !type.is_float();
    const double* centres = centres_;
    const double* from_radii = radii_;
    double* radii = array(kRadii);
    double* lows = array(kLow);
    double* highs = array(kHigh);
    radii_ = radii;
    const auto [widest, doubt] =
        Dispatch(problem_.execution.isa, [=, count = count_]() MXREF_KERNEL {
          Longs widths = {};
          Longs doubts = {};
          for (std::int64_t i = 0; i < count; i += kLanes) {
            Doubles centre = Load(centres + i);
            const Doubles radius = Load(from_radii + i);
            const Doubles size = Abs(centre);
            // Wide enough for the rounding of the ends themselves.
            Doubles width = (radius > 0) && (size < kInfinity)
                                ? radius * kBoundMargin + size * 0x1p-51
                                : Doubles{};
            Doubles flag = radius == kInfinity ? radius : Doubles{};
            flag = (width > 0) && (width >= size) ? Splat(kInfinity) : flag;
            if (integral) flag = width > 0 ? Splat(kInfinity) : flag;
            if (unsure_of_zero) flag = size == 0 ? Splat(kInfinity) : flag;
            if (unsure_of_infinity) flag = size == kInfinity ? size : flag;
            centre = size <= kInfinity ? centre : Splat(__builtin_nan(""));
            Store(width > 0 ? centre - width : centre, lows + i);
            Store(width > 0 ? centre + width : centre, highs + i);
            Store(flag, radii + i);
            widths |= BitsOf(width);
            doubts |= BitsOf(flag);
          }
          return std::pair(Any(widths), Any(doubts));
        });
    any_undecided_ = doubt;
    return widest;
  }

  static MXREF_INLINE bool Any(Longs lanes) {
    std::int64_t all = 0;
    for (int i = 0; i < kLanes; ++i) all |= lanes[i];
    return all != 0;
  }

  void Convert(const std::byte* source, const ElementType& from,
               std::byte* destination, const ElementType& to,
               const Policy& policy) const {
    ConvertElements(source, from, destination, to, block_.size(), policy,
                    problem_.execution.isa);
  }

  void Wrap(double* values, const ElementType& type, std::byte* codes) const {
    const auto mask = static_cast<std::int64_t>(LowBits(type.bits()));
    const std::int64_t sign = type.is_signed() ? ~(mask >> 1) & mask : 0;
    const bool whole_words = type.bytes() == sizeof(std::int64_t);
    Dispatch(problem_.execution.isa, [=, count = count_]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < count; i += kLanes) {
        const Doubles value = Load(values + i);  // Any, if it is undecided.
        const Longs low = __builtin_convertvector(
                              Abs(value) < 0x1p62 ? value : Doubles{}, Longs) &
                          mask;
        const Longs wrapped = (low ^ sign) - sign;
        Store(wrapped, codes + i * sizeof(std::int64_t));
        Store(__builtin_convertvector(wrapped, Doubles), values + i);
      }
    });
    if (!whole_words) Convert(Bytes(values), kF64, codes, type, {});
  }

  void Round(double* values, const ElementType& type, std::byte* codes) const {
    if (type.is_integer()) return Wrap(values, type, codes);
    Convert(Bytes(values), kF64, codes, type, RoundingOf(problem_));
  }

  const Problem& problem_;
  const Block& block_;
  std::int64_t count_;
  const double* centres_;
  const double* radii_;
  double* memory_;
  bool any_undecided_ = false;
};

void StoreCodes(const Problem& problem, const Block& block,
                const std::byte* codes, int bytes) {
  const bool whole_rows = block.columns == problem.columns() &&
                          (block.batches == 1 || block.rows == problem.rows());
  const std::int64_t run = whole_rows ? block.size() : block.columns;
  for (std::int64_t i = 0; i < block.size(); i += run) {
    std::memcpy(problem.result->mutable_data() +
                    problem.PositionOf(block.At(i)) * bytes,
                codes + i * bytes, run * bytes);
  }
}

// Whether an exact sum only needs converting to be the result.
bool OnlyRounds(const Problem& problem) {
  return !problem.accumulator && !problem.accumulator_type &&
         !problem.has_epilogue() && problem.result_type().is_float() &&
         problem.policy.rounding != Rounding::kDownward;
}

void RoundSums(const Problem& problem, const Block& block, const double* sums) {
  const ElementType type = problem.result_type();
  const conversion::Converter converter(kF64, type, RoundingOf(problem),
                                        problem.execution.isa);
  for (std::int64_t i = 0; i < block.size(); i += block.columns) {
    converter.Run(sums + i,
                  problem.result->mutable_data() +
                      problem.PositionOf(block.At(i)) * type.bytes(),
                  block.columns);
  }
}

}  // namespace

void FinishExactly(const Problem& problem, const Element& at,
                   ExactNumber& sum) {
  sum.Add(problem.accumulator ? TermAt(problem, problem.accumulator, at)
                              : Unrounded{});
  if (const std::optional<ElementType>& type = problem.accumulator_type) {
    const std::uint64_t code = CodeOf(sum, *type, problem.policy);
    sum.Set(type->is_float() ? Decode(type->format(), code, problem.policy)
                             : IntegerValue(*type, code));
  }
  if (problem.alpha) sum.Multiply(*problem.alpha);
  if (problem.addend) {
    sum.AddProduct(TermAt(problem, problem.addend, at),
                   problem.beta.value_or(kOne));
  }
  if (problem.bias) sum.Add(TermAt(problem, problem.bias, at));
  if (problem.relu && sum.Value().negative) sum.Set({});
  if (problem.output_scale) sum.Multiply(*problem.output_scale);
  problem.result->SetCode(problem.PositionOf(at),
                          CodeOf(sum, problem.result_type(), problem.policy));
}

void FinishBlock(const Problem& problem, const Block& block, const double* sums,
                 const double* bounds, std::vector<Element>& undecided) {
  if (bounds == nullptr) {
    if (OnlyRounds(problem)) return RoundSums(problem, block, sums);
    thread_local Scratch<double> zeros;  // Never written.
    bounds = zeros.Get(block.size());
  }
  Intervals intervals(problem, block, sums, bounds);
  if (problem.accumulator) {
    intervals.Add(problem.accumulator, std::nullopt, /*starts_sum=*/true);
  }
  if (problem.accumulator_type) intervals.RoundTo(*problem.accumulator_type);
  if (problem.alpha) intervals.Multiply(*problem.alpha);
  if (problem.addend) intervals.Add(problem.addend, problem.beta);
  if (problem.bias) intervals.Add(problem.bias, std::nullopt);
  if (problem.relu) intervals.Rectify();
  if (problem.output_scale) intervals.Multiply(*problem.output_scale);
  const ElementType type = problem.result_type();
  StoreCodes(problem, block, intervals.Decide(type), type.bytes());
  if (!intervals.any_undecided()) return;

  ExactNumber sum(problem.policy.rounding);
  for (std::int64_t i = 0; i < block.size(); ++i) {
    if (!intervals.is_undecided(i)) continue;
    const bool known =
        std::isfinite(sums[i]) ? bounds[i] == 0 : bounds[i] != kInfinity;
    const bool sign_known =
        sums[i] != 0 || (problem.policy.rounding != Rounding::kDownward &&
                         !problem.accumulator);
    if (known && sign_known) {
      sum.Set(ValueOf(sums[i]));
      FinishExactly(problem, block.At(i), sum);
    } else {
      undecided.push_back(block.At(i));
    }
  }
}

}  // namespace mxref::contraction
