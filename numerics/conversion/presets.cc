// tests/peers checks each preset against the implementation that it names.

#include "numerics/conversion/presets.h"

#include <span>

namespace mxref::conversion {
namespace {

// Whether an x86 CPU keeps `type` in f32 or f64 with the same exponent range,
// so that its flush-to-zero mode reaches the type's subnormals.
bool HasHostRange(const ElementType& type) {
  return (type.is_float() || type.is_complex()) &&
         type.format().exponent_bits >= kF32.exponent_bits;
}

Policy Golden(const Site& /*site*/) { return {}; }

Policy Cuda(const Site& site) {
  return {.overflow =
              site.to.bits() <= 8 ? Overflow::kSaturate : Overflow::kNonFinite,
          .f4_f6_round = F4F6Round::kTruncateDirected,
          .e8m0_round = E8M0Round::kUp,
          .e8m0_negative = E8M0Negative::kAbs};
}

Policy MlDtypes(const Site& site) {
  // f16 is NumPy's own type.
  return {.nan_to_finite = NanToFinite::kZero,
          .e8m0_round = E8M0Round::kSubnormalUp,
          .e8m0_zero = E8M0Zero::kNan,
          .via = site.to == kF16 ? Via::kDirect : Via::kF32,
          .scaling = Scaling::kStepwise};
}

Policy PyTorch(const Site& /*site*/) {
  return {.e8m0_round = E8M0Round::kSubnormalUp,
          .e8m0_negative = E8M0Negative::kAbs,
          .via = Via::kF32,
          .scaling = Scaling::kStepwise};
}

// What later releases of both libraries have changed.
Policy RoundedOnce(Policy policy) {
  policy.e8m0_round = E8M0Round::kNearest;
  policy.via = Via::kDirect;
  return policy;
}

Policy LaterMlDtypes(const Site& site) { return RoundedOnce(MlDtypes(site)); }

Policy LaterPyTorch(const Site& site) {
  Policy policy = RoundedOnce(PyTorch(site));
  if (site.to == kF8E4M3FN) policy.overflow = Overflow::kSaturate;
  return policy;
}

bool XlaFlushes(const Site& site) {
  if (site.kind == Site::Kind::kConversion) {
    // Only these use the CPU's own conversion between f32 and f64.
    return (site.from == kF64 || site.to == kF64) && HasHostRange(site.from) &&
           HasHostRange(site.to) && site.from != kF8E8M0FNU;
  }
  return HasHostRange(site.from.bits() > site.to.bits() ? site.from : site.to);
}

Policy XlaCpu(const Site& site) {
  return {
      .subnormals = XlaFlushes(site) ? Subnormals::kFlush : Subnormals::kKeep,
      .nan_to_finite = NanToFinite::kNegativeZero,
      .e8m0_round = E8M0Round::kSubnormalUp,
      .e8m0_zero = E8M0Zero::kNan,
      .via = site.to.bits() == 16 ? Via::kF32 : Via::kDirect,
      .scaling = Scaling::kStepwise};
}

Policy ArithExpand(const Site& site) {
  return {.f4_f6_round = site.to == kF4E2M1FN ? F4F6Round::kArithExpand
                                              : F4F6Round::kByMode,
          .e8m0_round = E8M0Round::kFloor,
          .e8m0_negative = E8M0Negative::kAbs,
          .e8m0_min = E8M0Min::kZero,
          .via = site.to == kF8E8M0FNU ? Via::kF32 : Via::kDirect,
          .scaling = Scaling::kStepwise};
}

constexpr Preset kPresets[] = {
    {"golden", "The exact result, rounded once", Golden},
    {"cuda", "CUDA 13.0's host constructors, which saturate", Cuda},
    {"ml_dtypes", "NumPy with ml_dtypes 0.5.4", MlDtypes},
    {"ml_dtypes-0.7", "NumPy with ml_dtypes 0.7.0", LaterMlDtypes},
    {"pytorch", "PyTorch 2.10 on a CPU", PyTorch},
    {"pytorch-2.16", "PyTorch 2.16 on a CPU", LaterPyTorch},
    {"xla-cpu", "XLA on an x86-64 CPU, as in JAX 0.10.2", XlaCpu},
    {"arith-expand", "mlir-opt 22 --arith-expand with every include-* option",
     ArithExpand},
};

}  // namespace

std::span<const Preset> Presets() { return kPresets; }

}  // namespace mxref::conversion
