// Lays out a recurrence's tensors as words, and runs its code on each tile.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise_traits.h"
#include "numerics/recurrence/compile.h"
#include "numerics/recurrence/machine.h"
#include "numerics/recurrence/paths.h"

namespace mxref::recurrence {
namespace {

using Node = Recurrence::Node;
using Tile = Tiling::Tile;

// An accumulator's first values or a stream, as words.
struct Input {
  Tensor words;
  Walk walk;
};

// What the threads share.
struct Job {
  const Recurrence& recurrence;
  Code code;
  Machine machine;
  std::vector<Input> inputs = {};  // By node.
  Tensor constants = {};
  std::vector<Tensor> results = {};
};

// Whether each NaN of a node is the positive quiet one.
bool SettlesNan(const Recurrence& recurrence, int index) {
  const Node& node = recurrence.nodes[index];
  if (!node.primitive) return false;
  if (const auto* map = std::get_if<primitive::Map>(&*node.primitive)) {
    return IsIn(map->op, {OpFamily::kArithmetic, OpFamily::kExtremum});
  }
  return SettlesNan(recurrence, node.operands[0]);
}

// Makes each NaN the positive quiet one. True if there is any.
template <typename Word>
bool SettleNans(Tensor& floats, const Execution& execution) {
  constexpr FloatFormat kFormat = sizeof(Word) == 4 ? kF32 : kF64;
  constexpr Word kMagnitude = kFormat.magnitude_mask();
  constexpr Word kInfinity = kFormat.infinity_code();
  constexpr Word kNan = kFormat.nan_code();
  constexpr std::int64_t kGrain = 1 << 18;
  Word* const words = floats.mutable_span<Word>().data();
  std::atomic<bool> has_nan = false;
  ParallelFor(execution, floats.size(), kGrain,
              [&](std::int64_t begin, std::int64_t end) {
                const Word found = Dispatch(execution.isa, [=]() MXREF_KERNEL {
                  Word any = 0;
                  for (std::int64_t i = begin; i < end; ++i) {
                    const bool is_nan = (words[i] & kMagnitude) > kInfinity;
                    any |= is_nan ? 1 : 0;
                    words[i] = is_nan ? kNan : words[i];
                  }
                  return any;
                });
                if (found != 0) has_nan = true;
              });
  return has_nan;
}

// One thread's memory.
class Worker {
 public:
  explicit Worker(Job& job)
      : job_(job),
        recurrence_(job.recurrence),
        machine_(job.machine),
        bytes_(job.code.word_bytes),
        panels_(job.inputs.size()) {}

  absl::Status Allocate() {
    const std::int64_t count = 2 * std::ssize(job_.inputs);
    const std::int64_t row_bytes = machine_.width * bytes_;
    MXREF_ASSIGN_OR_RETURN(
        room_, Tensor::Zeros(kU8, {count, machine_.height, row_bytes}));
    for (std::int64_t i = 0; i < count; ++i) {
      places_.push_back(
          {room_.mutable_data() + i * machine_.height * row_bytes, row_bytes});
    }
    for (std::int64_t i = 0; i < job_.constants.size(); ++i) {
      places_.push_back({job_.constants.mutable_data() + i * bytes_});
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Tile& tile) {
    const int accumulators = recurrence_.accumulator_count();
    // The last tile moves up, to be as tall as the others.
    const std::int64_t raised = machine_.height - tile.height;
    for (int i = accumulators; i < std::ssize(job_.inputs); ++i) {
      if (recurrence_.nodes[i].primitive) continue;
      MXREF_RETURN_IF_ERROR(Locate(i, tile, tile.row - raised));
    }
    const auto for_each_row = [&](auto copy) {
      for (int i = 0; i < accumulators; ++i) {
        for (std::int64_t row = 0; row < tile.height; ++row) {
          copy(i, places_[i].data + (raised + row) * places_[i].row_step,
               (tile.first_lane + row * recurrence_.columns()) * bytes_);
        }
      }
    };
    for_each_row([&](int i, std::byte* row, std::int64_t offset) {
      std::memcpy(row, job_.inputs[i].words.data() + offset,
                  tile.width * bytes_);
    });
    machine_.run(job_.code.instructions, places_.data(), recurrence_.trips);
    for_each_row([&](int i, const std::byte* row, std::int64_t offset) {
      std::memcpy(job_.results[i].mutable_data() + offset, row,
                  tile.width * bytes_);
    });
    return absl::OkStatus();
  }

 private:
  // A dense copy of what a tile reads of a stream.
  struct Panel {
    Tensor words;
    const std::byte* source = nullptr;
  };

  // A tile reads whole rows, even where it has fewer columns. The lanes that
  // get the words beyond them are never stored.
  absl::Status Locate(int i, const Tile& tile, std::int64_t row) {
    auto& [words, walk] = job_.inputs[i];
    const std::int64_t first = walk.Start(recurrence_, tile.group) +
                               row * walk.row + tile.column * walk.column;
    places_[i] = {words.mutable_data() + first * bytes_, walk.row * bytes_,
                  walk.trip * bytes_};
    if (walk.column == 0) return absl::OkStatus();
    const std::int64_t end = first + (machine_.height - 1) * walk.row +
                             (recurrence_.trips - 1) * walk.trip +
                             machine_.width;
    // Lines that are far apart evict each other before the next tile comes.
    const bool would_evict = walk.row == 0 && walk.trip > machine_.width &&
                             recurrence_.rows() > machine_.height;
    if (end <= words.size() && !would_evict) return absl::OkStatus();
    return Pack(panels_[i], places_[i], tile.width);
  }

  absl::Status Pack(Panel& panel, Place& place, std::int64_t width) const {
    const std::int64_t rows = place.row_step == 0 ? 1 : machine_.height;
    const std::int64_t trips = place.trip_step == 0 ? 1 : recurrence_.trips;
    const std::int64_t line =
        std::min<std::int64_t>(machine_.width, recurrence_.columns()) * bytes_;
    if (panel.source == nullptr) {
      MXREF_ASSIGN_OR_RETURN(
          panel.words,
          Tensor::Zeros(kU8, {rows * trips * line + machine_.width * bytes_}));
    }
    std::byte* const dense = panel.words.mutable_data();
    if (std::exchange(panel.source, place.data) != place.data) {
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t trip = 0; trip < trips; ++trip) {
          std::memcpy(
              dense + (row * trips + trip) * line,
              place.data + row * place.row_step + trip * place.trip_step,
              width * bytes_);
        }
      }
    }
    place = {dense, rows == 1 ? 0 : trips * line, trips == 1 ? 0 : line};
    return absl::OkStatus();
  }

  Job& job_;
  const Recurrence& recurrence_;
  const Machine& machine_;
  int bytes_;  // Of a word.
  Tensor room_;
  std::vector<Place> places_;
  std::vector<Panel> panels_;  // By node.
};

absl::Status MakeWords(Job& job, const Execution& execution) {
  const Recurrence& recurrence = job.recurrence;
  for (const Node& node : recurrence.nodes) {
    Input& input = job.inputs.emplace_back();
    if (node.primitive) continue;
    const ElementType word = job.code.WordFor(node.type);
    MXREF_ASSIGN_OR_RETURN(input.words,
                           Convert(node.values, word, {}, execution));
    if (std::ssize(job.results) < recurrence.accumulator_count()) {
      MXREF_ASSIGN_OR_RETURN(job.results.emplace_back(),
                             Tensor::Uninitialized(word, recurrence.lanes));
    } else {
      input.walk = Walk(recurrence, node.values);
    }
  }
  const std::vector<std::uint64_t>& constants = job.code.constants;
  MXREF_ASSIGN_OR_RETURN(job.constants,
                         Tensor::FromCodes(job.code.WordFor(kI32),
                                           {std::ssize(constants)}, constants));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<std::vector<Tensor>>> RunInRegisters(
    const Recurrence& recurrence, const Execution& execution) {
  std::optional<Code> code = Compile(recurrence, execution.isa);
  if (!code) return std::nullopt;
  const Machine machine = ChooseMachine(code->instructions, execution.isa,
                                        code->word_bytes, recurrence.rows());
  Job job{recurrence, *std::move(code), machine};
  MXREF_RETURN_IF_ERROR(MakeWords(job, execution));
  const Tiling tiles(recurrence, machine.height, machine.width);
  MXREF_RETURN_IF_ERROR(
      TryParallelFor(execution, tiles.count(), tiles.grain(),
                     [&](std::int64_t begin, std::int64_t end) {
                       Worker worker(job);
                       MXREF_RETURN_IF_ERROR(worker.Allocate());
                       for (std::int64_t i = begin; i < end; ++i) {
                         MXREF_RETURN_IF_ERROR(worker.Run(tiles[i]));
                       }
                       return absl::OkStatus();
                     }));
  const auto settle = job.code.word_bytes == 4 ? SettleNans<std::uint32_t>
                                               : SettleNans<std::uint64_t>;
  for (int i = 0; i < recurrence.accumulator_count(); ++i) {
    // The machine does not know the bits of a NaN that is only handed on.
    if (recurrence.nodes[i].type.is_float() &&
        settle(job.results[i], execution) &&
        !SettlesNan(recurrence, recurrence.yields[i])) {
      return std::nullopt;
    }
    MXREF_ASSIGN_OR_RETURN(
        job.results[i],
        Convert(job.results[i], recurrence.nodes[i].type, {}, execution));
  }
  return std::move(job.results);
}

}  // namespace mxref::recurrence
