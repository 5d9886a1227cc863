// A conversion between codes of one or two bytes, as a table in memory.

#ifndef MXREF_NUMERICS_CONVERSION_TABLE_H_
#define MXREF_NUMERICS_CONVERSION_TABLE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "numerics/conversion/steps.h"

namespace mxref::conversion {

class Table {
 public:
  // Calls `convert` once, on every code.
  Table(int source_bytes, int destination_bytes,
        absl::FunctionRef<void(const Buffers&)> convert);

  void Run(const Buffers& buffers) const;

 private:
  int source_bytes_;
  int destination_bytes_;
  std::vector<std::byte> results_;
};

}  // namespace mxref::conversion

#endif  // MXREF_NUMERICS_CONVERSION_TABLE_H_
