// Turns one wrong element into a self-checking program (self_check.h).

#ifndef MXREF_INTERPRETER_REPRODUCER_H_
#define MXREF_INTERPRETER_REPRODUCER_H_

#include <span>
#include <string>
#include <string_view>

#include "mxref/interpreter/program.h"

namespace mxref {

// `text`, from which `program` was parsed, with a new @main. That calls the
// entry on `inputs`, written as bits, and checks that the element at `index` of
// result number `result` is `wanted`, which has rank 0.
//
// Fails unless the entry is a func.func in the custom form, on scalars, vectors
// and tensors of real numbers.
absl::StatusOr<std::string> MakeReproducer(const Program& program,
                                           std::string_view text,
                                           std::span<const Tensor> inputs,
                                           int result, const Index& index,
                                           const Tensor& wanted);

}  // namespace mxref

#endif  // MXREF_INTERPRETER_REPRODUCER_H_
