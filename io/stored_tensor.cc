#include "io/stored_tensor.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "io/element_rules.h"
#include "mxref/numerics/convert.h"

namespace mxref::io {
namespace {

bool Matches(const Shape& shape, const Shape& wanted) {
  return std::ranges::equal(shape, wanted, [](auto size, auto wanted_size) {
    return size == wanted_size || wanted_size == kDynamicSize;
  });
}

// Takes plain bytes as packed elements, where that gives the wanted shape.
void RecognizePacking(StoredTensor& stored, ElementType type,
                      const Shape& wanted) {
  const ElementType element = stored.type.element;
  Shape shape = stored.type.shape;
  if (!element.is_integer() || element.bits() != 8 || shape.empty() ||
      Matches(shape, wanted) || 8 * shape.back() % type.bits() != 0) {
    return;
  }
  shape.back() = 8 * shape.back() / type.bits();
  if (CanPack(type, shape.back()) && Matches(shape, wanted) &&
      CheckedElementCount(shape).ok()) {
    stored = {stored.bytes, {type, std::move(shape)}, false, true};
  }
}

absl::StatusOr<Tensor> SwapBytes(const Tensor& tensor) {
  MXREF_ASSIGN_OR_RETURN(Tensor swapped, tensor.Clone());
  const int width = PartType(tensor.element_type()).bytes();
  std::byte* part = swapped.mutable_data();
  for (std::int64_t i = 0; i < swapped.part_count(); ++i, part += width) {
    std::reverse(part, part + width);
  }
  return swapped;
}

absl::StatusOr<Tensor> SwapNibbles(const Tensor& tensor) {
  MXREF_ASSIGN_OR_RETURN(Tensor swapped, tensor.Clone());
  for (std::byte& pair : swapped.mutable_span<std::byte>()) {
    pair = (pair << 4) | (pair >> 4);
  }
  return swapped;
}

class StoredReader : public TensorReader {
 public:
  StoredReader(StoredTensor stored, ElementRule rule,
               const ReadOptions& options, std::string place)
      : stored_(std::move(stored)),
        type_{rule.result, stored_.type.shape},
        rule_(rule),
        high_nibble_first_(options.high_nibble_first),
        execution_(options.execution),
        place_(std::move(place)) {}

  const TensorType& type() const override { return type_; }

  absl::StatusOr<Tensor> Read(std::int64_t begin,
                              std::int64_t count) const override {
    absl::StatusOr<Tensor> piece = Decode(begin, count);
    if (!piece.ok()) return WithContext(piece.status(), place_);
    return piece;
  }

  bool is_in_memory() const override {
    return !stored_.bytes.mapped && !stored_.packed && !stored_.big_endian &&
           stored_.type.element == type_.element &&
           IsAligned(stored_.bytes, type_.element);
  }

 private:
  absl::StatusOr<Tensor> Decode(std::int64_t begin, std::int64_t count) const {
    const std::int64_t size = ElementCount(type_.shape);
    if (begin < 0 || count < 0 || count > size - begin) {
      return Invalid("%d elements from %d lie outside %s", count, begin,
                     type_.ToString());
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor elements, stored_.packed
                                                      ? Unpack(begin, count)
                                                      : Load(begin, count));
    return ApplyRule(rule_, elements, {type_.shape, begin}, execution_);
  }

  absl::StatusOr<Tensor> Load(std::int64_t begin, std::int64_t count) const {
    const ElementType element = stored_.type.element;
    const Bytes bytes =
        stored_.bytes.Slice(begin * element.bytes(), count * element.bytes());
    MXREF_ASSIGN_OR_RETURN(const Tensor elements,
                           AsTensor(bytes.Transient(), element, {count}));
    return stored_.big_endian ? SwapBytes(elements) : elements;
  }

  absl::StatusOr<Tensor> Unpack(std::int64_t begin, std::int64_t count) const {
    const ElementType element = stored_.type.element;
    const int group = 8 / std::gcd(8, element.bits());
    const std::int64_t lead = begin % group;
    const std::int64_t whole = (lead + count + group - 1) / group * group;
    const Bytes bytes = stored_.bytes.Slice((begin - lead) * element.bits() / 8,
                                            whole * element.bits() / 8);
    MXREF_ASSIGN_OR_RETURN(Tensor packed,
                           AsTensor(bytes.Transient(), kU8, {bytes.size()}));
    if (high_nibble_first_ && element.bits() == 4) {
      MXREF_ASSIGN_OR_RETURN(packed, SwapNibbles(packed));
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor unpacked,
                           Bitcast(packed, {element, {whole}}, execution_));
    return AsTensor(Bytes::Of(unpacked).Slice(lead, count), element, {count});
  }

  StoredTensor stored_;
  TensorType type_;
  ElementRule rule_;
  bool high_nibble_first_;
  Execution execution_;
  std::string place_;
};

}  // namespace

ElementType StorageType(ElementType type) {
  return type == kTF32 ? kF32 : type;
}

bool CanPack(ElementType type, std::int64_t count) {
  return type.bits() > 1 && type.bits() < 8 && count * type.bits() % 8 == 0;
}

absl::StatusOr<Tensor> EncodeElements(const Tensor& tensor, bool packed) {
  const ElementType type = tensor.element_type();
  if (packed) return Bitcast(tensor, {kU8, {tensor.size() * type.bits() / 8}});
  if (StorageType(type) == type) return tensor;
  return Convert(tensor, StorageType(type));
}

bool IsRowMajor(const View& view) {
  const std::int64_t count = ElementCount(view.shape);
  return count == 0 || View{view.shape, view.strides}.IsIdentity(count);
}

absl::StatusOr<Bytes> Gather(const Bytes& bytes, ElementType element,
                             const View& view, const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(
      const Tensor storage,
      AsTensor(bytes, element, {bytes.size() / element.bytes()}));
  MXREF_ASSIGN_OR_RETURN(const Tensor gathered, Read(storage, view, execution));
  return Bytes::Of(gathered);
}

absl::StatusOr<Shape> ShapeForCount(Shape wanted, std::int64_t count) {
  const std::string text = ShapeToString(wanted);
  if (std::ranges::count(wanted, kDynamicSize) > 1) {
    return Invalid("the file has no shape, and %s leaves it open; give --shape",
                   text);
  }
  const auto dynamic = std::ranges::find(wanted, kDynamicSize);
  if (dynamic != wanted.end()) *dynamic = 1;
  MXREF_ASSIGN_OR_RETURN(const std::int64_t known, CheckedElementCount(wanted));
  if (dynamic != wanted.end() && known > 0) *dynamic = count / known;
  if (ElementCount(wanted) != count) {
    return Invalid("the file has %d elements, which do not make shape %s",
                   count, text);
  }
  return wanted;
}

absl::StatusOr<std::unique_ptr<TensorReader>> MakeReader(
    StoredTensor stored, const ReadOptions& options, std::string place) {
  if (stored.opaque && !options.type) {
    return Invalid(
        "the file does not say what type its %d-byte elements have; give "
        "--type",
        stored.type.element.bytes());
  }
  const ElementType wanted = options.type.value_or(stored.type.element);
  if (options.shape) {
    RecognizePacking(stored, wanted, *options.shape);
    if (!Matches(stored.type.shape, *options.shape)) {
      return Invalid("the shape is %s, but %s is expected",
                     ShapeToString(stored.type.shape),
                     ShapeToString(*options.shape));
    }
  }
  MXREF_ASSIGN_OR_RETURN(
      const ElementRule rule,
      ChooseRule(stored.type.element, stored.opaque, wanted, options.round));
  return std::make_unique<StoredReader>(std::move(stored), rule, options,
                                        std::move(place));
}

}  // namespace mxref::io
