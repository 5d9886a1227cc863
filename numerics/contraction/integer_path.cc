// Chooses the width of an integer GEMM, packs its operands and runs its blocks.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "mxref/numerics/memory.h"
#include "numerics/contraction/integer_block.h"
#include "numerics/contraction/integer_rows.h"
#include "numerics/contraction/paths.h"

namespace mxref::contraction {
namespace {

// The most elements of each operand that are packed at a time.
constexpr std::int64_t kSectionElements = 20 << 20;

// Some rows and columns of one batch, in groups: first those of the lhs.
class Section {
 public:
  Section(const Problem& problem, const Block& block)
      : problem_(problem),
        block_(block),
        lhs_groups_(CeilDivide(block.rows, kGroupRows)) {
    groups_.reserve(lhs_groups_ + CeilDivide(block.columns, kGroupRows));
    AddGroups(problem.lhs, block.row, block.rows);
    AddGroups(problem.rhs, block.column, block.columns);
  }

  bool Solve() {
    ForEach(std::ssize(groups_), [&](std::int64_t i) { groups_[i].Measure(); });
    std::int64_t int8_rows = 0;
    for (const IntegerRows& group : groups_) int8_rows += group.CountInt8Rows();
    const bool suits_int8 = 4 * int8_rows >= 3 * (block_.rows + block_.columns);
    return (suits_int8 && SolveIn(8)) || SolveIn(16);
  }

 private:
  void AddGroups(const Operand& operand, std::int64_t first,
                 std::int64_t count) {
    for (std::int64_t row = 0; row < count; row += kGroupRows) {
      groups_.emplace_back(
          problem_, operand, block_.batch,
          Rows(first + row, std::min(kGroupRows, count - row)));
    }
  }

  // Tasks are handed out one by one, so that threads end together.
  void ForEach(std::int64_t count,
               absl::FunctionRef<void(std::int64_t)> task) const {
    std::atomic<std::int64_t> next = 0;
    ParallelFor(problem_.execution, count, 1, [&](std::int64_t, std::int64_t) {
      for (std::int64_t i = next++; i < count; i = next++) task(i);
    });
  }

  bool SolveIn(int bits) {
    const std::int64_t words = IntegerRows::PackedWords(problem_.depth(), bits);
    const std::int64_t groups = std::ssize(groups_);
    const std::int64_t turned =
        problem_.execution.isa == Isa::kAmx ? lhs_groups_ : 0;
    const absl::StatusOr<Allocation> memory = AllocateMemory(
        (groups + turned) * words * std::int64_t{sizeof(std::int32_t)});
    if (!memory.ok()) return false;  // The f64 path needs none.
    auto* panels = reinterpret_cast<std::int32_t*>(memory->get());
    std::atomic<bool> packed = true;
    ForEach(groups, [&](std::int64_t i) {
      if (!packed ||
          !groups_[i].Pack(bits, i >= lhs_groups_, panels + i * words)) {
        packed = false;
      } else if (i < turned) {
        groups_[i].TurnForAmx(panels + (groups + i) * words);
      }
    });
    if (!packed) return false;
    const std::int64_t across = groups - lhs_groups_;
    ForEach(lhs_groups_ * across, [&](std::int64_t i) {
      SolveIntegerBlock(problem_, block_.batch, bits, groups_[i / across],
                        groups_[lhs_groups_ + i % across]);
    });
    return true;
  }

  const Problem& problem_;
  Block block_;
  std::int64_t lhs_groups_;
  std::vector<IntegerRows> groups_;
};

// Splits `rows` evenly into sections of whole groups.
std::int64_t SectionRows(std::int64_t rows, std::int64_t depth) {
  // Each row also has some hundred bytes of its own.
  const std::int64_t sections =
      CeilDivide(rows * (depth + 64), kSectionElements);
  return RoundUp(CeilDivide(rows, sections), kGroupRows);
}

}  // namespace

bool SolveInIntegers(const Problem& problem, std::int64_t batch) {
  if (problem.depth() > kLargestIntegerDepth) return false;
  const std::int64_t rows = SectionRows(problem.rows(), problem.depth());
  const std::int64_t columns = SectionRows(problem.columns(), problem.depth());
  for (std::int64_t row = 0; row < problem.rows(); row += rows) {
    for (std::int64_t column = 0; column < problem.columns();
         column += columns) {
      const Block block = {batch, row, column,
                           std::min(rows, problem.rows() - row),
                           std::min(columns, problem.columns() - column)};
      if (!Section(problem, block).Solve()) return false;
    }
  }
  return true;
}

}  // namespace mxref::contraction
