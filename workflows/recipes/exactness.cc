// Each value is known as a sum of terms that are multiples of one power of two,
// its unit, with a bound on the total of their magnitudes. While that total is
// below 2^p units, every partial sum, in any order and however factors are
// distributed, is exact in p bits.

#include "workflows/recipes/exactness.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <variant>

#include "mxref/compare/internal/accumulator.h"
#include "mxref/numerics/chip.h"
#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/internal/contraction_layout.h"
#include "mxref/numerics/tape.h"
#include "workflows/recipes/shadow.h"

namespace mxref::recipes {
namespace {

// The word of a value that has been rounded. An implementation may keep more
// precision than a type has, so such a value can only be stored.
constexpr std::uint64_t kRounded = 1;

struct Terms {
  static constexpr int kTotalBits = 48;
  static constexpr int kNoUnit = 1 << 14;  // That of zero.

  // One finite term.
  static Terms Of(double value) {
    if (value == 0) return {};
    int exponent = 0;
    const auto significand = static_cast<std::uint64_t>(
        std::ldexp(std::frexp(std::abs(value), &exponent), 53));
    return {exponent - 53 + std::countr_zero(significand), std::abs(value)};
  }
  static Terms At(const Tensor& x, const Words& words, std::int64_t i) {
    if (words[i] == 0) return Of(x.GetDouble(x.size() == 1 ? 0 : i));
    const int unit = static_cast<int>(words[i] >> kTotalBits) - kNoUnit;
    const auto count = static_cast<double>(words[i] & LowBits(kTotalBits));
    return {unit, std::ldexp(count, unit)};
  }
  std::uint64_t Word() const {
    if (total == 0) return 0;
    return static_cast<std::uint64_t>(unit + kNoUnit) << kTotalBits |
           static_cast<std::uint64_t>(std::ldexp(total, -unit));
  }

  // A total is exact until it is too large to fit.
  Terms operator+(const Terms& other) const {
    return {std::min(unit, other.unit), total + other.total};
  }
  Terms operator*(const Terms& other) const {
    if (total == 0 || other.total == 0) return {};
    return {unit + other.unit, total * other.total};
  }
  // Subnormals may be flushed, so they do not count.
  bool Fit(const FloatFormat& format, int bits = kTotalBits) const {
    bits = std::min({bits, format.precision(), kTotalBits});
    return total == 0 || (unit >= format.min_exponent() &&
                          total < std::ldexp(1, unit + bits) &&
                          total < std::ldexp(1, format.max_exponent()));
  }

  int unit = kNoUnit;
  double total = 0;
};

// The fewest bits in which any chip sums products of such operands.
int ChipBits(const ElementType& lhs, const ElementType& rhs) {
  int bits = Terms::kTotalBits;
  for (const Chip& chip : BuiltInChips()) {
    for (const Instruction& instruction : chip.instructions) {
      const auto takes = [&](const ElementType& type) {
        return type.is_float() &&
               std::ranges::count(instruction.inputs, type.format()) > 0;
      };
      if (instruction.fraction_bits == 0 || !(takes(lhs) || takes(rhs))) {
        continue;
      }
      bits = std::min(
          {bits, instruction.fraction_bits + 1, instruction.result_bits + 1});
    }
  }
  return bits;
}

bool IsAlwaysExact(Elementwise op) {
  using enum OpFamily;
  return IsIn(op, {kSign, kExtremum, kRounding, kComparison, kTotalOrder,
                   kClassification, kSelection});
}

bool IsFinite(const Tensor& x) {
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x.GetDouble(i))) return false;
  }
  return true;
}

bool HasRounded(const Tensor& x) {
  const Words words = Words::Of(x);
  for (std::int64_t i = 0; !words.empty() && i < x.size(); ++i) {
    if (words[i] == kRounded) return true;
  }
  return false;
}

bool IsReal(const Tensor& x) {
  return x.element_type().is_float() || x.element_type().is_complex();
}

class Prover : public ShadowBackend {
 public:
  explicit Prover(const Execution& execution)
      : ShadowBackend(execution), execution_(execution) {}

  const std::optional<Doubt>& doubt() const { return doubt_; }

  void BeginOp(const OpSite& site) override {
    name_ = site.name;
    location_ = site.location;
  }
  // Only results are fetched last. Any other decides what happens next.
  absl::Status Fetch(const Tensor& x) override {
    fetched_rounded_ |= HasRounded(x);
    return absl::OkStatus();
  }
  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    if (fetched_rounded_) return Fail("follows a choice by a rounded value");
    return ShadowBackend::Apply(primitive, std::move(operands));
  }

 private:
  absl::Status Fail(std::string_view reason, bool is_curable = true) {
    doubt_ = {absl::StrFormat("%s: %s %s", location_, name_, reason),
              is_curable};
    return absl::FailedPreconditionError(doubt_->reason);
  }

  absl::Status CheckOperand(const Tensor& x, bool is_summed) {
    if (x.element_type().is_complex()) {
      return Fail("computes with complex numbers", false);
    }
    if (HasRounded(x))
      return Fail("uses a value that may not have been rounded");
    if (is_summed && !IsFinite(x)) return Fail("meets Inf or NaN");
    return absl::OkStatus();
  }

  absl::Status TooWide(const FloatFormat& format, int bits = 64) {
    return Fail(absl::StrFormat(
        "needs more than %d bits, or leaves the normal range of %s",
        std::min(bits, format.precision()), ElementType(format).name()));
  }

  absl::StatusOr<Words> Follow(const Primitive& primitive,
                               std::span<const Tensor> operands,
                               const Tensor& result) override {
    using enum Elementwise;
    if (std::ranges::none_of(operands, IsReal)) return Words();
    if (!IsA<primitive::Map, primitive::Reduce, primitive::Scan,
             primitive::Convert, primitive::Scale, primitive::Bitcast>(
            primitive)) {
      return Fail("is not known to be exact", false);
    }
    const auto* map = std::get_if<primitive::Map>(&primitive);
    const auto* reduce = std::get_if<primitive::Reduce>(&primitive);
    const auto* scan = std::get_if<primitive::Scan>(&primitive);
    const bool sums = (map != nullptr && !IsAlwaysExact(map->op)) ||
                      (reduce != nullptr && reduce->op == kAdd) ||
                      (scan != nullptr && scan->op == kAdd);
    if (map != nullptr && sums && !IsIn(map->op, {OpFamily::kArithmetic})) {
      return Fail("is not exact, and may be off by a few ULP", false);
    }
    // Storing through a pointer passes a value through these unchanged.
    if (map == nullptr && operands.size() == 1 &&
        operands[0].element_type() == result.element_type()) {
      return Words::Of(operands[0]);
    }
    for (const Tensor& x : operands) {
      MXREF_RETURN_IF_ERROR(CheckOperand(x, sums));
    }
    if (sums && map != nullptr) return Arithmetic(map->op, operands, result);
    if (sums && scan != nullptr) return Scan(operands[0], operands[1]);
    if (sums) return Reduce(reduce->axes, operands[0], operands[1], result);
    if (map != nullptr && map->op == kNegate) return Words::Of(operands[0]);
    if (const auto* scale = std::get_if<primitive::Scale>(&primitive)) {
      return Convert(operands[0], &operands[1], scale->divide, result);
    }
    if (std::holds_alternative<primitive::Convert>(primitive)) {
      return Convert(operands[0], nullptr, false, result);
    }
    return Words();
  }

  absl::StatusOr<Words> Convert(const Tensor& x, const Tensor* scale,
                                bool divides, const Tensor& result) {
    // No implementation skips a conversion to a narrower type than these.
    if (!IsReal(result) || result.element_type().bits() < 16) return Words();
    const auto at = [](const Tensor& y, std::int64_t i) {
      return y.GetDouble(y.size() == 1 ? 0 : i);
    };
    const Words known = scale == nullptr ? Words::Of(x) : Words();
    MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(result.size()));
    for (std::int64_t i = 0; i < result.size(); ++i) {
      const double factor = scale != nullptr ? at(*scale, i) : 1;
      const double exact = divides ? at(x, i) / factor : at(x, i) * factor;
      words.Set(i, result.GetDouble(i) == exact ? known[i] : kRounded);
    }
    return words;
  }

  absl::StatusOr<Words> Arithmetic(Elementwise op,
                                   std::span<const Tensor> operands,
                                   const Tensor& result) {
    using enum Elementwise;
    const FloatFormat& format = result.element_type().format();
    const Words known[] = {Words::Of(operands[0]), Words::Of(operands[1]),
                           Words::Of(operands.back())};
    MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(result.size()));
    for (std::int64_t i = 0; i < result.size(); ++i) {
      const Terms x = Terms::At(operands[0], known[0], i);
      Terms y = Terms::At(operands[1], known[1], i);
      if (op == kDivide) {
        y = Terms::At(operands[1], {}, i);
        if (y.total == 0 || y.total != std::ldexp(1, y.unit)) {
          return Fail("divides by other than a power of two");
        }
        y = Terms::Of(1 / y.total);
      }
      Terms terms = op == kAdd || op == kSubtract ? x + y : x * y;
      if (op == kFma) terms = terms + Terms::At(operands[2], known[2], i);
      if (!terms.Fit(format)) return TooWide(format);
      words.Set(i, terms.Word());
    }
    return words;
  }

  absl::StatusOr<Words> Reduce(const Axes& axes, const Tensor& x,
                               const Tensor& initial, const Tensor& result) {
    const FloatFormat& format = result.element_type().format();
    const MatrixLayout layout = LayoutOf({x}, {}, axes).values;
    const Words known = Words::Of(x);
    const Words starts = Words::Of(initial);
    MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(result.size()));
    for (std::int64_t i = 0; i < result.size(); ++i) {
      Terms terms = Terms::At(initial, starts, i);
      for (std::int64_t k = 0; k < layout.depth.size(); ++k) {
        terms = terms + Terms::At(x, known, layout.At(0, i, k));
      }
      if (!terms.Fit(format)) return TooWide(format);
      words.Set(i, terms.Word());
    }
    return words;
  }

  absl::StatusOr<Words> Scan(const Tensor& x, const Tensor& initial) {
    const FloatFormat& format = x.element_type().format();
    const std::int64_t length = x.shape().back();
    const Words known = Words::Of(x);
    const Words starts = Words::Of(initial);
    MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(x.size()));
    Terms terms;
    for (std::int64_t i = 0; i < x.size(); ++i) {
      if (i % length == 0) terms = Terms::At(initial, starts, i / length);
      terms = terms + Terms::At(x, known, i);
      if (!terms.Fit(format)) return TooWide(format);
      words.Set(i, terms.Word());
    }
    return words;
  }

  // Replaces the operand by its magnitudes, and gives a unit of them all. A
  // chip may cut f32 to tf32, and round a scaled element to bf16 or f16.
  absl::StatusOr<int> Magnitudes(ScaledTensor& operand) {
    const ElementType type = operand.values.element_type();
    FloatFormat format = type.is_float() ? type.format() : kF32;
    if (format == kF32) format = kTF32;
    MXREF_ASSIGN_OR_RETURN(Tensor magnitudes,
                           Tensor::Uninitialized(kF32, operand.values.shape()));
    const OperandLayout layout =
        LayoutOf(operand, {}, OtherAxes({}, operand.values.rank()));
    int unit = Terms::kNoUnit;
    for (std::int64_t i = 0; i < magnitudes.size(); ++i) {
      Terms terms = Terms::Of(operand.values.GetDouble(i));
      const bool is_subnormal =
          terms.total != 0 &&
          terms.total < std::ldexp(1, format.min_exponent());
      if (is_subnormal || !terms.Fit(kF32, format.precision())) {
        return Fail(
            "has an operand that is subnormal, or too precise for tf32");
      }
      if (operand.scale) {
        const double scale = operand.scale->GetDouble(layout.scales.depth[i]);
        const Terms factor = Terms::Of(scale);
        terms = terms * factor;
        if (scale != std::ldexp(1, factor.unit) ||
            !terms.Fit(kF16, kBF16.precision())) {
          return Fail("has a scaled operand that a chip might round");
        }
      }
      unit = std::min(unit, terms.unit);
      magnitudes.mutable_span<float>()[i] = static_cast<float>(terms.total);
    }
    operand = {magnitudes};
    return unit;
  }

  absl::StatusOr<Words> FollowSum(const Contraction& contraction,
                                  const Tensor& result) override;

  Execution execution_;
  std::string_view name_;
  std::string_view location_;
  bool fetched_rounded_ = false;
  std::optional<Doubt> doubt_;
};

// The terms of an optional operand of a contraction, by result element.
class Extra {
 public:
  Extra(const std::optional<Tensor>& x, const Shape& shape, double absent)
      : x_(x), absent_(Terms::Of(absent)) {
    if (!x) return;
    words_ = Words::Of(*x);
    if (x->rank() > 0) offsets_ = BroadcastOffsets(x->shape(), shape);
  }
  Terms operator[](std::int64_t i) const {
    return x_ ? Terms::At(*x_, words_, x_->rank() > 0 ? offsets_[i] : 0)
              : absent_;
  }

 private:
  const std::optional<Tensor>& x_;
  Terms absent_;
  Words words_;
  OffsetMap offsets_;
};

absl::StatusOr<Words> Prover::FollowSum(const Contraction& contraction,
                                        const Tensor& result) {
  if (!IsReal(result) && !IsReal(contraction.lhs.values) &&
      !IsReal(contraction.rhs.values)) {
    return Words();
  }
  Contraction copy = contraction;
  for (const Tensor* x : TensorsOf(copy)) {
    MXREF_RETURN_IF_ERROR(CheckOperand(*x, true));
  }
  if (!result.element_type().is_float()) {
    return Fail("sums floats into another kind of number", false);
  }
  if (contraction.policy.rounding == Rounding::kDownward) {
    return Fail("rounds downward, so the sign of a zero depends on the order",
                false);
  }
  const FloatFormat format = bounds::AccumulatorOf(contraction);
  const int bits = ChipBits(contraction.lhs.values.element_type(),
                            contraction.rhs.values.element_type());
  Contraction absolute{.lhs = contraction.lhs,
                       .rhs = contraction.rhs,
                       .dimensions = contraction.dimensions,
                       .result_type = kF64};
  MXREF_ASSIGN_OR_RETURN(const int lhs_unit, Magnitudes(absolute.lhs));
  MXREF_ASSIGN_OR_RETURN(const int rhs_unit, Magnitudes(absolute.rhs));
  MXREF_ASSIGN_OR_RETURN(const Tensor totals,
                         mxref::Contract(absolute, execution_));
  Tensor exact = result;
  if (result.element_type().bits() < 32) {
    MXREF_ASSIGN_OR_RETURN(
        exact, mxref::Contract(bounds::Unrounded(contraction), execution_));
  }

  const Epilogue& epilogue = contraction.epilogue;
  const Shape& shape = result.shape();
  const Extra start(contraction.accumulator, shape, 0);
  const Extra alpha(epilogue.alpha, shape, 1);
  const Extra beta(epilogue.beta, shape, 1);
  const Extra addend(epilogue.addend, shape, 0);
  const Extra bias(epilogue.bias, shape, 0);
  const Extra output_scale(epilogue.output_scale, shape, 1);
  const auto is_negative = [](const std::optional<Tensor>& x) {
    return x && x->GetDouble(0) < 0;
  };
  const bool may_negate_zero =
      is_negative(epilogue.alpha) || is_negative(epilogue.output_scale);
  MXREF_ASSIGN_OR_RETURN(Words words, Words::Zeros(result.size()));
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const double total = totals.span<double>()[i];
    Terms terms =
        (total == 0 ? Terms() : Terms{lhs_unit + rhs_unit, total}) + start[i];
    if (!terms.Fit(format, bits)) return TooWide(format, bits);
    terms = terms * alpha[i] + beta[i] * addend[i] + bias[i];
    if (!terms.Fit(format)) return TooWide(format);
    terms = terms * output_scale[i];
    if (!terms.Fit(format)) return TooWide(format);
    const double value = result.GetDouble(i);
    if (!std::isfinite(value)) return Fail("overflows");
    if (exact.GetDouble(i) == 0 && (may_negate_zero || std::signbit(value))) {
      return Fail("gives a zero whose sign depends on the order");
    }
    words.Set(i, value == exact.GetDouble(i) ? terms.Word() : kRounded);
  }
  return words;
}

}  // namespace

absl::StatusOr<std::optional<Doubt>> ProveExact(
    const Program& program, const std::vector<Tensor>& inputs, RunOptions run,
    const Execution& execution) {
  const DefaultFloatEnvironment environment;
  Prover prover(execution);
  run.backend = &prover;
  run.on_warning = nullptr;
  run.watch_memory = false;
  run.on_op = nullptr;
  const absl::Status status = program.Run(inputs, run).status();
  if (!prover.doubt()) MXREF_RETURN_IF_ERROR(status);
  return prover.doubt();
}

}  // namespace mxref::recipes
