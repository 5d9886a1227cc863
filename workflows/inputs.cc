#include "mxref/workflows/inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/rounding.h"
#include "numerics/names.h"
#include "workflows/random.h"

namespace mxref {
namespace {

constexpr std::int64_t kChunk = 2048;

constexpr NamedRecipe kRecipes[] = {
    {"realistic", "quantised Gaussian data with its true scales"},
    {"edges", "zeros, subnormals, extremes, Inf and NaN"},
    {"ties", "results halfway between two numbers"},
    {"cancellation", "sums far smaller than their terms"},
    {"exhaustive", "every code, and every combination of codes"},
    {"exact-sums", "every correct kernel gives the same bits"},
    {"gaussian", "independent draws, without a look at the program"}};

double Draw(const Port& port, double deviation, const RandomStream& random,
            std::int64_t i) {
  const ElementType type = port.type.element;
  if (port.role == Port::Role::kScale) {
    // Sixty-four steps in each of six binades.
    const std::int64_t step = random.Uniform(i, 0, 6 * 64 - 1);
    const int exponent = static_cast<int>(step / 64) - 4;
    if (type.is_integer()) return exponent + kF8E8M0FNU.bias;  // A code.
    return std::ldexp(1 + static_cast<double>(step % 64) / 64, exponent);
  }
  if (type.is_float() || type.is_complex()) {
    return deviation * random.Gaussian(i);
  }
  const int magnitude_bits = type.bits() - (type.is_signed() ? 1 : 0);
  const bool is_index = port.role == Port::Role::kIndex;
  const auto high = static_cast<std::int64_t>(
      LowBits(std::min(magnitude_bits, is_index ? 2 : 7)));
  return static_cast<double>(
      random.Uniform(i, type.is_signed() && !is_index ? -high : 0, high));
}

absl::StatusOr<Shape> ShapeOf(const Port& port, const InputOptions& options) {
  Shape shape = port.any_shape ? Shape{kDynamicSize} : port.type.shape;
  for (std::int64_t& size : shape) {
    if (size != kDynamicSize) continue;
    if (!options.dynamic_size) {
      return Invalid("%s has no fixed size; give --dynamic-size, or inputs",
                     port.ToString());
    }
    size = *options.dynamic_size;
  }
  return shape;
}

absl::StatusOr<Tensor> MakeInput(const Port& port, const RandomStream& random,
                                 const InputOptions& options) {
  const ElementType type = port.type.element;
  MXREF_ASSIGN_OR_RETURN(Shape shape, ShapeOf(port, options));
  MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Uninitialized(type, std::move(shape)));
  const ElementType part = type.is_complex() ? type.format() : type;
  const double deviation =
      part.is_float() && part.bits() < 8
          ? ToDouble(part.format(), part.format().max_finite_code()) / 3
          : 1;
  const auto fill = [&](std::int64_t begin, std::int64_t end) {
    std::array<double, kChunk> values;
    for (; begin < end; begin += kChunk) {
      const std::int64_t count = std::min(kChunk, end - begin);
      for (std::int64_t i = 0; i < count; ++i) {
        values[i] = Draw(port, deviation, random, begin + i);
      }
      ConvertElements(reinterpret_cast<const std::byte*>(values.data()), kF64,
                      tensor.mutable_data() + begin * part.bytes(), part, count,
                      {.overflow = Overflow::kSaturate}, options.execution.isa);
    }
  };
  ParallelFor(options.execution, tensor.part_count(), 8 * kChunk, fill);
  return tensor;
}

}  // namespace

std::span<const NamedRecipe> Recipes() { return kRecipes; }

std::string_view RecipeName(Recipe recipe) {
  return kRecipes[static_cast<int>(recipe)].name;
}

absl::StatusOr<Recipe> ParseRecipe(std::string_view name) {
  MXREF_ASSIGN_OR_RETURN(const int recipe, FindName(Recipes(), name, "recipe"));
  return static_cast<Recipe>(recipe);
}

absl::StatusOr<std::vector<Tensor>> MakeInputs(const Program& program,
                                               const InputOptions& options) {
  if ((options.recipe != Recipe::kRealistic &&
       options.recipe != Recipe::kGaussian) ||
      !options.shapes.empty() || !options.values.empty()) {
    return Unsupported("only the default inputs are available so far");
  }
  std::vector<Tensor> inputs;
  for (const Port& port : program.arguments()) {
    absl::StatusOr<Tensor> input =
        MakeInput(port, RandomStream(options.seed, inputs.size()), options);
    MXREF_RETURN_IF_ERROR(WithContext(
        input.status(), absl::StrFormat("%s: argument %d", program.file_name(),
                                        inputs.size())));
    inputs.push_back(*std::move(input));
  }
  return inputs;
}

}  // namespace mxref
