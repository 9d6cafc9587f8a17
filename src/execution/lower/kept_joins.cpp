#include "execution/lower/kept_joins.hpp"

#include <duckdb/execution/operator/join/physical_hash_join.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <duckdb/parallel/meta_pipeline.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>

namespace scoter {

// DuckDB's table points to its operator and its connection, so those outlive their query here.
struct KeptJoin {
  duckdb::shared_ptr<ClientContext> context;
  duckdb::PhysicalPlan plan{duckdb::Allocator::DefaultAllocator()};
  duckdb::PhysicalOperator* join = nullptr;
  /// For each scan below it, the filters that the table gave.
  std::vector<duckdb::shared_ptr<duckdb::DynamicTableFilterSet>> filters;
  std::atomic<bool> is_whole = false;
};

namespace {

using duckdb::OperatorState;
using duckdb::PhysicalOperator;

class BuildingJoin final : public duckdb::PhysicalHashJoin {
 public:
  BuildingJoin(duckdb::PhysicalPlan& plan, duckdb::LogicalComparisonJoin& op,
               PhysicalOperator& left, PhysicalOperator& right, std::atomic<bool>& is_whole)
      : PhysicalHashJoin(plan, op, left, right, std::move(op.conditions), op.join_type,
                         op.left_projection_map, op.right_projection_map, {},
                         op.estimated_cardinality, std::move(op.filter_pushdown)),
        is_whole_(is_whole) {
    join_stats = std::move(op.join_stats);
  }

 protected:
  // After the probe, DuckDB frees a table that fits in memory, and goes on with one that doesn't.
  // Only its progress tells them apart: the latter counts partitions.
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& context, DataChunk& chunk,
                                           duckdb::OperatorSourceInput& input) const override {
    if (GetProgress(context.client, input.global_state).total > 1)
      return PhysicalHashJoin::GetDataInternal(context, chunk, input);
    is_whole_ = true;
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  std::atomic<bool>& is_whole_;
};

class ProbingJoin final : public PhysicalOperator {
 public:
  ProbingJoin(duckdb::PhysicalPlan& plan, PhysicalOperator& left, const PhysicalOperator& built)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, built.types,
                         built.estimated_cardinality),
        built_(built) {
    children.push_back(left);
  }

  std::string GetName() const override { return "SCOTER_KEPT_JOIN"; }
  duckdb::InsertionOrderPreservingMap<std::string> ParamsToString() const override {
    return built_.ParamsToString();
  }

  // DuckDB asks only a source whether it keeps the order of rows.
  bool IsSource() const override { return true; }
  duckdb::OrderPreservationType SourceOrder() const override { return built_.SourceOrder(); }
  duckdb::OrderPreservationType OperatorOrder() const override { return built_.OperatorOrder(); }
  bool ParallelOperator() const override { return true; }
  bool RequiresFinalExecute() const override { return built_.RequiresFinalExecute(); }

  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    meta.GetState().AddPipelineOperator(current, *this);
    children[0].get().BuildPipelines(current, meta);
  }

  duckdb::unique_ptr<OperatorState> GetOperatorState(
      duckdb::ExecutionContext& context) const override {
    return built_.GetOperatorState(context);
  }
  duckdb::OperatorResultType Execute(duckdb::ExecutionContext& context, DataChunk& input,
                                     DataChunk& output, duckdb::GlobalOperatorState& global,
                                     OperatorState& state) const override {
    return built_.Execute(context, input, output, global, state);
  }
  duckdb::OperatorFinalizeResultType FinalExecute(duckdb::ExecutionContext& context,
                                                  DataChunk& output,
                                                  duckdb::GlobalOperatorState& global,
                                                  OperatorState& state) const override {
    return built_.FinalExecute(context, output, global, state);
  }

 private:
  const PhysicalOperator& built_;
};

const duckdb::PhysicalTableScan* first_table_scan(const PhysicalOperator& op) {
  if (op.type == duckdb::PhysicalOperatorType::TABLE_SCAN)
    return &op.Cast<duckdb::PhysicalTableScan>();
  for (const PhysicalOperator& child : op.children) {
    if (const auto* scan = first_table_scan(child)) return scan;
  }
  return nullptr;
}

void copy_filters(const duckdb::DynamicTableFilterSet& from, duckdb::DynamicTableFilterSet& to,
                  const PhysicalOperator& join) {
  const auto* scan = first_table_scan(join);
  const auto all = scan && from.HasFilters() ? from.GetFinalTableFilters(*scan, nullptr) : nullptr;
  if (!all) return;
  for (auto& [column, filter] : all->filters) {
    if (filter->filter_type != duckdb::TableFilterType::CONJUNCTION_AND) {
      to.PushFilter(join, column, std::move(filter));
      continue;
    }
    for (auto& part : filter->Cast<duckdb::ConjunctionAndFilter>().child_filters)
      to.PushFilter(join, column, std::move(part));
  }
}

class LogicalKeptJoin final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalKeptJoin(OwnedOperator join, KeptJoin& kept) : kept_(kept) {
    SetEstimatedCardinality(join->estimated_cardinality);
    children.push_back(std::move(join));
  }

  std::string GetName() const override { return "SCOTER_KEPT_JOIN"; }
  bool SupportSerialization() const override { return false; }
  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }

  PhysicalOperator& CreatePlan(ClientContext& context,
                               duckdb::PhysicalPlanGenerator& planner) override {
    auto& join = children[0]->Cast<duckdb::LogicalComparisonJoin>();
    const auto plan_side = [&](size_t side) -> PhysicalOperator& {
      const idx_t rows = join.children[side]->EstimateCardinality(context);
      auto& planned = planner.CreatePlan(*join.children[side]);
      planned.estimated_cardinality = rows;
      return planned;
    };
    PhysicalOperator& left = plan_side(0);
    const size_t scans = join.filter_pushdown ? join.filter_pushdown->probe_info.size() : 0;
    if (kept_.is_whole) {
      auto& probe = planner.Make<ProbingJoin>(left, *kept_.join);
      for (size_t i = 0; i < scans && scans == kept_.filters.size(); ++i)
        copy_filters(*kept_.filters[i], *join.filter_pushdown->probe_info[i].dynamic_filters,
                     probe);
      return probe;
    }
    // A scan's own filters mix with those of joins that differ from task to task.
    for (size_t i = 0; i < scans; ++i) {
      auto& targets = join.filter_pushdown->probe_info;
      kept_.filters.push_back(duckdb::make_shared_ptr<duckdb::DynamicTableFilterSet>());
      targets.push_back({kept_.filters.back(), targets[i].columns});
    }
    kept_.context = context.shared_from_this();
    kept_.join = &kept_.plan.Make<BuildingJoin>(join, left, plan_side(1), kept_.is_whole);
    return *kept_.join;
  }

 protected:
  void ResolveTypes() override { types = children[0]->types; }

 private:
  KeptJoin& kept_;
};

// Whether DuckDB would pick a hash join, whose probe leaves the table as it is.
bool only_reads_its_table(const duckdb::LogicalComparisonJoin& join) {
  idx_t ranges = 0;
  return join.HasEquality(ranges) && ranges < 2 && join.mark_types.empty() &&
         !duckdb::PropagatesBuildSide(join.join_type);
}

}  // namespace

void KeptJoins::lend(OwnedOperator& plan, std::span<duckdb::LogicalComparisonJoin* const> joins,
                     Use& use) {
  for (auto& child : plan->children) lend(child, joins, use);
  const auto found = std::ranges::find_if(joins, [&](auto* join) { return join == plan.get(); });
  if (found == joins.end() || !only_reads_its_table(**found)) return;
  const auto number = static_cast<size_t>(found - joins.begin());
  const std::scoped_lock lock(mutex_);
  const auto kept = joins_.find(number);
  use.joins[number] = kept == joins_.end() ? std::make_shared<KeptJoin>() : kept->second;
  plan = make_uniq<LogicalKeptJoin>(std::move(plan), *use.joins[number]);
}

void KeptJoins::keep(const Use& use) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [number, join] : use.joins) {
    if (join->is_whole && joins_.emplace(number, join).second) join->context->interrupted = false;
  }
}

}  // namespace scoter
