// The programs that inputs and bundles are made for.

#ifndef MXREF_TESTS_WORKFLOWS_PROGRAMS_H_
#define MXREF_TESTS_WORKFLOWS_PROGRAMS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "mxref/numerics/contraction.h"
#include "mxref/numerics/tensor.h"

namespace mxref::testing {

// A rows x depth by columns x depth product. Types are spelled as in HLO.
struct Dot {
  std::string element;
  std::string scale = {};
  std::string result = "f32";
  int block = 32;
  int rows = 24;
  int columns = 40;
  int depth = 256;

  std::string Text() const {
    std::string text = absl::StrFormat(
        "HloModule m\nENTRY main {\n  a = %1$s[%2$d,%4$d] parameter(0)\n"
        "  b = %1$s[%3$d,%4$d] parameter(1)\n",
        element, rows, columns, depth);
    if (!scale.empty()) {
      absl::StrAppendFormat(&text,
                            "  s = %1$s[%2$d,%4$d] parameter(2)\n"
                            "  t = %1$s[%3$d,%4$d] parameter(3)\n",
                            scale, rows, columns, depth / block);
    }
    absl::StrAppendFormat(
        &text,
        "  ROOT c = %s[%d,%d] %s, lhs_contracting_dims={1}, "
        "rhs_contracting_dims={1}\n}\n",
        result, rows, columns,
        scale.empty() ? "dot(a, b)" : "scaled-dot(a, b, s, t)");
    return text;
  }

  // Each of one result's products, which a double holds.
  std::vector<double> Terms(const std::vector<Tensor>& inputs,
                            std::int64_t position) const {
    std::vector<double> terms;
    for (int k = 0; k < depth; ++k) {
      const std::int64_t i = position / columns * depth + k;
      const std::int64_t j = position % columns * depth + k;
      terms.push_back(inputs[0].GetDouble(i) * inputs[1].GetDouble(j));
      if (scale.empty()) continue;
      terms.back() *=
          inputs[2].GetDouble(i / block) * inputs[3].GetDouble(j / block);
    }
    return terms;
  }
};

// The usual formats, each to f32 and to bf16.
inline std::vector<Dot> UsualDots() {
  std::vector<Dot> dots;
  for (const char* result : {"f32", "bf16"}) {
    dots.push_back({"bf16", "", result});
    dots.push_back({"f8e4m3fn", "", result});
    dots.push_back({"f8e4m3fn", "f8e8m0fnu", result});
    dots.push_back({"f4e2m1fn", "f8e8m0fnu", result});
    dots.push_back({"f4e2m1fn", "f8e4m3fn", result, 16});
  }
  return dots;
}

// One op on tensors, from each of `arguments` to `result`.
inline std::string OneOp(const std::string& op,
                         const std::vector<std::string>& arguments,
                         const std::string& result, const std::string& size) {
  std::string signature;
  std::string operands;
  std::string types;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const char* comma = i == 0 ? "" : ", ";
    const std::string type = "tensor<" + size + "x" + arguments[i] + ">";
    absl::StrAppendFormat(&signature, "%s%%x%d: %s", comma, i, type);
    absl::StrAppendFormat(&operands, "%s%%x%d", comma, i);
    types += comma + type;
  }
  return absl::StrFormat(
      "func.func @main(%1$s) -> tensor<%2$sx%3$s> {\n"
      "  %%y = \"%4$s\"(%5$s) : (%6$s) -> tensor<%2$sx%3$s>\n"
      "  return %%y : tensor<%2$sx%3$s>\n}\n",
      signature, size, result, op, operands, types);
}

}  // namespace mxref::testing

#endif  // MXREF_TESTS_WORKFLOWS_PROGRAMS_H_
