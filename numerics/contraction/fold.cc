#include "numerics/contraction/fold.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

#include "mxref/numerics/rounding.h"
#include "numerics/contraction/gather.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {
namespace {

constexpr std::int64_t kWidth = 64;
// Short rows fill a tile with more of them.
constexpr std::int64_t kMostWidth = 512;
constexpr std::int64_t kTileSize = kWidth * kWidth;
constexpr std::int64_t kGrain = 1 << 16;

// Every element becomes a 64-bit key, on which one of a few operations does the
// work for all types. Every maximum and minimum is a maximum of keys.
class Folder {
 public:
  Folder(Elementwise op, const ElementType& type, Isa isa)
      : op_(op), type_(type), isa_(isa), mask_(LowBits(type.bits())) {
    const bool minimum =
        op == Elementwise::kMinimum || op == Elementwise::kMinimumNumber;
    if (op == Elementwise::kAdd && type.is_bool()) op_ = Elementwise::kOr;
    if (!minimum && op != Elementwise::kMaximum &&
        op != Elementwise::kMaximumNumber) {
      return;
    }
    op_ = Elementwise::kMaximum;
    flip_ = minimum ? ~std::uint64_t{0} : 0;
    if (type.is_signed()) flip_ ^= mask_ / 2 + 1;
    if (!type.is_float()) return;
    const FloatFormat& format = type.format();
    sign_ = format.sign_mask();
    // A negative number's key is the complement of its magnitude. No number's
    // key is then 0 or all ones, which are kept for NaN.
    flip_ ^= std::uint64_t{1} << 63;
    largest_ = format.has_infinity() ? format.infinity_code()
                                     : format.max_finite_code();
    nan_code_ = format.has_nan() ? format.nan_code() : ~std::uint64_t{0};
    if (op == Elementwise::kMaximum || op == Elementwise::kMinimum) {
      nan_key_ = ~std::uint64_t{0};
    }
  }

  MXREF_INLINE std::uint64_t Key(std::uint64_t code) const {
    const std::uint64_t magnitude = code & mask_ & ~sign_;
    const std::uint64_t key =
        ((code & sign_) != 0 ? ~magnitude : magnitude) ^ flip_;
    const bool nan = magnitude > largest_ || code == nan_code_;
    return nan && type_.is_float() ? nan_key_ : key;
  }

  // As it is stored, but for the bytes above its own.
  MXREF_INLINE std::uint64_t Code(std::uint64_t key) const {
    const std::uint64_t bits = key ^ flip_;
    if (!type_.is_float()) {
      const std::uint64_t sign = type_.is_signed() ? mask_ / 2 + 1 : 0;
      return ((bits & mask_) ^ sign) - sign;
    }
    const std::uint64_t number = (bits >> 63) != 0 ? ~bits | sign_ : bits;
    return key == nan_key_ ? type_.format().nan_code() : number;
  }

  void ToCodes(const std::uint64_t* keys, std::int64_t count,
               std::byte* codes) const {
    const auto narrow = [=, copy = *this](auto word) MXREF_KERNEL {
      auto* words = reinterpret_cast<decltype(word)*>(codes);
      for (std::int64_t i = 0; i < count; ++i) words[i] = copy.Code(keys[i]);
    };
    WithWord(narrow);
  }

  void ToKeys(const std::byte* codes, std::int64_t count,
              std::uint64_t* keys) const {
    const auto widen = [=, copy = *this](auto word) MXREF_KERNEL {
      const auto* words = reinterpret_cast<const decltype(word)*>(codes);
      for (std::int64_t i = 0; i < count; ++i) keys[i] = copy.Key(words[i]);
    };
    WithWord(widen);
  }

  // Folds each of `count` keys into its `totals`.
  void Combine(const std::uint64_t* keys, std::int64_t count,
               std::uint64_t* totals) const {
    const auto apply = [=](auto combine) MXREF_KERNEL {
      for (std::int64_t i = 0; i < count; ++i) {
        totals[i] = combine(totals[i], keys[i]);
      }
    };
    Dispatch(isa_, [=, op = op_]() MXREF_KERNEL {
      if (op == Elementwise::kAdd) apply(std::plus());
      if (op == Elementwise::kMultiply) apply(std::multiplies());
      if (op == Elementwise::kAnd) apply(std::bit_and());
      if (op == Elementwise::kOr) apply(std::bit_or());
      if (op == Elementwise::kXor) apply(std::bit_xor());
      if (op == Elementwise::kMaximum) {
        apply([](auto a, auto b) MXREF_KERNEL { return a < b ? b : a; });
      }
    });
  }

  // Folds `rows` rows of `width` keys into the first, by halves.
  void Collapse(std::uint64_t* keys, std::int64_t rows,
                std::int64_t width) const {
    for (; rows > 1; rows -= rows / 2) {
      Combine(keys + (rows - rows / 2) * width, rows / 2 * width, keys);
    }
  }

 private:
  // Calls body(T{}) for the unsigned T that holds an element.
  template <typename Body>
  void WithWord(Body body) const {
    Dispatch(isa_, [=, bytes = type_.bytes()]() MXREF_KERNEL {
      if (bytes == 1) body(std::uint8_t{});
      if (bytes == 2) body(std::uint16_t{});
      if (bytes == 4) body(std::uint32_t{});
      if (bytes == 8) body(std::uint64_t{});
    });
  }

  Elementwise op_;
  ElementType type_;
  Isa isa_;
  std::uint64_t mask_;
  std::uint64_t flip_ = 0;
  std::uint64_t sign_ = 0;
  std::uint64_t largest_ = ~std::uint64_t{0};
  std::uint64_t nan_code_ = 0;
  std::uint64_t nan_key_ = 0;
};

// Folds depths [begin, end) of `width` rows from `row` on into `totals`.
void FoldRows(const Folder& folder, const Tensor& x, const MatrixLayout& layout,
              std::int64_t row, std::int64_t width, std::int64_t begin,
              std::int64_t end, std::mutex& mutex, std::uint64_t* totals) {
  thread_local Scratch<std::int64_t> offset_scratch;
  thread_local Scratch<std::uint64_t> key_scratch;
  std::int64_t* rows = offset_scratch.Get(kMostWidth + kTileSize);
  std::int64_t* depths = rows + kMostWidth;
  std::uint64_t* keys = key_scratch.Get(2 * kTileSize);
  auto* codes = reinterpret_cast<std::byte*>(keys + kTileSize);
  const int bytes = x.element_type().bytes();
  layout.row.Fill(row, width, rows);
  for (std::int64_t k = begin; k < end; k += kTileSize / width) {
    const std::int64_t depth = std::min(kTileSize / width, end - k);
    layout.depth.Fill(k, depth, depths);
    if (width == 1) {
      Gather(x.data(), bytes, {rows, 1}, Offsets(depths, depth), depth, codes);
    } else {
      Gather(x.data(), bytes, Offsets(depths, depth), Offsets(rows, width),
             width, codes);
    }
    folder.ToKeys(codes, depth * width, keys);
    folder.Collapse(keys, depth, width);
    const std::scoped_lock lock(mutex);
    folder.Combine(keys, width, totals);
  }
}

}  // namespace

void Fold(Elementwise op, const Tensor& x, const MatrixLayout& layout,
          const Tensor& initial, const Policy& policy,
          const Execution& execution, Tensor& result) {
  const Folder folder(op, x.element_type(), execution.isa);
  const std::int64_t depth = layout.depth.size();
  // Few rows go one by one, and threads share the depth of each.
  const bool few = result.size() < kLanes;
  const std::int64_t width =
      few ? 1
          : std::clamp(kTileSize / (depth + 1) / kWidth * kWidth, kWidth,
                       kMostWidth);
  const int bytes = x.element_type().bytes();
  const auto fold = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; row += width) {
      const std::int64_t count = std::min(width, last - row);
      std::uint64_t totals[kMostWidth];
      if (initial.rank() == 0) {
        std::fill_n(totals, count, folder.Key(initial.GetCode(0)));
      } else {
        folder.ToKeys(initial.data() + row * bytes, count, totals);
      }
      std::mutex mutex;
      ParallelFor(execution, depth, result.size() <= kWidth ? kGrain : depth,
                  [&](std::int64_t begin, std::int64_t end) {
                    FoldRows(folder, x, layout, row, count, begin, end, mutex,
                             totals);
                  });
      folder.ToCodes(totals, count, result.mutable_data() + row * bytes);
      if (!x.element_type().is_float() ||
          policy.subnormals == Subnormals::kKeep)
        continue;
      const FloatFormat& format = x.element_type().format();
      for (std::int64_t i = row; i < row + count; ++i) {
        result.SetCode(
            i, Round(format, Decode(format, result.GetCode(i), policy)).code);
      }
    }
  };
  ParallelFor(execution, result.size(),
              RoundUp(CeilDivide(kGrain, depth + 1), std::max(width, kWidth)),
              fold);
}

}  // namespace mxref::contraction
