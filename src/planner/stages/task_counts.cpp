#include "planner/stages/task_counts.hpp"

#include "plan/describe.hpp"
#include "plan/table.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

// A stage that only streams rows to the head is cut into tasks of about this much input, so that
// the first rows arrive early and few wait for a slow reader.
constexpr uint64_t kStreamedTaskBytes = uint64_t{128} << 20U;

// One rule's demand for the task count of a stage.
struct Pin {
  size_t tasks = 0;
  std::string_view side;  // of the exchange
  const Node* exchange = nullptr;

  std::string text() const {
    return std::format("the rule '{}' pins {} {} `{}`", exchange->as<Exchange>()->pinned_by, tasks,
                       side, describe(*exchange));
  }
};

// The count that a query asked for below a CTE, which its readers keep so that no row moves.
std::optional<size_t> repartitioned_count(const Node& shared) {
  for (const auto* node : nodes_of_stage(*shared.inputs[0])) {
    const auto* exchange = node->as<Exchange>();
    if (exchange && exchange->pinned_by == Exchange::kByRepartition) return exchange->tasks.output;
  }
  return std::nullopt;
}

}  // namespace

bool is_boundary(const Node& node) { return node.as<Exchange>() || node.as<Shared>(); }

std::vector<const Node*> nodes_of_stage(const Node& top) {
  std::vector<const Node*> nodes{&top};
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (is_boundary(*nodes[i])) continue;
    for (const auto& input : nodes[i]->inputs) nodes.push_back(input.get());
  }
  return nodes;
}

std::optional<size_t> pinned_count(const Node& top, const Snapshot& snapshot, const Node* above) {
  std::vector<Pin> pins;
  const auto add = [&](const Node* node, std::optional<size_t> Tasks::* pin,
                       std::string_view side) {
    const auto* exchange = node ? node->as<Exchange>() : nullptr;
    if (const auto tasks = exchange ? exchange->tasks.*pin : std::nullopt) {
      pins.push_back({snapshot.tasks_for(*tasks), side, node});
    }
  };
  add(above, &Tasks::input, "below");
  for (const auto* node : nodes_of_stage(top)) add(node, &Tasks::output, "above");
  if (pins.empty()) return std::nullopt;
  for (const Pin& pin : pins) {
    if (pin.tasks == pins[0].tasks) continue;
    throw duckdb::InvalidInputException("One stage can't have two task counts: %s, and %s",
                                        pins[0].text(), pin.text());
  }
  if (pins[0].tasks > 1 && top.distribution.is_single()) {
    throw duckdb::InvalidInputException("`%s` must run in one task, but %s", describe(top),
                                        pins[0].text());
  }
  return pins[0].tasks;
}

size_t count_tasks(const Node& top, const Snapshot& snapshot, const Node* above, bool streamed) {
  if (const auto pinned = pinned_count(top, snapshot, above)) return *pinned;
  if (top.distribution.is_single()) return 1;
  uint64_t bytes = 0;
  size_t splits = 1;
  bool only_scans = true;
  for (const auto* node : nodes_of_stage(top)) {
    if (const auto kept = node->as<Shared>() ? repartitioned_count(*node) : std::nullopt)
      return *kept;
    only_scans &= !is_boundary(*node) || node->distribution.is_replicated();
    streamed &= node->as<Scan>() || node->as<Project>() || node->as<Filter>() ||
                node->as<Unnest>() || node->as<RowWise>() || node->as<Limit>();
    if (const auto* scan = node->as<Scan>()) {
      bytes += scan->table->bytes();
      splits = std::max(splits, scan->table->most_splits().value_or(SIZE_MAX));
    }
  }
  if (!only_scans || snapshot.stage_tasks > 0) return snapshot.default_tasks();
  const size_t wanted = std::max(snapshot.worker_count, streamed ? bytes / kStreamedTaskBytes : 0);
  const size_t filled = bytes / std::max<uint64_t>(snapshot.min_task_bytes, 1);
  return std::max<size_t>(1, std::min({wanted, filled, splits}));
}

size_t partition_count(const Node& node, const Snapshot& snapshot) {
  return count_tasks(node, snapshot);
}

}  // namespace scoter
