// The types of an MLIR function as its text spells them. ir::Type cannot say
// whether an integer is an `index`, or what a memref's layout is.

#ifndef MXREF_WORKFLOWS_GOLDEN_SIGNATURE_H_
#define MXREF_WORKFLOWS_GOLDEN_SIGNATURE_H_

#include <string>
#include <string_view>
#include <vector>

namespace mxref::golden {

struct SpelledSignature {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
};

// `text` starts at a func.func that MLIR has accepted, in either form.
SpelledSignature ReadSignature(std::string_view text);

}  // namespace mxref::golden

#endif  // MXREF_WORKFLOWS_GOLDEN_SIGNATURE_H_
