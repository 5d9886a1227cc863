// What `show` and `formats` print, as text or as JSON.

#ifndef MXREF_CLI_SHOW_VIEWS_H_
#define MXREF_CLI_SHOW_VIEWS_H_

#include "mxref/io/print.h"
#include "mxref/io/read.h"
#include "mxref/numerics/rounding.h"
#include "mxref/numerics/semantics.h"

namespace mxref::cli {

// The limits of a format, and each value of one that has few.
void ShowFormat(const FloatFormat& format, bool json);

// Every format, block format, scale rule and policy.
void ShowFormats(bool json);

struct NumberQuery {
  Unrounded value;
  Semantics semantics;
};

// The number's bits in `format`, its neighbours there, and what each rounding
// mode and each preset makes of it.
void ShowNumber(const NumberQuery& query, const FloatFormat& format, bool json);
// The number in each built-in format.
void ShowNumberInEachFormat(const NumberQuery& query, bool json);

// The tensors of a container, none of which is read.
void ShowContainer(const TensorFile& file, bool json);
void ShowTensor(const Tensor& tensor, const PrintOptions& options,
                const Execution& execution, bool json);

}  // namespace mxref::cli

#endif  // MXREF_CLI_SHOW_VIEWS_H_
