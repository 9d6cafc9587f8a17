#include "extension/persisting.hpp"

#include "base/setting.hpp"
#include "cluster/head/persisted_table.hpp"
#include "plan/recoding.hpp"
#include "planner/stages/cut.hpp"
#include "planner/stages/task_counts.hpp"
#include "scoter/ranges.hpp"
#include "session/frames/frame_scan.hpp"
#include "session/persisted_rows.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

// Each of them reads all of the partition, which soon costs more than a shuffle.
constexpr size_t kMostTasksForAPartition = 4;

// The ranges of files belong to one query's count of tasks.
std::vector<Distribution::Holder> hash_keys_of(const Node& rows) {
  std::vector<Distribution::Holder> keys;
  if (rows.distribution.kind != Distribution::Kind::hashed || rows.order == RowOrder::sorted)
    return keys;
  for (const auto& holders : rows.distribution.keys) {
    if (has_bounds(holders.front().recoding)) return {};
    keys.push_back(holders.front());
  }
  return keys;
}

bool has_pinned_partitions(const Node& rows, const Snapshot& snapshot) {
  return pinned_count(rows, snapshot) || count_of_table(rows);
}

}  // namespace

Plan before_delivery(const Plan& placed) {
  if (Plan ranges = as_sorted_ranges(placed)) return ranges;
  const auto* top = placed->as<Exchange>();
  const bool only_delivers = top && top->kind == Exchange::Kind::gather &&
                             top->merge_order.empty() && top->pinned_by.empty();
  return only_delivers ? placed->inputs[0] : placed;
}

std::optional<Persisting> cut_to_persist(const Plan& placed, const Snapshot& snapshot) {
  const Plan rows = before_delivery(placed);
  Stages stages =
      cut_into_stages(gather(rows, {.input = partition_count(*rows, snapshot)}), snapshot);
  Stage& last = stages[stages[0].reads.at(0).stage];
  if (last.on_head) return std::nullopt;
  last.is_persisted = true;
  return Persisting{std::move(stages),
                    {.types = rows->types,
                     .hash_keys = hash_keys_of(*rows),
                     .is_sorted = rows->order == RowOrder::sorted,
                     .is_pinned = has_pinned_partitions(*rows, snapshot),
                     .workers = setting_text(*snapshot.context, kWorkers)}};
}

bool reads_stored_rows(const LogicalOperator& query) {
  return std::ranges::any_of(operators_of(query), [](const LogicalOperator* op) {
    return op->type == LogicalOperatorType::LOGICAL_GET &&
           relation_of(op->Cast<duckdb::LogicalGet>());
  });
}

ScanVerdicts examine_persisted(LogicalOperator& query, const Snapshot& snapshot) {
  ScanVerdicts verdicts;
  for (const auto* op : operators_of(query)) {
    if (op->type != LogicalOperatorType::LOGICAL_GET) continue;
    const auto& get = op->Cast<duckdb::LogicalGet>();
    const auto frame = std::dynamic_pointer_cast<const PersistedRows>(relation_of(get));
    if (!frame) continue;
    const auto& rows = frame->partitions();
    if (rows->layout().workers != setting_text(*snapshot.context, kWorkers)) {
      verdicts[op] = {.head_reason = "the frame was persisted with another scoter_workers"};
      continue;
    }
    verdicts[op] = {.table =
                        [rows, &get, &snapshot](const std::set<idx_t>&) {
                          return table_of(rows, get.names,
                                          snapshot.default_tasks() <=
                                              kMostTasksForAPartition * rows->partitions());
                        },
                    .bytes = rows->size().bytes,
                    .partitions = rows->partitions(),
                    .is_always_split = rows->layout().is_pinned};
  }
  return verdicts;
}

}  // namespace scoter
