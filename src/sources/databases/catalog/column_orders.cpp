#include "sources/databases/catalog/column_orders.hpp"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "scoter/conditions.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/driver/column_types.hpp"

namespace scoter {
namespace {

using duckdb::BoundCastExpression;
using duckdb::ExpressionClass;
using Order = SourceColumn::Order;

bool orders_its_arguments(const std::string& function) {
  constexpr std::array kNames{"min",           "max",       "least",    "greatest", "median",
                              "quantile_disc", "list_sort", "list_min", "list_max"};
  return std::ranges::count(kNames, function) > 0;
}

class Walk {
 public:
  explicit Walk(ClientContext& context) : context_(context) {}

  void visit(LogicalOperator& op) {
    using enum LogicalOperatorType;
    const bool defines = op.type == LOGICAL_MATERIALIZED_CTE || op.type == LOGICAL_RECURSIVE_CTE;
    if (defines) ctes_[op.Cast<duckdb::LogicalCTE>().table_index] = op.children[0].get();
    for (const auto& child : op.children) visit(*child);
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        op, [&](OwnedExpression* expression) { visit(**expression); });
    if (op.type == LOGICAL_ORDER_BY) refuse(op.Cast<duckdb::LogicalOrder>().orders);
    if (op.type == LOGICAL_COMPARISON_JOIN || op.type == LOGICAL_DELIM_JOIN ||
        op.type == LOGICAL_ASOF_JOIN) {
      for (auto& condition : op.Cast<duckdb::LogicalComparisonJoin>().conditions) {
        if (is_inequality(condition.comparison)) compare({&condition.left, &condition.right});
      }
    }
    trace(op);
  }

 private:
  // Notes which of the operator's columns hold values that DuckDB would order wrongly.
  void trace(LogicalOperator& op) {
    using enum LogicalOperatorType;
    const auto pass_on = [&](const auto& expressions) {
      const auto own = op.GetColumnBindings();
      for (size_t i = 0; i < expressions.size(); ++i) note(own[i], origin_of(*expressions[i]));
    };
    const auto copy = [&](LogicalOperator& input) {
      const auto own = op.GetColumnBindings();
      const auto given = input.GetColumnBindings();
      for (size_t i = 0; i < std::min(own.size(), given.size()); ++i)
        note(own[i], origins_[given[i]]);
    };
    if (const auto* table = source_table_of(op)) trace_scan(op.Cast<duckdb::LogicalGet>(), *table);
    if (op.type == LOGICAL_PROJECTION) pass_on(op.expressions);
    if (op.type == LOGICAL_AGGREGATE_AND_GROUP_BY)
      pass_on(op.Cast<duckdb::LogicalAggregate>().groups);
    if (op.type == LOGICAL_UNION || op.type == LOGICAL_EXCEPT || op.type == LOGICAL_INTERSECT ||
        op.type == LOGICAL_RECURSIVE_CTE) {
      for (const auto& child : op.children) copy(*child);
    }
    if (op.type != LOGICAL_CTE_REF) return;
    if (auto* definition = ctes_[op.Cast<duckdb::LogicalCTERef>().cte_index]) copy(*definition);
  }

  void trace_scan(const duckdb::LogicalGet& get, const SourceTable& table) {
    for (idx_t i = 0; i < get.GetColumnIds().size(); ++i) {
      const idx_t position = get.GetColumnIds()[i].GetPrimaryIndex();
      if (position >= table.columns.size()) continue;
      const SourceColumn& column = table.columns[position];
      if (column.order == Order::other) note({get.table_index, i}, &column);
      if (column.order == Order::by_position) enums_.push_back(column.type);
    }
  }

  void note(duckdb::ColumnBinding binding, const SourceColumn* origin) {
    if (origin) origins_[binding] = origin;
  }

  const SourceColumn* origin_of(const Expression& expression) {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF)
      return origins_[expression.Cast<duckdb::BoundColumnRefExpression>().binding];
    const SourceColumn* origin = nullptr;
    if (expression.type == ExpressionType::OPERATOR_COALESCE ||
        expression.type == ExpressionType::CASE_EXPR) {
      duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const Expression& part) {
        if (!origin) origin = origin_of(part);
      });
    }
    return origin;
  }

  void visit(Expression& expression) {
    duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                  [&](Expression& part) { visit(part); });
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::BOUND_COMPARISON: {
        auto& both = expression.Cast<duckdb::BoundComparisonExpression>();
        if (is_inequality(both.type)) compare({&both.left, &both.right});
        break;
      }
      case ExpressionClass::BOUND_BETWEEN: {
        auto& range = expression.Cast<duckdb::BoundBetweenExpression>();
        compare({&range.input, &range.lower, &range.upper});
        break;
      }
      case ExpressionClass::BOUND_FUNCTION: {
        const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
        refuse(call.function.name, call.children);
        break;
      }
      case ExpressionClass::BOUND_AGGREGATE: {
        const auto& call = expression.Cast<BoundAggregateExpression>();
        refuse(call.function.name, call.children);
        if (call.order_bys) refuse(call.order_bys->orders);
        break;
      }
      case ExpressionClass::BOUND_WINDOW: {
        const auto& window = expression.Cast<duckdb::BoundWindowExpression>();
        refuse(window.orders);
        refuse(window.arg_orders);
        if (window.aggregate) refuse(window.aggregate->name, window.children);
        break;
      }
      default:
        break;
    }
  }

  // DuckDB compares an ENUM with text as text. The cast that it adds has no place of its own in the
  // query, which tells it from one that the user wrote.
  void compare(std::initializer_list<OwnedExpression*> sides) {
    const auto added_cast = [&](OwnedExpression* side) -> BoundCastExpression* {
      if ((*side)->GetExpressionClass() != ExpressionClass::BOUND_CAST) return nullptr;
      auto& cast = (*side)->Cast<BoundCastExpression>();
      const bool is_added = cast.GetQueryLocation() == cast.child->GetQueryLocation();
      return is_added && type_of(cast) == LogicalTypeId::VARCHAR &&
                     std::ranges::count(enums_, type_of(*cast.child)) > 0
                 ? &cast
                 : nullptr;
    };
    for (const auto* side : sides) refuse(**side);
    const auto* const* first = std::ranges::find_if(sides, added_cast);
    if (first == sides.end()) return;
    const LogicalType type = type_of(*(**first)->Cast<BoundCastExpression>().child);
    for (auto* side : sides) {
      auto* cast = added_cast(side);
      *side =
          BoundCastExpression::AddCastToType(context_, std::move(cast ? cast->child : *side), type);
    }
  }

  void refuse(const std::string& function, const duckdb::vector<OwnedExpression>& arguments) {
    const bool orders_by_second = function.starts_with("arg_m") || function.starts_with("argm") ||
                                  function == "min_by" || function == "max_by";
    if (orders_by_second && arguments.size() > 1) refuse(*arguments[1]);
    if (!orders_its_arguments(function)) return;
    for (const auto& argument : arguments) refuse(*argument);
  }

  void refuse(const duckdb::vector<duckdb::BoundOrderByNode>& keys) {
    for (const auto& key : keys) refuse(*key.expression);
  }

  void refuse(const Expression& key) {
    const SourceColumn* column = origin_of(key);
    if (!column) return;
    throw duckdb::BinderException(
        "The column \"%s\" reads as text, which has another order than its values have in the "
        "source. To order it as text, %s",
        column->name, advice_to_attach(column->name, column->type.ToString()));
  }

  ClientContext& context_;
  duckdb::column_binding_map_t<const SourceColumn*> origins_;
  std::map<idx_t, LogicalOperator*> ctes_;
  Types enums_;
};

}  // namespace

void keep_orders_of_sources(ClientContext& context, LogicalOperator& query) {
  if (reads_sources(query)) Walk(context).visit(query);
}

}  // namespace scoter
