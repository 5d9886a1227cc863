#include "interpreter/evaluation/liveness.h"

#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace mxref::interpreter {
namespace {

void AppendUsesInRegions(const ir::Operation& operation,
                         std::vector<ir::ValueId>& uses) {
  for (const ir::Region& region : operation.regions) {
    for (const ir::Block& block : region.blocks) {
      for (const ir::Operation& inner : block.operations) {
        uses.insert(uses.end(), inner.operands.begin(), inner.operands.end());
        AppendUsesInRegions(inner, uses);
      }
    }
  }
}

// The values that only the block that defines them uses. Any other has to
// outlive its block, because control may come back to a use of it.
std::unordered_set<ir::ValueId> LocalValues(const RegionPlan& region) {
  std::unordered_map<ir::ValueId, const ir::Block*> homes;
  for (const BlockPlan& plan : region.blocks) {
    for (const ir::ValueId id : plan.block->arguments) homes[id] = plan.block;
    for (const ir::Operation& operation : plan.block->operations) {
      for (const ir::ValueId id : operation.results) homes[id] = plan.block;
    }
  }
  for (const BlockPlan& plan : region.blocks) {
    for (const ir::Operation& operation : plan.block->operations) {
      std::vector<ir::ValueId> uses = operation.operands;
      AppendUsesInRegions(operation, uses);
      for (const ir::ValueId id : uses) {
        const auto home = homes.find(id);
        if (home != homes.end() && home->second != plan.block)
          homes.erase(home);
      }
    }
  }
  std::unordered_set<ir::ValueId> local;
  for (const auto& [id, home] : homes) local.insert(id);
  return local;
}

}  // namespace

void MarkLastUses(RegionPlan& region) {
  // Walking backward, the first sight of a value is its last use.
  std::unordered_set<ir::ValueId> unseen = LocalValues(region);
  for (BlockPlan& block : region.blocks) {
    for (std::size_t position = block.steps.size(); position-- > 0;) {
      Step& step = block.steps[position];
      std::vector<ir::ValueId> held = step.operation->results;
      AppendUsesInRegions(*step.operation, held);
      for (const ir::ValueId id : held) {
        if (unseen.erase(id) != 0) step.releases.push_back(id);
      }
      const std::vector<ir::ValueId>& operands = step.operation->operands;
      step.consumes.resize(operands.size());
      for (std::size_t i = operands.size(); i-- > 0;) {
        step.consumes[i] = unseen.erase(operands[i]) != 0;
      }
    }
    // A loop's condition is given buffers that it never reads. If it held on to
    // them, each store in the body would copy one.
    for (const ir::ValueId id : block.block->arguments) {
      if (unseen.erase(id) != 0 && !block.steps.empty()) {
        block.steps[0].releases.push_back(id);
      }
    }
  }
}

}  // namespace mxref::interpreter
