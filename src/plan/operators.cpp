#include "scoter/operators.hpp"

#include "plan/table.hpp"

namespace scoter {

std::string Scan::describe() const { return table->describe(); }

std::vector<Expr> expressions_of(const Operator& op) {
  using List = std::vector<Expr>;
  return std::visit(
      Cases{[](const Project& project) { return project.expressions; },
            [](const Filter& filter) { return filter.predicates; },
            [](const Unnest& unnest) { return unnest.expressions; },
            [](const Window& window) { return window.expressions; },
            [](const Aggregate& aggregate) { return aggregate.aggregates; },
            [](const Join& join) { return join.predicate ? List{join.predicate} : List{}; },
            [](const auto&) { return List{}; }},
      op);
}

bool keeps_left_columns(JoinType type) {
  return type != JoinType::RIGHT_SEMI && type != JoinType::RIGHT_ANTI;
}

bool keeps_right_columns(JoinType type) {
  return type != JoinType::SEMI && type != JoinType::ANTI && type != JoinType::MARK;
}

Columns partition_columns(const Expression& window) {
  std::set<size_t> columns;
  for (const auto& key : window.Cast<duckdb::BoundWindowExpression>().partitions) {
    collect_columns(*key, columns);
  }
  return {columns.begin(), columns.end()};
}

bool follows_input_order(const Expr& window) {
  const auto& call = window->Cast<duckdb::BoundWindowExpression>();
  if (!call.orders.empty()) return false;
  const bool whole_frame = call.start == duckdb::WindowBoundary::UNBOUNDED_PRECEDING &&
                           call.end == duckdb::WindowBoundary::CURRENT_ROW_RANGE;
  return !call.aggregate || !whole_frame ||
         call.aggregate->order_dependent == duckdb::AggregateOrderDependent::ORDER_DEPENDENT;
}

}  // namespace scoter
