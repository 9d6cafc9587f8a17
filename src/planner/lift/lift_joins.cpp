#include <duckdb/main/settings.hpp>
#include <duckdb/planner/expression_binder.hpp>

#include "planner/lift/lifter.hpp"

namespace scoter {
namespace {

// The names of a join's input columns once keys have been appended to the left ones.
Bindings both_sides(LogicalOperator& join, size_t left_width) {
  Bindings bindings = join.children[0]->GetColumnBindings();
  bindings.resize(left_width);
  std::ranges::copy(join.children[1]->GetColumnBindings(), std::back_inserter(bindings));
  return bindings;
}

// The types whose collations a set operation uses. DuckDB runs no operator for a projection that
// passes every column on, so a COLLATE in such a one doesn't count.
const Types& physical_types(LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_PROJECTION) return op.types;
  const auto passes = [](const OwnedExpression& expression, const ColumnBinding& column) {
    return expression->type == ExpressionType::BOUND_COLUMN_REF &&
           expression->Cast<duckdb::BoundColumnRefExpression>().binding == column;
  };
  auto& input = *op.children[0];
  const bool omitted = std::ranges::equal(op.expressions, input.GetColumnBindings(), passes);
  return omitted ? physical_types(input) : op.types;
}

}  // namespace

// A delim join feeds the distinct values of one side to scans inside the other. Here that side is
// computed once and shared, which leaves an ordinary join.
std::array<Plan, 2> Lifter::lift_delim_sides(duckdb::LogicalComparisonJoin& op) {
  const size_t dependent = dependent_side(op);
  auto& outer = *op.children[1 - dependent];
  std::array<Plan, 2> sides;
  sides[1 - dependent] = lift(outer);

  Plan distinct;
  if (reach(*op.children[dependent]).outer) {
    sides[1 - dependent] = shared(sides[1 - dependent]);
    Keyed keyed(sides[1 - dependent]);
    Columns columns;
    for (auto& key : positional(op.duplicate_eliminated_columns, outer)) {
      columns.push_back(keyed.add(std::move(key)));
    }
    distinct = shared(distinct_rows(keyed.finish(*this), columns));
  }
  const Plan enclosing = std::exchange(outer_rows_, distinct);
  sides[dependent] = lift(*op.children[dependent]);
  outer_rows_ = enclosing;
  return sides;
}

Plan Lifter::lift_comparison_join(duckdb::LogicalComparisonJoin& op) {
  const auto sides = op.type == LogicalOperatorType::LOGICAL_DELIM_JOIN
                         ? lift_delim_sides(op)
                         : std::array{lift(*op.children[0]), lift(*op.children[1])};
  Join join{.type = op.join_type, .correlated_types = op.mark_types};
  if (op.type == LogicalOperatorType::LOGICAL_ASOF_JOIN) {
    join.form = Join::Form::as_of;
    join.loops = op.children[0]->EstimateCardinality(context_) <
                     duckdb::Settings::Get<duckdb::AsofLoopJoinThresholdSetting>(context_) &&
                 op.children[0]->has_estimated_cardinality;
  }

  Keyed keyed_left(sides[0]);
  Keyed keyed_right(sides[1]);
  const Bindings left_bindings = op.children[0]->GetColumnBindings();
  const Bindings right_bindings = op.children[1]->GetColumnBindings();
  for (const auto& condition : op.conditions) {
    join.conditions.push_back({keyed_left.add(positional(*condition.left, left_bindings)),
                               keyed_right.add(positional(*condition.right, right_bindings)),
                               condition.comparison});
  }
  auto left = keyed_left.finish(*this);
  if (op.predicate) join.predicate = positional(*op.predicate, both_sides(op, left->types.size()));
  return finish_join(op, std::move(join), std::move(left), keyed_right.finish(*this));
}

Plan Lifter::lift_any_join(duckdb::LogicalAnyJoin& op) {
  auto left = lift(*op.children[0]);
  Join join{.type = op.join_type,
            .form = Join::Form::any,
            .predicate = positional(*op.condition, both_sides(op, left->types.size()))};
  return finish_join(op, std::move(join), std::move(left), lift(*op.children[1]));
}

Plan Lifter::finish_join(duckdb::LogicalJoin& op, Join join, Plan left, Plan right) const {
  Columns output;
  size_t left_width = 0;
  if (keeps_left_columns(join.type)) {
    output = kept(op.left_projection_map, op.children[0]->types.size());
    left_width = left->types.size();
  }
  if (keeps_right_columns(join.type)) {
    for (const size_t column : kept(op.right_projection_map, op.children[1]->types.size())) {
      output.push_back(left_width + column);
    }
  }
  if (join.type == JoinType::MARK) output.push_back(left_width);
  join.build_filtered = right->filtered;
  return select(add(std::move(join), {std::move(left), std::move(right)}, rows_of(op)), output);
}

// The rows with the keys by which a set operation compares them. If `numbered`, the last key counts
// the copies of each row, so that the n-th copy matches only an n-th copy.
std::pair<Plan, Columns> Lifter::comparable_rows(Plan input, const Types& as, bool numbered) const {
  Keyed keyed(input);
  Columns keys;
  for (size_t i = 0; i < input->types.size(); ++i) {
    auto key = reference(as, i);
    duckdb::ExpressionBinder::PushCollation(context_, key, as[i]);
    keys.push_back(keyed.add(share(std::move(key))));
  }
  input = keyed.finish(*this);
  if (!numbered) return {input, keys};

  auto copy_number = make_uniq<duckdb::BoundWindowExpression>(
      ExpressionType::WINDOW_ROW_NUMBER, LogicalTypeId::BIGINT, nullptr, nullptr);
  copy_number->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
  copy_number->end = duckdb::WindowBoundary::UNBOUNDED_FOLLOWING;
  for (const size_t key : keys) copy_number->partitions.push_back(reference(input->types, key));
  keys.push_back(input->types.size());
  return {add(Window{{share(std::move(copy_number))}}, {input}), keys};
}

Plan Lifter::lift_set_operation(duckdb::LogicalSetOperation& op) {
  std::vector<Plan> inputs;
  inputs.reserve(op.children.size());
  for (auto& child : op.children) inputs.push_back(lift(*child));
  const Columns all = column_range(0, op.types.size());

  Plan result;
  if (op.type == LogicalOperatorType::LOGICAL_UNION) {
    // DuckDB drops the inputs that it knows to be empty.
    result = inputs.size() == 1 ? inputs[0] : add(Union{}, std::move(inputs));
  } else {
    const Types& as = physical_types(*op.children[0]);
    const auto [left, left_keys] = comparable_rows(inputs[0], as, op.setop_all);
    const auto [right, right_keys] = comparable_rows(inputs[1], as, op.setop_all);
    Join join{op.type == LogicalOperatorType::LOGICAL_EXCEPT ? JoinType::ANTI : JoinType::SEMI};
    for (size_t i = 0; i < left_keys.size(); ++i) {
      join.conditions.push_back(
          {left_keys[i], right_keys[i], ExpressionType::COMPARE_NOT_DISTINCT_FROM});
    }
    result = select(add(std::move(join), {left, right}), all);
  }
  return op.setop_all ? result : distinct_rows(result, all);
}

}  // namespace scoter
