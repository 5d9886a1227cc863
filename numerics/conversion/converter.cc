#include "numerics/conversion/converter.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <variant>

#include "mxref/numerics/internal/plain_conversion.h"
#include "numerics/conversion/integer_cast.h"

namespace mxref::conversion {
namespace {

std::optional<IntegerNarrowing> PlanIntegerNarrowing(const ElementType& to) {
  const int value_bits = to.bits() - (to.is_signed() ? 1 : 0);
  if (!to.is_integer() || value_bits > 31) return std::nullopt;
  const auto max = static_cast<double>(LowBits(value_bits));
  return IntegerNarrowing{to.bytes(), to.is_signed() ? -max - 1 : 0, max};
}

}  // namespace

Converter::Converter(const ElementType& from, const ElementType& to,
                     const Policy& policy, Isa isa)
    : from_(from), to_(to), policy_(policy), isa_(isa) {
  if (from == to || from.is_complex() || to.is_complex()) return;
  for (const FloatFormat& lane : {kF32, kF64}) {
    if (PlanThrough(lane)) return;
    step_count_ = 0;
  }
}

template <typename T>
bool Converter::Add(const std::optional<T>& step) {
  if (!step) return false;
  if (auto* last = step_count_ > 0
                       ? std::get_if<Widening>(&steps_[step_count_ - 1])
                       : nullptr) {
    last->is_followed = true;
  }
  steps_[step_count_++] = *step;
  return true;
}

bool Converter::AddWidening(const ElementType& from, const FloatFormat& lane,
                            const Policy& policy) {
  if (from == lane) return true;
  if (from.is_float()) return Add(Widening::Plan(from.format(), lane, policy));
  const bool rounds_later = to_ != lane;
  return lane == kF64 &&
         (from.bits() <= 32 || rounds_later ||
          policy.rounding == Rounding::kNearestEven) &&
         Add(std::optional(
             IntegerWidening{from.bytes(), from.is_signed(), rounds_later}));
}

bool Converter::AddNarrowing(const FloatFormat& lane, const FloatFormat& to,
                             const Policy& policy) {
  if (to == lane) return true;
  return to == kF8E8M0FNU ? Add(ScaleNarrowing::Plan(lane, policy))
                          : Add(Narrowing::Plan(lane, to, policy));
}

bool Converter::PlanThrough(const FloatFormat& lane) {
  if (!to_.is_float()) {
    return lane == kF64 && from_.is_float() &&
           AddWidening(from_, lane, policy_) && Add(PlanIntegerNarrowing(to_));
  }
  const FloatFormat& to = to_.format();
  const Policy policy =
      from_.is_float() ? PolicyBetween(from_.format(), to, policy_) : policy_;
  if (!AddWidening(from_, lane, policy)) return false;
  const std::optional<FloatFormat> via = ViaFormat(to, policy);
  if (!via) return AddNarrowing(lane, to, policy);
  return AddNarrowing(lane, *via, ViaPolicy(policy)) &&
         AddWidening(*via, kF32, {}) && AddNarrowing(kF32, to, policy);
}

void Converter::Tabulate(std::int64_t count) {
  constexpr std::int64_t kLeastCount = 32 * kChunk;
  constexpr std::int64_t kLeastForTwoBytes = 1 << 20;
  if (step_count_ == 0 || !from_.is_float() || from_.bytes() > 2 ||
      count < (from_.bytes() == 1 ? kLeastCount : kLeastForTwoBytes) ||
      policy_.rounding == Rounding::kStochastic) {
    return;
  }
  if (Lookup::RunsOn(isa_) && from_.bytes() == 1 && to_.bytes() > 1) {
    std::array<std::uint8_t, Lookup::kCodes> codes;
    std::iota(codes.begin(), codes.end(), 0);
    ChunkBuffer results;
    Run(codes.data(), results.data, Lookup::kCodes);
    lookup_ = Lookup::Of(results.data, to_.bytes(), isa_);
  }
  // A load for each element beats two steps on narrower vectors, but not one.
  if (lookup_ || HasAvx512(isa_) || step_count_ == 1 || to_.bytes() > 2) return;
  table_ = Table(from_.bytes(), to_.bytes(), [&](const Buffers& buffers) {
    Run(buffers.source, buffers.destination, buffers.count);
  });
}

void Converter::RunSteps(const Buffers& buffers) const {
  ChunkBuffer scratch[2];
  const std::byte* source = buffers.source;
  for (int i = 0; i < step_count_; ++i) {
    std::byte* destination =
        i + 1 == step_count_ ? buffers.destination : scratch[i % 2].data;
    const Buffers current = {source, destination, buffers.count,
                             buffers.random};
    std::visit([&](const auto& step) { step.Run(isa_, current); }, steps_[i]);
    source = destination;
  }
}

void Converter::Run(const void* source, void* destination, std::int64_t count,
                    const std::uint32_t* random) const {
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(destination);
  if (lookup_) {
    lookup_->Run({in, out, count});
  } else if (table_) {
    table_->Run({in, out, count});
  } else if (from_ == to_) {
    std::copy_n(in, count * from_.bytes(), out);
  } else if ((from_.is_integer() || from_.is_bool()) &&
             (to_.is_integer() || to_.is_bool())) {
    CastIntegers(in, from_, out, to_, count, isa_);
  } else if (step_count_ == 0) {
    ConvertPlainly(in, from_, out, to_, count, policy_, random);
  } else if (step_count_ == 1) {
    std::visit(
        [&](const auto& step) { step.Run(isa_, {in, out, count, random}); },
        steps_[0]);
  } else {
    for (std::int64_t i = 0; i < count; i += kChunk) {
      RunSteps({in + i * from_.bytes(), out + i * to_.bytes(),
                std::min(kChunk, count - i),
                random == nullptr ? nullptr : random + i});
    }
  }
}

bool Converter::RunAndSuspectNan(const std::byte* source,
                                 std::byte* destination,
                                 std::int64_t count) const {
  const auto* narrowing = std::get_if<Narrowing>(steps_.data());
  if (step_count_ == 1 && narrowing != nullptr) {
    return narrowing->Run(isa_, {source, destination, count});
  }
  Run(source, destination, count);
  return true;
}

}  // namespace mxref::conversion
