// A conversion between two types, planned once and run on many ranges.

#ifndef MXREF_NUMERICS_CONVERSION_CONVERTER_H_
#define MXREF_NUMERICS_CONVERSION_CONVERTER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"
#include "numerics/conversion/lookup.h"
#include "numerics/conversion/steps.h"
#include "numerics/conversion/table.h"

namespace mxref::conversion {

// Chained steps pass on this many elements at a time, which stay in L1 cache.
inline constexpr std::int64_t kChunk = 1024;
// The least work that is worth waking another thread for.
inline constexpr std::int64_t kGrain = 64 * kChunk;
// Below this many elements, planning costs more than the plain loop does.
inline constexpr std::int64_t kMinVectorCount = 6;

// Room for a chunk of any type but a complex one.
struct ChunkBuffer {
  alignas(64) std::byte data[kChunk * sizeof(double)];
};

class Converter {
 public:
  Converter(const ElementType& from, const ElementType& to,
            const Policy& policy, Isa isa);

  // Needs the default floating-point environment, as in ParallelFor. `random`
  // is as in Buffers, and only stochastic rounding reads it.
  void Run(const void* source, void* destination, std::int64_t count,
           const std::uint32_t* random = nullptr) const;

  // The same, and false if it is sure that no element was NaN, or became it.
  bool RunAndSuspectNan(const std::byte* source, std::byte* destination,
                        std::int64_t count) const;

  // Makes Run look its results up, where that is quicker for `count` elements
  // in all. It needs the same environment.
  void Tabulate(std::int64_t count = INT64_MAX);

  // False where Run falls back on the plain loop.
  bool is_vectorised() const { return step_count_ > 0 || from_ == to_; }

 private:
  using Step = std::variant<IntegerWidening, Widening, Narrowing,
                            ScaleNarrowing, IntegerNarrowing>;

  // Each appends steps, and returns whether it could.
  template <typename T>
  bool Add(const std::optional<T>& step);
  bool AddWidening(const ElementType& from, const FloatFormat& lane,
                   const Policy& policy);
  bool AddNarrowing(const FloatFormat& lane, const FloatFormat& to,
                    const Policy& policy);
  bool PlanThrough(const FloatFormat& lane);

  void RunSteps(const Buffers& buffers) const;

  ElementType from_;
  ElementType to_;
  Policy policy_;
  Isa isa_;
  int step_count_ = 0;
  std::array<Step, 4> steps_;
  std::optional<Lookup> lookup_;
  std::optional<Table> table_;
};

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_CONVERTER_H_
