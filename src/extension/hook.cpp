#include "extension/hook.hpp"

#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include "base/setting.hpp"
#include "base/timeout.hpp"
#include "cluster/head/persisted_table.hpp"
#include "cluster/membership/discovery.hpp"
#include "cluster/protocol/environment.hpp"
#include "execution/lower/null_guards.hpp"
#include "extension/explain/analyze.hpp"
#include "extension/explain/explain.hpp"
#include "extension/head_plan.hpp"
#include "extension/persisting.hpp"
#include "extension/seeds.hpp"
#include "plan/print.hpp"
#include "plan/python_calls.hpp"
#include "plan/values/stages_json.hpp"
#include "planner/lift/lift.hpp"
#include "planner/lift/repartition.hpp"
#include "planner/pipeline.hpp"
#include "planner/rules/databases/pushing.hpp"
#include "planner/stages/cut.hpp"
#include "planner/stages/task_counts.hpp"
#include "scoter/placement.hpp"
#include "session/settings.hpp"
#include "sources/databases/catalog/column_orders.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/write/change_operator.hpp"
#include "sources/datasets/dataset_scan.hpp"
#include "sources/datasets/dataset_table.hpp"
#include "sources/datasets/own_sink.hpp"
#include "sources/files/read/file_scans.hpp"
#include "sources/files/write/copy.hpp"
#include "sources/lakes/read/lake_scans.hpp"
#include "sources/lakes/write/delta_columns.hpp"
#include "sources/lakes/write/lake_changes.hpp"

namespace scoter {
namespace {

// About how many times longer a row takes there than in DuckDB.
constexpr uint64_t kPythonCost = 64;

// A coordinator for the stages, or the reasons why DuckDB keeps its own plan.
struct Decision {
  std::shared_ptr<Coordinator> coordinator;
  std::set<std::string> reasons;
  std::string history;                      // the plan after each rule, if EXPLAIN wants that
  std::vector<std::shared_ptr<void>> held;  // for the tables in the stages
};

bool is_partitioned_anywhere(const Stages& stages, const Snapshot& snapshot) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return !stage.on_head && (stage.tasks > 1 || snapshot.worker_count == 1 ||
                              snapshot.stage_tasks == 1 || snapshot.min_task_bytes == 0);
  });
}

// Empty if it is split.
std::string why_not_split(const ScanVerdict& scan, const Snapshot& snapshot) {
  if (!scan.head_reason.empty()) return scan.head_reason;
  if (!scan.is_worth_splitting(snapshot))
    return "a scan is too small to split, by scoter_min_task_bytes";
  return scan.is_one_piece
             ? "this one file can't be split: it is compressed, or isn't made of lines"
             : "";
}

bool copies_in_order(const LogicalOperator& query) {
  return std::ranges::any_of(operators_of(query), [](const LogicalOperator* op) {
    return op->type == LogicalOperatorType::LOGICAL_COPY_TO_FILE &&
           op->Cast<duckdb::LogicalCopyToFile>().preserve_order ==
               duckdb::PreserveOrderType::PRESERVE_ORDER;
  });
}

size_t most_tasks_for(const ScanVerdicts& scans, const Snapshot& snapshot) {
  size_t most = tasks_for_scan(0, snapshot);
  for (const ScanVerdict& scan : std::views::values(scans))
    most = std::max(
        most, std::min(tasks_for_scan(scan.bytes, snapshot), scan.partitions.value_or(SIZE_MAX)));
  return most;
}

PlannedFrame remember(const Plan& placed, const Stages& stages, const Snapshot& snapshot) {
  PlannedFrame planned{partitions_of_frame(before_delivery(placed), snapshot),
                       snapshot.worker_count, placed, stages};
  for_each_node(placed, [&](const Plan& node) {
    if (node->on_head()) planned.stages.reset();
  });
  if (!persisted_in(placed).empty()) planned.stages.reset();
  return planned;
}

// A statement that is only prepared is planned again when it runs.
bool is_to_run(ClientContext& context) {
  return context.transaction.GetActiveQuery() != duckdb::MAXIMUM_QUERY_ID;
}

bool is_explained(const LogicalOperator& statement) {
  return statement.type == LogicalOperatorType::LOGICAL_EXPLAIN && !is_analysis(statement);
}

// One query's way from DuckDB's plan to stages.
class Planning {
 public:
  // `query` lies in `statement`, or is all of it.
  Planning(duckdb::Binder& binder, const LogicalOperator& statement, OwnedOperator& query,
           const Additions& additions)
      : binder_(binder),
        context_(binder.context),
        query_(query),
        additions_(additions),
        is_explained_(is_explained(statement)),
        with_history_(is_plain_explain(statement) && explains_rules(context_)),
        is_analyzed_(is_analysis(statement)) {}

  Decision decide(const WorkerSpec& workers) && {
    query_->ResolveOperatorTypes();
    const ScanVerdicts sources = examine_sources(context_, *query_);
    if (ConnectionState::of(context_).is_seeded() && draws_random_numbers(*query_)) {
      return {.reasons = {"after setseed(), random numbers must be drawn in DuckDB's order"}};
    }
    if (copies_in_order(*query_) && setting_text(context_, "preserve_insertion_order") != "true")
      return {.reasons = {"PRESERVE_ORDER needs preserve_insertion_order on the workers"}};
    snapshot_ = take_snapshot(context_);
    if (calls_python(*query_))
      snapshot_.min_task_bytes = (snapshot_.min_task_bytes + kPythonCost - 1) / kPythonCost;
    try {
      if (workers.kind != WorkerSpec::Kind::none) distribute(workers, sources);
      if (!decision_.coordinator && !sources.empty()) plan(sources, {});
    } catch (const duckdb::NotImplementedException& error) {
      return {.reasons = {duckdb::ErrorData(error).RawMessage()}};
    }
    return std::move(decision_);
  }

 private:
  void distribute(const WorkerSpec& workers, ScanVerdicts scans) {
    if (run_planned_stages(workers)) return;
    scans.merge(examine_persisted(*query_, snapshot_));
    // Such workers last for one query.
    if (persists_ && workers.kind != WorkerSpec::Kind::in_process)
      connect_again_ = connecting(workers);
    scans.merge(examine_datasets(context_, *query_));
    scans.merge(examine_lakes(context_, *query_));
    scans.merge(examine_scans(context_, *query_));
    bool is_worth_it = repartitions(*query_);
    for (const auto& [op, scan] : scans) {
      const bool is_whole = !scan.head_reason.empty() && scan.bytes == 0;
      is_worth_it |= !is_whole && scan.is_worth_splitting(snapshot_);
      if (const auto reason = why_not_split(scan, snapshot_); !reason.empty())
        decision_.reasons.insert(reason);
    }
    if (scans.empty()) decision_.reasons.insert("it reads no files");
    if (!is_worth_it) return;
    Cluster cluster = connect(workers);
    for (ScanVerdict& scan : std::views::values(scans)) keep_if_not_shared(scan, cluster);
    if (is_to_run(context_)) spread_change();
    keep_scans_of_changes(*query_, scans);
    for (const ScanVerdict& scan : std::views::values(scans)) {
      if (scan.held) decision_.held.push_back(scan.held);
    }
    plan(scans, std::move(cluster));
    if (planned_ && !decision_.held.empty()) planned_->stages.reset();
  }

  // It takes the plan apart, so DuckDB can't have that back after an error.
  void spread_change() try {
    spread_lake_change(binder_, query_, !is_explained_);
  } catch (const duckdb::NotImplementedException& error) {
    throw duckdb::Exception(duckdb::ExceptionType::NOT_IMPLEMENTED,
                            duckdb::ErrorData(error).RawMessage());
  }

  void keep_if_not_shared(ScanVerdict& scan, const Cluster& cluster) const {
    if (!scan.if_workers_see) return;
    if (!snapshot_.is_worth_splitting(scan.bytes)) {
      if (scan.is_database) scan = {.head_reason = why_not_split(scan, snapshot_)};
    } else if (const auto worker = worker_without(*scan.if_workers_see, cluster)) {
      scan = {.head_reason =
                  std::format("worker {} can't read {}", *worker, scan.if_workers_see->path)};
    }
  }

  // It knows no connection of its own, as a persisted frame outlives this one.
  Persisted::Connect connecting(const WorkerSpec& workers) const {
    return [workers, registry = additions_.registry](ClientContext& head) {
      return ConnectionState::of(head).session()->discovery().connect(workers, registry, head);
    };
  }

  Cluster connect(const WorkerSpec& workers) { return connecting(workers)(context_); }

  void coordinate(Stages stages, Cluster cluster) {
    const Tuning tuning{features_of(context_),
                        snapshot_.min_task_bytes,
                        snapshot_.broadcast_bytes,
                        snapshot_.stage_tasks > 0,
                        setting_text(context_, "preserve_insertion_order") == "true",
                        adaptive_rules(additions_.rules, snapshot_)};
    decision_.coordinator = std::make_shared<Coordinator>(
        std::move(stages), std::move(cluster), RunOptions{is_analyzed_, tuning}, context_);
  }

  bool run_planned_stages(const WorkerSpec& workers) {
    if (!planned_ || !planned_->stages || persists_ || reads_stored_rows(*query_)) return false;
    Cluster cluster = connect(workers);
    if (cluster.members.size() != planned_->workers) return false;
    snapshot_.worker_count = planned_->workers;
    coordinate(*planned_->stages, std::move(cluster));
    return true;
  }

  // Takes the stages, unless there are workers and they would gain nothing.
  void plan(const ScanVerdicts& scans, Cluster cluster) {
    snapshot_.worker_count = cluster.members.size();
    snapshot_.worker_threads = cluster.threads();
    if (!cluster.members.empty() && features_of(context_).finer_tasks)
      snapshot_.planned_tasks = most_tasks_for(scans, snapshot_);
    snapshot_.workers_have_token = cluster.has_token;
    snapshot_.workers_are_local = cluster.is_local;
    const Plan lifted =
        lift(*query_, scans, Portability(context_, cluster.capabilities.get()), snapshot_);
    if (with_history_) decision_.history = draw("Before the rules", lifted);
    const Plan placed = apply_rules(lifted, additions_.rules, snapshot_,
                                    [&](const std::string& rule, const Plan& changed) {
                                      if (with_history_)
                                        decision_.history += draw("After " + rule, changed);
                                    });
    const bool may_persist = connect_again_ && !cluster.members.empty();
    if (auto own = may_persist ? cut_to_persist(placed, snapshot_) : std::nullopt) {
      coordinate(std::move(own->stages), std::move(cluster));
      persists_->partitions = std::make_shared<Persisted>(decision_.coordinator,
                                                          std::move(own->layout), connect_again_);
      return;
    }
    Stages stages = cut_into_stages(placed, snapshot_);
    if (cluster.members.empty() || is_partitioned_anywhere(stages, snapshot_)) {
      if (planned_) *planned_ = remember(placed, stages, snapshot_);
      coordinate(std::move(stages), std::move(cluster));
      return;
    }
    for_each_node(lifted, [&](const Plan& node) {
      if (node->on_head()) decision_.reasons.insert(node->head_reason);
    });
    for_each_node(placed, [&](const Plan& node) {
      if (node->on_head() && node->as<Scan>()) decision_.reasons.insert(node->head_reason);
    });
    if (decision_.reasons.empty())
      decision_.reasons.insert("no stage would have more than one task");
    for (auto& reason : reasons_in(placed)) decision_.reasons.insert(std::move(reason));
  }

  duckdb::Binder& binder_;
  ClientContext& context_;
  OwnedOperator& query_;
  const Additions& additions_;
  bool is_explained_;
  bool with_history_;
  bool is_analyzed_;
  std::shared_ptr<PlannedFrame> planned_ = ConnectionState::of(context_).planned;
  std::shared_ptr<PersistRequest> persists_ =
      std::exchange(ConnectionState::of(context_).persists, nullptr);
  Persisted::Connect connect_again_;
  Snapshot snapshot_;
  Decision decision_;
};

// Whether the change's own source computes all of its rows.
bool keep_inside_source(ClientContext& context, LogicalChange& change, LogicalOperator& rows) try {
  const Snapshot snapshot = take_snapshot(context);
  if (!reads_sources(rows) || snapshot.disabled_rules.contains("push_down")) return false;
  rows.ResolveOperatorTypes();
  const Plan lifted =
      lift(rows, examine_sources(context, rows), Portability(context, nullptr), snapshot);
  const Plan scan = Pushing().of(lifted).scan;
  auto inside = inside_its_source(change.change(), scan ? remote_of(*scan) : nullptr);
  if (inside) change.run_inside(std::move(*inside));
  return inside.has_value();
} catch (const duckdb::NotImplementedException&) {
  return false;
}

// The query inside EXPLAIN and EXECUTE.
OwnedOperator& query_in(OwnedOperator& plan) {
  const bool wraps = plan->type == LogicalOperatorType::LOGICAL_EXPLAIN ||
                     plan->type == LogicalOperatorType::LOGICAL_EXECUTE;
  return wraps && plan->children.size() == 1 ? query_in(plan->children[0]) : plan;
}

bool gives_a_count(duckdb::Binder& binder, const LogicalOperator& query) {
  return query.types == Types{LogicalTypeId::BIGINT} &&
         binder.GetStatementProperties().return_type != duckdb::StatementReturnType::QUERY_RESULT;
}

std::string note_on(const std::set<std::string>& reasons) {
  std::string note;
  for (const auto& reason : reasons) note += std::format("(on the head: {})\n", reason);
  return note;
}

void distribute(duckdb::OptimizerExtensionInput& input, OwnedOperator& plan) {
  auto& state = ConnectionState::of(input.context);
  if (sets_seed(*plan)) state.note_seed();
  order_columns_for_delta(input.optimizer.binder, *plan);
  auto& binder = input.optimizer.binder;
  auto* change = LogicalChange::of(*query_in(plan));
  OwnedOperator& query = change ? change->take_query(binder) : query_in(plan);
  if (change && keep_inside_source(input.context, *change, *query)) {
    if (is_plain_explain(*plan)) plan = explain_as(binder, change->describe());
    return;
  }
  const WorkerSpec workers = configured_workers(input.context, repartitions(*query));
  // DuckDB plans a statement that reads files or sources anew for each EXECUTE.
  if (query->type == LogicalOperatorType::LOGICAL_PREPARE) return;
  pass_limits_to_datasets(*query);
  write_to_own_sink(input.optimizer.binder, query);
  write_through_sink(input.context, query,
                     {workers.kind != WorkerSpec::Kind::none, state.is_running_frame()});
  if (is_to_run(input.context)) create_within_limits(binder, query, !is_explained(*plan));
  const bool has_sources = reads_sources(*query);
  if (workers.kind == WorkerSpec::Kind::none && !has_sources) return;
  const auto additions = state.additions();
  Decision decision;
  within_timeout(input.context,
                 [&] { decision = Planning(binder, *plan, query, *additions).decide(workers); });
  const auto& [coordinator, reasons, history, held] = decision;
  if (coordinator || has_sources) watch_timeout(input.context);
  if (!coordinator) {
    if (explains_as_text(*plan))
      plan = explain_with_note(binder, std::move(plan), history + note_on(reasons));
  } else if (explains_as_json(*plan)) {
    plan = explain_as(binder, stages_as_json(coordinator->stages()));
  } else if (is_plain_explain(*plan)) {
    const std::string drawing =
        history + (change ? change->describe() : "") + draw(coordinator->stages());
    auto unsaid = coordinator->has_workers() ? std::set<std::string>() : reasons;
    std::erase_if(unsaid, [&](const auto& own) { return drawing.find(own) != std::string::npos; });
    plan = explain_as(binder, drawing + note_on(unsaid));
  } else {
    const auto head = std::make_shared<HeadQuery>(coordinator);
    head->gives_a_count = !change && gives_a_count(binder, *query);
    query = lower_head_stages(std::move(query), binder, additions->registry, head, held);
    if (has_sources && !change) end_sources_early(input.context, *query);
    state.adopt(input.context, head);
    if (is_analysis(*plan) && coordinator->has_workers())
      plan = analyze_stages(binder, std::move(plan), head);
  }
}

}  // namespace

void register_hook(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       OwnedOperator& plan) {
    keep_orders_of_sources(input.context, *plan);
    // Already now, as the optimizer makes the calls that have constant arguments.
    if (calls_python(*plan)) watch_timeout(input.context);
  };
  extension.optimize_function = [](duckdb::OptimizerExtensionInput& input, OwnedOperator& plan) {
    distribute(input, plan);
    guard_nulls(input.context, plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace scoter
