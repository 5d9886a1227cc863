// Tensors as text for people.
//
//   TensorToString(x)   // [[0.5,  -6],
//                       //  [  1, nan]]

#ifndef MXREF_IO_PRINT_H_
#define MXREF_IO_PRINT_H_

#include <cstdint>
#include <string>

#include "mxref/numerics/tensor.h"

namespace mxref {

struct PrintOptions {
  // A larger tensor shows only `edge_elements` at each end of each axis.
  std::int64_t max_elements = 256;
  std::int64_t edge_elements = 3;
  // Bit patterns, as in 0x3f80, in place of values.
  bool codes = false;
};

// Nested lists with aligned columns, and no final line end. A float gets the
// fewest digits that identify it within its type.
std::string TensorToString(const Tensor& tensor,
                           const PrintOptions& options = {});

}  // namespace mxref

#endif  // MXREF_IO_PRINT_H_
