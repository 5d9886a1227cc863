// A float that is narrower than the word is computed in the word and rounded
// again. That gives the bits of one rounding for the formats taken here, as in
// elementwise/float_kernels.cc: the word has over twice their precision.

#include "numerics/recurrence/compile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <utility>
#include <variant>

#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/format_order.h"
#include "mxref/numerics/rounding.h"

namespace mxref::recurrence {
namespace {

using Node = Recurrence::Node;

constexpr int kNone = -1;

bool FitsAWord(ElementType type) {
  constexpr std::array kFormats = {kF64, kF32, kF16, kBF16, kF8E5M2};
  if (!type.is_float()) return !type.is_complex();
  return std::ranges::count(kFormats, type.format()) != 0;
}

// The other fields concern formats that no word holds.
bool IsMachinePolicy(const Policy& policy) {
  return policy.rounding == Rounding::kNearestEven &&
         policy.overflow == Overflow::kNonFinite &&
         policy.subnormals == Subnormals::kKeep && policy.via == Via::kDirect;
}

struct Translation {
  Elementwise op;
  std::optional<Opcode> on_floats;
  std::optional<Opcode> on_integers;
  enum Order : std::uint8_t { kAny, kKept, kSwapped } order = kAny;
};

constexpr Translation kBinaryOps[] = {
    {Elementwise::kAdd, Opcode::kAdd, Opcode::kAddWords},
    {Elementwise::kSubtract, Opcode::kSubtract, Opcode::kSubtractWords,
     Translation::kKept},
    {Elementwise::kMultiply, Opcode::kMultiply, Opcode::kMultiplyWords},
    {Elementwise::kDivide, Opcode::kDivide, {}, Translation::kKept},
    {Elementwise::kMaximum, Opcode::kMaximum, Opcode::kMaximumWord},
    {Elementwise::kMinimum, Opcode::kMinimum, Opcode::kMinimumWord},
    {Elementwise::kMaximumNumber, Opcode::kMaximumNumber, {}},
    {Elementwise::kMinimumNumber, Opcode::kMinimumNumber, {}},
    {Elementwise::kAnd, {}, Opcode::kAnd},
    {Elementwise::kOr, {}, Opcode::kOr},
    {Elementwise::kXor, {}, Opcode::kXor},
    {Elementwise::kUnordered, Opcode::kUnordered, {}},
    {Elementwise::kEqual, Opcode::kEqual, Opcode::kEqualWords},
    {Elementwise::kLess, Opcode::kLess, Opcode::kLessWords, Translation::kKept},
    {Elementwise::kGreater, Opcode::kLess, Opcode::kLessWords,
     Translation::kSwapped},
    {Elementwise::kLessEqual, Opcode::kLessEqual, {}, Translation::kKept},
    {Elementwise::kGreaterEqual, Opcode::kLessEqual, {}, Translation::kSwapped},
};

// The comparison that holds just where `op` does not, if the table lacks `op`.
std::optional<Elementwise> Opposite(Elementwise op, ElementType type) {
  if (op == Elementwise::kNotEqual) return Elementwise::kEqual;
  if (type.is_float()) return std::nullopt;
  if (op == Elementwise::kLessEqual) return Elementwise::kGreater;
  if (op == Elementwise::kGreaterEqual) return Elementwise::kLess;
  return std::nullopt;
}

class Compiler {
 public:
  Compiler(const Recurrence& recurrence, Isa isa)
      : recurrence_(recurrence),
        nodes_(recurrence.nodes),
        isa_(isa),
        uses_(nodes_.size()),
        places_(nodes_.size(), kNone) {
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      if (nodes_[i].type.bytes() > 4) code_.word_bytes = 8;
      if (!nodes_[i].primitive) places_[i] = i;
      for (const int operand : nodes_[i].operands) ++uses_[operand];
    }
    for (const int node : recurrence.yields) ++uses_[node];
  }

  std::optional<Code> Run() && {
    const int accumulators = recurrence_.accumulator_count();
    for (int i = 0; i < accumulators; ++i) {
      const int yield = recurrence_.yields[i];
      if (yield < accumulators && yield != i) return std::nullopt;
    }
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      if (!FitsAWord(nodes_[i].type)) return std::nullopt;
      if (!nodes_[i].primitive) continue;
      if (!EmitStep(nodes_[i])) return std::nullopt;
      held_ = i;
    }
    Save();
    for (int i = 0; i < accumulators; ++i) {
      if (places_[recurrence_.yields[i]] == i) continue;
      Take(recurrence_.yields[i]);
      Emit({Opcode::kStore, false, i});
    }
    return std::move(code_);
  }

 private:
  int word_bits() const { return 8 * code_.word_bytes; }
  int Spare(int node) const { return std::ssize(nodes_) + node; }
  void Emit(Instruction instruction) {
    code_.instructions.push_back(instruction);
  }

  bool Repeats(int node) const {
    const Shape& shape = nodes_[node].values.shape();
    return node >= recurrence_.accumulator_count() && places_[node] == node &&
           (shape.empty() || shape.back() == 1);
  }

  void EmitWith(Opcode opcode, int operand, int last_operand = 0) {
    Emit({opcode, Repeats(operand), places_[operand], last_operand});
    --uses_[operand];
  }

  void EmitWithConstants(Opcode opcode,
                         std::initializer_list<std::uint64_t> words) {
    const int first = 2 * std::ssize(nodes_) + std::ssize(code_.constants);
    code_.constants.insert(code_.constants.end(), words);
    Emit({opcode, true, first});
  }

  // Straight into an accumulator that it is the next value of, unless a later
  // step reads the present one.
  int PlaceFor(int node) const {
    for (int i = 0; i < recurrence_.accumulator_count(); ++i) {
      if (recurrence_.yields[i] == node && uses_[i] == 0) return i;
    }
    return Spare(node);
  }

  // Stores the register, if it is needed again and is not in memory.
  void Save() {
    if (held_ == kNone || uses_[held_] == 0 || places_[held_] != kNone) return;
    places_[held_] = PlaceFor(held_);
    Emit({Opcode::kStore, false, places_[held_]});
  }

  // Has `node` in the register, for `uses` of its uses that will overwrite it.
  void Take(int node, int uses = 1) {
    if (held_ != node) {
      Save();
      Emit({Opcode::kLoad, Repeats(node), places_[node]});
      held_ = node;
    }
    uses_[node] -= uses;
    Save();
  }

  // Brings the register into the range of `type`.
  void Narrow(ElementType type) {
    if (type.bits() == word_bits()) return;
    if (type.is_float()) return Round(type.format());
    EmitWithConstants(Opcode::kAnd, {LowBits(type.bits())});
    if (!type.is_signed()) return;
    const std::uint64_t sign = std::uint64_t{1} << (type.bits() - 1);
    EmitWithConstants(Opcode::kXor, {sign});
    EmitWithConstants(Opcode::kSubtractWords, {sign});
  }

  void Round(FloatFormat format) {
    const FloatFormat word = code_.WordFor(format).format();
    if (word == kF32 && format == kBF16) return Emit({Opcode::kRoundToBfloat});
    const auto power = [&](int exponent) {
      return FromDouble(word, std::ldexp(1, exponent));
    };
    EmitWithConstants(
        Opcode::kRound,
        {power(format.min_exponent()), power(format.max_exponent() + 1),
         power(word.mantissa_bits - format.mantissa_bits),
         FromDouble(word, ToDouble(format, format.max_finite_code()))});
  }

  // Whether a word of `type` has its value, read as a signed integer.
  bool ReadsAsSigned(ElementType type) const {
    return !type.is_unsigned() || type.bits() < word_bits();
  }

  // Each of these gives false for what the machine cannot do.
  bool EmitStep(const Node& node) {
    const Primitive& primitive = *node.primitive;
    if (const auto* map = std::get_if<primitive::Map>(&primitive)) {
      if (!IsMachinePolicy(map->policy) && TypeOf(node, 0).is_float()) {
        return false;
      }
      if (node.operands.size() == 1) return EmitUnary(map->op, node);
      if (node.operands.size() == 2) return EmitBinary(map->op, node);
      return EmitTernary(map->op, node);
    }
    if (const auto* convert = std::get_if<primitive::Convert>(&primitive)) {
      if (node.type.is_float()) {
        return IsMachinePolicy(convert->policy) && EmitCastToFloat(node);
      }
      return !node.type.is_bool() && EmitCastOfInteger(node);
    }
    return IsA<primitive::Bitcast>(primitive) && !node.type.is_float() &&
           EmitCastOfInteger(node);
  }

  ElementType TypeOf(const Node& node, int operand) const {
    return nodes_[node.operands[operand]].type;
  }

  bool EmitCastToFloat(const Node& node) {
    const ElementType from = TypeOf(node, 0);
    const FloatFormat to = node.type.format();
    Take(node.operands[0]);
    if (from.is_float()) {
      if (!Holds(to, from.format())) Narrow(to);
      return true;
    }
    const FloatFormat word = code_.WordFor(to).format();
    Emit({Opcode::kWordToFloat});
    Narrow(to);
    const bool rounds_once = to == word || from.bits() <= word.precision();
    return ReadsAsSigned(from) && rounds_once;
  }

  bool EmitCastOfInteger(const Node& node) {
    const ElementType from = TypeOf(node, 0);
    const ElementType to = node.type;
    Take(node.operands[0]);
    if (to.bits() <= from.bits() || (from.is_signed() && !to.is_signed())) {
      Narrow(to);
    }
    return !from.is_float();
  }

  bool EmitUnary(Elementwise op, const Node& node) {
    const ElementType type = node.type;
    const std::uint64_t magnitude = LowBits(word_bits() - 1);
    Take(node.operands[0]);
    if (op == Elementwise::kAbs && type.is_float()) {
      EmitWithConstants(Opcode::kAnd, {magnitude});
    } else if (op == Elementwise::kNegate && type.is_float()) {
      EmitWithConstants(Opcode::kXor, {magnitude + 1});
    } else if (op == Elementwise::kAbs && type.is_signed()) {
      Emit({Opcode::kAbsWord});
      Narrow(type);
    } else if (op == Elementwise::kNot) {
      EmitWithConstants(Opcode::kXor,
                        {LowBits(type.is_signed() ? 64 : type.bits())});
    } else {
      return false;
    }
    return true;
  }

  bool EmitBinary(Elementwise op, const Node& node) {
    const ElementType type = TypeOf(node, 0);
    if (const std::optional<Elementwise> opposite = Opposite(op, type)) {
      if (!EmitBinary(*opposite, node)) return false;
      EmitWithConstants(Opcode::kXor, {1});
      return true;
    }
    const auto* row = std::ranges::find(kBinaryOps, op, &Translation::op);
    if (row == std::end(kBinaryOps)) return false;
    const auto opcode = type.is_float() ? row->on_floats : row->on_integers;
    const bool is_arithmetic = IsIn(op, {OpFamily::kArithmetic});
    const bool orders =
        opcode == Opcode::kLessWords || IsIn(op, {OpFamily::kExtremum});
    if (!opcode || (is_arithmetic && type.is_bool()) ||
        (orders && !ReadsAsSigned(type))) {
      return false;
    }
    int first = node.operands[0];
    int second = node.operands[1];
    if (row->order == Translation::kSwapped ||
        (row->order == Translation::kAny && second == held_)) {
      std::swap(first, second);
    }
    if (opcode == Opcode::kMultiply && first == second) {
      Take(first, 2);
      Emit({Opcode::kSquare});
    } else {
      Take(first);
      EmitWith(*opcode, second);
    }
    if (is_arithmetic) Narrow(type);
    return true;
  }

  bool EmitTernary(Elementwise op, const Node& node) {
    const bool is_select = op == Elementwise::kSelect;
    // Without the instruction, fma would be the C library's.
    if (!is_select && (op != Elementwise::kFma || isa_ == Isa::kPortable ||
                       node.type.bits() != word_bits())) {
      return false;
    }
    const int last = node.operands[2];
    if (Repeats(last)) {
      Take(last, 0);
      places_[last] = Spare(last);
      Emit({Opcode::kStore, false, places_[last]});
    }
    Take(node.operands[0]);
    EmitWith(is_select ? Opcode::kSelect : Opcode::kFma, node.operands[1],
             places_[last]);
    --uses_[last];
    return true;
  }

  const Recurrence& recurrence_;
  const std::vector<Node>& nodes_;
  Isa isa_;
  Code code_;
  // For each node: how many uses are still to come, and where it is in memory.
  std::vector<int> uses_;
  std::vector<int> places_;
  int held_ = kNone;  // The node that is in the register.
};

}  // namespace

std::optional<Code> Compile(const Recurrence& recurrence, Isa isa) {
  return Compiler(recurrence, isa).Run();
}

}  // namespace mxref::recurrence
