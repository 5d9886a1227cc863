#include "numerics/recurrence/machine.h"

#include <cstring>
#include <limits>
#include <type_traits>

#include "mxref/numerics/dispatch.h"

namespace mxref::recurrence {
namespace {

// The instructions on one vector. They take and give floats, whatever the words
// hold, so that the register has one type.
template <typename Float, int kBytes>
struct Vectors {
  using Int =
      std::conditional_t<sizeof(Float) == 4, std::int32_t, std::int64_t>;
  // g++ drops this attribute from an alias of a dependent type.
  // NOLINTBEGIN(modernize-use-using)
  typedef Float Floats __attribute__((vector_size(kBytes)));
  typedef Int Ints __attribute__((vector_size(kBytes)));
  typedef std::make_unsigned_t<Int> Words __attribute__((vector_size(kBytes)));
  // NOLINTEND(modernize-use-using)

  static constexpr int kLanes = kBytes / sizeof(Float);
  static constexpr Float kInfinity = std::numeric_limits<Float>::infinity();

  template <typename T>
  static MXREF_INLINE T Load(const std::byte* data) {
    T value;
    std::memcpy(&value, data, sizeof value);
    return value;
  }
  template <typename Vector>
  static MXREF_INLINE Floats From(Vector x) {
    return __builtin_bit_cast(Floats, x);
  }
  static MXREF_INLINE Ints Signed(Floats x) {
    return __builtin_bit_cast(Ints, x);
  }
  static MXREF_INLINE Words Bits(Floats x) {
    return __builtin_bit_cast(Words, x);
  }
  static MXREF_INLINE Floats Repeat(const std::byte* word) {
    return From(Load<Int>(word) + Ints{});
  }
  template <typename Mask>
  static MXREF_INLINE Floats Boolean(Mask holds) {
    return From(holds ? Ints{} + 1 : Ints{});
  }
  // NOLINTNEXTLINE(misc-redundant-expression)
  static MXREF_INLINE auto IsNan(Floats x) { return x != x; }

  template <bool kLarger, bool kNanWins>
  static MXREF_INLINE Floats Extremum(Floats a, Floats b) {
    if constexpr (!kNanWins) {
      a = IsNan(a) ? b : a;
      b = IsNan(b) ? a : b;
    }
    // Each is one instruction on x86. They differ only for two zeros, or where
    // one of them is NaN, which stays a NaN when it gains bits.
    const Ints first = Signed((kLarger ? a > b : a < b) ? a : b);
    const Ints second = Signed((kLarger ? b > a : b < a) ? b : a);
    if constexpr (!kLarger) return From(first | second);
    return From((first & second) | (IsNan(a) | IsNan(b)));
  }

  static MXREF_INLINE Floats Fma(Floats a, Floats b, Floats c) {
#if __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#else
    for (int i = 0; i < kLanes; ++i) {
      if constexpr (sizeof(Float) == 4) {
        a[i] = __builtin_fmaf(a[i], b[i], c[i]);
      } else {
        a[i] = __builtin_fma(a[i], b[i], c[i]);
      }
    }
    return a;
#endif
  }

  // Adding a large power of two pushes the dropped bits out of the word.
  static MXREF_INLINE Floats Round(Floats x, const Floats (&format)[4]) {
    const auto& [least, beyond, shift, largest] = format;
    const Floats infinity = Floats{} + kInfinity;
    const Ints sign = Signed(x) & std::numeric_limits<Int>::min();
    const Floats magnitude = From(Signed(x) ^ sign);
    Floats binade = From(Bits(x) & Bits(infinity));
    binade = binade > least ? binade : least;
    binade = binade < beyond ? binade : beyond;
    const Floats large = binade * shift;
    const Floats rounded = (magnitude + large) - large;
    return From(Signed(rounded > largest ? infinity : rounded) | sign);
  }

  template <Opcode kOpcode>
  static MXREF_INLINE Floats Apply(Floats a, Floats b, Floats c) {
    using enum Opcode;
    // clang-format off
    switch (kOpcode) {
      case kAdd: return a + b;
      case kSubtract: return a - b;
      case kMultiply: return a * b;
      case kDivide: return a / b;
      case kMaximum: return Extremum<true, true>(a, b);
      case kMinimum: return Extremum<false, true>(a, b);
      case kMaximumNumber: return Extremum<true, false>(a, b);
      case kMinimumNumber: return Extremum<false, false>(a, b);
      case kEqual: return Boolean(a == b);
      case kLess: return Boolean(a < b);
      case kLessEqual: return Boolean(a <= b);
      case kUnordered: return Boolean(IsNan(a) | IsNan(b));
      case kAddWords: return From(Bits(a) + Bits(b));
      case kSubtractWords: return From(Bits(a) - Bits(b));
      case kMultiplyWords: return From(Bits(a) * Bits(b));
      case kMaximumWord: return From(Signed(a) > Signed(b) ? Bits(a) : Bits(b));
      case kMinimumWord: return From(Signed(a) < Signed(b) ? Bits(a) : Bits(b));
      case kEqualWords: return Boolean(Bits(a) == Bits(b));
      case kLessWords: return Boolean(Signed(a) < Signed(b));
      case kAnd: return From(Bits(a) & Bits(b));
      case kOr: return From(Bits(a) | Bits(b));
      case kXor: return From(Bits(a) ^ Bits(b));
      case kFma: return Fma(a, b, c);
      case kSelect: return Signed(a) != 0 ? b : c;
      case kSquare: return a * a;
      case kAbsWord: return From(Signed(a) < 0 ? -Bits(a) : Bits(a));
      case kWordToFloat: return __builtin_convertvector(Signed(a), Floats);
      case kRoundToBfloat:
        return IsNan(a) ? a : From((Bits(a) + 0x7fff + (Bits(a) >> 16 & 1)) & 0xffff0000);
      default: return b;
    }
    // clang-format on
  }
};

// The commonest code of all adds the products of a column and a row. That needs
// no decoding, and the sums can stay in the register.
bool MaySumProducts(std::span<const Instruction> code) {
  using enum Opcode;
  if (code.size() < 3 || code.size() > 4 || code[0].opcode != kLoad ||
      code.back().opcode != kStore || code[0].repeats == code[1].repeats) {
    return false;
  }
  const auto is = [&](Opcode second, Opcode third) {
    return code[1].opcode == second && code[2].opcode == third;
  };
  return is(kMultiply, kAdd) || is(kMultiplyWords, kAddWords) ||
         (is(kFma, kStore) && code.size() == 3);
}

// All its loops are unrolled, so that the tile never has an address.
template <typename Float, int kBytes, int kHeight, int kAcross>
class Register {
 public:
  using V = Vectors<Float, kBytes>;
  using Floats = typename V::Floats;

  static MXREF_INLINE void Run(std::span<const Instruction> code,
                               const Place* places, std::int64_t trips) {
    Register tile;
    if (tile.TrySumOfProducts(code, places, trips)) return;
    for (std::int64_t trip = 0; trip < trips; ++trip) {
      for (const Instruction& instruction : code) {
        const Place& place = places[instruction.operand];
        tile.Execute(instruction, {place.data + trip * place.trip_step,
                                   place.row_step, places, trip});
      }
    }
  }

  static constexpr int kRows = kHeight;
  static constexpr int kColumns = kAcross * V::kLanes;

 private:
  struct Operands {
    std::byte* data;
    std::int64_t row_step;
    // To find the last of three.
    const Place* places;
    std::int64_t trip;
  };

  // Calls visit(vector, row, its offset in the row).
  template <typename Visit>
  MXREF_INLINE void ForEach(Visit visit) {
#pragma GCC unroll 16
    for (int i = 0; i < kHeight * kAcross; ++i) {
      visit(vectors_[i], i / kAcross, i % kAcross * kBytes);
    }
  }

  template <Opcode kOpcode>
  MXREF_INLINE void Unary() {
    ForEach([](Floats& x, int, int)
                MXREF_KERNEL { x = V::template Apply<kOpcode>(x, x, x); });
  }

  template <Opcode kOpcode, bool kRepeats>
  MXREF_INLINE void Combine(const Operands& in, const Place& last) {
    const std::byte* third = last.data + in.trip * last.trip_step;
    ForEach([&](Floats& x, int row, int offset) MXREF_KERNEL {
      const std::byte* line = in.data + row * in.row_step;
      const Floats second =
          kRepeats ? V::Repeat(line) : V::template Load<Floats>(line + offset);
      if constexpr (kOpcode == Opcode::kFma || kOpcode == Opcode::kSelect) {
        x = V::template Apply<kOpcode>(
            x, second,
            V::template Load<Floats>(third + row * last.row_step + offset));
      } else {
        x = V::template Apply<kOpcode>(x, second, second);
      }
    });
  }

  template <Opcode kOpcode>
  MXREF_INLINE void Combine(const Instruction& instruction,
                            const Operands& in) {
    const Place& last = in.places[instruction.last_operand];
    if (instruction.repeats) return Combine<kOpcode, true>(in, last);
    Combine<kOpcode, false>(in, last);
  }

  MXREF_INLINE void Store(const Operands& to) {
    ForEach([&](const Floats& x, int row, int offset) MXREF_KERNEL {
      std::memcpy(to.data + row * to.row_step + offset, &x, kBytes);
    });
  }

  MXREF_INLINE void Round(const std::byte* words) {
    constexpr int kSize = sizeof(Float);
    const Floats format[] = {V::Repeat(words), V::Repeat(words + kSize),
                             V::Repeat(words + 2 * kSize),
                             V::Repeat(words + 3 * kSize)};
    ForEach([&](Floats& x, int, int) MXREF_KERNEL { x = V::Round(x, format); });
  }

  MXREF_INLINE bool TrySumOfProducts(std::span<const Instruction> code,
                                     const Place* places, std::int64_t trips) {
    using enum Opcode;
    if (!MaySumProducts(code)) return false;
    const Place& column = places[code[code[0].repeats ? 0 : 1].operand];
    const Place& row = places[code[code[0].repeats ? 1 : 0].operand];
    const Place& sums = places[code.back().operand];
    const int addend =
        code.size() == 3 ? code[1].last_operand : code[2].operand;
    if (addend != code.back().operand || row.row_step != 0) return false;
    if (code[1].opcode == kMultiply) {
      SumProducts<kMultiply, kAdd>(column, row, sums, trips);
    } else if (code[1].opcode == kMultiplyWords) {
      SumProducts<kMultiplyWords, kAddWords>(column, row, sums, trips);
    } else {
      SumProducts<kFma, kLoad>(column, row, sums, trips);
    }
    return true;
  }

  template <Opcode kTimes, Opcode kPlus>
  MXREF_INLINE void SumProducts(Place column, Place row, const Place& sums,
                                std::int64_t trips) {
    const Operands kept = {sums.data, sums.row_step};
    Combine<Opcode::kLoad, false>(kept, {});
    for (std::int64_t trip = 0; trip < trips; ++trip) {
      ForEach([&](Floats& sum, int down, int offset) MXREF_KERNEL {
        const Floats term = V::template Apply<kTimes>(
            V::Repeat(column.data + down * column.row_step),
            V::template Load<Floats>(row.data + offset), sum);
        sum = V::template Apply<kPlus>(sum, term, term);
      });
      column.data += column.trip_step;
      row.data += row.trip_step;
    }
    Store(kept);
  }

  // The unlikely ones need many registers, and so bear the cost of spilling.
  MXREF_INLINE void Execute(const Instruction& i, const Operands& in) {
    using enum Opcode;
    // clang-format off
    switch (i.opcode) {
      case kLoad: return Combine<kLoad>(i, in);
      case kStore: return Store(in);
      case kAdd: return Combine<kAdd>(i, in);
      case kSubtract: return Combine<kSubtract>(i, in);
      case kMultiply: return Combine<kMultiply>(i, in);
      case kDivide: return Combine<kDivide>(i, in);
      case kMaximum: return Combine<kMaximum>(i, in);
      case kMinimum: return Combine<kMinimum>(i, in);
      [[unlikely]] case kMaximumNumber: return Combine<kMaximumNumber>(i, in);
      [[unlikely]] case kMinimumNumber: return Combine<kMinimumNumber>(i, in);
      case kEqual: return Combine<kEqual>(i, in);
      case kLess: return Combine<kLess>(i, in);
      case kLessEqual: return Combine<kLessEqual>(i, in);
      case kUnordered: return Combine<kUnordered>(i, in);
      case kAddWords: return Combine<kAddWords>(i, in);
      case kSubtractWords: return Combine<kSubtractWords>(i, in);
      case kMultiplyWords: return Combine<kMultiplyWords>(i, in);
      case kMaximumWord: return Combine<kMaximumWord>(i, in);
      case kMinimumWord: return Combine<kMinimumWord>(i, in);
      case kEqualWords: return Combine<kEqualWords>(i, in);
      case kLessWords: return Combine<kLessWords>(i, in);
      case kAnd: return Combine<kAnd>(i, in);
      case kOr: return Combine<kOr>(i, in);
      case kXor: return Combine<kXor>(i, in);
      [[unlikely]] case kFma: return Combine<kFma>(i, in);
      [[unlikely]] case kSelect: return Combine<kSelect>(i, in);
      case kSquare: return Unary<kSquare>();
      case kAbsWord: return Unary<kAbsWord>();
      case kWordToFloat: return Unary<kWordToFloat>();
      [[unlikely]] case kRoundToBfloat: return Unary<kRoundToBfloat>();
      [[unlikely]] case kRound: return Round(in.data);
    }
    // clang-format on
  }

  Floats vectors_[kHeight * kAcross] = {};
};

// Dispatch would build each shape of tile for every instruction set.
template <typename Tile>
struct Portable {
  static void Run(std::span<const Instruction> code, const Place* places,
                  std::int64_t trips) {
    Tile::Run(code, places, trips);
  }
};

#if defined(__x86_64__)
template <typename Tile>
struct Avx2 {
  MXREF_TARGET_AVX2 static void Run(std::span<const Instruction> code,
                                    const Place* places, std::int64_t trips) {
    Tile::Run(code, places, trips);
  }
};

template <typename Tile>
struct Avx512 {
  MXREF_TARGET_AVX512 static void Run(std::span<const Instruction> code,
                                      const Place* places, std::int64_t trips) {
    Tile::Run(code, places, trips);
  }
};
#endif

template <template <typename> class Target, typename Float, int kBytes,
          int kHeight, int kAcross>
Machine ChooseHeight(std::int64_t rows) {
  using Tall = Register<Float, kBytes, kHeight, kAcross>;
  using Flat = Register<Float, kBytes, 1, 4>;
  if (rows >= kHeight) return {Tall::kRows, Tall::kColumns, Target<Tall>::Run};
  return {Flat::kRows, Flat::kColumns, Target<Flat>::Run};
}

// Sixteen registers are few. Decoding is shared best by a tile of twelve, but a
// sum of products also keeps a row of its operand in them.
template <typename Float>
Machine ChooseTarget([[maybe_unused]] Isa isa, std::int64_t rows,
                     [[maybe_unused]] bool sums_products) {
#if defined(__x86_64__)
  if (HasAvx512(isa)) return ChooseHeight<Avx512, Float, 64, 4, 4>(rows);
  if (isa != Isa::kAvx2) return ChooseHeight<Portable, Float, 16, 2, 4>(rows);
  return sums_products ? ChooseHeight<Avx2, Float, 32, 4, 2>(rows)
                       : ChooseHeight<Avx2, Float, 32, 3, 4>(rows);
#else
  return ChooseHeight<Portable, Float, 16, 4, 4>(rows);
#endif
}

}  // namespace

Machine ChooseMachine(std::span<const Instruction> code, Isa isa,
                      int word_bytes, std::int64_t rows) {
  const bool sums_products = MaySumProducts(code);
  return word_bytes == 4 ? ChooseTarget<float>(isa, rows, sums_products)
                         : ChooseTarget<double>(isa, rows, sums_products);
}

}  // namespace mxref::recurrence
