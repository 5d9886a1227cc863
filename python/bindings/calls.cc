#include "python/bindings/calls.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <numeric>
#include <span>
#include <string_view>

#include "mxref/gpu/backend.h"
#include "mxref/gpu/f64_backend.h"
#include "mxref/gpu/sharing.h"
#include "mxref/interpreter/carriers.h"
#include "mxref/io/range_loss.h"
#include "mxref/io/transcode.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/internal/polling_backend.h"
#include "mxref/numerics/internal/watched_conversion.h"
#include "mxref/numerics/packing.h"
#include "mxref/workflows/check_program.h"
#include "mxref/workflows/compare_files.h"
#include "mxref/workflows/inputs.h"
#include "mxref/workflows/program_files.h"

namespace mxref::python {
namespace {

// Options under which the call collects the program's warnings.
RunOptions RunOptionsOf(Settings& settings, Backend* backend = nullptr) {
  RunOptions options = settings.run;
  options.backend = backend;
  options.on_warning = [&settings](std::string_view message) {
    settings.warnings.emplace_back(message);
  };
  return options;
}

absl::StatusOr<Tensor> Unshared(absl::StatusOr<Tensor> x) {
  if (!x.ok() || x->is_unique() || x->is_absent()) return x;
  return x->Clone();
}

absl::StatusOr<std::vector<Tensor>> Unshared(
    absl::StatusOr<std::vector<Tensor>> tensors) {
  MXREF_RETURN_IF_ERROR(tensors.status());
  for (Tensor& tensor : *tensors) {
    MXREF_ASSIGN_OR_RETURN(tensor, Unshared(std::move(tensor)));
  }
  return tensors;
}

// What computes golden values, or those of the target.
absl::StatusOr<std::unique_ptr<Backend>> BackendOf(const Settings& settings) {
  if (!settings.card) {
    return std::make_unique<CpuBackend>(settings.execution, settings.target);
  }
  return gpu::GpuBackend::Create(
      *settings.card,
      {.target = settings.target, .execution = settings.execution});
}

// Computes where the elements of `x` are.
absl::StatusOr<Tensor> ApplyTo(const Tensor& x, const Primitive& primitive,
                               const Settings& settings) {
  if (x.is_absent() && settings.card) {
    return gpu::F64Backend(*settings.card).Apply(primitive, {x});
  }
  return CpuBackend(settings.execution).Apply(primitive, {x});
}

// Between f4 and the bytes that hold their pairs, along the last axis.
absl::StatusOr<Tensor> RegroupF4(const Tensor& x, ElementType to,
                                 const Settings& settings) {
  Shape shape = x.shape();
  shape.back() = shape.back() * x.element_type().bits() / to.bits();
  return ApplyTo(x, primitive::Bitcast{{to, shape}}, settings);
}

// Sets the offset of `view` in the elements around its first, and counts them.
std::int64_t Enclose(View& view) {
  std::int64_t extent = 1;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    extent += std::max(reach, -reach);
    view.offset += std::max<std::int64_t>(0, -reach);
  }
  return extent;
}

// Whether an element of the floats `x` is NaN.
absl::StatusOr<bool> HasNan(const Tensor& x, const Settings& settings) {
  if (!x.is_absent()) return LosesNan(x, kF4E2M1FN, settings.execution);
  MXREF_ASSIGN_OR_RETURN(
      const Tensor nans,
      ApplyTo(x, primitive::Map{Elementwise::kIsNan}, settings));
  MXREF_ASSIGN_OR_RETURN(const Tensor none, Tensor::Zeros(kBool, {}));
  MXREF_ASSIGN_OR_RETURN(
      const Tensor any,
      gpu::F64Backend(*settings.card)
          .Apply(primitive::Reduce{Elementwise::kOr, OtherAxes({}, x.rank())},
                 {nans, none}));
  MXREF_RETURN_IF_ERROR(gpu::Fetch(any));
  return any.GetCode(0) != 0;
}

// An infinity speaks for itself.
bool LosesInSilence(const ElementType& to) {
  return to.is_float() && !to.format().has_infinity();
}

// Of values that a conversion lost in silence.
absl::Status WarnOfLosses(const Tensor& x, const Tensor& result,
                          Settings& settings) {
  const ElementType& to = result.element_type();
  if (!LosesInSilence(to)) return absl::OkStatus();
  const bool keeps_nan = to.format().has_nan();
  // Looking for a NaN first is the quick way, and leaves both on their card.
  if (keeps_nan || x.element_type().is_float()) {
    MXREF_ASSIGN_OR_RETURN(const bool has_nan,
                           HasNan(keeps_nan ? result : x, settings));
    if (!has_nan) return absl::OkStatus();
  }
  MXREF_RETURN_IF_ERROR(gpu::Fetch(x));
  MXREF_RETURN_IF_ERROR(gpu::Fetch(result));
  if (LosesNan(x, to, settings.execution)) {
    settings.warnings.push_back(absl::StrFormat(
        "%s has no NaN, so NaN became a number (see the policy nan-to-finite)",
        to.name()));
  }
  if (keeps_nan && io::CountOutOfRange(x, result, settings.execution) > 0) {
    settings.warnings.push_back(absl::StrFormat(
        "values outside the range of %s became NaN (see the policy overflow)",
        to.name()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Decode(const std::string& name, const Tensor& x,
                              const ReadOptions& options) {
  const TensorFile file = TensorFile::FromTensor(name, x);
  return file.Read(file.entries()[0], options);
}

absl::StatusOr<std::vector<Tensor>> ForPorts(std::span<const Port> ports,
                                             const std::vector<Input>& inputs,
                                             const std::string& noun,
                                             const Settings& settings) {
  // The interpreter reads scalars, sizes and a kernel's buffers itself.
  constexpr std::int64_t kLeastLeftOnCard = 1024;
  std::vector<TensorFile> files;
  std::vector<Port> read(ports.begin(), ports.end());
  std::map<std::size_t, Tensor> on_card;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = absl::StrFormat("%s %d", noun, i);
    const Tensor* tensor = std::get_if<Tensor>(&inputs[i]);
    if (tensor == nullptr) {
      MXREF_ASSIGN_OR_RETURN(
          TensorFile number,
          TensorFile::FromBytes(name, std::get<std::string>(inputs[i]),
                                FileFormat::kText));
      files.push_back(std::move(number));
    } else if (tensor->is_absent() && inputs.size() == ports.size() &&
               ports[i].Accepts(tensor->type()) && !ports[i].any_shape &&
               tensor->size() >= kLeastLeftOnCard) {
      // There is nothing to decode, so an empty tensor holds its place.
      on_card.emplace(i, *tensor);
      read[i] = {Tensor().type()};
      files.push_back(TensorFile::FromTensor(name, Tensor()));
    } else {
      MXREF_RETURN_IF_ERROR(gpu::Fetch(*tensor));
      files.push_back(TensorFile::FromTensor(name, *tensor));
    }
  }
  MXREF_ASSIGN_OR_RETURN(
      std::vector<Tensor> tensors,
      ReadEachPort(
          read, files,
          {.read = {.round = settings.round, .execution = settings.execution},
           .noun = noun}));
  for (const auto& [i, tensor] : on_card) tensors[i] = tensor;
  return tensors;
}

absl::StatusOr<Tensor> SwapWithLast(const Tensor& x, std::int64_t axis,
                                    const Settings& settings) {
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  MXREF_ASSIGN_OR_RETURN(const View view,
                         View::Whole(x.shape()).Transpose(order));
  return ApplyTo(x, primitive::Read{view}, settings);
}

CheckOptions CheckOptionsOf(const Settings& settings) {
  return {.target = settings.target,
          .semantics = settings.run.semantics,
          .execution = settings.execution,
          .error_map = true,
          .precision = settings.precision,
          .poll = settings.poll};
}

absl::StatusOr<RenderedVerdict> Render(const absl::StatusOr<Verdict>& verdict) {
  MXREF_RETURN_IF_ERROR(verdict.status());
  return RenderedVerdict{VerdictToText(*verdict), VerdictToJson(*verdict),
                         ReportToHtml(verdict->report)};
}

}  // namespace

absl::StatusOr<Settings> MakeSettings(int threads, const std::string& target,
                                      bool tf32, std::int64_t slice_k,
                                      const std::vector<std::string>& policy,
                                      bool round) {
  Settings settings{.execution = {.threads = threads}, .round = round};
  MXREF_ASSIGN_OR_RETURN(settings.target, Target::Named(target));
  settings.target.tf32 = tf32;
  settings.target.slice_k = slice_k;
  MXREF_RETURN_IF_ERROR(settings.target.Check());
  MXREF_ASSIGN_OR_RETURN(settings.run.semantics, Semantics::Parse(policy));
  return settings;
}

absl::StatusOr<gpu::Device> OpenCard(const std::string& id) {
  static auto& mutex = *new std::mutex();
  static auto& cards = *new std::map<std::string, gpu::Device>();
  const std::lock_guard lock(mutex);
  if (!cards.contains(id)) {
    const absl::StatusOr<gpu::Device> card = gpu::Device::Open(id);
    MXREF_RETURN_IF_ERROR(WithContext(card.status(), "device " + id));
    cards.emplace(id, *card);
  }
  return cards.at(id);
}

absl::StatusOr<Tensor> Import(const void* first, View view, ElementType element,
                              std::shared_ptr<const void> owner,
                              const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(const std::int64_t size,
                         CheckedElementCount(view.shape));
  if (size == 0) return Tensor::Zeros(element, view.shape);
  const std::int64_t extent = Enclose(view);
  const bool fills_bytes = element.bits() == 8 * element.bytes();
  MXREF_ASSIGN_OR_RETURN(const Tensor memory,
                         Tensor::Borrow(fills_bytes ? element : kU8, {extent},
                                        static_cast<const std::byte*>(first) -
                                            view.offset * element.bytes(),
                                        std::move(owner)));
  MXREF_ASSIGN_OR_RETURN(Tensor x, Read(memory, view, execution));
  if (fills_bytes) return x;
  // NumPy ignores a narrow integer's high bits, and takes any byte as a bool.
  if (!element.is_float()) return Convert(x, element, {}, execution);
  return Decode("the array", x, {.type = element, .execution = execution});
}

absl::StatusOr<Tensor> ImportFromCard(const void* first, View view,
                                      ElementType element,
                                      std::shared_ptr<const void> owner,
                                      const Settings& settings) {
  if (!settings.card) return Invalid("no card was chosen");
  MXREF_ASSIGN_OR_RETURN(const std::int64_t size,
                         CheckedElementCount(view.shape));
  if (size == 0) return Tensor::Zeros(element, view.shape);
  const std::int64_t extent = Enclose(view);
  MXREF_ASSIGN_OR_RETURN(
      Tensor x,
      gpu::Borrow(
          *settings.card, {element.is_bool() ? kU8 : element, {extent}},
          static_cast<const std::byte*>(first) - view.offset * element.bytes(),
          std::move(owner)));
  MXREF_ASSIGN_OR_RETURN(x, ApplyTo(x, primitive::Read{view}, settings));
  return ApplyTo(x, primitive::Convert{element}, settings);
}

absl::StatusOr<Tensor> OnHost(Tensor x) {
  MXREF_RETURN_IF_ERROR(gpu::Fetch(x));
  MXREF_ASSIGN_OR_RETURN(x, Unshared(std::move(x)));
  x.DropAttachments();
  return x;
}

absl::StatusOr<Tensor> ReadAs(const Tensor& x, std::optional<ElementType> type,
                              std::optional<Shape> shape, Settings& settings) {
  return Unshared(Decode("the array", x,
                         {.type = type,
                          .shape = std::move(shape),
                          .execution = settings.execution}));
}

absl::StatusOr<Tensor> PackF4(const Tensor& x, Settings& settings) {
  if (x.is_absent()) return RegroupF4(x, kU8, settings);
  return Unshared(Pack(x, PackOrder::kLowFirst, settings.execution));
}

absl::StatusOr<Tensor> UnpackF4(const Tensor& bytes, std::int64_t axis,
                                Settings& settings) {
  if (axis < 0 || axis >= bytes.rank()) return Invalid("no axis %d", axis);
  MXREF_ASSIGN_OR_RETURN(Tensor x, SwapWithLast(bytes, axis, settings));
  MXREF_ASSIGN_OR_RETURN(
      x, x.is_absent()
             ? RegroupF4(x, kF4E2M1FN, settings)
             : Unpack(x, kF4E2M1FN, PackOrder::kLowFirst, settings.execution));
  MXREF_ASSIGN_OR_RETURN(x, SwapWithLast(x, axis, settings));
  return Unshared(std::move(x));
}

absl::StatusOr<Tensor> TileScales(const Tensor& scales) {
  return Unshared(ToCublasScaleLayout(scales));
}

absl::StatusOr<Tensor> UntileScales(const Tensor& tiled, const Shape& shape) {
  return Unshared(FromCublasScaleLayout(tiled, shape));
}

absl::StatusOr<Tensor> ConvertTo(const Tensor& x, ElementType to,
                                 const std::optional<Tensor>& random_bits,
                                 Settings& settings) {
  const Policy policy =
      settings.run.semantics.ForConversion(x.element_type(), to);
  if (random_bits && !to.is_float()) {
    return Invalid("stochastic rounding gives floats, not %s", to.name());
  }
  if (!settings.card && !random_bits && LosesInSilence(to)) {
    MXREF_ASSIGN_OR_RETURN(
        WatchedConversion converted,
        ConvertAndFindNan(x, to.format(), policy, settings.execution));
    if (converted.has_nan)
      MXREF_RETURN_IF_ERROR(WarnOfLosses(x, converted.result, settings));
    return std::move(converted.result);
  }
  MXREF_ASSIGN_OR_RETURN(const auto backend, BackendOf(settings));
  if (random_bits) {
    MXREF_RETURN_IF_ERROR(backend->Fetch(x));
    MXREF_RETURN_IF_ERROR(backend->Fetch(*random_bits));
  }
  MXREF_ASSIGN_OR_RETURN(
      Tensor result,
      Unshared(random_bits
                   ? ConvertStochastically(x, to.format(), *random_bits, policy,
                                           settings.execution)
                   : backend->Apply(primitive::Convert{to, policy}, {x})));
  MXREF_RETURN_IF_ERROR(WarnOfLosses(x, result, settings));
  return result;
}

absl::StatusOr<Quantized> QuantizeTo(const Tensor& x, const std::string& format,
                                     const std::optional<std::string>& rule,
                                     std::optional<ElementType> element,
                                     const std::optional<Shape>& block,
                                     std::optional<std::int64_t> axis,
                                     std::optional<float> tensor_scale,
                                     Settings& settings) {
  MXREF_ASSIGN_OR_RETURN(Quantization chosen, ParseQuantization(format));
  if (rule) {
    MXREF_ASSIGN_OR_RETURN(chosen.rule, ParseScaleRule(*rule));
  }
  chosen.element = element.value_or(chosen.element);
  chosen.block = block.value_or(chosen.block);
  MXREF_ASSIGN_OR_RETURN(chosen.axes, BlockAxes(chosen.block, axis));
  chosen.tensor_scale = tensor_scale;
  if (!settings.card) return Quantize(x, chosen, settings.execution);
  MXREF_ASSIGN_OR_RETURN(
      const auto backend,
      gpu::GpuBackend::Create(*settings.card,
                              {.execution = settings.execution}));
  return backend->Quantize(x, chosen);
}

absl::StatusOr<Tensor> DequantizeTo(const Quantized& quantized, ElementType to,
                                    Settings& settings) {
  return Unshared(Dequantize(quantized, to, settings.execution));
}

absl::StatusOr<Contraction> MakeDot(const Quantized& lhs, const Quantized& rhs,
                                    const std::array<Axes, 4>& dimensions,
                                    ElementType result,
                                    const std::optional<Tensor>& accumulator,
                                    const std::optional<Tensor>& bias,
                                    Settings& settings) {
  Contraction dot{.lhs = lhs.scaled,
                  .rhs = rhs.scaled,
                  .dimensions = {dimensions[0], dimensions[1], dimensions[2],
                                 dimensions[3]},
                  .result_type = result,
                  .accumulator = accumulator,
                  .epilogue = {.alpha = lhs.tensor_scale ? lhs.tensor_scale
                                                         : rhs.tensor_scale},
                  .policy = settings.run.semantics.ForArithmetic(result)};
  if (lhs.tensor_scale && rhs.tensor_scale) {
    // f64 holds the product of two f32.
    MXREF_ASSIGN_OR_RETURN(
        dot.epilogue.alpha,
        Tensor::FromDoubles(
            kF64, {},
            {lhs.tensor_scale->GetDouble(0) * rhs.tensor_scale->GetDouble(0)}));
  }
  if (bias) {
    // It broadcasts as in NumPy.
    MXREF_ASSIGN_OR_RETURN(const Shape result_shape, ContractionShape(dot));
    Shape shape = bias->shape();
    while (shape.size() < result_shape.size()) shape.insert(shape.begin(), 1);
    MXREF_ASSIGN_OR_RETURN(dot.epilogue.bias, bias->Reshape(shape));
  }
  return dot;
}

absl::StatusOr<Tensor> RunDot(const Contraction& dot, Settings& settings) {
  return Unshared(ContractOn(settings.target, dot, settings.execution));
}

absl::StatusOr<RenderedVerdict> CheckDot(const Contraction& dot,
                                         const Tensor& actual,
                                         Settings& settings) {
  MXREF_ASSIGN_OR_RETURN(const Shape shape, ContractionShape(dot));
  MXREF_ASSIGN_OR_RETURN(const Tensor output,
                         Decode("actual", actual,
                                {.type = dot.result_type,
                                 .shape = shape,
                                 .execution = settings.execution}));
  const auto run =
      [&](Backend& backend,
          const Semantics& semantics) -> absl::StatusOr<std::vector<Tensor>> {
    Contraction trial = dot;
    trial.policy = semantics.ForArithmetic(dot.result_type);
    PollingBackend polling(backend, settings.poll);
    MXREF_ASSIGN_OR_RETURN(Tensor result, polling.Contract(trial));
    MXREF_RETURN_IF_ERROR(polling.Fetch(result));
    return std::vector{result};
  };
  return Render(Check(run, {&output, 1}, CheckOptionsOf(settings)));
}

absl::StatusOr<std::vector<Tensor>> MakeInputsFor(
    const Program& program, std::uint64_t seed, const std::string& recipe,
    std::optional<std::int64_t> dynamic_size,
    const std::vector<std::pair<int, Shape>>& shapes,
    const std::vector<std::pair<int, double>>& values, Settings& settings) {
  InputOptions options{.seed = seed,
                       .dynamic_size = dynamic_size,
                       .execution = settings.execution,
                       .shapes = {shapes.begin(), shapes.end()},
                       .values = {values.begin(), values.end()},
                       .run = settings.run};
  MXREF_ASSIGN_OR_RETURN(options.recipe, ParseRecipe(recipe));
  return Unshared(MakeInputs(program, options));
}

absl::StatusOr<std::vector<Tensor>> RunProgram(const Program& program,
                                               const std::vector<Input>& inputs,
                                               Settings& settings) {
  MXREF_ASSIGN_OR_RETURN(
      std::vector<Tensor> arguments,
      ForPorts(program.arguments(), inputs, "argument", settings));
  MXREF_ASSIGN_OR_RETURN(const Program chosen, settings.target.chip
                                                   ? NarrowCarriers(program)
                                                   : program);
  MXREF_ASSIGN_OR_RETURN(const auto backend, BackendOf(settings));
  PollingBackend polling(*backend, settings.poll);
  RunOptions options = RunOptionsOf(settings, &polling);
  options.on_print = [&](std::string_view text) { settings.printed += text; };
  options.fetch_results = !settings.card;
  return Unshared(chosen.Run(std::move(arguments), options));
}

absl::StatusOr<std::vector<std::optional<BufferUse>>> LaunchOn(
    const Program& kernel, const std::vector<LaunchBuffer>& buffers,
    const std::vector<LaunchArgument>& arguments, Settings& settings) {
  CpuBackend cpu(settings.execution, settings.target);
  PollingBackend polling(cpu, settings.poll);
  return LaunchKernel(kernel, buffers, arguments,
                      RunOptionsOf(settings, &polling), settings.execution);
}

absl::StatusOr<RenderedVerdict> CheckResults(const Program& program,
                                             const std::vector<Input>& inputs,
                                             const std::vector<Input>& actual,
                                             Settings& settings) {
  MXREF_ASSIGN_OR_RETURN(
      const std::vector<Tensor> arguments,
      ForPorts(program.arguments(), inputs, "argument", settings));
  MXREF_ASSIGN_OR_RETURN(
      const std::vector<Tensor> results,
      ForPorts(program.results(), actual, "result", settings));
  CheckOptions options = CheckOptionsOf(settings);
  std::optional<gpu::F64Backend> judge;
  if (settings.card) {
    options.device = &judge.emplace(*settings.card, settings.execution);
  }
  return Render(CheckProgram(program, arguments, results, options,
                             RunOptionsOf(settings)));
}

absl::StatusOr<Rendered> CompareTensors(
    const Tensor& actual, const Tensor& expected,
    std::optional<ElementType> type, std::optional<std::uint64_t> ulp,
    std::optional<double> atol, std::optional<double> rtol,
    const std::optional<Tensor>& bounds, std::int64_t worst,
    Settings& settings) {
  const Execution& execution = settings.execution;
  MXREF_ASSIGN_OR_RETURN(
      const Report report,
      CompareFiles(TensorFile::FromTensor("actual", actual),
                   TensorFile::FromTensor("expected", expected),
                   {.read = {.type = type,
                             .round = settings.round,
                             .execution = execution},
                    .compare = {.tolerance = {ulp, atol, rtol, bounds},
                                .worst_count = worst,
                                .execution = execution}}));
  return Rendered(ReportToText(report), ReportToJson(report));
}

}  // namespace mxref::python
