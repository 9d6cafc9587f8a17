#include "plan/stages.hpp"

namespace scoter {

bool Stage::is_limited() const {
  const auto* limit = fragment->as<Limit>();
  return limit && limit->partial;
}

std::vector<size_t> producers_first(const Stages& stages) {
  std::vector<size_t> order;
  std::set<size_t> seen;
  const std::function<void(size_t)> visit = [&](size_t stage) {
    if (!seen.insert(stage).second) return;
    for (const Read& read : stages[stage].reads) visit(read.stage);
    order.push_back(stage);
  };
  visit(0);
  return order;
}

std::vector<Slice> slices_for(const Read& read, size_t producers, size_t task,
                              const Stage& reader) {
  std::vector<size_t> partitions = column_range(0, read.partitions);
  std::vector<Slice> slices;
  if (read.kind == Exchange::Kind::shuffle && reader.assignments.empty()) {
    partitions = {task};
  } else if (read.kind == Exchange::Kind::shuffle) {
    partitions = reader.assignments[task].partitions;
    for (const Slice piece : reader.assignments[task].pieces) {
      if (read.stage == reader.skewed_input) {
        slices.push_back(piece);
      } else if (!contains(partitions, piece.partition)) {
        partitions.push_back(piece.partition);
      }
    }
  }
  const bool gathers = read.kind == Exchange::Kind::gather;
  const size_t first = gathers ? task * producers / reader.tasks : 0;
  const size_t last = gathers ? (task + 1) * producers / reader.tasks : producers;
  for (size_t producer = first; producer < last; ++producer) {
    for (const size_t partition : partitions) slices.push_back({producer, partition});
  }
  return slices;
}

}  // namespace scoter
