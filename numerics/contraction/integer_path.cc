// Chooses the width of an integer GEMM, packs its operands and runs its blocks.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "mxref/numerics/memory.h"
#include "numerics/contraction/integer_block.h"
#include "numerics/contraction/integer_rows.h"
#include "numerics/contraction/paths.h"

namespace mxref::contraction {
namespace {

// The most elements of each operand that are packed at a time.
constexpr std::int64_t kSectionElements = 24 << 20;

// With AMX, each packed group of the lhs is followed by its turned copy.
std::int64_t LhsCopies(const Problem& problem) {
  return problem.execution.isa == Isa::kAmx ? 2 : 1;
}

// Some rows of one operand, in groups.
struct Section {
  const Operand& operand;
  std::int64_t copies = 1;
  std::int64_t first = -1;
  std::vector<IntegerRows> groups = {};
  bool is_measured = false;
  int packed_bits = 0;
  Allocation memory = {};
};

// Multiplies a section of each operand. One that stays is not packed again.
class SectionPair {
 public:
  SectionPair(const Problem& problem, std::int64_t batch)
      : problem_(problem),
        batch_(batch),
        lhs_{problem.lhs, LhsCopies(problem)},
        rhs_{problem.rhs} {}

  bool Solve(Run rows, Run columns) {
    Move(lhs_, rows);
    Move(rhs_, columns);
    ForEachGroup([](Section& section, std::int64_t i) {
      if (!section.is_measured) section.groups[i].Measure();
    });
    std::int64_t int8_rows = 0;
    for (Section* section : {&lhs_, &rhs_}) {
      section->is_measured = true;
      for (const IntegerRows& group : section->groups) {
        int8_rows += group.CountInt8Rows();
      }
    }
    const bool suits_int8 = 4 * int8_rows >= 3 * (rows.count + columns.count);
    return (suits_int8 && SolveIn(8)) || SolveIn(16);
  }

 private:
  void Move(Section& section, Run rows) const {
    if (section.first == rows.begin) return;
    section.first = rows.begin;
    section.is_measured = false;
    section.packed_bits = 0;
    section.groups.clear();
    section.groups.reserve(CeilDivide(rows.count, kGroupRows));
    for (std::int64_t row = 0; row < rows.count; row += kGroupRows) {
      section.groups.emplace_back(
          problem_, section.operand, batch_,
          Rows(rows.begin + row, std::min(kGroupRows, rows.count - row)));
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

  void ForEachGroup(absl::FunctionRef<void(Section&, std::int64_t)> task) {
    const std::int64_t down = std::ssize(lhs_.groups);
    ForEach(down + std::ssize(rhs_.groups), [&](std::int64_t i) {
      i < down ? task(lhs_, i) : task(rhs_, i - down);
    });
  }

  bool Pack(int bits) {
    const std::int64_t words = IntegerRows::PackedWords(problem_.depth(), bits);
    for (Section* section : {&lhs_, &rhs_}) {
      if (section->packed_bits == bits) continue;
      section->packed_bits = 0;
      section->memory.reset();
      absl::StatusOr<Allocation> memory =
          AllocateMemory(std::ssize(section->groups) * section->copies * words *
                         std::int64_t{sizeof(std::int32_t)});
      if (!memory.ok()) return false;  // The f64 path needs none.
      section->memory = *std::move(memory);
    }
    std::atomic<bool> packed = true;
    ForEachGroup([&](Section& section, std::int64_t i) {
      if (!packed || section.packed_bits == bits) return;
      auto* panels = reinterpret_cast<std::int32_t*>(section.memory.get()) +
                     i * section.copies * words;
      if (!section.groups[i].Pack(bits, &section == &rhs_, panels)) {
        packed = false;
      } else if (section.copies > 1) {
        section.groups[i].TurnForAmx(panels + words);
      }
    });
    if (packed) lhs_.packed_bits = rhs_.packed_bits = bits;
    return packed;
  }

  bool SolveIn(int bits) {
    if (!Pack(bits)) return false;
    const std::int64_t across = std::ssize(rhs_.groups);
    ForEach(std::ssize(lhs_.groups) * across, [&](std::int64_t i) {
      SolveIntegerBlock(problem_, batch_, bits, lhs_.groups[i / across],
                        rhs_.groups[i % across]);
    });
    return true;
  }

  const Problem& problem_;
  std::int64_t batch_;
  Section lhs_;
  Section rhs_;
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
  const std::int64_t rows =
      SectionRows(problem.rows(), LhsCopies(problem) * problem.depth());
  const std::int64_t columns = SectionRows(problem.columns(), problem.depth());
  const std::int64_t down = CeilDivide(problem.rows(), rows);
  SectionPair pair(problem, batch);
  for (std::int64_t column = 0; column < problem.columns(); column += columns) {
    for (std::int64_t i = 0; i < down; ++i) {
      // To and fro, so that only one section changes at a time.
      const std::int64_t row =
          (column / columns % 2 == 0 ? i : down - 1 - i) * rows;
      if (!pair.Solve(
              Rows(row, std::min(rows, problem.rows() - row)),
              Rows(column, std::min(columns, problem.columns() - column)))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace mxref::contraction
