#include "interpreter/ops/runner/library.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "interpreter/ops/runner/text.h"

namespace mxref::interpreter::runner {
namespace {

using Kind = ir::Type::Kind;
using Result = Compute::Result;
using enum Elementwise;

constexpr int kListedMismatches = 10;

struct Function {
  // An unranked memref stands for any memref or tensor of its elements.
  std::vector<ir::Type> arguments;
  std::vector<ir::Type> results;
  Kernel kernel;
  bool takes_more = false;
};

ir::Type Scalar(ElementType element) { return {Kind::kScalar, element}; }
ir::Type Array(ElementType element) { return {Kind::kUnrankedMemRef, element}; }
ir::Type Pointer() { return {.kind = Kind::kHandle, .spelling = "!llvm.ptr"}; }

bool Accepts(const ir::Type& wanted, const ir::Type& given) {
  if (wanted.kind != Kind::kUnrankedMemRef) return wanted == given;
  return given.element == wanted.element && !given.is_pointer &&
         (given.kind == Kind::kMemRef || given.kind == Kind::kUnrankedMemRef ||
          given.kind == Kind::kTensor || given.kind == Kind::kUnrankedTensor);
}

MemRef ArrayAt(Call& call, int operand) {
  const auto* memref = AsObject<MemRef>(call.operands()[operand]);
  return memref != nullptr ? *memref : MemRef(call.tensor(operand));
}

// The address is made up, since no test can depend on it.
std::string Layout(const View& view) {
  return absl::StrFormat(
      "base@ = 0x1000 rank = %d offset = %d sizes = %s strides = %s",
      view.shape.size(), view.offset, IndexToString(view.shape),
      IndexToString(view.strides));
}

// The elements from `next` on, in brackets for each axis from `axis` on.
void AppendRows(const Shape& shape, std::size_t axis, const std::string*& next,
                std::string& text) {
  if (axis == shape.size()) {
    text += *next++;
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < shape[axis]; ++i) {
    if (i > 0) {
      text += axis + 1 < shape.size() ? ", \n" : ", ";
      text.append(axis + 1, ' ');
    }
    AppendRows(shape, axis + 1, next, text);
  }
  text += ']';
}

Kernel PrintArray(std::string_view title, Integers integers) {
  return [=](Call& call) {
    if (!IsObserved(call)) return absl::OkStatus();
    const MemRef array = ArrayAt(call, 0);
    MXREF_ASSIGN_OR_RETURN(const Tensor x,
                           call.Read(*array.buffer, array.view));
    MXREF_ASSIGN_OR_RETURN(const auto texts, ShowElements(call, x, integers));
    std::string text =
        absl::StrFormat("%s %s data = \n", title, Layout(array.view));
    const std::string* next = texts.data();
    const bool is_flat = x.rank() == 0 || x.size() == 0;
    AppendRows(is_flat ? Shape{x.size()} : x.shape(), 0, next, text);
    call.Print(text + "\n");
    return absl::OkStatus();
  };
}

absl::Status PrintShape(Call& call) {
  call.Print("Unranked Memref " + Layout(ArrayAt(call, 0).view) + "\n");
  return absl::OkStatus();
}

// f32 and f64 agree within a relative error if both are finite, 16-bit floats
// in their bits, and all else in value.
Result Agree(const Compute& compute, const Tensor& actual,
             const Tensor& expected) {
  const ElementType type = actual.element_type();
  if (type.is_float() && type.bits() == 16) {
    MXREF_ASSIGN_OR_RETURN(const Tensor a,
                           compute.BitcastElements(actual, kI16));
    MXREF_ASSIGN_OR_RETURN(const Tensor b,
                           compute.BitcastElements(expected, kI16));
    return compute.Map(kEqual, {a, b});
  }
  if (!type.is_float()) return compute.Map(kEqual, {actual, expected});
  MXREF_ASSIGN_OR_RETURN(const Tensor epsilon,
                         FloatScalar(type, type == kF32 ? 1e-6 : 1e-12));
  MXREF_ASSIGN_OR_RETURN(Tensor limit, compute.Map(kAbs, {expected}));
  MXREF_ASSIGN_OR_RETURN(limit, compute.Map(kMultiply, {limit, epsilon}));
  MXREF_ASSIGN_OR_RETURN(Tensor error,
                         compute.Map(kSubtract, {actual, expected}));
  MXREF_ASSIGN_OR_RETURN(error, compute.Map(kAbs, {error}));
  MXREF_ASSIGN_OR_RETURN(const Tensor is_close,
                         compute.Map(kLessEqual, {error, limit}));
  MXREF_ASSIGN_OR_RETURN(const Tensor is_finite,
                         compute.Map(kIsFinite, {limit}));
  return compute.Map(kAnd, {is_close, is_finite});
}

// The runner lists these on standard error.
absl::Status WarnOfMismatches(Call& call, const Tensor& differs,
                              const std::vector<Tensor>& sides,
                              const View& view) {
  MXREF_ASSIGN_OR_RETURN(const Index flags, call.FetchInts(differs));
  int listed = 0;
  for (std::int64_t i = 0; i < differs.size(); ++i) {
    if (flags[i] == 0) continue;
    if (listed++ == kListedMismatches) break;
    std::int64_t offset = view.offset;
    const Index index = Unravel(i, view.shape);
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      offset += index[axis] * view.strides[axis];
    }
    call.Warn(absl::StrFormat("%s != %s offset = %d", ElementText(sides[0], i),
                              ElementText(sides[1], i), offset));
  }
  return absl::OkStatus();
}

// Gives the number of elements that disagree, or -1 if the layouts do.
absl::Status Verify(Call& call) {
  const View view = ArrayAt(call, 0).view;
  if (const std::string other = Layout(ArrayAt(call, 1).view);
      Layout(view) != other) {
    call.Warn("the layouts differ: " + Layout(view) + " and " + other);
    return call.Return(IntScalar(kI64, -1));
  }
  std::vector<Tensor> sides;
  for (const int i : {0, 1}) {
    MXREF_ASSIGN_OR_RETURN(sides.emplace_back(),
                           call.Read(*ArrayAt(call, i).buffer, view));
    if (IsObserved(call)) MXREF_RETURN_IF_ERROR(Show(call, sides.back()));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor differs, Agree(call, sides[0], sides[1]));
  MXREF_ASSIGN_OR_RETURN(differs, call.Map(kNot, {differs}));
  if (call.is_printing()) {
    MXREF_RETURN_IF_ERROR(WarnOfMismatches(call, differs, sides, view));
  }
  MXREF_ASSIGN_OR_RETURN(const Tensor ones, call.Convert(differs, kI64));
  MXREF_ASSIGN_OR_RETURN(const Tensor zero, IntScalar(kI64, 0));
  return call.Return(call.Reduce(kAdd, ones, zero, AxisRange(0, ones.rank())));
}

Function PrintNumber(ElementType type, Integers integers = Integers::kAsTyped) {
  return {{Scalar(type)}, {}, [integers](Call& call) {
            if (!IsObserved(call)) return absl::OkStatus();
            MXREF_ASSIGN_OR_RETURN(
                const auto texts, ShowElements(call, call.tensor(0), integers));
            call.Print(texts[0]);
            return absl::OkStatus();
          }};
}

Kernel PrintText(std::string_view text) {
  return [text](Call& call) {
    call.Print(text);
    return absl::OkStatus();
  };
}

absl::StatusOr<std::string> StringOperand(Call& call) {
  const auto* string = AsObject<ConstantString>(call.operands()[0]);
  if (string == nullptr) return Invalid("needs the address of a string");
  return string->text;
}

// The clock stands still, so that a run's output is always the same.
Function Clock(ElementType type) {
  return {{}, {Scalar(type)}, [type](Call& call) {
            return call.Return(Tensor::Zeros(type, {}));
          }};
}

// The device shares the host's memory.
Function ToDevice(ElementType element) {
  const ir::Type array = {Kind::kMemRef, element, {kDynamicSize}};
  return {{array}, {array}, [](Call& call) {
            return call.ReturnValues(call.TakeValues());
          }};
}

using Library = std::map<std::string, Function, std::less<>>;

void AddArrayFunctions(Library& library) {
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"I8", kI8},   {"I16", kI16},   {"I32", kI32}, {"I64", kI64},
      {"Ind", kI64}, {"BF16", kBF16}, {"F16", kF16}, {"F32", kF32},
      {"F64", kF64}, {"C32", kC64},   {"C64", kC128}};
  for (const auto& [name, element] : kTypes) {
    const std::string suffix(name);
    const ir::Type array = Array(element);
    Integers integers =
        name == "Ind" ? Integers::kUnsigned : Integers::kAsTyped;
    if (name == "I8") integers = Integers::kCharacters;
    library["printMemref" + suffix] = {
        {array}, {}, PrintArray("Unranked Memref", integers)};
    for (const char* rank : {"0d", "1d", "2d", "3d", "4d"}) {
      library["printMemref" + (rank + suffix)] = {
          {array}, {}, PrintArray("Memref", integers)};
    }
    library["printMemrefShape" + suffix] = {{array}, {}, PrintShape};
    library["verifyMemRef" + suffix] = {{array, array}, {Scalar(kI64)}, Verify};
  }
}

Library MakeLibrary() {
  Library library = {{"printI64", PrintNumber(kI64)},
                     {"printU64", PrintNumber(kI64, Integers::kUnsigned)},
                     {"printBF16", PrintNumber(kBF16)},
                     {"printF16", PrintNumber(kF16)},
                     {"printF32", PrintNumber(kF32)},
                     {"printF64", PrintNumber(kF64)},
                     {"printOpen", {{}, {}, PrintText("( ")}},
                     {"printClose", {{}, {}, PrintText(" )")}},
                     {"printComma", {{}, {}, PrintText(", ")}},
                     {"printNewline", {{}, {}, PrintText("\n")}},
                     {"printFlops", {{Scalar(kF64)}, {}, PrintText("")}},
                     {"mgpuMemGetDeviceMemRef1dFloat", ToDevice(kF32)},
                     {"mgpuMemGetDeviceMemRef1dInt32", ToDevice(kI32)},
                     {"rtclock", Clock(kF64)},
                     {"nanoTime", Clock(kI64)}};
  library["printString"] = {{Pointer()}, {}, [](Call& call) {
                              MXREF_ASSIGN_OR_RETURN(const std::string text,
                                                     StringOperand(call));
                              call.Print(text);
                              return absl::OkStatus();
                            }};
  library["printf"] = {{Pointer()},
                       {Scalar(kI32)},
                       [](Call& call) {
                         MXREF_ASSIGN_OR_RETURN(const std::string format,
                                                StringOperand(call));
                         MXREF_RETURN_IF_ERROR(Printf(call, format, 1));
                         return call.Return(call.Undefined({kI32, {}}));
                       },
                       true};
  AddArrayFunctions(library);
  return library;
}

absl::Status CheckCall(const Op& op, std::string_view name,
                       const Function& function) {
  const int count = std::ssize(function.arguments);
  bool fits = op.result_count() == std::ssize(function.results) &&
              (op.operand_count() == count ||
               (function.takes_more && op.operand_count() > count));
  for (int i = 0; fits && i < count; ++i) {
    fits = Accepts(function.arguments[i], op.operand_type(i));
  }
  for (int i = 0; fits && i < op.result_count(); ++i) {
    fits = function.results[i] == op.result_type(i);
  }
  if (fits) return absl::OkStatus();
  const auto list = [](const std::vector<ir::Type>& types) {
    return absl::StrJoin(types, ", ", [](std::string* out, const auto& type) {
      *out += type.ToString();
    });
  };
  return Invalid("the runner's @%s has the type (%s) -> (%s)", name,
                 list(function.arguments), list(function.results));
}

}  // namespace

absl::StatusOr<Kernel> PrepareCallOrLibraryCall(Op& op) {
  static const Library library = MakeLibrary();
  const std::string name = op.String("callee");
  const auto found = library.find(name);
  if (found == library.end() ||
      std::ranges::any_of(op.module().functions, [&](const auto& own) {
        return own.name == name && !own.body.blocks.empty();
      })) {
    return PrepareCall(op, "callee");
  }
  MXREF_RETURN_IF_ERROR(CheckCall(op, name, found->second));
  return found->second.kernel;
}

}  // namespace mxref::interpreter::runner
