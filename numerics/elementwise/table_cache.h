// Tables of an op's results, kept for later calls.

#ifndef MXREF_NUMERICS_ELEMENTWISE_TABLE_CACHE_H_
#define MXREF_NUMERICS_ELEMENTWISE_TABLE_CACHE_H_

#include <cstdint>
#include <deque>
#include <mutex>

#include "numerics/elementwise/kernel.h"

namespace mxref::elementwise {

// Tables last as long as the process, so those of a kind may take this much and
// no more.
inline constexpr std::int64_t kTableBudget = 16 << 20;

// The table for the call's op, first operand type and policy. If there is none,
// it is Table(call, arguments...), or null once the budget is spent.
template <typename Table, typename... Arguments>
Table* FindTable(const Application& call, Arguments... arguments) {
  struct Entry {
    explicit Entry(const Application& call, Arguments... arguments)
        : op(call.op),
          type(call.operands[0]),
          policy(call.policy),
          table(call, arguments...) {}

    bool Serves(const Application& call) const {
      return op == call.op && type == call.operands[0] && policy == call.policy;
    }

    Elementwise op;
    ElementType type;
    Policy policy;
    Table table;
  };
  struct Cache {
    std::mutex mutex;
    std::deque<Entry> entries;
    std::int64_t bytes = 0;
  };
  static auto& cache = *new Cache;
  thread_local Entry* last = nullptr;
  if (last != nullptr && last->Serves(call)) return &last->table;
  const std::scoped_lock lock(cache.mutex);
  for (Entry& entry : cache.entries) {
    if (!entry.Serves(call)) continue;
    last = &entry;
    return &last->table;
  }
  if (cache.bytes >= kTableBudget) return nullptr;
  last = &cache.entries.emplace_back(call, arguments...);
  cache.bytes += last->table.bytes();
  return &last->table;
}

}  // namespace mxref::elementwise

#endif  // MXREF_NUMERICS_ELEMENTWISE_TABLE_CACHE_H_
