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

std::set<Broadcast> Stage::broadcasts() const {
  if (relays) return {*relays};
  std::set<Broadcast> found;
  for_each_node(fragment, [&](const Plan& node) {
    const auto* read = node->as<Read>();
    if (read && read->kind == Exchange::Kind::broadcast) found.insert({read->stage});
    if (const auto* filter = node->as<KeyFilter>()) found.insert({filter->stage, filter->key});
  });
  return found;
}

std::vector<Slice> slices_for(const Read& read, size_t producers, size_t task,
                              const Stage& reader) {
  const IndexRange all{0, producers};
  if (read.kind == Exchange::Kind::gather && !reader.assignments.empty() &&
      reader.assignments[task].gathers_the_same)
    return {{reader.assignments[task].partitions, {0, read.partitions}}};
  if (read.kind == Exchange::Kind::gather)
    return {{IndexRange::part(task, reader.tasks, producers), {0, read.partitions}}};
  if (read.kind != Exchange::Kind::shuffle) return {{all, {0, read.partitions}}};
  if (reader.assignments.empty()) return {{all, {task, task + 1}}};
  const Assignment& own = reader.assignments[task];
  std::vector<Slice> slices;
  if (own.partitions.size() > 0) slices.push_back({all, own.partitions});
  std::set<size_t> whole;
  for (const Slice& piece : own.pieces) {
    if (read.stage == reader.skewed_input) {
      slices.push_back(piece);
    } else if (whole.insert(piece.partitions.first).second) {
      slices.push_back({all, piece.partitions});
    }
  }
  return slices;
}

}  // namespace scoter
