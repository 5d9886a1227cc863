// How the matchers fit a test's data to a program's signature. Not for users.

#ifndef MXREF_GTEST_PORTS_H_
#define MXREF_GTEST_PORTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "mxref/gtest/elements.h"
#include "mxref/interpreter/program.h"
#include "mxref/numerics/packing.h"

namespace mxref::gtest_internal {

// Nothing where the signature leaves it open.
inline std::optional<std::int64_t> CountOf(const Port& port) {
  if (port.any_shape) return std::nullopt;
  const absl::StatusOr<std::int64_t> count =
      CheckedElementCount(port.type.shape);
  return count.ok() ? std::optional(*count) : std::nullopt;
}

inline bool MayBePacked(ElementType stored, ElementType wanted) {
  return stored == kU8 && (wanted.bits() == 4 || wanted.bits() == 6);
}

// The port's shape, with one open size chosen to give `count` elements.
inline absl::StatusOr<Shape> ShapeFor(const Port& port, std::int64_t count) {
  if (port.any_shape) return Shape{count};
  Shape shape = port.type.shape;
  if (std::ranges::count(shape, kDynamicSize) > 1) {
    return Invalid("the shape is open; pass a Tensor");
  }
  const auto open = std::ranges::find(shape, kDynamicSize);
  if (open != shape.end()) *open = 1;
  MXREF_ASSIGN_OR_RETURN(const std::int64_t known, CheckedElementCount(shape));
  if (open != shape.end() && known > 0) *open = count / known;
  if (ElementCount(shape) != count) {
    return Invalid("the wrong number of elements, %d, is given", count);
  }
  return shape;
}

inline absl::StatusOr<Tensor> Fit(Tensor x, const Port& port) {
  const ElementType type = port.type.element;
  if (MayBePacked(x.element_type(), type) && x.rank() > 0 && CountOf(port) &&
      x.size() * 8 == *CountOf(port) * type.bits()) {
    MXREF_ASSIGN_OR_RETURN(x, Unpack(x, type));
  }
  MXREF_ASSIGN_OR_RETURN(x, AsType(x, type, Inexact::kRefuse));
  if (port.Accepts(x.type())) return x;
  if (x.rank() > 1) return Invalid("the shape is %s", ShapeToString(x.shape()));
  MXREF_ASSIGN_OR_RETURN(Shape shape, ShapeFor(port, x.size()));
  return x.Reshape(std::move(shape));
}

template <typename T>
absl::StatusOr<Tensor> ForPort(const T& value, const Port& port) {
  if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_cvref_t<decltype(*value)>;
    if (MayBePacked(StoredType<Element>(), port.type.element)) {
      return Invalid(
          "a pointer does not say if it is packed; pass a std::span");
    }
  }
  MXREF_ASSIGN_OR_RETURN(Tensor copy, CopyOf(value, CountOf(port)));
  return Fit(std::move(copy), port);
}

// Calls `visit` on each value. Tuples and vectors of tensors are opened.
template <typename Visit, typename T>
void ForEachValue(const Visit& visit, const T& value) {
  visit(value);
}
template <typename Visit>
void ForEachValue(const Visit& visit, const std::vector<Tensor>& values) {
  for (const Tensor& value : values) visit(value);
}
template <typename Visit, typename... Ts>
void ForEachValue(const Visit& visit, const std::tuple<Ts...>& values) {
  std::apply([&](const auto&... value) { (visit(value), ...); }, values);
}

// One tensor for each port. `noun` names the ports in errors.
template <typename... Values>
absl::StatusOr<std::vector<Tensor>> ForPorts(const std::vector<Port>& ports,
                                             const char* noun,
                                             const Values&... values) {
  std::size_t given = 0;
  [[maybe_unused]] const auto count = [&](const auto&) { ++given; };
  (ForEachValue(count, values), ...);
  if (given != ports.size()) {
    return Invalid("the program has %d %s%s, not %d", ports.size(), noun,
                   ports.size() == 1 ? "" : "s", given);
  }

  std::vector<Tensor> tensors;
  absl::Status status;
  [[maybe_unused]] const auto fit = [&](const auto& value) {
    const std::size_t i = tensors.size();
    const absl::StatusOr<Tensor> tensor = ForPort(value, ports[i]);
    status.Update(WithContext(
        tensor.status(),
        absl::StrFormat("%s %d (%s)", noun, i, ports[i].ToString())));
    tensors.push_back(tensor.value_or(Tensor()));
  };
  (ForEachValue(fit, values), ...);
  MXREF_RETURN_IF_ERROR(status);
  return tensors;
}

}  // namespace mxref::gtest_internal

#endif  // MXREF_GTEST_PORTS_H_
