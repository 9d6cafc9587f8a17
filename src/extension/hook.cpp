#include "extension/hook.hpp"

#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include "cluster/environment.hpp"
#include "extension/explain.hpp"
#include "extension/head_plan.hpp"
#include "plan/print.hpp"
#include "rules/pipeline.hpp"
#include "scan/parquet_table.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

// A coordinator for the stages, or the reasons why DuckDB keeps its own plan.
struct Decision {
  std::shared_ptr<Coordinator> coordinator;
  std::set<std::string> reasons;
};

bool is_partitioned_anywhere(const Stages& stages, const Snapshot& snapshot) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return !stage.on_head && (stage.tasks > 1 || snapshot.worker_count == 1 ||
                              snapshot.stage_tasks == 1 || snapshot.min_task_bytes == 0);
  });
}

Decision decide(ClientContext& context, LogicalOperator& query, const WorkerSpec& workers) {
  Decision decision;
  Snapshot snapshot = take_snapshot(context);
  query.ResolveOperatorTypes();
  const ScanVerdicts scans = examine_scans(context, query);
  bool is_worth_it = false;
  for (const auto& [op, scan] : scans) {
    is_worth_it |= scan.table && snapshot.is_worth_splitting(scan.bytes);
    if (!scan.table) decision.reasons.insert(scan.head_reason);
  }
  if (!is_worth_it) return decision;

  Cluster cluster = ConnectionState::of(context).discovery().connect(workers, context);
  snapshot.worker_count = cluster.members.size();
  snapshot.environment = capture_environment(context);
  Plan lifted;
  try {
    lifted = lift(query, scans, Portability(context, *cluster.capabilities), snapshot);
  } catch (const duckdb::NotImplementedException& error) {
    return {.reasons = {duckdb::ErrorData(error).RawMessage()}};
  }
  Stages stages = cut_into_stages(apply_rules(lifted, snapshot), snapshot);
  if (is_partitioned_anywhere(stages, snapshot)) {
    return {std::make_shared<Coordinator>(std::move(stages), snapshot.environment,
                                          std::move(cluster), context)};
  }
  for_each_node(lifted, [&](const Plan& node) {
    if (node->on_head()) decision.reasons.insert(node->head_reason);
  });
  return decision;
}

// The query inside EXPLAIN and EXECUTE.
OwnedOperator& query_in(OwnedOperator& plan) {
  const bool wraps = plan->type == LogicalOperatorType::LOGICAL_EXPLAIN ||
                     plan->type == LogicalOperatorType::LOGICAL_EXECUTE;
  return wraps && plan->children.size() == 1 ? query_in(plan->children[0]) : plan;
}

std::string note_on(const std::set<std::string>& reasons) {
  std::string note;
  for (const auto& reason : reasons) note += std::format("(on the head: {})\n", reason);
  return note;
}

void distribute(duckdb::OptimizerExtensionInput& input, OwnedOperator& plan) {
  const WorkerSpec workers = configured_workers(input.context);
  OwnedOperator& query = query_in(plan);
  // DuckDB plans a statement that reads files anew for each EXECUTE.
  if (workers.kind == WorkerSpec::Kind::none ||
      query->type == LogicalOperatorType::LOGICAL_PREPARE) {
    return;
  }
  auto& binder = input.optimizer.binder;
  const auto [coordinator, reasons] = decide(input.context, *query, workers);
  if (is_plain_explain(*plan)) {
    if (coordinator) {
      plan = explain_as(binder, draw(coordinator->stages()));
    } else if (!reasons.empty()) {
      plan = explain_with_note(binder, std::move(plan), note_on(reasons));
    }
  } else if (coordinator) {
    const auto head = std::make_shared<HeadQuery>(coordinator);
    query = lower_head_stages(std::move(query), binder, head);
    ConnectionState::of(input.context).adopt(head);
  }
}

}  // namespace

void register_hook(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.optimize_function = distribute;
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace scoter
