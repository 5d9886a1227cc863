#include "numerics/contraction/exact_dot.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "numerics/contraction/exact_number.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/tiles.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {
namespace {

// Twice this many 51-bit integers add up within 64 bits.
constexpr std::int64_t kLongestPiece = 1024;
constexpr std::size_t kElementsAtOnce = 4096;
constexpr std::int64_t kDoublesAtOnce = 1 << 17;

constexpr std::int64_t Bits(double x) { return std::bit_cast<std::int64_t>(x); }

struct Products {
  std::int64_t count = 0;
  std::int64_t largest = 0;  // The bits of the largest magnitude.
  bool any_negative = false;
  bool all_negative = false;
  bool exact = true;
};

// Whether f64 holds the product of two such numbers and its rounding error.
MXREF_INLINE bool IsModerate(double x) {
  const double magnitude = std::abs(x);
  return (static_cast<int>(magnitude == 0) |
          (static_cast<int>(magnitude > 0x1p-400) &
           static_cast<int>(magnitude < 0x1p400))) != 0;
}

// Fills `terms` with numbers whose sum is the dot product.
MXREF_INLINE Products Multiply(const double* a, const double* b,
                               std::int64_t count, bool exact_products,
                               double* terms) {
  std::int64_t largest = 0;
  std::int64_t any = 0;
  std::int64_t all = -1;
  for (std::int64_t k = 0; k < count; ++k) {
    terms[k] = a[k] * b[k];
    const std::int64_t bits = Bits(terms[k]);
    largest = std::max(largest, bits & kMagnitudeBits);
    any |= bits;
    all &= bits;
  }
  if (exact_products) return {count, largest, any < 0, all < 0};
  std::int64_t moderate = 0;
  for (std::int64_t k = 0; k < count; ++k) {
    terms[count + k] = __builtin_fma(a[k], b[k], -terms[k]);
    moderate +=
        static_cast<int>(IsModerate(a[k])) + static_cast<int>(IsModerate(b[k]));
  }
  return {2 * count, largest, any < 0, all < 0, moderate == 2 * count};
}

// Each pass cuts the 51 leading bits of the largest term, and the same places
// of the others, by adding a constant that f64 has no room below. What is cut
// adds up as integers, and what is left is exact.
MXREF_INLINE void AddTerms(double* terms, std::int64_t count,
                           std::int64_t largest, ExactNumber& sum) {
  while (largest != 0) {
    const std::int64_t field = (largest >> 52) + 2;
    const std::int64_t shifter_bits = (field << 52) | (std::int64_t{1} << 51);
    const auto shifter = std::bit_cast<double>(shifter_bits);
    std::int64_t cut = 0;
    largest = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      const double shifted = terms[k] + shifter;
      cut += Bits(shifted) - shifter_bits;
      terms[k] -= shifted - shifter;
      largest = std::max(largest, Bits(terms[k]) & kMagnitudeBits);
    }
    if (cut == 0) continue;
    sum.Add({.negative = cut < 0,
             .significand = static_cast<std::uint64_t>(std::abs(cut)),
             .exponent = static_cast<int>(field) - kF64.bias - 52});
  }
}

void AddDot(const Problem& problem, const double* a, const double* b,
            std::int64_t count, bool exact_products, ExactNumber& sum) {
  alignas(Doubles) double terms[2 * kLongestPiece];
  const bool downward = problem.policy.rounding == Rounding::kDownward;
  const bool added = Dispatch(problem.execution.isa, [&]() MXREF_KERNEL {
    const Products products = Multiply(a, b, count, exact_products, terms);
    if (!products.exact || products.largest >= Bits(kInfinity)) return false;
    sum.Add(
        {.negative = downward ? products.any_negative : products.all_negative});
    AddTerms(terms, products.count, products.largest, sum);
    return true;
  });
  if (added) return;
  for (std::int64_t k = 0; k < count; ++k) {
    // Beside a term that is not finite, the finite ones do not matter.
    if (exact_products && std::isfinite(terms[k])) continue;
    sum.AddProduct(ValueOf(a[k], problem.policy),
                   ValueOf(b[k], problem.policy));
  }
}

// The distinct rows of one operand that some elements use.
struct UsedRows {
  UsedRows(std::span<const Element> elements, std::int64_t Element::* row) {
    rows.reserve(elements.size());
    for (const Element& at : elements) rows.push_back({at.batch, at.*row});
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    slots.reserve(elements.size());
    for (const Element& at : elements) {
      slots.push_back(
          std::ranges::lower_bound(rows, RowIndex{at.batch, at.*row}) -
          rows.begin());
    }
  }

  void Read(const Problem& problem, const Operand& operand, Run depths,
            std::int64_t stride, double* tile) const {
    for (std::int64_t i = 0; i < std::ssize(rows); i += kTileSide) {
      const std::int64_t count = std::min(kTileSide, std::ssize(rows) - i);
      ReadRows(problem, operand, std::span(rows).subspan(i, count), depths,
               stride, tile + i * stride);
    }
  }

  std::vector<RowIndex> rows;
  std::vector<std::int64_t> slots;  // In `rows`, for each element.
};

// The sums of the products from depth `begin` to `end`.
std::vector<ExactNumber> SumProducts(const Problem& problem,
                                     std::span<const Element> elements,
                                     std::int64_t begin, std::int64_t end) {
  thread_local Scratch<double> scratch;
  const UsedRows lhs(elements, &Element::row);
  const UsedRows rhs(elements, &Element::column);
  const std::int64_t rows = std::ssize(lhs.rows) + std::ssize(rhs.rows);
  const std::int64_t piece =
      std::min({kLongestPiece, RoundUp(end - begin, kLanes),
                RoundUp(kDoublesAtOnce / rows, kTileSide)});
  double* lhs_tile = scratch.Get(rows * piece);
  double* rhs_tile = lhs_tile + lhs.rows.size() * piece;
  const bool exact_products = problem.has_exact_products();

  std::vector<ExactNumber> sums;
  sums.reserve(elements.size());
  while (sums.size() < elements.size()) {
    sums.emplace_back(problem.policy.rounding);
  }
  for (std::int64_t k = begin; k < end; k += piece) {
    const Run depths = Depths(k, std::min(piece, end - k));
    lhs.Read(problem, problem.lhs, depths, piece, lhs_tile);
    rhs.Read(problem, problem.rhs, depths, piece, rhs_tile);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      AddDot(problem, lhs_tile + lhs.slots[i] * piece,
             rhs_tile + rhs.slots[i] * piece, depths.count, exact_products,
             sums[i]);
    }
  }
  return sums;
}

void StoreSums(const Problem& problem, std::span<const Element> elements,
               std::vector<ExactNumber>& sums) {
  problem.Count(Path::kExactDot);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    FinishExactly(problem, elements[i], sums[i]);
  }
}

}  // namespace

void ComputeExactly(const Problem& problem, std::span<const Element> elements) {
  for (std::size_t i = 0; i < elements.size(); i += kElementsAtOnce) {
    const auto some =
        elements.subspan(i, std::min(kElementsAtOnce, elements.size() - i));
    std::vector<ExactNumber> sums =
        SumProducts(problem, some, 0, problem.depth());
    StoreSums(problem, some, sums);
  }
}

void ComputeFewElements(const Problem& problem) {
  const Block whole = {
      0, 0, 0, problem.rows(), problem.columns(), problem.batches()};
  std::vector<Element> elements(whole.size());
  for (std::int64_t i = 0; i < whole.size(); ++i) elements[i] = whole.At(i);

  std::vector<ExactNumber> totals = SumProducts(problem, elements, 0, 0);
  std::mutex mutex;
  ParallelFor(problem.execution, problem.depth(), 32 * kLongestPiece,
              [&](std::int64_t begin, std::int64_t end) {
                const std::vector<ExactNumber> sums =
                    SumProducts(problem, elements, begin, end);
                const std::scoped_lock lock(mutex);
                for (std::size_t i = 0; i < sums.size(); ++i) {
                  totals[i].Add(sums[i]);
                }
              });
  StoreSums(problem, elements, totals);
}

}  // namespace mxref::contraction
