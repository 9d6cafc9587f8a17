#include <duckdb/common/enum_util.hpp>

#include "base/text.hpp"
#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Types join_types(const Join& join, const Types& left, const Types& right) {
  Types types = keeps_left_columns(join.type) ? left : Types{};
  if (keeps_right_columns(join.type)) types.insert(types.end(), right.begin(), right.end());
  if (join.type == JoinType::MARK) types.emplace_back(LogicalTypeId::BOOLEAN);
  return types;
}

Lineage join_lineage(const Node& node, size_t column) {
  const auto& join = std::get<Join>(node.op);
  const size_t left = keeps_left_columns(join.type) ? node.inputs[0]->types.size() : 0;
  if (column >= left && !keeps_right_columns(join.type)) return {};  // a mark
  const size_t side = column < left ? 0 : 1;
  // Each task may take a part of one side exactly if it may take all of the other.
  return {.input = side,
          .column = column - (side * left),
          .takes_filters = can_broadcast(join, 1 - side)};
}

Rows join_rows(const Join& join, const Node& node) {
  if (!keeps_left_columns(join.type)) return Rows::at_most(node.inputs[1]->rows);
  if (!keeps_right_columns(join.type)) return Rows::at_most(node.inputs[0]->rows);
  return Rows::about(most_input_rows(node));
}

Empty when_empty(JoinType type) {
  switch (type) {
    case JoinType::OUTER:
      return Empty::with_all_inputs;
    case JoinType::INNER:
    case JoinType::SEMI:
    case JoinType::RIGHT_SEMI:
      return Empty::with_any_input;
    case JoinType::RIGHT:
    case JoinType::RIGHT_ANTI:
      return Empty::with_right;
    default:
      return Empty::with_left;
  }
}

// The side that an outer join fills with NULLs loses its keys: those NULLs lie in every partition.
Distribution join_distribution(const Node& node, const std::vector<Distribution>& inputs) {
  using Kind = Distribution::Kind;
  using Holder = Distribution::Holder;
  const auto& join = std::get<Join>(node.op);
  const size_t left_width = node.inputs[0]->types.size();
  const Distribution& left = inputs[0];
  Distribution right = inputs[1];
  if (join.type == JoinType::OUTER) return {left.is_single() ? Kind::single : Kind::arbitrary};
  if (!keeps_left_columns(join.type)) return right;
  for (auto& key : right.keys) {
    for (Holder& holder : key) holder.column += left_width;
  }
  if (join.type == JoinType::RIGHT) return right;
  if (join.type != JoinType::INNER) return left;

  Distribution output = left.is_replicated() ? right : left;
  for (auto& key : output.keys) {
    for (const auto& condition : hash_conditions(join)) {
      const size_t other = left_width + condition.right;
      for (const auto& [column, recoding] : std::vector(key)) {
        const Holder equal{column == other ? condition.left : other, recoding};
        if ((column == other || column == condition.left) && std::ranges::count(key, equal) == 0)
          key.push_back(equal);
      }
    }
  }
  return output;
}

Line join_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& join = std::get<Join>(node.op);
  Names both = inputs[0];
  both.insert(both.end(), inputs[1].begin(), inputs[1].end());
  Names conditions;
  for (const auto& [left, right, comparison] : join.conditions) {
    conditions.push_back(std::format("{} {} {}", inputs[0][left],
                                     duckdb::ExpressionTypeToOperator(comparison),
                                     inputs[1][right]));
  }
  if (join.predicate) conditions.push_back(show(*join.predicate, both));

  Line line{.text = "Join cross"};
  if (join.form != Join::Form::cross) {
    line.text = std::format("Join {}{} on {}", join.form == Join::Form::as_of ? "as-of " : "",
                            duckdb::StringUtil::Lower(duckdb::EnumUtil::ToString(join.type)),
                            scoter::join(conditions, " AND "));
  }
  line.names = !keeps_left_columns(join.type) ? inputs[1] : both;
  if (!keeps_right_columns(join.type)) line.names = inputs[0];
  if (join.type == JoinType::MARK) line.names.emplace_back("mark");
  return line;
}

}  // namespace

bool keeps_left_columns(JoinType type) {
  return type != JoinType::RIGHT_SEMI && type != JoinType::RIGHT_ANTI;
}

bool keeps_right_columns(JoinType type) {
  return type != JoinType::SEMI && type != JoinType::ANTI && type != JoinType::MARK;
}

bool can_broadcast(const Join& join, size_t side) {
  switch (join.type) {
    case JoinType::INNER:
      // An as-of join picks one right row among all, so a task can't do with a part of them.
      return side == 1 || join.form != Join::Form::as_of;
    case JoinType::LEFT:
    case JoinType::SEMI:
    case JoinType::ANTI:
    case JoinType::MARK:
    case JoinType::SINGLE:
      return side == 1;
    case JoinType::RIGHT:
    case JoinType::RIGHT_SEMI:
    case JoinType::RIGHT_ANTI:
      return side == 0 && join.form != Join::Form::as_of;
    default:
      return false;
  }
}

bool drops_unmatched(const Join& join, size_t side) {
  if (join.form != Join::Form::comparison) return false;
  switch (join.type) {
    case JoinType::INNER:
    case JoinType::SEMI:
    case JoinType::RIGHT_SEMI:
      return true;
    case JoinType::LEFT:
    case JoinType::ANTI:
    case JoinType::SINGLE:
      return side == 1;
    case JoinType::RIGHT:
    case JoinType::RIGHT_ANTI:
      return side == 0;
    default:
      return false;
  }
}

std::vector<Join::Condition> hash_conditions(const Join& join) {
  auto conditions = join.conditions;
  const auto null_safe = [](const Join::Condition& condition) {
    return condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
  };
  if (join.type == JoinType::MARK) {
    // In `x NOT IN (SELECT y ...)`, one NULL y changes the answer for every x. A correlated one
    // counts NULLs for each value of the leading conditions, so it may be partitioned on those.
    const bool correlated =
        !join.correlated_types.empty() && join.correlated_types.size() + 1 == conditions.size();
    if (correlated) conditions.pop_back();
    if (!std::ranges::all_of(conditions, null_safe)) return {};
  }
  std::erase_if(conditions, [&](const Join::Condition& condition) {
    return condition.comparison != ExpressionType::COMPARE_EQUAL && !null_safe(condition);
  });
  return conditions;
}

Columns equal_columns(const Node& node, size_t side, size_t column) {
  const auto* join = node.as<Join>();
  if (!join || join->type != JoinType::INNER || join->form != Join::Form::comparison) return {};
  Columns equal;
  for (const auto& [left, right, comparison] : hash_conditions(*join)) {
    if (column == (side == 0 ? left : right) &&
        node.inputs[0]->types[left] == node.inputs[1]->types[right])
      equal.push_back(side == 0 ? right : left);
  }
  return equal;
}

Answers answers_of(const Join& op, const Node& node) {
  require_inputs(node, 2);
  if (op.form > Join::Form::any) throw duckdb::InvalidInputException("a join has an unknown form");
  if (op.form == Join::Form::any) require_expressions({op.predicate});
  const bool picks_a_row = op.form == Join::Form::as_of || op.type == JoinType::SINGLE;
  return {
      .types = join_types(op, node.inputs[0]->types, node.inputs[1]->types),
      .lineage = join_lineage,
      .key_columns = {},
      .rows = join_rows(op, node),
      .filtered = has_filtered_input(node),
      .order = RowOrder::none,
      .missing = matching_rows_meet(node, op),
      .distribution = join_distribution,
      .takes_any_rows = false,
      .works_by_bytes = !hash_conditions(op).empty(),
      .determinism = picks_a_row ? Determinism::none : Determinism::rows,
      .empty = when_empty(op.type),
      .line = join_line,
  };
}

}  // namespace scoter
