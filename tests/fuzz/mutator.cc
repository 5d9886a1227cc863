// Mutates text by whole words and lines. A changed byte nearly always ends in a
// syntax error, and so leaves the code behind the parser untried.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                        std::size_t max_size);

namespace {

using Choices = std::vector<std::string_view>;

class Mutator {
 public:
  Mutator(std::string_view text, unsigned seed) : text_(text), random_(seed) {}

  std::string Mutate() {
    switch (Below(8)) {
      case 0:
      case 1:
      case 2:
        return Replace(Runs(absl::ascii_isdigit), Number());
      case 3: {
        const Choices words = Runs([](char c) {
          return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '%';
        });
        return Replace(words, Pick(words));
      }
      case 4:
        return Replace(Types(), Pick(TypeNames()));
      case 5: {
        const Choices items = Between(",<>[]{}()\n");
        return Replace(items, Below(3) == 0 ? "" : Pick(items));
      }
      case 6:
        return Repeat(Pick(Between(",x[]{}()<>\n")));
      default: {
        const Choices lines = Between("\n");
        return Replace(lines, Below(2) == 0 ? "" : Pick(lines));
      }
    }
  }

 private:
  std::size_t Below(std::size_t count) { return random_() % count; }

  std::string_view Pick(const Choices& choices) {
    return choices.empty() ? text_.substr(0, 0)
                           : choices[Below(choices.size())];
  }

  // Small, or at the edge of an integer type.
  std::string Number() {
    constexpr std::array kExponents = {7, 16, 31, 32, 40, 55, 62, 63};
    const std::uint64_t edge = std::uint64_t{1}
                               << kExponents[Below(kExponents.size())];
    return (Below(5) == 0 ? "-" : "") +
           std::to_string(Below(2) == 0 ? Below(5) : edge - Below(2));
  }

  template <typename Predicate>
  Choices Runs(Predicate belongs) const {
    Choices runs;
    for (auto end = text_.begin(); end != text_.end();) {
      const auto begin = std::find_if(end, text_.end(), belongs);
      end = std::find_if_not(begin, text_.end(), belongs);
      if (begin != end) runs.emplace_back(begin, end);
    }
    return runs;
  }

  Choices Between(std::string_view marks) const {
    return Runs(
        [&](char c) { return marks.find(c) == std::string_view::npos; });
  }

  static Choices TypeNames() {
    return {"f64", "f32",  "bf16",     "f16",      "i64",         "i32",
            "i8",  "i1",   "index",    "f8E4M3FN", "f8E8M0FNU",   "f4E2M1FN",
            "s64", "s32",  "u8",       "pred",     "c64",         "f8e4m3fn",
            "u64", "ui64", "f4e2m1fn", "token",    "complex<f32>"};
  }

  Choices Types() const {
    Choices types;
    for (const std::string_view name : TypeNames()) {
      for (std::size_t at = text_.find(name); at != std::string_view::npos;
           at = text_.find(name, at + 1)) {
        types.push_back(text_.substr(at, name.size()));
      }
    }
    return types;
  }

  // Replaces one of `places`. Half of the time its equals change with it, which
  // keeps types and shapes consistent.
  std::string Replace(const Choices& places, std::string_view with) {
    const std::string_view chosen = Pick(places);
    const bool with_equals = Below(2) == 0;
    std::string result;
    const char* copied = text_.begin();
    for (const std::string_view place : places) {
      if (place.begin() < copied || place != chosen) continue;
      if (!with_equals && place.begin() != chosen.begin()) continue;
      result.append(copied, place.begin()).append(with);
      copied = place.end();
    }
    return result.append(copied, text_.end());
  }

  // Drops or doubles an item of a list, with the mark before or after it.
  std::string Repeat(std::string_view item) {
    std::size_t at = item.begin() - text_.begin();
    if (at > 0 && Below(2) == 0) --at;
    const std::string_view marked = text_.substr(at, item.size() + 1);
    std::string result(text_);
    return Below(2) == 0 ? result.erase(at, marked.size())
                         : result.insert(at, marked);
  }

  std::string_view text_;
  std::minstd_rand random_;
};

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data,
                                               std::size_t size,
                                               std::size_t max_size,
                                               unsigned seed) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const bool is_text = text.find('\0') == std::string_view::npos;
  if (is_text && seed % 8 != 0) {
    const std::string mutant = Mutator(text, seed).Mutate();
    if (mutant != text && mutant.size() <= max_size) {
      return std::ranges::copy(mutant, data).out - data;
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
