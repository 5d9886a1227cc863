// mxref._core, which python/mxref/_core.pyi describes. Only this file includes
// nanobind.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "mxref/cli/internal/main.h"
#include "mxref/gpu/sharing.h"
#include "mxref/numerics/memory.h"
#include "python/bindings/calls.h"

namespace mxref::python {
namespace {

namespace nb = nanobind;
using Array = nb::ndarray<nb::ro, nb::device::cpu>;
using CardArray = nb::ndarray<nb::ro, nb::device::cuda>;
using Clock = std::chrono::steady_clock;

// Messages name the command's flags, and may quote any bytes.
nb::str ForPython(absl::string_view message) {
  static const std::map<std::string, std::string> kKeywords = {
      {"--arg-shape", "shapes"},
      {"--arg-value", "values"},
      {"--axis", "axis"},
      {"--dynamic-size", "dynamic_size"},
      {"--entry", "entry"},
      {"--grid", "grid"},
      {"--max-depth", "max_depth"},
      {"--max-iterations", "max_iterations"},
      {"--max-memory", "mxref.set_memory_limit"},
      {"--policy", "policy"},
      {"--recipe", "recipe"},
      {"--round", "round=True"},
      {"--shape", "shape"},
      {"--slice-k", "slice_k"},
      {"--target", "target"},
      {"--type", "dtype"}};
  std::string text;
  for (std::size_t at = 0; at < message.size();) {
    const std::size_t end =
        std::min(message.find_first_of(" ():,", at), message.size());
    const std::string word(message.substr(at, std::max(end, at + 1) - at));
    const auto keyword = kKeywords.find(word);
    text += keyword == kKeywords.end() ? word : keyword->second;
    at += word.size();
  }
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

PyObject* ExceptionFor(const absl::Status& status) {
  if (absl::IsUnimplemented(status)) return PyExc_NotImplementedError;
  if (absl::IsInvalidArgument(status)) return PyExc_ValueError;
  // The limits on loops and depth share the code of the limit on memory.
  const bool is_memory = absl::StrContains(status.message(), "memory limit") ||
                         absl::StrContains(status.message(), "of memory");
  return absl::IsResourceExhausted(status) && is_memory ? PyExc_MemoryError
                                                        : PyExc_RuntimeError;
}

// Python's state for this thread, while the thread is without the GIL.
thread_local PyThreadState* thread_state = nullptr;

void ReleaseGil() { thread_state = PyEval_SaveThread(); }

// At exit, Python ends a daemon thread here by unwinding its stack, which would
// abort the process. The thread waits for the end instead.
void AcquireGil() {
  try {
    PyEval_RestoreThread(thread_state);
  } catch (...) {
    while (true) pause();
  }
}

// Runs `work` without the GIL, and raises its error.
template <typename Work>
auto Call(Work work) {
  auto result = [&] {
    ReleaseGil();
    const absl::Cleanup acquire = [] { AcquireGil(); };
    const DefaultFloatEnvironment environment;
    return work();
  }();
  // What a signal handler raised comes first.
  if (!result.ok() && PyErr_Occurred() == nullptr) {
    PyErr_SetObject(ExceptionFor(result.status()),
                    ForPython(result.status().message()).ptr());
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return *std::move(result);
}

template <typename Result, typename... Args>
auto Released(absl::StatusOr<Result> (*function)(Args...)) {
  return [function](Args... args) {
    return Call([&] { return function(std::forward<Args>(args)...); });
  };
}

// Runs Python's signal handlers, seldom enough that waiting for the GIL costs
// little. Once one has raised, it always fails.
class SignalPoll {
 public:
  absl::Status operator()() {
    if (thread_state == nullptr) return absl::OkStatus();  // Not Python's.
    if (!raised_ && Clock::now() - last_ > std::chrono::milliseconds(100)) {
      AcquireGil();
      raised_ = PyErr_CheckSignals() != 0;
      ReleaseGil();
      last_ = Clock::now();
    }
    return raised_ ? absl::CancelledError("interrupted") : absl::OkStatus();
  }

 private:
  Clock::time_point last_ = Clock::now();
  bool raised_ = false;
};

template <typename AnyArray>
View ViewOf(const AnyArray& array, ElementType element) {
  if (std::cmp_not_equal(array.itemsize(), element.bytes())) {
    throw nb::type_error("the array's elements have another size");
  }
  View view;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    view.shape.push_back(static_cast<std::int64_t>(array.shape(axis)));
    view.strides.push_back(array.stride(axis));
  }
  return view;
}

Tensor FromArray(const Array& array, ElementType element,
                 const Settings& settings) {
  const View view = ViewOf(array, element);
  const auto owner = std::make_shared<Array>(array);
  return Call([&] {
    return Import(array.data(), view, element, owner, settings.execution);
  });
}

Tensor FromCard(const CardArray& array, ElementType element,
                const Settings& settings) {
  const View view = ViewOf(array, element);
  const auto owner = std::make_shared<CardArray>(array);
  return Call([&] {
    return ImportFromCard(array.data(), view, element, owner, settings);
  });
}

// The bytes of `x` on a CUDA card, for DLPack. `x` is left empty.
nb::ndarray<nb::array_api, std::uint8_t> ToCard(Tensor& x, int index) {
  using Owner = std::shared_ptr<void>;
  const auto size = static_cast<std::size_t>(x.byte_size());
  const Owner address = Call([&]() -> absl::StatusOr<Owner> {
    MXREF_ASSIGN_OR_RETURN(const gpu::Device card,
                           OpenCard(absl::StrFormat("cuda:%d", index)));
    return gpu::HandOver(card, std::exchange(x, {}));
  });
  const nb::capsule owner(new Owner(address), [](void* held) noexcept {
    delete static_cast<Owner*>(held);
  });
  return {address.get(),           {size}, owner, {}, nb::dtype<std::uint8_t>(),
          nb::device::cuda::value, index};
}

std::string NumpyName(ElementType type) {
  for (const NamedFormat& row : BuiltInFormats()) {
    if (type == row.format) return std::string(row.numpy_name);
  }
  if (type.is_bool()) return "bool";
  const char* integer = type.is_signed() ? "int" : "uint";
  return absl::StrFormat("%s%d", type.is_complex() ? "complex" : integer,
                         type.bits());
}

void DefineTensors(nb::module_& m) {
  nb::class_<ElementType>(m, "ElementType")
      .def_prop_ro("name", &ElementType::name)
      .def_prop_ro("numpy_name", &NumpyName)
      .def_prop_ro("bits", &ElementType::bits)
      .def_prop_ro("bytes", &ElementType::bytes);
  m.def("parse_type", [](const std::string& name) {
    return Call([&] { return ElementType::Parse(name); });
  });

  nb::class_<Tensor>(m, "Tensor")
      .def_prop_ro("type", [](const Tensor& x) { return x.element_type(); })
      .def_prop_ro("shape", &Tensor::shape)
      .def("bytes", [](nb::pointer_and_handle<Tensor> x) {
        if (!x.p->attachments().empty()) {
          *x.p = Call([&] { return OnHost(std::exchange(*x.p, {})); });
        }
        return nb::ndarray<nb::numpy, std::uint8_t>(
            x.p->mutable_data(), {static_cast<std::size_t>(x.p->byte_size())},
            x.h);
      });
  m.def("from_array", &FromArray);
  m.def("from_card", &FromCard);
  m.def("to_card", &ToCard);
  m.def("read_as", Released(ReadAs));
  m.def("pack_f4", Released(PackF4));
  m.def("unpack_f4", Released(UnpackF4));
  m.def("tile_scales", Released(TileScales));
  m.def("untile_scales", Released(UntileScales));
  m.def("convert", Released(ConvertTo));
  m.def("compare", Released(CompareTensors));
}

void DefineDots(nb::module_& m) {
  nb::class_<Quantized>(m, "Scaled")
      .def("__init__",
           [](Quantized* self, Tensor values, std::optional<Tensor> scale,
              Shape block, std::optional<Tensor> tensor_scale) {
             new (self) Quantized{
                 {std::move(values), std::move(scale), std::move(block)},
                 std::move(tensor_scale)};
           })
      .def_prop_ro("values", [](const Quantized& q) { return q.scaled.values; })
      .def_prop_ro("scale", [](const Quantized& q) { return q.scaled.scale; })
      .def_prop_ro("block", [](const Quantized& q) { return q.scaled.block; })
      .def_prop_ro("tensor_scale",
                   [](const Quantized& q) { return q.tensor_scale; });
  m.def("quantize", Released(QuantizeTo));
  m.def("dequantize", Released(DequantizeTo));

  const nb::class_<Contraction> dot(m, "Dot");
  m.def("make_dot", Released(MakeDot));
  m.def("run_dot", Released(RunDot));
  m.def("check_dot", Released(CheckDot));
}

void DefinePrograms(nb::module_& m) {
  nb::class_<Port>(m, "Port")
      .def_prop_ro("type", [](const Port& port) { return port.type.element; })
      .def_prop_ro("shape", [](const Port& port) { return port.type.shape; })
      .def_ro("any_shape", &Port::any_shape);
  nb::class_<Program>(m, "Program")
      .def_prop_ro("arguments", &Program::arguments)
      .def_prop_ro("results", &Program::results);
  m.def("parse", [](const nb::bytes& text, const nb::bytes& file_name,
                    const std::string& entry) {
    const std::string_view view(text.c_str(), text.size());
    const ParseOptions options{file_name.c_str(), entry};
    return Call([&] { return Program::Parse(view, options); });
  });
  m.def("make_inputs", Released(MakeInputsFor));
  m.def("run", Released(RunProgram));
  m.def("check", Released(CheckResults));
}

void DefineLaunches(nb::module_& m) {
  nb::class_<LaunchBuffer>(m, "Buffer").def(nb::init<Tensor, bool>());
  nb::class_<LaunchPointer>(m, "Pointer")
      .def(nb::init<int, std::int64_t, std::int64_t, std::string, bool>());
  nb::class_<BufferUse>(m, "BufferUse")
      .def_ro("contents", &BufferUse::contents)
      .def_ro("accesses", &BufferUse::accesses);
  m.attr("LOADED") = BufferUse::kLoaded;
  m.attr("STORED") = BufferUse::kStored;
  m.def("stored_arguments", &StoredArguments);
  m.def("launch", Released(LaunchOn));
}

void DefineSettings(nb::module_& m) {
  nb::class_<Settings>(m, "Settings")
      .def("set_limits",
           [](Settings& settings, const std::array<std::int64_t, 3>& grid,
              std::optional<std::int64_t> max_iterations,
              std::optional<int> max_depth) {
             RunOptions& run = settings.run;
             run.grid = grid;
             run.max_iterations = max_iterations.value_or(run.max_iterations);
             run.max_depth = max_depth.value_or(run.max_depth);
           })
      .def("set_precision",
           [](Settings& settings, const std::string& grade) {
             settings.precision = Call([&] { return ParsePrecision(grade); });
           })
      .def("use_card",
           [](Settings& settings, const std::string& id) {
             settings.card = Call([&] { return OpenCard(id); });
           })
      .def_prop_ro("card",
                   [](const Settings& settings) -> std::optional<std::string> {
                     if (!settings.card) return std::nullopt;
                     return settings.card->info().id;
                   })
      .def("watch_signals",
           [](Settings& settings) { settings.poll = SignalPoll(); })
      .def_prop_ro("printed",
                   [](const Settings& settings) {
                     return nb::bytes(settings.printed.data(),
                                      settings.printed.size());
                   })
      .def_prop_ro("warnings", [](const Settings& settings) {
        nb::list warnings;
        for (const std::string& warning : settings.warnings) {
          warnings.append(ForPython(warning));
        }
        return warnings;
      });
  m.def("target_of_card", [](const std::string& id) {
    return Call([&] { return OpenCard(id); }).info().architecture->targets[0];
  });
  m.def("make_settings", Released(MakeSettings));
  m.def("set_memory_limit", [](const std::string& size) {
    const std::int64_t previous = MemoryLimit();
    SetMemoryLimit(Call([&] { return ParseByteSize(size); }));
    return previous;
  });
}

int RunCommand(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> argv;
  argv.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());
  return Call([&]() -> absl::StatusOr<int> {
    return cli::Main(static_cast<int>(argv.size()), argv.data());
  });
}

}  // namespace

NB_MODULE(_core, m) {
  // Objects that outlive the interpreter are the caller's business.
  nb::set_leak_warnings(false);
  m.attr("version") = MXREF_VERSION;
  DefineSettings(m);
  DefineTensors(m);
  DefineDots(m);
  DefinePrograms(m);
  DefineLaunches(m);
  m.def("main", &RunCommand);
}

}  // namespace mxref::python
