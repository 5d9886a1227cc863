// Lays out a recurrence's tensors as words, and runs its code on each tile.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/elementwise_traits.h"
#include "numerics/recurrence/compile.h"
#include "numerics/recurrence/machine.h"
#include "numerics/recurrence/paths.h"

namespace mxref::recurrence {
namespace {

using Node = Recurrence::Node;
using Tile = Tiling::Tile;

constexpr std::int64_t kElementsPerTask = 1 << 16;

// An accumulator's first values or a stream, as words.
struct Input {
  Tensor words;
  Walk walk;
  // A stream that varies along the columns is cut into strips as wide as a
  // tile, each of which is dense. These are the words from one to the next.
  std::int64_t strip = 0;
};

// A tile reads whole rows, so those of a narrower stream run on into the words
// that follow. The lanes that get those are never stored.
absl::Status CutIntoStrips(Input& input, std::int64_t tile_width,
                           const Execution& execution) {
  const Tensor dense = std::move(input.words);
  const int bytes = dense.element_type().bytes();
  const std::span<const std::int64_t> sizes = std::span(dense.shape()).last(3);
  const std::int64_t lines = sizes[0] * sizes[1];  // Of one group.
  const std::int64_t columns = sizes[2];
  const std::int64_t width = std::min(columns, tile_width);
  const std::int64_t padded = (columns + width - 1) / width * width;
  const std::int64_t all_lines = dense.size() / columns;
  MXREF_ASSIGN_OR_RETURN(
      input.words, Tensor::Uninitialized(dense.element_type(),
                                         {all_lines * padded + tile_width}));
  std::byte* const strips = input.words.mutable_data();
  std::memset(strips + all_lines * padded * bytes, 0, tile_width * bytes);
  const auto copy_line = [&](std::int64_t line) {
    const std::byte* from = dense.data() + line * columns * bytes;
    std::byte* to =
        strips + (line / lines * lines * padded + line % lines * width) * bytes;
    for (std::int64_t first = 0; first < columns; first += width) {
      const std::int64_t count = std::min(width, columns - first);
      std::byte* part = to + first * lines * bytes;
      std::memcpy(part, from + first * bytes, count * bytes);
      std::fill(part + count * bytes, part + width * bytes, std::byte{0});
    }
  };
  ParallelFor(execution, all_lines, kElementsPerTask / columns,
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) copy_line(i);
              });
  Walk& walk = input.walk;
  for (std::int64_t& step : walk.groups) step = step / columns * padded;
  walk.row = walk.row / columns * width;
  walk.trip = walk.trip / columns * width;
  input.strip = lines * width;
  return absl::OkStatus();
}

// Whether each NaN of a node is the positive quiet one.
bool SettlesNan(const Recurrence& recurrence, int index) {
  const Node& node = recurrence.nodes[index];
  if (!node.primitive) return false;
  if (const auto* map = std::get_if<primitive::Map>(&*node.primitive)) {
    return IsIn(map->op, {OpFamily::kArithmetic, OpFamily::kExtremum});
  }
  return SettlesNan(recurrence, node.operands[0]);
}

// Makes each NaN the positive quiet one, and says whether there was any.
template <typename Word>
bool SettleNans(Tensor& words) {
  const FloatFormat format = words.element_type().format();
  const auto magnitude = static_cast<Word>(format.magnitude_mask());
  const auto infinity = static_cast<Word>(format.infinity_code());
  const auto nan = static_cast<Word>(format.nan_code());
  Word found = 0;
  for (Word& word : words.mutable_span<Word>()) {
    const bool is_nan = (word & magnitude) > infinity;
    found |= is_nan ? 1 : 0;
    word = is_nan ? nan : word;
  }
  return found != 0;
}

class Runner {
 public:
  Runner(const Recurrence& recurrence, Code code, const Execution& execution)
      : recurrence_(recurrence),
        code_(std::move(code)),
        execution_(execution),
        machine_(
            ChooseMachine(execution.isa, code_.word_bytes, recurrence.rows())),
        inputs_(recurrence.nodes.size()) {}

  // The accumulators, as words.
  absl::StatusOr<std::vector<Tensor>> Run() && {
    MXREF_RETURN_IF_ERROR(PrepareTensors());
    const Tiling tiles(recurrence_, machine_.height, machine_.width);
    MXREF_RETURN_IF_ERROR(TryParallelFor(
        execution_, tiles.count(), tiles.grain(),
        [&](std::int64_t begin, std::int64_t end) {
          MXREF_ASSIGN_OR_RETURN(
              Tensor room,
              Tensor::Zeros(kU8, {2 * std::ssize(inputs_), machine_.height,
                                  machine_.width, code_.word_bytes}));
          std::vector<Place> places = PlacesIn(room);
          for (std::int64_t i = begin; i < end; ++i) RunTile(tiles[i], places);
          return absl::OkStatus();
        }));
    return std::move(results_);
  }

 private:
  absl::Status PrepareTensors() {
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      const Node& node = recurrence_.nodes[i];
      if (node.primitive) continue;
      Input& input = inputs_[i];
      const ElementType word = code_.WordFor(node.type);
      MXREF_ASSIGN_OR_RETURN(input.words,
                             Convert(node.values, word, {}, execution_));
      if (i < recurrence_.accumulator_count()) {
        MXREF_ASSIGN_OR_RETURN(results_.emplace_back(),
                               Tensor::Uninitialized(word, recurrence_.lanes));
        continue;
      }
      input.walk = Walk(recurrence_, node.values);
      if (input.walk.column == 0) continue;
      MXREF_RETURN_IF_ERROR(CutIntoStrips(input, machine_.width, execution_));
    }
    MXREF_ASSIGN_OR_RETURN(
        constants_,
        Tensor::FromCodes(code_.WordFor(kI32), {std::ssize(code_.constants)},
                          code_.constants));
    return absl::OkStatus();
  }

  std::vector<Place> PlacesIn(Tensor& room) {
    const std::int64_t row_bytes = machine_.width * code_.word_bytes;
    std::vector<Place> places;
    places.reserve(room.shape()[0] + constants_.size());
    for (std::int64_t i = 0; i < room.shape()[0]; ++i) {
      places.push_back(
          {room.mutable_data() + i * machine_.height * row_bytes, row_bytes});
    }
    for (std::int64_t i = 0; i < constants_.size(); ++i) {
      places.push_back({constants_.mutable_data() + i * code_.word_bytes});
    }
    return places;
  }

  void RunTile(const Tile& tile, std::vector<Place>& places) {
    const int bytes = code_.word_bytes;
    // The last tile moves up, to be as tall as the others.
    const std::int64_t raised = machine_.height - tile.height;
    for (std::size_t i = results_.size(); i < inputs_.size(); ++i) {
      if (recurrence_.nodes[i].primitive) continue;
      auto& [words, walk, strip] = inputs_[i];
      const std::int64_t first = walk.Start(recurrence_, tile.group) +
                                 (tile.row - raised) * walk.row +
                                 tile.column / machine_.width * strip;
      places[i] = {words.mutable_data() + first * bytes, walk.row * bytes,
                   walk.trip * bytes};
    }
    const auto for_each_row = [&](auto copy) {
      for (std::size_t i = 0; i < results_.size(); ++i) {
        for (std::int64_t row = 0; row < tile.height; ++row) {
          copy(i, places[i].data + (raised + row) * places[i].row_step,
               (tile.first_lane + row * recurrence_.columns()) * bytes);
        }
      }
    };
    for_each_row([&](std::size_t i, std::byte* row, std::int64_t offset) {
      std::memcpy(row, inputs_[i].words.data() + offset, tile.width * bytes);
    });
    machine_.run(code_.instructions, places.data(), recurrence_.trips);
    for_each_row([&](std::size_t i, const std::byte* row, std::int64_t offset) {
      std::memcpy(results_[i].mutable_data() + offset, row, tile.width * bytes);
    });
  }

  const Recurrence& recurrence_;
  Code code_;
  Execution execution_;
  Machine machine_;
  std::vector<Input> inputs_;  // By node.
  Tensor constants_;
  std::vector<Tensor> results_;
};

}  // namespace

absl::StatusOr<std::optional<std::vector<Tensor>>> RunInRegisters(
    const Recurrence& recurrence, const Execution& execution) {
  std::optional<Code> code = Compile(recurrence, execution.isa);
  if (!code) return std::nullopt;
  MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                         Runner(recurrence, *std::move(code), execution).Run());
  for (int i = 0; i < std::ssize(results); ++i) {
    const ElementType word = results[i].element_type();
    const bool has_nan =
        (word == kF32 && SettleNans<std::uint32_t>(results[i])) ||
        (word == kF64 && SettleNans<std::uint64_t>(results[i]));
    // Such a NaN may have a sign and a payload, which only the kernels know.
    if (has_nan && !SettlesNan(recurrence, recurrence.yields[i])) {
      return std::nullopt;
    }
    MXREF_ASSIGN_OR_RETURN(
        results[i],
        Convert(results[i], recurrence.nodes[i].type, {}, execution));
  }
  return results;
}

}  // namespace mxref::recurrence
