// Every f32 pattern into every narrow type, on every instruction set.

#include <atomic>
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

// Whether the vector paths agree with the scalar routine on one block. A
// constant format and inlining make that routine quick.
template <FloatFormat kTo, typename Code = std::uint8_t>
__attribute__((flatten)) bool Agrees(const std::uint32_t* patterns,
                                     const std::vector<Isa>& isas) {
  Code expected[kBlock];
  Code actual[kBlock];
  for (std::int64_t i = 0; i < kBlock; ++i) {
    expected[i] = static_cast<Code>(Round(kTo, Decode(kF32, patterns[i])).code);
  }
  for (const Isa isa : isas) {
    std::memset(actual, 0xa5, sizeof actual);
    ConvertElements(reinterpret_cast<const std::byte*>(patterns), kF32,
                    reinterpret_cast<std::byte*>(actual), kTo, kBlock, {}, isa);
    if (std::memcmp(actual, expected, sizeof actual) != 0) return false;
  }
  return true;
}

using Check = bool (*)(const std::uint32_t*, const std::vector<Isa>&);

void Sweep(const FloatFormat& to, Check agrees) {
  const std::vector<Isa> isas = SupportedIsas();
  std::atomic<std::int64_t> agreed = 0;
  ParallelFor({}, (std::int64_t{1} << 32) / kBlock, 1024,
              [&](std::int64_t begin, std::int64_t end) {
                std::uint32_t patterns[kBlock];
                for (std::int64_t block = begin; block < end; ++block) {
                  std::iota(patterns, patterns + kBlock,
                            static_cast<std::uint32_t>(block * kBlock));
                  if (!agrees(patterns, isas)) {
                    ADD_FAILURE()
                        << ElementType(to).name()
                        << " differs at or after pattern " << patterns[0];
                    return;
                  }
                  agreed += kBlock;
                }
              });
  EXPECT_EQ(agreed, std::int64_t{1} << 32);
}

template <FloatFormat... kFormats>
void SweepBytes() {
  (Sweep(kFormats, Agrees<kFormats>), ...);
}

TEST(ConvertSweep, EveryF32IntoEveryNarrowType) {
  if (!LongTestsEnabled()) GTEST_SKIP() << "set MXREF_LONG_TESTS=1 to run it";
  Sweep(kTF32, Agrees<kTF32, std::uint32_t>);
  Sweep(kF16, Agrees<kF16, std::uint16_t>);
  Sweep(kBF16, Agrees<kBF16, std::uint16_t>);
  SweepBytes<kF8E5M2, kF8E4M3, kF8E3M4, kF8E4M3FN, kF8E5M2FNUZ, kF8E4M3FNUZ,
             kF8E4M3B11FNUZ, kF8E8M0FNU, kF6E3M2FN, kF6E2M3FN, kF4E2M1FN>();
}

}  // namespace
}  // namespace mxref::testing
