#include "session/frames/frame_scan.hpp"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "session/connection_state.hpp"

namespace scoter {
namespace {

constexpr const char* kName = "scoter_frame";

struct Bound final : duckdb::TableFunctionData {
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<const Relation> relation;
};

struct AllRows final : duckdb::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return threads; }

  duckdb::ColumnDataParallelScanState scan;
  idx_t threads = 1;
};

struct OwnRows final : duckdb::LocalTableFunctionState {
  duckdb::ColumnDataLocalScanState scan;
};

const duckdb::ColumnDataCollection& rows_of(const duckdb::FunctionData& bound) {
  return *bound.Cast<Bound>().relation->rows();
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& context,
                                              duckdb::TableFunctionBindInput& input, Types& types,
                                              duckdb::vector<std::string>& names) {
  auto bound = make_uniq<Bound>();
  bound->relation = ConnectionState::of(context).session()->relation(input.inputs[0].ToString());
  if (!bound->relation)
    throw duckdb::CatalogException(
        "This DataFrame belongs to another session, or its view was replaced");
  types = bound->relation->types();
  names.assign(bound->relation->names().begin(), bound->relation->names().end());
  duckdb::QueryResult::DeduplicateColumns(names);
  return bound;
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext&,
                                                           duckdb::TableFunctionInitInput& input) {
  const auto& rows = rows_of(*input.bind_data);
  auto state = make_uniq<AllRows>();
  rows.InitializeScan(state->scan, input.column_ids);
  state->threads += rows.Count() / DEFAULT_ROW_GROUP_SIZE;
  return state;
}

void scan(ClientContext&, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  rows_of(*input.bind_data)
      .Scan(input.global_state->Cast<AllRows>().scan, input.local_state->Cast<OwnRows>().scan,
            chunk);
}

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
const duckdb::LogicalGet* frame_scan_at(const LogicalOperator& op) {
  const bool has_star = op.children.size() == 1 &&
                        op.children[0]->type == LogicalOperatorType::LOGICAL_GET && passes_all(op);
  const LogicalOperator& scan = has_star ? *op.children[0] : op;
  if (scan.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = scan.Cast<duckdb::LogicalGet>();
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

// Puts the plans of frames in place of their scans. DuckDB's filter pushdown visits all below an
// operator that regroups twice, so 40 of them would take days. A long chain is therefore cut into
// materialized CTEs.
class Expansion {
 public:
  static void run(duckdb::Binder& binder, OwnedOperator& op) {
    if (!frame_scan_at(*op)) {
      for (auto& child : op->children) run(binder, child);
      return;
    }
    Expansion expansion(binder);
    expansion.expand(op, 0);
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

  explicit Expansion(duckdb::Binder& binder) : binder_(binder) {}

  void expand(OwnedOperator& op, size_t regroupings) {
    if (op->type == LogicalOperatorType::LOGICAL_EXPLAIN) {
      run(binder_, op->children[0]);
      return;
    }
    const auto* get = frame_scan_at(*op);
    if (auto plan = get ? relation_of(*get)->instantiate(binder_) : nullptr) {
      if (regroupings >= kMostRegroupings && ends_by_regrouping(*plan))
        plan = cut_off(*get, std::move(plan));
      op = in_place_of(*get, op->GetTableIndex()[0], std::move(plan));
    }
    for (auto& child : op->children) expand(child, regroupings + (regroups(*op) ? 1 : 0));
  }

  OwnedOperator cut_off(const duckdb::LogicalGet& get, OwnedOperator plan) {
    expand(plan, 0);
    const idx_t index = cut_off_.emplace_back(binder_.GenerateTableIndex(), std::move(plan)).first;
    return make_uniq<duckdb::LogicalCTERef>(binder_.GenerateTableIndex(), index, get.returned_types,
                                            get.names);
  }

  duckdb::Binder& binder_;
  std::vector<std::pair<idx_t, OwnedOperator>> cut_off_;  // each after those that it reads
};

// Whether the plan gives the rows of an EXPLAIN as they are.
bool only_explains(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_PROJECTION)
    return op.type == LogicalOperatorType::LOGICAL_EXPLAIN;
  return only_explains(*op.children[0]) && passes_all(op);
}

void expand_frames(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement) {
  auto& plan = statement.plan;
  if (!plan || ConnectionState::of(input.context).is_binding_frame) return;
  Expansion::run(input.binder, plan);
  // The hook knows an EXPLAIN only at the top.
  while (plan->type == LogicalOperatorType::LOGICAL_PROJECTION && only_explains(*plan))
    plan = std::move(plan->children[0]);
}

}  // namespace

duckdb::unique_ptr<duckdb::TableRef> frame_scan(const std::string& key) {
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
  arguments.push_back(make_uniq<duckdb::ConstantExpression>(Value(key)));
  auto call = make_uniq<duckdb::TableFunctionRef>();
  call->function = make_uniq<duckdb::FunctionExpression>(SYSTEM_CATALOG, DEFAULT_SCHEMA, kName,
                                                         std::move(arguments));
  return call;
}

std::shared_ptr<const Relation> relation_of(const duckdb::LogicalGet& get) {
  return get.function.function == scan ? get.bind_data->Cast<Bound>().relation : nullptr;
}

void register_frame_scan(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function(kName, {LogicalTypeId::VARCHAR}, scan, bind, start);
  function.init_local =
      [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
         duckdb::GlobalTableFunctionState*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return make_uniq<OwnRows>();
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<OwnRows>().scan.current_row_index);
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* bound) {
    return make_uniq<duckdb::NodeStatistics>(rows_of(*bound).Count(), rows_of(*bound).Count());
  };
  function.projection_pushdown = true;
  loader.RegisterFunction(std::move(function));

  duckdb::PlannerExtension extension;
  extension.post_bind_function = expand_frames;
  duckdb::PlannerExtension::Register(loader.GetDatabaseInstance().config, std::move(extension));
}

}  // namespace scoter
