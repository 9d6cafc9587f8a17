#include "planner/stages/task_counts.hpp"

#include <bit>

#include "plan/describe.hpp"
#include "scoter/ranges.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

// A stage that only streams rows to the head is cut into tasks of about this much input, so that
// the first rows arrive early and few wait for a slow reader.
constexpr uint64_t kStreamedTaskBytes = uint64_t{128} << 20U;

// In multiples of the least task. One that is cut finer than one for each share gets the first for
// each of its threads, and past the usual count it gets the second.
constexpr uint64_t kSmallPiece = 8;
constexpr uint64_t kLargePiece = 128;
constexpr uint64_t kUsualPieces = 4;
// A shuffle's slices grow with the square of its tasks.
constexpr uint64_t kMostFineTasks = 2048;

std::string text_of_pin(const Pin& pin) {
  return std::format("the rule '{}' pins {} {} `{}`", pin.exchange().pinned_by, pin.tasks,
                     pin.is_above ? "below" : "above", describe(*pin.node));
}

// The count that a query asked for below a CTE, which its readers keep so that no row moves.
std::optional<size_t> repartitioned_count(const Node& shared) {
  for (const auto* node : nodes_of_stage(*shared.inputs[0])) {
    const auto* exchange = node->as<Exchange>();
    if (exchange && exchange->pinned_by == Exchange::kByRepartition) return exchange->tasks.output;
  }
  return std::nullopt;
}

}  // namespace

Capacity::Capacity(std::span<const size_t> worker_threads)
    : threads_of_a_share_(
          worker_threads.empty() ? 1 : std::max<size_t>(std::ranges::min(worker_threads), 1)) {
  for (const size_t threads : worker_threads) shares_ += shares_of(threads);
}

size_t Capacity::shares_of(size_t threads) const {
  return std::max<size_t>((threads + (threads_of_a_share_ / 2)) / threads_of_a_share_, 1);
}

size_t Capacity::tasks_for(uint64_t bytes, uint64_t least) const {
  const uint64_t shares = std::clamp<uint64_t>(shares_, 1, Tasks::kMost);
  if (bytes / least <= shares) return std::max<uint64_t>(bytes / least, 1);
  const uint64_t of_a_thread = bytes / least / shares / threads_of_a_share_;
  const uint64_t pieces = std::min({of_a_thread / kSmallPiece, kMostFineTasks / shares,
                                    std::max(kUsualPieces, of_a_thread / kLargePiece)});
  return shares * std::bit_floor(std::max<uint64_t>(pieces, 1));
}

size_t tasks_for_scan(uint64_t bytes, const Snapshot& snapshot) {
  auto threads = snapshot.worker_threads;
  threads.resize(snapshot.worker_count, 1);
  const Capacity capacity(threads);
  if (snapshot.min_task_bytes > 0) return capacity.tasks_for(bytes, snapshot.min_task_bytes);
  // 0 asks for all workers, but not for small pieces.
  return std::max(snapshot.worker_count, capacity.tasks_for(bytes, kUsualMinTaskBytes));
}

bool is_boundary(const Node& node) {
  return node.as<Exchange>() || node.as<Shared>() || node.as<Recursion>();
}

std::vector<const Node*> nodes_of_stage(const Node& top) {
  std::vector<const Node*> nodes{&top};
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (is_boundary(*nodes[i])) continue;
    for (const auto& input : nodes[i]->inputs) nodes.push_back(input.get());
  }
  return nodes;
}

std::vector<Pin> pins_of(const Node& top, const Snapshot& snapshot, const Node* above) {
  std::vector<Pin> pins;
  const auto add = [&](const Node* node, std::optional<size_t> Tasks::* pin) {
    const auto* exchange = node ? node->as<Exchange>() : nullptr;
    if (const auto tasks = exchange ? exchange->tasks.*pin : std::nullopt)
      pins.push_back({snapshot.tasks_for(*tasks), node, pin == &Tasks::input});
  };
  add(above, &Tasks::input);
  for (const auto* node : nodes_of_stage(top)) add(node, &Tasks::output);
  const auto yields = [](const Pin& pin) { return pin.exchange().pin_yields; };
  if (!std::ranges::all_of(pins, yields)) std::erase_if(pins, yields);
  return pins;
}

std::optional<size_t> pinned_count(const Node& top, const Snapshot& snapshot, const Node* above) {
  const std::vector<Pin> pins = pins_of(top, snapshot, above);
  if (pins.empty()) return std::nullopt;
  for (const Pin& pin : pins) {
    if (pin.tasks == pins[0].tasks) continue;
    throw duckdb::InvalidInputException("One stage can't have two task counts: %s, and %s",
                                        text_of_pin(pins[0]), text_of_pin(pin));
  }
  if (pins[0].tasks > 1 && top.distribution.is_single()) {
    throw duckdb::InvalidInputException("`%s` must run in one task, but %s", describe(top),
                                        text_of_pin(pins[0]));
  }
  return pins[0].tasks;
}

std::optional<size_t> count_of_table(const Node& top) {
  std::optional<size_t> count;
  for (const auto* node : nodes_of_stage(top)) {
    const auto* scan = node->as<Scan>();
    if (!scan && (!is_boundary(*node) || node->distribution.is_replicated())) continue;
    if (!scan || !scan->table->keeps_its_splits()) return std::nullopt;
    count = std::max(count, scan->table->most_splits());
  }
  return count;
}

size_t count_tasks(const Node& top, const Snapshot& snapshot, const Node* above, bool streamed) {
  if (const auto pinned = pinned_count(top, snapshot, above)) return *pinned;
  if (top.distribution.is_single()) return 1;
  if (const auto kept = count_of_table(top)) return *kept;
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
  const size_t wanted =
      std::max<uint64_t>(std::min(tasks_for_scan(bytes, snapshot), snapshot.default_tasks()),
                         streamed ? bytes / kStreamedTaskBytes : 0);
  const size_t filled = bytes / std::max<uint64_t>(snapshot.min_task_bytes, 1);
  const size_t tasks = std::max<size_t>(1, std::min({wanted, filled, splits}));
  if (tasks == 1 || tasks >= snapshot.worker_count || splits == SIZE_MAX) return tasks;
  // With 35 row groups for 33 tasks, two would take twice as long while workers are idle.
  const size_t each = (splits + (tasks / 2)) / tasks;
  return std::min((splits + each - 1) / each, snapshot.worker_count);
}

size_t partition_count(const Node& node, const Snapshot& snapshot) {
  return count_tasks(node, snapshot);
}

size_t partitions_of_frame(const Plan& rows, const Snapshot& snapshot) {
  const Node* below = rows.get();
  while (is_row_wise(*below)) below = below->inputs[0].get();
  if (below->as<Shared>() && below->distribution.kind == Distribution::Kind::arbitrary)
    return count_tasks(*below->inputs[0], snapshot);
  const auto* all = below->on_head() ? nullptr : below->as<Union>();
  if (!all || (!all->ordered && !all->interleaved)) {
    const Plan ranges = as_sorted_ranges(rows);
    return count_tasks(ranges ? *ranges : *rows, snapshot);
  }
  size_t count = 0;
  for (const Plan& input : below->inputs) {
    const auto* moved = input->as<Exchange>();
    const bool is_for_the_union = moved && moved->pinned_by.empty() && moved->merge_order.empty();
    count += partitions_of_frame(is_for_the_union ? input->inputs[0] : input, snapshot);
  }
  return count;
}

}  // namespace scoter
