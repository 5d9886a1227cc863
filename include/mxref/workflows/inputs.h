// Made-up inputs for a program (docs/golden.md). A seed gives the same bytes on
// every CPU, with every compiler and on any number of threads.
//
//   MXREF_ASSIGN_OR_RETURN(
//       const std::vector<Tensor> inputs,
//       MakeInputs(program, {.seed = 1, .recipe = Recipe::kTies}));

#ifndef MXREF_WORKFLOWS_INPUTS_H_
#define MXREF_WORKFLOWS_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "mxref/interpreter/program.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

enum class Recipe : std::uint8_t {
  kRealistic,
  kEdges,
  kTies,
  kCancellation,
  kExhaustive,
  kExactSums,
  kGaussian,
};

struct NamedRecipe {
  std::string_view name;
  std::string_view meaning;
};

// In the order of the enumerators.
std::span<const NamedRecipe> Recipes();
std::string_view RecipeName(Recipe recipe);
absl::StatusOr<Recipe> ParseRecipe(std::string_view name);

struct InputOptions {
  std::uint64_t seed = 0;
  // For each size that the signature leaves open. Without it, one is an error.
  std::optional<std::int64_t> dynamic_size = std::nullopt;
  Execution execution = {};
  Recipe recipe = Recipe::kRealistic;
  // By an argument's number: its shape, where the signature leaves that open,
  // and the value of all its elements, such as a Triton kernel's M.
  std::map<int, Shape> shapes = {};
  std::map<int, double> values = {};
  // Every recipe but kGaussian runs the program, to see what it does with each
  // element. This supplies the grid, the limits and the semantics.
  RunOptions run = {};
};

// Fails, with the reason, where the program does not allow the recipe.
absl::StatusOr<std::vector<Tensor>> MakeInputs(const Program& program,
                                               const InputOptions& options);

}  // namespace mxref

#endif  // MXREF_WORKFLOWS_INPUTS_H_
