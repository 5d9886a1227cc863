// Every f32 pattern into every narrow type, on every instruction set.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/rounding.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

constexpr std::int64_t kBlock = 4096;
constexpr std::int64_t kBlocks = (std::int64_t{1} << 32) / kBlock;

// The scalar routine's codes for `count` patterns of one sign and binade.
// Rounding is monotonic, so a range whose ends agree has one code throughout.
template <typename Code>
void FillExpected(const FloatFormat& to, std::uint32_t first,
                  std::uint32_t count, Code* codes) {
  const std::uint64_t code = Round(to, Decode(kF32, first)).code;
  if (code == Round(to, Decode(kF32, first + count - 1)).code) {
    std::fill_n(codes, count, static_cast<Code>(code));
    return;
  }
  FillExpected(to, first, count / 2, codes);
  FillExpected(to, first + count / 2, count / 2, codes + count / 2);
}

// Checks every `stride`th block of patterns.
template <typename Code>
void Sweep(const NamedFormat& to, std::int64_t stride) {
  const std::vector<Isa> isas = SupportedIsas();
  ParallelFor(
      {}, kBlocks / stride, 1024, [&](std::int64_t begin, std::int64_t end) {
        std::uint32_t patterns[kBlock];
        Code expected[kBlock];
        Code actual[kBlock];
        for (std::int64_t block = begin; block < end; ++block) {
          const auto first =
              static_cast<std::uint32_t>(block * stride * kBlock);
          std::iota(patterns, patterns + kBlock, first);
          FillExpected(to.format, first, kBlock, expected);
          for (const Isa isa : isas) {
            std::memset(actual, 0xa5, sizeof actual);
            ConvertElements(reinterpret_cast<const std::byte*>(patterns), kF32,
                            reinterpret_cast<std::byte*>(actual), to.format,
                            kBlock, {}, isa);
            ASSERT_EQ(std::memcmp(actual, expected, sizeof actual), 0)
                << to.name << " on " << IsaName(isa) << ", from pattern "
                << first;
          }
        }
      });
}

void SweepNarrowTypes(std::int64_t stride) {
  for (const NamedFormat& to : BuiltInFormats()) {
    if (to.format.bits() <= 8) {
      Sweep<std::uint8_t>(to, stride);
    } else if (to.format.bits() <= 16) {
      Sweep<std::uint16_t>(to, stride);
    } else if (to.format.bits() < 32) {
      Sweep<std::uint32_t>(to, stride);
    }
  }
}

TEST(ConvertSweep, ASampleOfF32IntoEveryNarrowType) { SweepNarrowTypes(1021); }

TEST(ConvertSweep, EveryF32IntoEveryNarrowType) {
  if (!LongTestsEnabled()) GTEST_SKIP() << "set MXREF_LONG_TESTS=1 to run it";
  SweepNarrowTypes(1);
}

}  // namespace
}  // namespace mxref::testing
