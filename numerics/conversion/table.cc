#include "numerics/conversion/table.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace mxref::conversion {
namespace {

// `body` with a zero of the unsigned type that takes `bytes`: 1 or 2.
template <typename Body>
void WithShortType(int bytes, Body body) {
  if (bytes == 1) return body(std::uint8_t{});
  body(std::uint16_t{});
}

// Codes move a word at a time, which leaves the load ports to the table.
template <typename Code, typename Result>
void LookUp(const std::byte* results, const Buffers buffers) {
  constexpr int kGroup = 4;
  const auto look_up = [&](std::int64_t first, int count) {
    std::uint64_t codes = 0;
    std::uint64_t found = 0;
    std::memcpy(&codes, buffers.source + first * sizeof(Code),
                count * sizeof(Code));
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      const auto code = static_cast<Code>(codes >> 8 * sizeof(Code) * i);
      Result result;
      std::memcpy(&result, results + code * sizeof result, sizeof result);
      found |= std::uint64_t{result} << 8 * sizeof result * i;
    }
    std::memcpy(buffers.destination + first * sizeof(Result), &found,
                count * sizeof(Result));
  };
  std::int64_t i = 0;
  for (; i + kGroup <= buffers.count; i += kGroup) look_up(i, kGroup);
  for (; i < buffers.count; ++i) look_up(i, 1);
}

}  // namespace

Table::Table(int source_bytes, int destination_bytes,
             absl::FunctionRef<void(const Buffers&)> convert)
    : source_bytes_(source_bytes),
      destination_bytes_(destination_bytes),
      results_(destination_bytes << 8 * source_bytes) {
  WithShortType(source_bytes, [&]<typename Code>(Code) {
    std::vector<Code> codes(1 << 8 * sizeof(Code));
    std::iota(codes.begin(), codes.end(), 0);
    convert({reinterpret_cast<const std::byte*>(codes.data()), results_.data(),
             std::ssize(codes)});
  });
}

void Table::Run(const Buffers& buffers) const {
  WithShortType(source_bytes_, [&]<typename Code>(Code) {
    WithShortType(destination_bytes_, [&]<typename Result>(Result) {
      LookUp<Code, Result>(results_.data(), buffers);
    });
  });
}

}  // namespace mxref::conversion
