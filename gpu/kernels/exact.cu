// Exact contractions. Each row becomes fixed-point numbers, cut into signed
// bytes that int8 tensor cores multiply without error. Where a row had to drop
// low bits, an element is accepted only if its error bound decides the
// rounding. The others go to a long accumulator.

#include <cstdint>

#include "gpu/kernels/common.cuh"

namespace mxref::gpu {
namespace {

using Int128 = __int128_t;
using arithmetic_internal::Uint128;
using arithmetic_internal::Wide;

// The scaled elements of one row. Their significands fit in 64 bits.
class ScaledRow {
 public:
  MXREF_DEVICE ScaledRow(const Operand& operand, std::int64_t line,
                         const Policy& policy)
      : values_(operand.values, line / operand.rows, line % operand.rows),
        scales_(operand.scales, line / operand.rows, line % operand.rows),
        policy_(policy) {}

  MXREF_DEVICE Unrounded At(std::int64_t k) {
    const Unrounded value = values_.ValueAt(k, policy_);
    if (!scales_.present()) return value;
    if (const std::int64_t at = scales_.PositionOf(k); at != scale_position_) {
      scale_position_ = at;
      scale_ = scales_.ValueAt(k, policy_);
    }
    if (value.category != Category::kFinite ||
        scale_.category != Category::kFinite) {
      return ExactMultiply(value, scale_);
    }
    return {Category::kFinite, value.negative != scale_.negative,
            value.significand * scale_.significand,
            value.exponent + scale_.exponent};
  }

 private:
  MatrixRow values_;
  MatrixRow scales_;
  const Policy& policy_;
  std::int64_t scale_position_ = -1;
  Unrounded scale_ = {};
};

// The kVectorBytes elements of a row that this thread takes. Neighbouring
// threads read neighbouring memory, whichever way the operand lies.
struct Run {
  MXREF_DEVICE explicit Run(const SliceArguments& a) {
    const Operand& operand = a.side.operand;
    const std::int64_t lines = operand.batches * operand.rows;
    const std::int64_t runs = a.padded_depth / kVectorBytes;
    const std::int64_t i = GlobalIndex();
    const bool along_depth = operand.values.depth.stride == 1;
    exists = i < lines * runs;
    line = along_depth ? i / runs : i % lines;
    begin = (along_depth ? i % runs : i / lines) * kVectorBytes;
    count = Min<std::int64_t>(operand.depth - begin, kVectorBytes);
  }

  bool exists;
  std::int64_t line;
  std::int64_t begin;
  int count;
};

// How a row is turned into integers.
struct FixedPoint {
  MXREF_DEVICE FixedPoint(const SlicedOperand& side, std::int64_t line) {
    if (side.summaries == nullptr) return;
    const RowSummary summary = side.summaries[line];
    non_finite = summary.non_finite != 0;
    if (summary.above == 0) return;
    const int top = static_cast<int>(summary.above) - RowSummary::kBias;
    const int lowest = RowSummary::kBias - static_cast<int>(summary.below);
    unit = Max(lowest, top - side.bits);
    truncated = unit > lowest;
  }

  int unit = 0;  // The integers count in 2^unit.
  bool truncated = false;
  bool non_finite = false;
};

MXREF_DEVICE Unrounded StartOf(const ExactArguments& a, std::int64_t i) {
  if (a.accumulator.data == nullptr) return {};
  return ValueOf(a.accumulator.type, Load(a.accumulator, i), a.policy);
}

MXREF_DEVICE Code RoundedSum(const ExactArguments& a, Unrounded sum) {
  if (a.sum_type.bits != 0) {
    const FloatFormat& format = a.sum_type.format;
    sum = Decode(format, Round(format, sum, a.policy).code, a.policy);
    if (sum.category == Category::kNan) sum.negative = false;
  }
  return Round(a.result.type.format, sum, a.policy).code;
}

// The rows of the two operands that meet in element i of the result.
struct Lines {
  MXREF_DEVICE Lines(const ExactArguments& a, std::int64_t i) {
    const std::int64_t columns = a.rhs.operand.rows;
    lhs = i / columns;
    rhs = lhs / a.lhs.operand.rows * columns + (i - lhs * columns);
  }
  std::int64_t lhs;
  std::int64_t rhs;
};

MXREF_DEVICE Int128 SumOfPlanes(const ExactArguments& a, std::int64_t i) {
  Int128 sum = 0;
  for (int place = a.lhs.slices + a.rhs.slices - 2; place >= 0; --place) {
    std::int64_t plane = 0;
    for (int chunk = 0; chunk < a.chunks; ++chunk) {
      plane += a.planes[(place * a.chunks + chunk) * a.count + i];
    }
    sum = sum * 256 + plane;
  }
  return sum;
}

// Stores element i if every value within the error bound rounds alike.
MXREF_DEVICE bool Decide(const ExactArguments& a, std::int64_t i) {
  const Lines lines(a, i);
  const FixedPoint lhs(a.lhs, lines.lhs);
  const FixedPoint rhs(a.rhs, lines.rhs);
  const Unrounded start = StartOf(a, i);
  const Int128 sum = SumOfPlanes(a, i);
  const int unit = lhs.unit + rhs.unit;
  if (a.result.type.kind != Kind::kFloat) {
    Code word = (static_cast<Code>(sum) << unit) + LowWord(start);
    if (a.sum_type.bits != 0) word = LowWord(ValueOf(a.sum_type, word, {}));
    Store(a.result, i, word);
    return true;
  }
  if (lhs.non_finite || rhs.non_finite || start.category != Category::kFinite) {
    return false;
  }
  const auto total = [&](Int128 units) {
    const Wide products = {
        units < 0, static_cast<Uint128>(units < 0 ? -units : units), unit};
    return arithmetic_internal::Sum(arithmetic_internal::Widen(start), products,
                                    a.policy.rounding);
  };
  // A dropped part is less than one unit, and its partner less than 2^bits.
  const Int128 depth = a.lhs.operand.depth;
  const Int128 error = (lhs.truncated ? depth << a.rhs.bits : 0) +
                       (rhs.truncated ? depth << a.lhs.bits : 0);
  const Unrounded low = total(sum - error);
  // The sign of a zero can depend on that of every term.
  if (low.is_zero() && (error != 0 || (start.is_zero() && start.negative) ||
                        a.policy.rounding == Rounding::kDownward)) {
    return false;
  }
  const Code code = RoundedSum(a, low);
  if (error != 0) {
    const Unrounded high = total(sum + error);
    if (high.is_zero() || high.negative != low.negative ||
        RoundedSum(a, high) != code) {
      return false;
    }
  }
  Store(a.result, i, code);
  return true;
}

// A fixed-point number that holds sums of up to 2^31 products of f64 values:
// digits of 32 bits, each with room for its carries.
constexpr int kDigits = 140;
constexpr int kLowestExponent = -2176;

enum Seen : std::uint32_t {
  kSeenPositive = 1,  // Shifted left by one for a negative term.
  kSeenInfinity = 4,  // Likewise.
  kSeenNan = 16,
};

class PartialSum {
 public:
  MXREF_DEVICE void AddProduct(const Unrounded& x, const Unrounded& y) {
    const int negative = x.negative != y.negative ? 1 : 0;
    if (x.category != Category::kFinite || y.category != Category::kFinite) {
      const bool nan = ExactMultiply(x, y).category == Category::kNan;
      seen_ |= nan ? kSeenNan : kSeenInfinity << negative;
      return;
    }
    seen_ |= kSeenPositive << negative;
    Uint128 product = Uint128{x.significand} * y.significand;
    if (product == 0) return;
    const int place = x.exponent + y.exponent - kLowestExponent;
    for (int digit = place / 32; product != 0; ++digit, product >>= 32) {
      const Code part = (static_cast<Code>(product) & LowBits(32))
                        << place % 32;
      const Code low = part & LowBits(32);
      digits_[digit] += negative ? 0 - low : low;
      digits_[digit + 1] += negative ? 0 - (part >> 32) : part >> 32;
    }
  }

  MXREF_DEVICE void AddTo(std::uint64_t* digits, std::uint32_t* seen) const {
    if (seen_ == 0) return;
    AtomicOr(seen, seen_);
#pragma unroll 1
    for (int i = 0; i < kDigits; ++i) {
      if (digits_[i] != 0) AtomicAdd(digits + i, digits_[i]);
    }
  }

 private:
  std::uint64_t digits_[kDigits] = {};  // In two's complement.
  std::uint32_t seen_ = 0;
};

// Leaves 32 bits in each digit of the number, or of its negation. Returns
// whether that is negative.
MXREF_DEVICE bool Carry(std::uint64_t* digits, bool negate) {
  std::int64_t carry = 0;
#pragma unroll 1
  for (int i = 0; i < kDigits; ++i) {
    carry += static_cast<std::int64_t>(negate ? 0 - digits[i] : digits[i]);
    digits[i] = carry & LowBits(32);
    carry >>= 32;
  }
  return carry < 0;
}

MXREF_DEVICE Unrounded ValueOfDigits(std::uint64_t* digits, std::uint32_t seen,
                                     Rounding rounding) {
  const std::uint32_t infinities = seen / kSeenInfinity % 4;
  if (seen >= kSeenNan || infinities == 3) return {Category::kNan};
  if (infinities != 0) return {Category::kInfinite, infinities == 2};
  const bool negative = Carry(digits, /*negate=*/false);
  if (negative) Carry(digits, /*negate=*/true);
  int top = kDigits - 1;
  while (top > 2 && digits[top] == 0) --top;
  const Uint128 leading =
      Uint128{digits[top]} << 64 | digits[top - 1] << 32 | digits[top - 2];
  if (leading == 0) {
    return {Category::kFinite,
            seen == 3 ? rounding == Rounding::kDownward : seen == 2};
  }
  bool sticky = false;
  for (int i = 0; i < top - 2; ++i) sticky = sticky || digits[i] != 0;
  return arithmetic_internal::Narrow(
      {negative, leading, 32 * (top - 2) + kLowestExponent}, sticky);
}

}  // namespace

MXREF_GPU_KERNEL(summarize_rows, SliceArguments) {
  const Run run(a);
  if (!run.exists) return;
  ScaledRow row(a.side.operand, run.line, a.policy);
  int above = 0;
  int below = 0;
  bool finite = true;
#pragma unroll 1
  for (int k = 0; k < run.count; ++k) {
    const Unrounded x = row.At(run.begin + k);
    finite = finite && x.category == Category::kFinite;
    const Code bits = x.significand;
    if (bits == 0) continue;
    const int top = x.exponent + 64 - CountLeadingZeros(bits);
    const int lowest = x.exponent + 63 - CountLeadingZeros(bits & (0 - bits));
    above = Max(above, RowSummary::kBias + top);
    below = Max(below, RowSummary::kBias - lowest);
  }
  RowSummary& summary = a.side.summaries[run.line];
  RaiseTo(&summary.above, above);
  RaiseTo(&summary.below, below);
  if (!finite) RaiseTo(&summary.non_finite, 1);
}

MXREF_GPU_KERNEL(widest_row, SliceArguments) {
  const std::int64_t line = GlobalIndex();
  if (line >= a.side.operand.batches * a.side.operand.rows) return;
  const RowSummary summary = a.side.summaries[line];
  if (summary.above == 0 || summary.non_finite != 0) return;
  RaiseTo(a.widest, summary.above + summary.below - 2 * RowSummary::kBias);
}

MXREF_GPU_KERNEL(slice_rows, SliceArguments) {
  const Run run(a);
  if (!run.exists) return;
  ScaledRow row(a.side.operand, run.line, a.policy);
  const FixedPoint point(a.side, run.line);
  // Adding and removing this turns bytes into digits from -128 to 127.
  constexpr Code kHalves = 0x8080808080808080;
  Code numbers[kVectorBytes];
#pragma unroll 1
  for (int k = 0; k < kVectorBytes; ++k) {
    Unrounded x = k < run.count ? row.At(run.begin + k) : Unrounded{};
    const int shift = x.exponent - point.unit;
    x.significand = shift >= 0 ? x.significand << Min(shift, 63)
                               : x.significand >> Min(-shift, 63);
    numbers[k] = (LowWord(x) + kHalves) ^ kHalves;
  }
  const int slices = a.side.slices;
  for (int slice = 0; slice < slices; ++slice) {
    struct alignas(kVectorBytes) Digits {
      std::uint32_t words[kVectorBytes / 4];
    } digits = {};
#pragma unroll
    for (int k = 0; k < kVectorBytes; ++k) {
      digits.words[k / 4] |= (numbers[k] >> 8 * slice & 0xff) << k % 4 * 8;
    }
    const int place = a.high_first ? slices - 1 - slice : slice;
    *reinterpret_cast<Digits*>(
        a.digits + (run.line * slices + place) * a.padded_depth + run.begin) =
        digits;
  }
}

MXREF_GPU_KERNEL(round_planes, ExactArguments) {
  const std::int64_t i = GlobalIndex();
  if (i >= a.count || Decide(a, i)) return;
  const std::int64_t slot = AtomicAdd(a.undecided, 1);
  if (slot < a.capacity) a.undecided[1 + slot] = i;
}

// One block for each undecided element, or for every element where there is no
// list of them or it overflowed.
MXREF_GPU_KERNEL(long_sums, ExactArguments) {
  MXREF_SHARED std::uint64_t digits[kDigits];
  MXREF_SHARED std::uint32_t seen;
  const bool listed = a.undecided != nullptr &&
                      static_cast<std::int64_t>(*a.undecided) <= a.capacity;
  const std::int64_t count = listed ? *a.undecided : a.count;
  const int thread = ThreadIndex();
  for (std::int64_t item = BlockIndex(); item < count; item += a.blocks) {
    for (int d = thread; d < kDigits; d += a.threads) digits[d] = 0;
    if (thread == 0) seen = 0;
    Barrier();
    const std::int64_t i = listed ? a.undecided[1 + item] : item;
    const Lines lines(a, i);
    ScaledRow lhs(a.lhs.operand, lines.lhs, a.policy);
    ScaledRow rhs(a.rhs.operand, lines.rhs, a.policy);
    PartialSum partial;
    if (thread == 0) partial.AddProduct(StartOf(a, i), ExactInteger(1));
    for (std::int64_t k = thread; k < a.lhs.operand.depth; k += a.threads) {
      partial.AddProduct(lhs.At(k), rhs.At(k));
    }
    partial.AddTo(digits, &seen);
    Barrier();
    if (thread == 0) {
      Store(a.result, i,
            RoundedSum(a, ValueOfDigits(digits, seen, a.policy.rounding)));
    }
    Barrier();
  }
}

}  // namespace mxref::gpu
