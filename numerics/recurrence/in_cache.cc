// Runs a recurrence by the kernels of whole tensors, on one chunk of lanes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/dispatch.h"
#include "numerics/conversion/converter.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/recurrence/paths.h"

namespace mxref::recurrence {
namespace {

using elementwise::kChunkSize;
using Node = Recurrence::Node;
using Tile = Tiling::Tile;

// Fewer lanes than this are not worth sharing among threads.
constexpr std::int64_t kLeastChunkSize = 64;

// A node, made ready to run.
struct Prepared {
  Walk walk;
  elementwise::Application application = {};
  elementwise::Kernel kernel = nullptr;
  std::optional<conversion::Converter> converter;
};

Prepared Prepare(const Recurrence& recurrence, const Node& node, Isa isa) {
  Prepared prepared;
  if (!node.primitive) return prepared;
  const std::int64_t uses = ElementCount(recurrence.lanes) * recurrence.trips;
  if (const auto* map = std::get_if<primitive::Map>(&*node.primitive)) {
    elementwise::Application& call = prepared.application;
    call = {.op = map->op,
            .result = node.type,
            .policy = map->policy,
            .isa = isa,
            .size = uses};
    for (const int operand : node.operands) {
      call.operands[call.arity++] = recurrence.nodes[operand].type;
    }
    prepared.kernel = elementwise::ChooseKernel(call);
  } else if (const auto* convert =
                 std::get_if<primitive::Convert>(&*node.primitive)) {
    prepared.converter.emplace(recurrence.nodes[node.operands[0]].type,
                               node.type, convert->policy, isa);
    prepared.converter->Tabulate(uses);
  }
  return prepared;
}

// Copies a tile's elements, which are `walk` apart, next to each other.
template <typename T>
void Gather(const std::byte* from, const Walk& walk, const Tile& tile,
            std::byte* to, Isa isa) {
  Dispatch(isa,
           [=, step = walk.row, repeats = walk.column == 0]() MXREF_KERNEL {
             for (std::int64_t row = 0; row < tile.height; ++row) {
               const T* line = reinterpret_cast<const T*>(from) + row * step;
               T* out = reinterpret_cast<T*>(to) + row * tile.width;
               if (repeats) {
                 const T value = *line;
                 for (std::int64_t i = 0; i < tile.width; ++i) out[i] = value;
               } else {
                 std::memcpy(out, line, tile.width * sizeof(T));
               }
             }
           });
}

template <int kBytes>
struct [[gnu::may_alias]] Bytes {
  std::byte bytes[kBytes];
};

auto GatherFor(int bytes) {
  if (bytes == 1) return Gather<std::uint8_t>;
  if (bytes == 2) return Gather<std::uint16_t>;
  if (bytes == 4) return Gather<std::uint32_t>;
  return bytes == 8 ? Gather<std::uint64_t> : Gather<Bytes<16>>;
}

// One thread's buffers.
class Worker {
 public:
  Worker(const Recurrence& recurrence, std::span<const Prepared> prepared,
         Isa isa)
      : recurrence_(recurrence),
        prepared_(prepared),
        isa_(isa),
        current_(prepared.size()),
        starts_(prepared.size()) {}

  absl::Status Allocate() {
    const int nodes = std::ssize(recurrence_.nodes);
    // After one for each node comes a spare one for each accumulator.
    for (int i = 0; i < nodes + recurrence_.accumulator_count(); ++i) {
      MXREF_ASSIGN_OR_RETURN(
          storage_.emplace_back(),
          Tensor::Uninitialized(recurrence_.nodes[i % nodes].type,
                                {kChunkSize}));
      buffers_.push_back(storage_.back().mutable_data());
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Tile& tile, std::span<Tensor> results) {
    const std::vector<Node>& nodes = recurrence_.nodes;
    const std::int64_t count = tile.height * tile.width;
    Start(tile);
    for (std::int64_t trip = 0; trip < recurrence_.trips; ++trip) {
      for (std::size_t i = results.size(); i < nodes.size(); ++i) {
        if (nodes[i].primitive) {
          MXREF_RETURN_IF_ERROR(Compute(i, count));
        } else if (trip == 0 || prepared_[i].walk.trip != 0) {
          Load(i, tile, trip);
        }
      }
      Carry(count);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const int bytes = nodes[i].type.bytes();
      for (std::int64_t row = 0; row < tile.height; ++row) {
        const std::int64_t lane = tile.first_lane + row * recurrence_.columns();
        std::memcpy(results[i].mutable_data() + lane * bytes,
                    current_[i] + row * tile.width * bytes, tile.width * bytes);
      }
    }
    return absl::OkStatus();
  }

 private:
  void Start(const Tile& tile) {
    for (int i = 0; i < std::ssize(prepared_); ++i) {
      const Node& node = recurrence_.nodes[i];
      const Walk& walk = prepared_[i].walk;
      if (node.primitive) continue;
      const bool is_accumulator = i < recurrence_.accumulator_count();
      const std::int64_t first =
          is_accumulator ? tile.first_lane
                         : walk.Start(recurrence_, tile.group) +
                               tile.row * walk.row + tile.column * walk.column;
      starts_[i] = node.values.data() + first * node.type.bytes();
      if (is_accumulator) Load(i, tile, 0);
    }
  }

  void Load(std::size_t i, const Tile& tile, std::int64_t trip) {
    const Walk& walk = prepared_[i].walk;
    const int bytes = recurrence_.nodes[i].type.bytes();
    current_[i] = starts_[i] + trip * walk.trip * bytes;
    if (tile.height == 1 && (walk.column != 0 || tile.width == 1)) return;
    GatherFor(bytes)(current_[i], walk, tile, buffers_[i], isa_);
    current_[i] = buffers_[i];
  }

  absl::Status Compute(std::size_t i, std::int64_t count) {
    const Node& node = recurrence_.nodes[i];
    const Prepared& step = prepared_[i];
    const std::vector<int>& in = node.operands;
    current_[i] = buffers_[i];
    if (step.kernel != nullptr) {
      const auto operand = [&](std::size_t k) {
        return current_[in[k < in.size() ? k : 0]];
      };
      step.kernel(step.application,
                  {{operand(0), operand(1), operand(2)}, buffers_[i], count});
      return absl::OkStatus();
    }
    if (step.converter) {
      step.converter->Run(current_[in[0]], buffers_[i], count);
      return absl::OkStatus();
    }
    return ComputeOnTensors(i, count);
  }

  absl::Status ComputeOnTensors(std::size_t i, std::int64_t count) {
    const Node& node = recurrence_.nodes[i];
    std::vector<Tensor> operands;
    for (const int k : node.operands) {
      MXREF_ASSIGN_OR_RETURN(operands.emplace_back(),
                             Tensor::Borrow(recurrence_.nodes[k].type, {count},
                                            current_[k], nullptr));
    }
    Primitive primitive = *node.primitive;
    if (auto* bitcast = std::get_if<primitive::Bitcast>(&primitive)) {
      bitcast->type.shape = {count};
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor result,
                           CpuBackend({.threads = 1, .isa = isa_})
                               .Apply(primitive, std::move(operands)));
    std::memcpy(buffers_[i], result.data(), result.byte_size());
    return absl::OkStatus();
  }

  // Through the spare buffers, since one accumulator may yield another.
  void Carry(std::int64_t count) {
    const std::size_t spares = recurrence_.nodes.size();
    for (int i = 0; i < recurrence_.accumulator_count(); ++i) {
      std::memcpy(buffers_[spares + i], current_[recurrence_.yields[i]],
                  count * recurrence_.nodes[i].type.bytes());
    }
    for (int i = 0; i < recurrence_.accumulator_count(); ++i) {
      std::swap(buffers_[i], buffers_[spares + i]);
      current_[i] = buffers_[i];
    }
  }

  const Recurrence& recurrence_;
  std::span<const Prepared> prepared_;
  Isa isa_;
  std::vector<Tensor> storage_;
  std::vector<std::byte*> buffers_;
  // For each node: its elements in this trip, and a stream's in the first.
  std::vector<const std::byte*> current_;
  std::vector<const std::byte*> starts_;
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunInCache(const Recurrence& recurrence,
                                               const Execution& execution) {
  const DefaultFloatEnvironment environment;
  std::vector<Prepared> prepared;
  std::vector<Tensor> results;
  for (const Node& node : recurrence.nodes) {
    Walk& walk =
        prepared.emplace_back(Prepare(recurrence, node, execution.isa)).walk;
    if (std::ssize(results) < recurrence.accumulator_count()) {
      walk.row = recurrence.columns();
      walk.column = 1;
      MXREF_ASSIGN_OR_RETURN(
          results.emplace_back(),
          Tensor::Uninitialized(node.type, recurrence.lanes));
    } else if (!node.primitive) {
      walk = Walk(recurrence, node.values);
    }
  }
  const std::int64_t chunk =
      std::clamp(ElementCount(recurrence.lanes) / execution.thread_count(),
                 kLeastChunkSize, kChunkSize);
  const std::int64_t width = std::min(recurrence.columns(), chunk);
  const Tiling tiles(recurrence, chunk / width, width);
  MXREF_RETURN_IF_ERROR(
      TryParallelFor(execution, tiles.count(), tiles.grain(),
                     [&](std::int64_t begin, std::int64_t end) {
                       Worker worker(recurrence, prepared, execution.isa);
                       MXREF_RETURN_IF_ERROR(worker.Allocate());
                       for (std::int64_t i = begin; i < end; ++i) {
                         MXREF_RETURN_IF_ERROR(worker.Run(tiles[i], results));
                       }
                       return absl::OkStatus();
                     }));
  return results;
}

}  // namespace mxref::recurrence
