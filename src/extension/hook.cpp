#include "extension/hook.hpp"

#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include "cluster/environment.hpp"
#include "extension/explain.hpp"
#include "extension/head_plan.hpp"
#include "extension/seeds.hpp"
#include "plan/pipeline.hpp"
#include "plan/print.hpp"
#include "scan/parquet_table.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

// A coordinator for the stages, or the reasons why DuckDB keeps its own plan.
struct Decision {
  std::shared_ptr<Coordinator> coordinator;
  std::set<std::string> reasons;
  std::string history;  // the plan after each rule, if EXPLAIN wants that
};

bool is_partitioned_anywhere(const Stages& stages, const Snapshot& snapshot) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return !stage.on_head && (stage.tasks > 1 || snapshot.worker_count == 1 ||
                              snapshot.stage_tasks == 1 || snapshot.min_task_bytes == 0);
  });
}

Decision decide(ClientContext& context, LogicalOperator& query, const WorkerSpec& workers,
                const Additions& additions, bool with_history) {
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
  if (ConnectionState::of(context).is_seeded() && draws_random_numbers(query)) {
    return {.reasons = {"after setseed(), random numbers must be drawn in DuckDB's order"}};
  }

  Cluster cluster = ConnectionState::of(context).session()->discovery().connect(
      workers, additions.operators, context);
  snapshot.worker_count = cluster.members.size();
  Plan lifted;
  try {
    lifted = lift(query, scans, Portability(context, *cluster.capabilities), snapshot);
  } catch (const duckdb::NotImplementedException& error) {
    return {.reasons = {duckdb::ErrorData(error).RawMessage()}};
  }
  if (with_history) decision.history = draw("Before the rules", lifted);
  const Plan placed = apply_rules(lifted, additions.rules, snapshot,
                                  [&](const std::string& rule, const Plan& plan) {
                                    if (with_history)
                                      decision.history += draw("After " + rule, plan);
                                  });
  Stages stages = cut_into_stages(placed, snapshot);
  if (is_partitioned_anywhere(stages, snapshot)) {
    decision.coordinator = std::make_shared<Coordinator>(
        std::move(stages), capture_environment(context), std::move(cluster), context);
    return decision;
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
  auto& state = ConnectionState::of(input.context);
  if (sets_seed(*plan)) state.note_seed();
  const WorkerSpec workers = configured_workers(input.context);
  OwnedOperator& query = query_in(plan);
  // DuckDB plans a statement that reads files anew for each EXECUTE.
  if (workers.kind == WorkerSpec::Kind::none ||
      query->type == LogicalOperatorType::LOGICAL_PREPARE) {
    return;
  }
  auto& binder = input.optimizer.binder;
  const auto additions = state.additions();
  const auto [coordinator, reasons, history] =
      decide(input.context, *query, workers, *additions,
             is_plain_explain(*plan) && explains_rules(input.context));
  if (is_plain_explain(*plan)) {
    if (coordinator) {
      plan = explain_as(binder, history + draw(coordinator->stages()));
    } else if (!reasons.empty() || !history.empty()) {
      plan = explain_with_note(binder, std::move(plan), history + note_on(reasons));
    }
  } else if (coordinator) {
    const auto head = std::make_shared<HeadQuery>(coordinator);
    query = lower_head_stages(std::move(query), binder, additions->operators, head);
    state.adopt(head);
  }
}

}  // namespace

void register_hook(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.optimize_function = distribute;
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace scoter
