// NumPy's .npy format, which is also what an .npz archive holds.

#ifndef MXREF_IO_FORMATS_NPY_H_
#define MXREF_IO_FORMATS_NPY_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "io/stored_tensor.h"

namespace mxref::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
// No header that NumPy writes for a plain array is longer.
inline constexpr std::int64_t kMaxNpyHeader = 4096;

struct NpyHeader {
  StoredTensor stored;  // Without its bytes.
  bool fortran_order = false;
  std::int64_t size = 0;

  TensorEntry Entry(std::string name) const;
};

// `start` is the beginning of a file of `file_size` bytes.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view start,
                                         std::int64_t file_size);

absl::StatusOr<StoredTensor> LoadNpy(const NpyHeader& header, const Bytes& file,
                                     const Execution& execution);

// What comes before EncodeElements' bytes.
std::string MakeNpyHeader(const TensorType& type);

}  // namespace mxref::io

#endif  // MXREF_IO_FORMATS_NPY_H_
