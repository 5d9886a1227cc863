// What the CPU can run, and the state of its floating-point unit.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/status.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#else
#include <cfenv>
#endif

namespace mxref {
namespace {

// <cfenv> cannot reach the bits that flush subnormals, and saving a whole
// environment with it costs more than a small op does.
#if defined(__x86_64__)
constexpr std::uint64_t kDefaultControl = 0x1f80;
std::uint64_t ReadControl() { return _mm_getcsr(); }
void WriteControl(std::uint64_t control) {
  constexpr std::uint64_t kExceptionFlags = 0x3f;
  if (((control ^ ReadControl()) & ~kExceptionFlags) != 0) _mm_setcsr(control);
}
#elif defined(__aarch64__)
constexpr std::uint64_t kDefaultControl = 0;
std::uint64_t ReadControl() {
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
void WriteControl(std::uint64_t control) {
  asm volatile("msr fpcr, %0" : : "r"(control));
}
#else
constexpr std::uint64_t kDefaultControl = FE_TONEAREST;
std::uint64_t ReadControl() { return std::fegetround(); }
void WriteControl(std::uint64_t control) {
  std::fesetround(static_cast<int>(control));
}
#endif

#if defined(__x86_64__)
// Linux lets a process use the tiles only after it has asked for them.
bool AcquireTiles() {
  constexpr unsigned kBf16TilesAndBytes = 1 << 22 | 1 << 24 | 1 << 25;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return (features & kBf16TilesAndBytes) == kBf16TilesAndBytes &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

}  // namespace

std::vector<Isa> SupportedIsas() {
  std::vector<Isa> isas = {Isa::kPortable};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return isas;
  }
  isas.push_back(Isa::kAvx2);
  if (__builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    isas.push_back(Isa::kAvx512);
    if (AcquireTiles()) isas.push_back(Isa::kAmx);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::kNeon);
#endif
  return isas;
}

Isa BestIsa() {
  static const Isa best = SupportedIsas().back();
  return best;
}

std::string_view IsaName(Isa isa) {
  if (isa == Isa::kNeon) return "neon";
  if (isa == Isa::kAmx) return "amx";
  if (isa == Isa::kAvx512) return "avx512";
  return isa == Isa::kAvx2 ? "avx2" : "portable";
}

absl::StatusOr<Isa> ParseIsa(std::string_view name) {
  std::string valid;
  for (const Isa isa : SupportedIsas()) {
    if (name == IsaName(isa)) return isa;
    absl::StrAppendFormat(&valid, "%s%s", valid.empty() ? "" : ", ",
                          IsaName(isa));
  }
  return Invalid("this CPU has no instruction set '%s'; it has: %s", name,
                 valid);
}

DefaultFloatEnvironment::DefaultFloatEnvironment() : saved_(ReadControl()) {
  WriteControl(kDefaultControl);
}

DefaultFloatEnvironment::~DefaultFloatEnvironment() { WriteControl(saved_); }

}  // namespace mxref
