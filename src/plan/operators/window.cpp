#include "plan/aggregate_steps.hpp"
#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"
#include "plan/window_pieces.hpp"

namespace scoter {
namespace {

Columns columns_in_every_partition_by(const Window& window) {
  Columns columns = partition_columns(*window.expressions.front());
  for (const auto& expression : window.expressions) {
    const Columns own = partition_columns(*expression);
    std::erase_if(columns, [&](size_t column) { return !contains(own, column); });
  }
  return columns;
}

bool ignores_ties(const Expr& expression) {
  return expression->type == ExpressionType::WINDOW_RANK ||
         expression->type == ExpressionType::WINDOW_RANK_DENSE;
}

Line window_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& window = std::get<Window>(node.op);
  return {marked("Window", window.partial) + " " + show(window.expressions, inputs[0]),
          append(inputs[0], window.expressions, inputs[0])};
}

}  // namespace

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

Answers answers_of(const Window& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.expressions, duckdb::ExpressionClass::BOUND_WINDOW);
  if (op.expressions.empty()) throw duckdb::InvalidInputException("a window needs a function");
  Types types = with_types_of(input.types, op.expressions);
  for (const size_t function : op.states)
    types.at(input.types.size() + function) =
        state_types(*as_aggregate(*op.expressions.at(function)))[0];
  const auto& first = op.expressions[0]->Cast<duckdb::BoundWindowExpression>();
  const bool sorts = op.partial && first.partitions.empty() && !first.orders.empty();
  return {
      .types = std::move(types),
      .lineage = same_or_appended_column,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = sorts ? RowOrder::sorted : order_in_parts(node),
      .missing = op.partial ? Missing(1) : equal_rows_meet(node, columns_in_every_partition_by(op)),
      .distribution = op.partial ? anywhere : same_distribution,
      .takes_any_rows = false,
      .works_by_bytes = !op.partial,
      .determinism =
          std::ranges::all_of(op.expressions, ignores_ties) ? Determinism::rows : Determinism::none,
      .empty = Empty::with_any_input,
      .line = window_line,
  };
}

}  // namespace scoter
