#include "mxref/workflows/trace.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "mxref/io/write.h"
#include "mxref/numerics/cpu_backend.h"
#include "workflows/saturation_watch.h"

namespace mxref {
namespace {

using Json = nlohmann::ordered_json;
using CodeTest = bool (FloatFormat::*)(std::uint64_t) const;

std::optional<Index> FindElement(std::span<const Tensor> tensors,
                                 CodeTest test) {
  for (const Tensor& x : tensors) {
    const ElementType type = x.element_type();
    if (!type.is_float() && !type.is_complex()) continue;
    for (std::int64_t i = 0; i < x.part_count(); ++i) {
      if ((type.format().*test)(x.GetCode(i))) {
        return Unravel(type.is_complex() ? i / 2 : i, x.shape());
      }
    }
  }
  return std::nullopt;
}

class Tracer {
 public:
  Tracer(Backend& backend, Outputs& outputs, std::string folder)
      : watch_(backend), outputs_(outputs), folder_(std::move(folder)) {}

  Backend& backend() { return watch_; }

  void LookForSpecials(const OpEvent& event) {
    for (const auto& [what, test] :
         {std::pair<std::string_view, CodeTest>{"NaN", &FloatFormat::IsNan},
          {"Inf", &FloatFormat::IsInfinity}}) {
      if (std::ranges::count(trace_.firsts, what, &FirstAppearance::what) !=
          0) {
        continue;
      }
      const std::optional<Index> index = FindElement(event.results, test);
      if (index && !FindElement(event.operands, test))
        Note(what, event, *index);
    }
  }

  absl::Status Record(const OpEvent& event) {
    for (const Tensor& result : event.results) {
      // Undefined lanes cannot be fetched, and are saved as the zeros they
      // hold.
      watch_.Fetch(result).IgnoreError();
      MXREF_RETURN_IF_ERROR(Save(event, result));
    }
    if (!event.name.ends_with(".constant")) LookForSpecials(event);
    if (const auto index = watch_.TakeFinding()) {
      Note("saturation", event, *index);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Trace> Finish(std::vector<Tensor> results) {
    Json firsts = Json::array();
    for (const FirstAppearance& first : trace_.firsts) {
      firsts.push_back({{"what", first.what},
                        {"op", first.op},
                        {"location", first.location},
                        {"origin", first.origin},
                        {"index", first.index}});
    }
    const Json index = {{"first_appearances", firsts}, {"values", values_}};
    MXREF_RETURN_IF_ERROR(outputs_.AddText(
        folder_ + "/trace.json",
        index.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"));
    trace_.results = std::move(results);
    return std::move(trace_);
  }

 private:
  void Note(std::string_view what, const OpEvent& event, const Index& index) {
    trace_.firsts.push_back({std::string(what), std::string(event.name),
                             std::string(event.location),
                             std::string(event.origin), index});
  }

  absl::Status Save(const OpEvent& event, const Tensor& value) {
    if (trace_.value_count == kMaxTracedValues) {
      return OverLimit("a trace holds %d values at most", kMaxTracedValues);
    }
    const std::string name =
        absl::StrFormat("%05d-%s.npy", trace_.value_count++, event.name);
    MXREF_ASSIGN_OR_RETURN(OutputFile * file,
                           outputs_.Add(folder_ + "/" + name));
    values_.push_back({{"file", name},
                       {"op", event.name},
                       {"type", value.element_type().name()},
                       {"shape", value.shape()},
                       {"location", event.location},
                       {"origin", event.origin}});
    return WriteTensor(*file, value);
  }

  SaturationWatch watch_;
  Outputs& outputs_;
  std::string folder_;
  Trace trace_;
  Json values_ = Json::array();
};

}  // namespace

absl::StatusOr<Trace> RunWithTrace(const Program& program,
                                   std::vector<Tensor> inputs,
                                   RunOptions options, Outputs& outputs,
                                   const std::string& folder) {
  MXREF_RETURN_IF_ERROR(outputs.AddFolder(folder));
  CpuBackend golden;
  Tracer tracer(options.backend != nullptr ? *options.backend : golden, outputs,
                folder);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    tracer.LookForSpecials({.name = absl::StrFormat("argument %d", i),
                            .location = program.file_name(),
                            .results = {&inputs[i], 1}});
  }
  options.backend = &tracer.backend();
  options.on_op = [&tracer, also = options.on_op](const OpEvent& event) {
    MXREF_RETURN_IF_ERROR(tracer.Record(event));
    return also ? also(event) : absl::OkStatus();
  };
  MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         program.Run(std::move(inputs), options));
  return tracer.Finish(std::move(results));
}

}  // namespace mxref
