// What the Python package calls, in types that nanobind converts. Nothing here
// touches Python, so all of it runs without the GIL.

#ifndef MXREF_PYTHON_BINDINGS_CALLS_H_
#define MXREF_PYTHON_BINDINGS_CALLS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "mxref/compare/precision.h"
#include "mxref/gpu/device.h"
#include "mxref/interpreter/launch.h"
#include "mxref/interpreter/program.h"
#include "mxref/numerics/contraction.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/movement.h"
#include "mxref/numerics/quantize.h"
#include "mxref/numerics/target.h"

namespace mxref::python {

// The keywords of one call, and the warnings and prints that it gives.
struct Settings {
  Execution execution;
  Target target;
  RunOptions run;
  bool round = false;
  std::optional<Precision> precision;
  // With a card, the tensors of the call may be absent from the host.
  std::optional<gpu::Device> card;
  // Asked between the primitives of a program. An error stops it.
  std::function<absl::Status()> poll = absl::OkStatus;
  std::vector<std::string> warnings;
  std::string printed;
};

absl::StatusOr<Settings> MakeSettings(int threads, const std::string& target,
                                      bool tf32, std::int64_t slice_k,
                                      const std::vector<std::string>& policy,
                                      bool round);

// Each card is opened once, and stays open.
absl::StatusOr<gpu::Device> OpenCard(const std::string& id);

// A tensor, or a number as text.
using Input = std::variant<Tensor, std::string>;
// A report as text and as JSON.
using Rendered = std::pair<std::string, std::string>;
// And as a web page.
using RenderedVerdict = std::array<std::string, 3>;

// The elements that `view` visits around `first`, with NumPy's layout of each.
// They are shared where they lie in order. `owner` keeps them alive.
absl::StatusOr<Tensor> Import(const void* first, View view, ElementType element,
                              std::shared_ptr<const void> owner,
                              const Execution& execution);

// The same for an address on the card of `settings`, where they stay. Each
// element fills its bytes, or is a boolean.
absl::StatusOr<Tensor> ImportFromCard(const void* first, View view,
                                      ElementType element,
                                      std::shared_ptr<const void> owner,
                                      const Settings& settings);
// `x` with elements on the host that it shares with nothing.
absl::StatusOr<Tensor> OnHost(Tensor x);

// Every tensor that the functions below return shares its elements with
// nothing, so Python may write to it; unless it is still on a card.

absl::StatusOr<Tensor> ReadAs(const Tensor& x, std::optional<ElementType> type,
                              std::optional<Shape> shape, Settings& settings);
absl::StatusOr<Tensor> PackF4(const Tensor& x, Settings& settings);
// Each byte holds two neighbours along `axis`.
absl::StatusOr<Tensor> UnpackF4(const Tensor& bytes, std::int64_t axis,
                                Settings& settings);
absl::StatusOr<Tensor> TileScales(const Tensor& scales);
absl::StatusOr<Tensor> UntileScales(const Tensor& tiled, const Shape& shape);

absl::StatusOr<Tensor> ConvertTo(const Tensor& x, ElementType to,
                                 const std::optional<Tensor>& random_bits,
                                 Settings& settings);
absl::StatusOr<Quantized> QuantizeTo(const Tensor& x, const std::string& format,
                                     const std::optional<std::string>& rule,
                                     std::optional<ElementType> element,
                                     const std::optional<Shape>& block,
                                     std::optional<std::int64_t> axis,
                                     std::optional<float> tensor_scale,
                                     Settings& settings);
absl::StatusOr<Tensor> DequantizeTo(const Quantized& quantized, ElementType to,
                                    Settings& settings);

// `dimensions` are in the order of DotDimensions.
absl::StatusOr<Contraction> MakeDot(const Quantized& lhs, const Quantized& rhs,
                                    const std::array<Axes, 4>& dimensions,
                                    ElementType result,
                                    const std::optional<Tensor>& accumulator,
                                    const std::optional<Tensor>& bias,
                                    Settings& settings);
absl::StatusOr<Tensor> RunDot(const Contraction& dot, Settings& settings);
absl::StatusOr<RenderedVerdict> CheckDot(const Contraction& dot,
                                         const Tensor& actual,
                                         Settings& settings);

absl::StatusOr<std::vector<Tensor>> MakeInputsFor(
    const Program& program, std::uint64_t seed, const std::string& recipe,
    std::optional<std::int64_t> dynamic_size,
    const std::vector<std::pair<int, Shape>>& shapes,
    const std::vector<std::pair<int, double>>& values, Settings& settings);
absl::StatusOr<std::vector<Tensor>> RunProgram(const Program& program,
                                               const std::vector<Input>& inputs,
                                               Settings& settings);
// The tensors of a use may share their elements with `buffers`.
absl::StatusOr<std::vector<std::optional<BufferUse>>> LaunchOn(
    const Program& kernel, const std::vector<LaunchBuffer>& buffers,
    const std::vector<LaunchArgument>& arguments, Settings& settings);
absl::StatusOr<RenderedVerdict> CheckResults(const Program& program,
                                             const std::vector<Input>& inputs,
                                             const std::vector<Input>& actual,
                                             Settings& settings);

absl::StatusOr<Rendered> CompareTensors(const Tensor& actual,
                                        const Tensor& expected,
                                        std::optional<ElementType> type,
                                        std::optional<std::uint64_t> ulp,
                                        std::optional<double> atol,
                                        std::optional<double> rtol,
                                        const std::optional<Tensor>& bounds,
                                        std::int64_t worst, Settings& settings);

}  // namespace mxref::python

#endif  // MXREF_PYTHON_BINDINGS_CALLS_H_
