// One word of a text file as an element.

#ifndef MXREF_IO_TEXT_NUMBERS_H_
#define MXREF_IO_TEXT_NUMBERS_H_

#include <cstdint>
#include <string_view>

#include "mxref/numerics/tensor.h"

namespace mxref::io {

// "0x3f80", but not the hexadecimal float "0x1.8p3".
bool IsPrefixedCode(std::string_view word);

// NumPy's "1+2j", which is both parts of a complex number.
bool IsComplexPair(std::string_view word);

// Whether `word` is a value or a code of any type. A comma is a decimal point.
bool IsNumber(std::string_view word);

absl::Status NotANumber(std::string_view word);

// Stores a value at `position`, and moves that on by the parts that it took.
// Unless `round`, a float must agree with the text in all the digits given.
absl::Status StoreValue(std::string_view word, bool round, Tensor& tensor,
                        std::int64_t& position);

// The same for a code in hexadecimal, into a tensor of unsigned integers.
absl::Status StoreCode(std::string_view word, Tensor& tensor,
                       std::int64_t& position);

}  // namespace mxref::io

#endif  // MXREF_IO_TEXT_NUMBERS_H_
