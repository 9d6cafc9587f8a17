// A full join without equal keys can neither shuffle nor broadcast. Its two halves can each
// broadcast the side that they don't preserve.
//
//   Join full            Union
//     a           =>       Join left (a, b)
//     b                    Filter (no row of a matched)
//                            Join right (a, b)
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

Plan unmatched_right_rows(Join join, const Plan& left, const Plan& right) {
  const size_t width = left->types.size();
  Project marked;
  for (size_t i = 0; i < width; ++i) marked.expressions.push_back(column(left->types, i));
  marked.expressions.push_back(constant(Value::BOOLEAN(true)));

  join.type = JoinType::RIGHT;
  if (join.predicate) {
    join.predicate = share(replace_columns(*join.predicate, [&](const auto& read) {
      return make_uniq<duckdb::BoundReferenceExpression>(type_of(read),
                                                         read.index + (read.index < width ? 0 : 1));
    }));
  }
  auto joined = make_node(std::move(join), {make_node(std::move(marked), {left}), right});
  auto unmatched = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NULL,
                                                              LogicalTypeId::BOOLEAN);
  unmatched->children.push_back(reference(joined->types, width));
  Columns output = column_range(0, joined->types.size());
  std::erase(output, width);
  return select(make_node(Filter{{share(std::move(unmatched))}}, {joined}), output);
}

}  // namespace

Plan split_full_join(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* join = unplaced<Join>(node);
    if (!join || join->type != JoinType::OUTER || !hash_conditions(*join).empty()) return node;
    // Both halves must agree on which rows match.
    if (join->form == Join::Form::as_of || (join->predicate && join->predicate->IsVolatile())) {
      return node;
    }
    const Plan left = shared(node->inputs[0]);
    const Plan right = shared(node->inputs[1]);
    Join left_join = *join;
    left_join.type = JoinType::LEFT;
    return make_node(Union{.ordered = false},
                     {make_node(std::move(left_join), {left, right}, node->rows),
                      unmatched_right_rows(*join, left, right)});
  });
}

}  // namespace scoter
