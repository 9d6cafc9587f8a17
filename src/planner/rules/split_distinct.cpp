// Removes the duplicates for DISTINCT aggregates with a plain GROUP BY, which can be split and
// shuffled like any other. Without groups, each list of arguments gets a branch of its own.
//
//   Aggregate count(DISTINCT x), sum(y)        Join cross
//     input                              =>      Aggregate count(x)
//                                                  Aggregate by x (Shared input)
//                                                Aggregate sum(y) (Shared input)
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

const BoundAggregateExpression& call_of(const Expr& expression) {
  return expression->Cast<BoundAggregateExpression>();
}

// An ORDER BY may name more than the arguments, and would lose those columns.
bool needs_own_step(const Expr& expression) {
  return call_of(expression).IsDistinct() && !call_of(expression).order_bys;
}

// The aggregates that can share a branch, as their indexes.
std::vector<Columns> branches_of(const Aggregate& aggregate) {
  std::vector<Columns> branches;
  for (size_t i = 0; i < aggregate.aggregates.size(); ++i) {
    const Expr& own = aggregate.aggregates[i];
    auto branch = std::ranges::find_if(branches, [&](const Columns& members) {
      const Expr& other = aggregate.aggregates[members.front()];
      if (!needs_own_step(own) || !needs_own_step(other)) {
        return needs_own_step(own) == needs_own_step(other);
      }
      return Expression::ListEquals(call_of(own).children, call_of(other).children);
    });
    if (branch == branches.end()) branch = branches.emplace(branches.end());
    branch->push_back(i);
  }
  return branches;
}

// `aggregate`, whose functions all take the same distinct arguments, over deduplicated rows. A
// value passes a FILTER if any of its rows does.
Plan over_distinct_rows(Aggregate aggregate, const Plan& input, double rows,
                        ClientContext& context) {
  Project project;
  for (const size_t group : aggregate.groups) {
    project.expressions.push_back(column(input->types, group));
  }
  for (const auto& argument : call_of(aggregate.aggregates[0]).children) {
    project.expressions.push_back(share(argument->Copy()));
  }
  Aggregate distinct{.groups = column_range(0, project.expressions.size()),
                     .group_statistics = aggregate.group_statistics};
  for (auto& expression : aggregate.aggregates) {
    auto call = copy_aggregate(*expression);
    call->aggr_type = duckdb::AggregateType::NON_DISTINCT;
    size_t position = aggregate.groups.size();
    for (auto& argument : call->children) {
      argument = make_uniq<duckdb::BoundReferenceExpression>(type_of(*argument), position++);
    }
    if (call->filter) {
      auto passed = make_uniq<duckdb::BoundReferenceExpression>(LogicalTypeId::BOOLEAN,
                                                                project.expressions.size());
      distinct.aggregates.push_back(share(bind_aggregate(context, "bool_or", passed->Copy())));
      project.expressions.push_back(share(std::exchange(call->filter, std::move(passed))));
    }
    expression = share(std::move(call));
  }
  aggregate.groups = column_range(0, aggregate.groups.size());
  auto values = make_node(std::move(distinct), {make_node(std::move(project), {input})});
  return make_node(std::move(aggregate), {std::move(values)}, rows);
}

// Workers bind some functions anew from their constant arguments, which must stay constants.
bool has_plain_arguments(const Expr& expression) {
  const auto& arguments = call_of(expression).children;
  return !expression->IsVolatile() &&
         (!needs_own_step(expression) ||
          (!arguments.empty() && std::ranges::none_of(arguments, &Expression::IsFoldable)));
}

}  // namespace

Plan split_distinct(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = unplaced<Aggregate>(node);
    if (!whole || !whole->sets.empty() || !whole->groupings.empty()) return node;
    if (std::ranges::none_of(whole->aggregates, needs_own_step)) return node;
    if (!std::ranges::all_of(whole->aggregates, has_plain_arguments)) return node;
    const auto branches = branches_of(*whole);
    if (branches.size() == 1) {
      return over_distinct_rows(*whole, node->inputs[0], node->rows, *snapshot.context);
    }
    if (!whole->groups.empty()) return node;  // a shuffle on the groups serves them all at once

    const Plan input = shared(node->inputs[0]);
    Plan joined;
    Columns output(whole->aggregates.size());
    size_t position = 0;
    for (const auto& members : branches) {
      Aggregate part;
      for (const size_t member : members) {
        part.aggregates.push_back(whole->aggregates[member]);
        output[member] = position++;
      }
      const Plan branch = needs_own_step(part.aggregates[0])
                              ? over_distinct_rows(std::move(part), input, 1, *snapshot.context)
                              : make_node(std::move(part), {input});
      joined = joined ? make_node(Join{.form = Join::Form::cross}, {joined, branch}) : branch;
    }
    return select(joined, output);
  });
}

}  // namespace scoter
