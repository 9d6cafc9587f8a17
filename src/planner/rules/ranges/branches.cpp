#include "planner/rules/ranges/branches.hpp"

namespace scoter {

Branches::Branches(const Plan& node, bool (*branches_off)(const Expr&))
    : whole_(*node->as<Aggregate>()) {
  // DuckDB computes an argument even where a FILTER drops it, and so meets its errors.
  Projection arguments(node->inputs[0]);
  for (Expr& aggregate : whole_.aggregates) {
    if (!branches_off(aggregate) || !aggregate->Cast<BoundAggregateExpression>().filter) continue;
    auto own = copy_aggregate(*aggregate);
    const LogicalType type = type_of(*own->children[0]);
    own->children[0] = make_uniq<duckdb::BoundReferenceExpression>(
        type, arguments.add(std::move(own->children[0])));
    aggregate = share(std::move(own));
  }
  Projection used(arguments.finish(), whole_.groups);
  whole_.groups = column_range(0, whole_.groups.size());
  const auto column_for = [&](OwnedExpression value) -> OwnedExpression {
    const LogicalType type = type_of(*value);
    return make_uniq<duckdb::BoundReferenceExpression>(type, used.add(std::move(value)));
  };
  Aggregate others{.groups = whole_.groups,
                   .aggregates = {count_of_rows()},
                   .group_statistics = whole_.group_statistics};
  for (Expr& aggregate : whole_.aggregates) {
    if (!branches_off(aggregate)) {
      aggregate = others.aggregates.emplace_back(share(
          replace_columns(*aggregate, [&](const auto& read) { return column_for(read.Copy()); })));
      continue;
    }
    auto own = copy_aggregate(*aggregate);
    OwnedExpression& value = own->children[0];
    if (own->filter) value = or_null(std::move(value), std::move(own->filter));
    value = column_for(std::move(value));
    aggregate = calls_.emplace_back(share(std::move(own)));
  }
  input_ = scratch(used.finish(), whole_.groups);
  rest_ = shared(make_node(std::move(others), {input_}, node->rows));
}

Columns Branches::groups_and(const Columns& more) const {
  Columns all = groups();
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Plan Branches::beside(const Plan& left, const Plan& right) const {
  if (groups().empty()) {
    const Plan row = right->distribution.is_replicated() ? right : broadcast(right);
    return left->distribution.is_partitioned()
               ? make_node(AppendRow{}, {left, row})
               : make_node(Join{.form = Join::Form::cross}, {left, right}, left->rows);
  }
  Join by_groups{JoinType::LEFT};
  for (const size_t group : groups())
    by_groups.conditions.push_back({group, group, ExpressionType::COMPARE_NOT_DISTINCT_FROM});
  Columns output = column_range(0, left->types.size());
  std::ranges::copy(
      column_range(output.size() + groups().size(), right->types.size() - groups().size()),
      std::back_inserter(output));
  return select(make_node(std::move(by_groups), {left, right}, left->rows), output);
}

Plan Branches::join(const std::vector<Plan>& results) const {
  Plan all = rest_;
  for (const Plan& result : results) all = beside(all, result);
  Columns output = groups();
  size_t next_other = groups().size() + 1;
  size_t next_result = rest_->types.size();
  for (const Expr& aggregate : whole_.aggregates)
    output.push_back(std::ranges::count(calls_, aggregate) > 0 ? next_result++ : next_other++);
  all = select(all, output);
  return groups().empty() ? all : make_node(IfLopsided{whole_}, {all}, rest_->rows);
}

const Aggregate* with_large_groups(const Plan& node, const Snapshot& snapshot) {
  const auto* whole = unplaced<Aggregate>(node);
  if (!whole || whole->step != Aggregate::Step::whole || !whole->sets.empty() ||
      !whole->groupings.empty())
    return nullptr;
  const Node& input = *node->inputs[0];
  const bool pays = whole->groups.empty() ? is_large(input.bytes(), kLeastRangedTasks, snapshot)
                                          : may_be_lopsided(input, snapshot);
  return pays ? whole : nullptr;
}

const Aggregate* with_surely_large_input(const Plan& node, bool (*has)(const Expr&),
                                         const Snapshot& snapshot) {
  const auto* whole = with_large_groups(node, snapshot);
  const bool fits = whole && std::ranges::any_of(whole->aggregates, has) &&
                    is_large_in_any_case(*node->inputs[0], snapshot);
  return fits ? whole : nullptr;
}

bool has_a_plain_order(const LogicalType& type) {
  using Id = LogicalTypeId;
  return type.IsNumeric() || type.id() == Id::VARCHAR || type.id() == Id::BOOLEAN ||
         (type.IsTemporal() && type.id() != Id::INTERVAL && type.id() != Id::TIME_TZ);
}

size_t argument_of(const Expr& aggregate) {
  return as_column(*aggregate->Cast<BoundAggregateExpression>().children[0]).value_or(0);
}

}  // namespace scoter
