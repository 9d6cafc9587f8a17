#include "session/frames/expansion.hpp"

#include <duckdb/main/settings.hpp>

#include "session/connection_state.hpp"
#include "session/frames/bound_query.hpp"
#include "session/frames/frame_scan.hpp"

namespace scoter {
namespace {

// A projection gives the columns of `plan` the scan's names. One that is there already will do,
// which keeps a long chain of frames below DuckDB's limit on the depth of a plan.
OwnedOperator in_place_of(const duckdb::LogicalGet& get, idx_t table_index, OwnedOperator plan) {
  duckdb::vector<OwnedExpression> columns;
  if (plan->type == LogicalOperatorType::LOGICAL_PROJECTION) {
    columns = std::move(plan->expressions);
    plan = std::move(plan->children[0]);
  } else {
    for (const auto& binding : plan->GetColumnBindings()) {
      columns.push_back(make_uniq<duckdb::BoundColumnRefExpression>(
          get.names[columns.size()], get.returned_types[columns.size()], binding));
    }
  }
  duckdb::vector<OwnedExpression> wanted;
  for (const auto& column : get.GetColumnIds())
    wanted.push_back(columns[column.GetPrimaryIndex()]->Copy());
  if (wanted.empty()) wanted = std::move(columns);
  auto projection = make_uniq<duckdb::LogicalProjection>(table_index, std::move(wanted));
  projection->AddChild(std::move(plan));
  return projection;
}

// Whether it is a projection that gives the columns of its input as they are.
bool passes_all(const LogicalOperator& op) {
  const auto is_passed = [](const OwnedExpression& column, const ColumnBinding& binding) {
    return column->type == ExpressionType::BOUND_COLUMN_REF &&
           column->Cast<duckdb::BoundColumnRefExpression>().binding == binding;
  };
  return op.type == LogicalOperatorType::LOGICAL_PROJECTION &&
         std::ranges::equal(op.expressions, op.children[0]->GetColumnBindings(), is_passed);
}

// The scan that `op` is, or of which it is the `SELECT *`, if that reads a frame.
duckdb::LogicalGet* frame_scan_at(LogicalOperator& op) {
  const bool has_star = op.children.size() == 1 &&
                        op.children[0]->type == LogicalOperatorType::LOGICAL_GET && passes_all(op);
  LogicalOperator& scan = has_star ? *op.children[0] : op;
  if (scan.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  auto& get = scan.Cast<duckdb::LogicalGet>();
  return relation_of(get) ? &get : nullptr;
}

// Whether it is an aggregate, or a window with partitions. Neither gives its rows in any order.
bool regroups(const LogicalOperator& op) {
  const auto has_partitions = [](const OwnedExpression& window) {
    return !window->Cast<duckdb::BoundWindowExpression>().partitions.empty();
  };
  return op.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY ||
         (op.type == LogicalOperatorType::LOGICAL_WINDOW &&
          std::ranges::all_of(op.expressions, has_partitions));
}

bool ends_by_regrouping(const LogicalOperator& op) {
  const bool keeps_order = op.type == LogicalOperatorType::LOGICAL_PROJECTION ||
                           op.type == LogicalOperatorType::LOGICAL_FILTER;
  return keeps_order ? ends_by_regrouping(*op.children[0]) : regroups(op);
}

// DuckDB's filter pushdown visits all below an operator that regroups twice, so 40 of them would
// take days. A long chain is therefore cut into materialized CTEs.
class Expansion {
 public:
  static void run(duckdb::Binder& binder, OwnedOperator& op) {
    if (!frame_scan_at(*op)) {
      for (auto& child : op->children) run(binder, child);
      return;
    }
    Expansion expansion(binder);
    expansion.expand(op, 0, 0);
    for (auto& [index, plan] : expansion.cut_off_ | std::views::reverse) {
      const idx_t columns = plan->GetColumnBindings().size();
      op = make_uniq<duckdb::LogicalMaterializedCTE>(
          std::format("frame_{}", index), index, columns, std::move(plan), std::move(op),
          duckdb::CTEMaterialize::CTE_MATERIALIZE_ALWAYS);
    }
  }

 private:
  // These take milliseconds, and few queries have as many.
  static constexpr size_t kMostRegroupings = 12;

  explicit Expansion(duckdb::Binder& binder)
      : binder_(binder),
        most_levels_(
            std::max(BoundQuery::kMostLevels,
                     duckdb::Settings::Get<duckdb::MaxExpressionDepthSetting>(binder.context))) {}

  // A frame was measured when it was made, but one below it may have been persisted then.
  void expand(OwnedOperator& op, size_t regroupings, uint64_t level) {
    if (level > most_levels_ || ++operators_ > BoundQuery::kMostOperators)
      BoundQuery::fail_for_size(most_levels_);
    if (op->type == LogicalOperatorType::LOGICAL_EXPLAIN) {
      run(binder_, op->children[0]);
      return;
    }
    auto* get = frame_scan_at(*op);
    if (get) read_persisted_rows(*get);
    if (auto plan = get ? relation_of(*get)->instantiate(binder_) : nullptr) {
      if (regroupings >= kMostRegroupings && ends_by_regrouping(*plan))
        plan = cut_off(*get, std::move(plan), level);
      op = in_place_of(*get, op->GetTableIndex()[0], std::move(plan));
    }
    for (auto& child : op->children)
      expand(child, regroupings + (regroups(*op) ? 1 : 0), level + 1);
  }

  OwnedOperator cut_off(const duckdb::LogicalGet& get, OwnedOperator plan, uint64_t level) {
    expand(plan, 0, level);
    const idx_t index = cut_off_.emplace_back(binder_.GenerateTableIndex(), std::move(plan)).first;
    return make_uniq<duckdb::LogicalCTERef>(binder_.GenerateTableIndex(), index, get.returned_types,
                                            get.names);
  }

  duckdb::Binder& binder_;
  uint64_t most_levels_;
  uint64_t operators_ = 0;
  std::vector<std::pair<idx_t, OwnedOperator>> cut_off_;  // each after those that it reads
};

// Whether the plan gives the rows of an EXPLAIN as they are.
bool only_explains(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_PROJECTION)
    return op.type == LogicalOperatorType::LOGICAL_EXPLAIN;
  return only_explains(*op.children[0]) && passes_all(op);
}

}  // namespace

void expand_frames(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement) {
  auto& plan = statement.plan;
  if (!plan || ConnectionState::of(input.context).is_binding_frame) return;
  Expansion::run(input.binder, plan);
  // The hook knows an EXPLAIN only at the top.
  while (plan->type == LogicalOperatorType::LOGICAL_PROJECTION && only_explains(*plan))
    plan = std::move(plan->children[0]);
}

}  // namespace scoter
