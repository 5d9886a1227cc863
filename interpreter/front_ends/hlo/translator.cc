#include "interpreter/front_ends/hlo/translator.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "interpreter/front_ends/front_end.h"

namespace mxref::hlo {
namespace {

// What inlining and shape inference may make of a text of n bytes is bounded by
// kBaseBudget + kBudgetPerByte * n.
constexpr std::int64_t kBaseBudget = 2 << 20;
constexpr std::int64_t kBudgetPerByte = 16;
constexpr std::int64_t kBytesPerShapePart = 4;
// Calls that double at each level would run for ever.
constexpr std::int64_t kMaxExpandedSize = 100'000'000;

absl::Status CheckSame(std::string_view what, const HloShape& written,
                       const HloShape& actual) {
  if (written.ToType() == actual.ToType()) return absl::OkStatus();
  return Invalid("%s is written as %s, but is %s", what,
                 written.ToType().ToString(), actual.ToType().ToString());
}

// While a loop's tuple lives, each store to one of its members has to copy
// that.
void UnpackArgumentsFirst(ir::Block& block) {
  std::vector<ir::Operation> first;
  std::vector<ir::Operation> rest;
  for (ir::Operation& op : block.operations) {
    const bool unpacks =
        op.name == "stablehlo.get_tuple_element" &&
        std::ranges::count(block.arguments, op.operands[0]) != 0;
    (unpacks ? first : rest).push_back(std::move(op));
  }
  std::ranges::move(rest, std::back_inserter(first));
  block.operations = std::move(first);
}

}  // namespace

Translator::Translator(const Source& source, const Module& module)
    : source_(source),
      module_(module),
      budget_(kBaseBudget + kBudgetPerByte * std::ssize(source.text())) {}

absl::StatusOr<ir::Module> Translator::Run() {
  Fields notes(module_.attributes, status_);
  const ir::Devices devices = {notes.Int("replica_count", 1),
                               notes.Int("num_partitions", 1)};
  Locate(0, "HloModule");
  result_.globals = MeshesOf(module_.attributes);
  for (const Computation& computation : module_.computations) {
    AddFunction(computation);
    result_.functions.back().devices = devices;
    Locate(computation.position, Excerpt(computation.name));
    MXREF_RETURN_IF_ERROR(status_);
  }
  result_.entry = module_.computations[module_.entry].name;
  return std::move(result_);
}

void Translator::AddFunction(const Computation& computation) {
  ir::Function& function = result_.functions.emplace_back(
      ir::Function{computation.name, source_.Locate(computation.position)});
  shapes_.clear();
  ir::Block& block = function.body.blocks.emplace_back();
  const ir::ValueId root = AddBody(computation, block);
  if (!status_.ok()) return;
  block.operations.push_back({"func.return", function.location, {root}});
  JoinShardMaps(block);
  UnpackArgumentsFirst(block);
  function.result_types = {function.value_types[root]};
  if (computation.result) {
    status_.Update(CheckSame("the result", *computation.result, shapes_[root]));
  }

  Summary summary{shapes_[root], std::ssize(computation.instructions)};
  for (const Instruction& instruction : computation.instructions) {
    for (const auto& [attribute, callees] : instruction.callees) {
      for (const int callee : callees) {
        summary.expanded_size += summaries_[callee].expanded_size;
      }
    }
  }
  if (summary.expanded_size > kMaxExpandedSize) {
    status_.Update(OverLimit("its calls expand to more than %d instructions",
                             kMaxExpandedSize));
  }
  summaries_.push_back(std::move(summary));
}

ir::ValueId Translator::AddBody(const Computation& computation,
                                ir::Block& block) {
  Spend(computation.text_size);
  if (depth_ > kMaxNesting) {
    status_.Update(OverLimit("computations nest deeper than %d", kMaxNesting));
  }
  ++depth_;
  ValueIds values;
  for (const Instruction& instruction : computation.instructions) {
    if (!status_.ok()) break;
    values.push_back(AddInstruction(instruction, values, block));
    Locate(instruction.position, Excerpt(instruction.opcode));
  }
  --depth_;
  if (!status_.ok()) return 0;
  for (const int parameter : computation.parameters) {
    block.arguments.push_back(values[parameter]);
  }
  return values[computation.root];
}

ir::ValueId Translator::AddInstruction(const Instruction& instruction,
                                       const ValueIds& values,
                                       ir::Block& block) {
  if (instruction.opcode == "parameter") return AddValue(*instruction.shape);
  ValueIds operands;
  for (const auto& [source, written] : instruction.operands) {
    const HloShape& actual = shapes_[values[source]];
    Spend(actual.is_tuple() && instruction.opcode != "get-tuple-element"
              ? actual.PartCount()
              : 0);
    if (!status_.ok()) return 0;
    if (written) {
      status_.Update(CheckSame(absl::StrFormat("operand %d", operands.size()),
                               *written, actual));
    }
    operands.push_back(values[source]);
  }
  Site site(*this, instruction, std::move(operands), block);
  std::optional<HloShape> shape =
      instruction.shape ? instruction.shape : InferShape(site);
  if (!shape) site.Fail(Invalid("write its shape, which cannot be inferred"));
  if (!site.ok()) return 0;
  // Such a mark would hide that the body of a reduction only adds.
  if (depth_ > 1 && instruction.opcode == "custom-call" &&
      site.Text("custom_call_target") == "Sharding" &&
      shape->ToType() == site.operand(0).ToType() && shape->rank() == 0 &&
      site.ok()) {
    return site.op().operands[0];
  }
  site.set_shape(*std::move(shape));
  TranslateOpcode(site);
  return site.Finish();
}

ir::ValueId Translator::AddValue(HloShape shape) {
  Spend(kBytesPerShapePart * shape.PartCount());
  if (shape.Depth() > kMaxNesting) {
    status_.Update(OverLimit("tuples nest deeper than %d", kMaxNesting));
  }
  if (shape.rank() > kMaxRank) {
    status_.Update(OverLimit("a shape has at most %d axes", kMaxRank));
  }
  status_.Update(CheckedElementCount(shape.sizes).status());
  shapes_.push_back(std::move(shape));
  return result_.functions.back().AddValue(shapes_.back().ToType());
}

void Translator::Spend(std::int64_t bytes) {
  budget_ -= bytes;
  if (budget_ >= 0) return;
  status_.Update(OverLimit(
      "inlined computations and inferred shapes exceed %d times the text's "
      "size plus %d MiB",
      kBudgetPerByte, kBaseBudget >> 20));
}

// "model.py:12:4 (jit(f)/dot_general)", or as much of it as there is.
std::string Translator::Origin(Fields& attributes) const {
  if (!attributes.Has("metadata")) return "";
  constexpr std::size_t kLongestRow = 4096;
  const auto row = [&](std::string_view table, const std::string& number) {
    const auto rows = module_.tables.find(table);
    if (rows == module_.tables.end()) return std::string();
    const auto found = rows->second.find(number);
    return found == rows->second.end() ? std::string()
                                       : found->second.substr(0, kLongestRow);
  };
  absl::Status ignored;  // Metadata never stops a program.
  const auto fields = [&](const std::string& text) {
    return Fields({{"row", text}}, ignored).Nested("row");
  };
  Fields metadata = fields(attributes.Text("metadata", ""));
  std::string file = metadata.Text("source_file");
  std::string line = metadata.Text("source_line");
  std::string column = metadata.Text("source_column");
  if (file.empty() && metadata.Has("stack_frame_id")) {
    Fields frame = fields(row("StackFrames", metadata.Text("stack_frame_id")));
    Fields place = fields(row("FileLocations", frame.Text("file_location_id")));
    file = Unquote(row("FileNames", place.Text("file_name_id")));
    line = place.Text("line");
    column = place.Text("column");
  }
  std::string name = metadata.Text("op_name");
  if (file.empty()) return name;
  if (!line.empty()) file += ":" + line + (column.empty() ? "" : ":" + column);
  return name.empty() ? file : absl::StrFormat("%s (%s)", file, name);
}

void Translator::Locate(std::size_t position, std::string_view what) {
  if (status_.ok() || std::exchange(is_located_, true)) return;
  status_ = WithContext(WithContext(status_, what), source_.Locate(position));
}

Site::Site(Translator& translator, const Instruction& instruction,
           ValueIds operands, ir::Block& block)
    : Fields(instruction.attributes, translator.status_),
      translator_(translator),
      instruction_(instruction),
      block_(block),
      op_{instruction.opcode, translator.source_.Locate(instruction.position),
          std::move(operands)} {
  op_.origin = translator.Origin(*this);
}

const HloShape& Site::operand(int i) {
  static const HloShape kScalar;
  if (i < operand_count()) return shape_of(op_.operands[i]);
  Fail(Invalid("operand %d is missing", i));
  return kScalar;
}

bool Site::CheckAxesOf(const HloShape& array, const Axes& axes) {
  Fail(CheckAxes(axes, array.rank(), "dimensions"));
  return ok();
}

void Site::Set(std::string_view name, ir::Attribute attribute) {
  op_.attributes.push_back({std::string(name), std::move(attribute)});
}

void Site::SetFloat(std::string_view name, FloatFormat format, double value) {
  absl::StatusOr<Tensor> number = Tensor::FromDoubles(format, {}, {value});
  if (!number.ok()) return Fail(number.status());
  Set(name, {ir::Elements{{}, *std::move(number)}});
}

void Site::RefuseUnread(const Fields& fields) {
  for (const std::string& name : fields.Unread()) RefuseAttribute(name);
}

std::vector<int> Site::Callees(std::string_view attribute) {
  const auto found = instruction_.callees.find(attribute);
  if (found == instruction_.callees.end()) return {};
  read_callees_.emplace_back(attribute);
  return found->second;
}

std::optional<int> Site::Callee(std::string_view attribute) {
  const std::vector<int> callees = Callees(attribute);
  if (!callees.empty()) return callees[0];
  Fail(Invalid("the attribute '%s' is missing", attribute));
  return std::nullopt;
}

const std::string& Site::NameOf(int computation) const {
  return translator_.module_.computations[computation].name;
}

const HloShape& Site::ResultOf(int computation) const {
  return translator_.summaries_[computation].result;
}

void Site::AddInlinedRegion(std::string_view attribute) {
  const std::optional<int> callee = Callee(attribute);
  if (!callee) return;
  ir::Block& block = op_.regions.emplace_back().blocks.emplace_back();
  const ir::ValueId root =
      translator_.AddBody(translator_.module_.computations[*callee], block);
  if (ok()) Append(block, "stablehlo.return", Unpack(block, root));
}

ValueIds Site::Unpack(ir::Block& block, ir::ValueId value) {
  if (!shape_of(value).is_tuple()) return {value};
  // Without the tuple, the region can work on whole tensors at once.
  if (!block.operations.empty() &&
      block.operations.back().name == "stablehlo.tuple" &&
      block.operations.back().results[0] == value) {
    ValueIds members = std::move(block.operations.back().operands);
    block.operations.pop_back();
    return members;
  }
  ValueIds members;
  for (const HloShape& member : shape_of(value).members) {
    ir::Operation& get = Append(block, "stablehlo.get_tuple_element", {value});
    get.attributes = {{"index", {std::ssize(members)}}};
    get.results = {members.emplace_back(translator_.AddValue(member))};
  }
  return members;
}

void Site::AddCallingRegion(int computation,
                            std::optional<ir::ValueId> captured) {
  if (!ok()) return;
  ir::Block& block = op_.regions.emplace_back().blocks.emplace_back();
  if (!captured) {
    captured = block.arguments.emplace_back(translator_.AddValue(operand(0)));
  }
  const ir::ValueId result = translator_.AddValue(ResultOf(computation));
  ir::Operation& call = Append(block, "func.call", {*captured});
  call.attributes = {{"callee", {NameOf(computation)}}};
  call.results = {result};
  Append(block, "stablehlo.return", {result});
}

ir::Operation& Site::Append(ir::Block& block, std::string name,
                            ValueIds operands) {
  translator_.Spend(op_.origin.size());
  return block.operations.emplace_back(
      ir::Operation{.name = std::move(name),
                    .location = op_.location,
                    .operands = std::move(operands),
                    .origin = ok() ? op_.origin : ""});
}

ir::ValueId Site::Emit(std::string name, ValueIds operands, HloShape shape,
                       ir::AttributeDictionary attributes) {
  ir::Operation& op = Append(block_, std::move(name), std::move(operands));
  op.attributes = std::move(attributes);
  return op.results.emplace_back(translator_.AddValue(std::move(shape)));
}

ir::ValueId Site::Finish() {
  // Notes on placement, scheduling and debugging, or leave for a compiler to
  // depart from the golden value.
  Ignore({"backend_config", "control-predecessors", "frontend_attributes",
          "origin", "outer_dimension_partitions", "output_to_operand_aliasing",
          "result_accuracy", "sharding", "statistics"});
  RefuseUnread(*this);
  for (const auto& [name, callees] : instruction_.callees) {
    if (std::ranges::count(read_callees_, name) == 0) RefuseAttribute(name);
  }
  const bool is_split =
      std::exchange(splits_results_, false) && shape_.is_tuple();
  op_.results.clear();
  for (const HloShape& part : is_split ? shape_.members : std::vector{shape_}) {
    op_.results.push_back(translator_.AddValue(part));
  }
  block_.operations.push_back({op_.name,
                               op_.location,
                               std::move(op_.operands),
                               op_.results,
                               std::move(op_.attributes),
                               std::move(op_.regions),
                               {},
                               op_.origin});
  return is_split ? Emit("stablehlo.tuple", op_.results, shape_)
                  : op_.results[0];
}

}  // namespace mxref::hlo

namespace mxref {

absl::StatusOr<ir::Module> ParseHlo(std::string_view text,
                                    std::string_view file_name) {
  const hlo::Source source(text, file_name);
  MXREF_ASSIGN_OR_RETURN(const hlo::Module module, hlo::Parse(source));
  return hlo::Translator(source, module).Run();
}

}  // namespace mxref
