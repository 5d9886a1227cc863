#include "workflows/diff/samples.h"

#include <algorithm>
#include <cstddef>

#include "mxref/workflows/inputs.h"
#include "workflows/diff/codes.h"
#include "workflows/random.h"

namespace mxref::diff {
namespace {

// Running a whole program for each input is slow.
constexpr int kMaxWholeBits = 16;
constexpr std::int64_t kMinSamples = 6;
constexpr std::int64_t kMaxSamples = 3072;
constexpr std::int64_t kElementsInAll = 1 << 16;

enum Turn : std::uint8_t { kSeeded, kSprinkled, kBoundaries, kTurns };

// Zeros, infinities, NaN and extremes are few among the boundary codes, so they
// are drawn apart.
std::uint64_t Special(ElementType type, std::uint64_t bits) {
  if (!type.is_float() && !type.is_complex()) return bits % 3 - 1;
  const FloatFormat& format = type.format();
  const std::uint64_t codes[] = {0, 1, format.max_finite_code(),
                                 format.max_finite_code() + 1,
                                 format.nan_code()};
  return codes[bits / 2 % std::size(codes)] | (bits % 2 * format.sign_mask());
}

}  // namespace

absl::StatusOr<InputSamples> InputSamples::Make(const Program& program,
                                                const DiffOptions& options) {
  InputSamples samples(program, options);
  MXREF_ASSIGN_OR_RETURN(samples.model_, samples.Seeded(0));
  if (options.inputs) return samples;
  std::int64_t elements = 1;
  std::int64_t bits = 0;
  for (const Tensor& input : samples.model_) {
    const ElementType type = input.element_type();
    const Port& port = program.arguments()[samples.boundaries_.size()];
    const bool may_index =
        port.role == Port::Role::kIndex ||
        (type.is_integer() && type.bits() >= 32 && input.rank() == 0);
    samples.boundaries_.push_back(may_index ? std::vector<std::uint64_t>()
                                            : BoundaryCodes(type));
    samples.has_open_sizes_ |= port.any_shape || port.type != input.type();
    elements += input.size();
    bits += input.size() * type.bits();
  }
  samples.are_all_ = !samples.has_open_sizes_ &&
                     bits <= std::min(kMaxWholeBits, options.max_bits);
  samples.count_ = samples.are_all_ ? std::int64_t{1} << bits
                                    : std::clamp(kElementsInAll / elements,
                                                 kMinSamples, kMaxSamples);
  return samples;
}

absl::StatusOr<std::vector<Tensor>> InputSamples::Seeded(
    std::int64_t sample) const {
  if (options_.inputs) return *options_.inputs;
  return MakeInputs(program_, {options_.seed + sample, options_.dynamic_size,
                               options_.execution, Recipe::kGaussian});
}

absl::StatusOr<std::vector<Tensor>> InputSamples::FromBits(
    std::uint64_t bits) const {
  std::vector<Tensor> inputs;
  for (const Tensor& input : model_) {
    MXREF_ASSIGN_OR_RETURN(inputs.emplace_back(), input.Clone());
    for (std::int64_t i = 0; i < input.size(); ++i) {
      inputs.back().SetCode(i, bits);
      bits >>= input.element_type().bits();
    }
  }
  return inputs;
}

// Not under bounds: a sum of such values overflows in one order and not in
// another.
bool InputSamples::IsAllBoundaries(std::int64_t sample) const {
  return sample % kTurns == kBoundaries && !options_.bounds;
}

absl::StatusOr<std::vector<Tensor>> InputSamples::Get(
    std::int64_t sample) const {
  if (are_all_) return FromBits(sample);
  MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> inputs, Seeded(sample));
  if (sample % kTurns == kSeeded) return inputs;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const std::vector<std::uint64_t>& codes = boundaries_[k];
    const std::int64_t size = inputs[k].part_count();
    if (codes.empty() || size == 0) continue;
    const RandomStream random(options_.seed + sample, inputs.size() + k);
    const bool everywhere = IsAllBoundaries(sample);
    for (std::int64_t i = 0; i < (everywhere ? size : 1 + size / 4096); ++i) {
      const std::uint64_t bits = random.Bits(2 * i);
      inputs[k].SetCode(everywhere ? i : random.Bits(2 * i + 1) % size,
                        bits % (everywhere ? 8 : 2) == 0
                            ? Special(inputs[k].element_type(), bits / 8)
                            : codes[bits / 8 % codes.size()]);
    }
  }
  return inputs;
}

std::string InputSamples::Name(std::int64_t sample) const {
  if (options_.inputs) return "the given inputs";
  if (are_all_) return absl::StrFormat("inputs with the bits 0x%x", sample);
  const std::uint64_t seed = options_.seed + sample;
  if (IsAllBoundaries(sample)) return "boundary values";
  return absl::StrFormat("the inputs of --seed %d --recipe gaussian%s", seed,
                         sample % kTurns == kSeeded ? "" : " with specials");
}

}  // namespace mxref::diff
