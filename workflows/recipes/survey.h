// What a program does with each element of its arguments, found by running it
// once with every element's identity beside its value. Views, gathers, loops
// and pointers therefore need no rules of their own.

#ifndef MXREF_WORKFLOWS_RECIPES_SURVEY_H_
#define MXREF_WORKFLOWS_RECIPES_SURVEY_H_

#include <cstdint>
#include <vector>

#include "mxref/workflows/inputs.h"

namespace mxref::recipes {

// An element of an argument. They are numbered from 1, and 0 is none.
using Id = std::int32_t;

inline constexpr int kNoArgument = -1;

enum class Side : std::uint8_t { kLhs, kRhs, kAdded, kSubtracted };

// Where an element first joins a sum.
struct Place {
  std::int32_t sum = -1;
  std::int32_t depth = 0;
  Side side = Side::kLhs;

  bool is_factor() const { return side <= Side::kRhs; }
};

struct Argument {
  // What its bits are read as, such as f4 for the bytes that a kernel unpacks.
  ElementType element;
  std::int64_t count = 0;  // Of such elements.
  Id first = 0;
  // False for indices, booleans, complex numbers and given values.
  bool is_free = false;
  bool is_scale = false;

  // Each of these is empty, or has an entry for each element.
  std::vector<Id> scales = {};
  std::vector<Place> places = {};

  bool is_divided = false;  // By its scales, rather than multiplied.
  // What its elements are converted to, scaled or not.
  std::vector<FloatFormat> targets = {};
  // Some element is a result, after conversions at most.
  bool reaches_result = false;
  bool sum_reaches_result = false;
  bool multiplies_sums = false;
  bool is_addend = false;  // Of a sum of products, as a bias is.
  // Some element stands at several places, as in a convolution or x times x.
  bool is_tangled = false;
  // If a result is the product of an element and another: its precision.
  int product_precision = 0;
  Side product_side = Side::kLhs;
};

struct Sum {
  // The first factor of each side that is an element.
  Id leads[2] = {0, 0};
  std::int32_t length = 0;
  // Of the narrowest float type that holds it. 0 for integers, and where a
  // constant other than a power of two scales it before it is rounded.
  std::uint8_t precision = 0;
  bool has_products = false;
};

// The elements that one side gives to one sum, in its order: a row of the lhs,
// a column of the rhs, or the terms of a reduction.
struct Line {
  std::vector<Id> ids;
  Side side = Side::kAdded;
  int partner = kNoArgument;  // What the other side's elements belong to.
  int precision = 0;
};

struct Survey {
  std::vector<Argument> arguments;
  std::vector<Sum> sums;
  std::int64_t inferred_sums = 0;  // Whose terms were not followed one by one.
  bool has_products = false;       // Some sum is of products.
  bool has_reduction = false;
  bool has_computed_factors = false;  // As the second layer of a network has.

  // Whether an element can reach many results, and a result many elements.
  bool mixes() const { return has_products || has_reduction; }

  int NumberOf(Id id) const {
    int number = 0;
    while (number + 1 < std::ssize(arguments) &&
           arguments[number + 1].first <= id) {
      ++number;
    }
    return id == 0 ? kNoArgument : number;
  }
  const Argument& Of(Id id) const { return arguments[NumberOf(id)]; }
  Argument& Of(Id id) { return arguments[NumberOf(id)]; }
  Id ScaleOf(Id id) const {
    const Argument& argument = Of(id);
    return argument.scales.empty() ? 0 : argument.scales[id - argument.first];
  }

  // Those of two or more elements, each of which has one place.
  std::vector<Line> Lines() const;
};

// `inputs` are any that the program accepts.
absl::StatusOr<Survey> MakeSurvey(const Program& program,
                                  const std::vector<Tensor>& inputs,
                                  const InputOptions& options);

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_SURVEY_H_
