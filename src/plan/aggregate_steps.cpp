#include "plan/aggregate_steps.hpp"

#include "plan/flat_states.hpp"
#include "plan/sketches.hpp"

namespace scoter {
namespace {

using Owned = duckdb::unique_ptr<BoundAggregateExpression>;
using Step = Aggregate::Step;

enum class Merge : uint8_t {
  never,
  flat_state,  // DuckDB's own state, as bytes
  sketch,      // an approximation, as bytes
  itself,      // the minimum of minimums
  first_row,   // the same, over the partitions that had a row: a first value may be NULL
  by_key,      // arg_min of each partition's value and smallest key
};

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool picks_smallest_key(const std::string& name) {
  return is_one_of(name, {"arg_min", "argmin", "min_by", "arg_min_null"});
}

bool picks_largest_key(const std::string& name) {
  return is_one_of(name, {"arg_max", "argmax", "max_by", "arg_max_null"});
}

Merge how_to_merge(const Expression& expression) {
  const auto& aggregate = expression.Cast<BoundAggregateExpression>();
  if (aggregate.IsDistinct() || aggregate.order_bys) return Merge::never;
  if (has_flat_state(aggregate)) return Merge::flat_state;
  if (has_sketch(aggregate)) return Merge::sketch;

  const auto& name = aggregate.function.name;
  const auto& arguments = aggregate.children;
  if (arguments.empty() || type_of(*arguments[0]) != type_of(aggregate)) return Merge::never;
  if (arguments.size() == 1 &&
      is_one_of(name, {"min", "max", "any_value", "sum", "bit_and", "bit_or", "bit_xor"})) {
    return Merge::itself;
  }
  if (aggregate.IsVolatile()) return Merge::never;  // the other ways evaluate an argument twice
  if (arguments.size() == 1 && is_one_of(name, {"first", "last", "arbitrary"})) {
    return Merge::first_row;
  }
  if (arguments.size() == 2 && (picks_smallest_key(name) || picks_largest_key(name))) {
    return Merge::by_key;
  }
  return Merge::never;
}

Owned any_row(ClientContext& context, const BoundAggregateExpression& aggregate) {
  auto seen = bind_aggregate(context, "bool_or", constant(Value::BOOLEAN(true))->Copy());
  if (aggregate.filter) seen->filter = aggregate.filter->Copy();
  return seen;
}

// The key of the row that arg_min or arg_max picked.
Owned picked_key(ClientContext& context, const BoundAggregateExpression& aggregate) {
  const auto& name = aggregate.function.name;
  const auto& key = *aggregate.children[1];
  // A text key already has its collation applied. Bound as a BLOB, it doesn't get another.
  const bool is_text = type_of(key).id() == LogicalTypeId::VARCHAR;
  auto picked = bind_aggregate(context, picks_smallest_key(name) ? "min" : "max",
                               reference({is_text ? LogicalTypeId::BLOB : type_of(key)}, 0));
  picked->children[0] = key.Copy();
  picked->return_type = picked->function.return_type = type_of(key);

  auto counts = make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND);
  if (aggregate.filter) counts->children.push_back(aggregate.filter->Copy());
  if (!name.ends_with("_null")) {
    auto has_value = make_uniq<duckdb::BoundOperatorExpression>(
        ExpressionType::OPERATOR_IS_NOT_NULL, LogicalTypeId::BOOLEAN);
    has_value->children.push_back(aggregate.children[0]->Copy());
    counts->children.push_back(std::move(has_value));
  }
  if (!counts->children.empty()) picked->filter = std::move(counts);
  return picked;
}

std::vector<Owned> partial_calls(ClientContext& context,
                                 const BoundAggregateExpression& aggregate) {
  const Merge merge = how_to_merge(aggregate);
  std::vector<Owned> parts;
  if (merge == Merge::sketch) {
    parts.push_back(export_sketch(aggregate));
    return parts;
  }
  parts.push_back(merge == Merge::flat_state ? export_state(aggregate) : copy_aggregate(aggregate));
  if (merge == Merge::first_row) parts.push_back(any_row(context, aggregate));
  if (merge == Merge::by_key) parts.push_back(picked_key(context, aggregate));
  return parts;
}

std::vector<Owned> merge_calls(ClientContext& context, const BoundAggregateExpression& aggregate,
                               size_t first_state, bool final) {
  const Merge merge = how_to_merge(aggregate);
  const Types types = state_types(aggregate);
  const auto state = [&](size_t index) -> OwnedExpression {
    return make_uniq<duckdb::BoundReferenceExpression>(types[index], first_state + index);
  };
  std::vector<Owned> parts;
  if (merge == Merge::flat_state || merge == Merge::sketch) {
    parts.push_back(merge == Merge::sketch ? merge_exported_sketches(aggregate, state(0), final)
                                           : merge_states(aggregate, state(0), final));
    return parts;
  }
  parts = partial_calls(context, aggregate);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i]->children[0] = state(i);
    parts[i]->filter = nullptr;
  }
  if (merge == Merge::first_row) parts[0]->filter = state(1);
  if (merge == Merge::by_key) parts[0]->children[1] = state(1);
  if (final) parts.resize(1);
  return parts;
}

}  // namespace

bool can_run_in_steps(const Aggregate& aggregate) {
  return can_run_in_steps_with_sketches(aggregate) &&
         std::ranges::none_of(aggregate.aggregates,
                              [](const Expr& own) { return has_sketch(*own); });
}

bool can_run_in_steps_with_sketches(const Aggregate& aggregate) {
  // A state carries GROUPING() of all groups, which has a bit for each in a BIGINT.
  constexpr size_t kMostGroupsInSets = 63;
  const std::set<Columns> different(aggregate.sets.begin(), aggregate.sets.end());
  return different.size() == aggregate.sets.size() &&
         (aggregate.sets.empty() || aggregate.groups.size() <= kMostGroupsInSets) &&
         std::ranges::none_of(aggregate.aggregates, [](const Expr& expression) {
           return how_to_merge(*expression) == Merge::never;
         });
}

bool gives_states(const Aggregate& aggregate) {
  return aggregate.step != Step::whole && aggregate.step != Step::final;
}

bool reads_states(const Aggregate& aggregate) {
  return aggregate.step != Step::whole && aggregate.step != Step::partial;
}

bool hides_order(const Expression& aggregate) {
  const auto& function = aggregate.Cast<BoundAggregateExpression>().function;
  return function.order_dependent == duckdb::AggregateOrderDependent::NOT_ORDER_DEPENDENT ||
         is_one_of(function.name, {"sum", "avg"});
}

Types state_types(const Expression& aggregate) {
  switch (how_to_merge(aggregate)) {
    case Merge::flat_state:
    case Merge::sketch:
      return {LogicalTypeId::BLOB};
    case Merge::first_row:
      return {type_of(aggregate), LogicalTypeId::BOOLEAN};
    case Merge::by_key:
      return {type_of(aggregate), type_of(*aggregate.Cast<BoundAggregateExpression>().children[1])};
    case Merge::itself:
      return {type_of(aggregate)};
    case Merge::never:
      break;
  }
  throw duckdb::InvalidInputException("%s can't be computed in steps", aggregate.ToString());
}

duckdb::vector<OwnedExpression> step_expressions(ClientContext& context, const Aggregate& step) {
  duckdb::vector<OwnedExpression> expressions;
  size_t next_state = step.first_state;
  for (const auto& expression : step.aggregates) {
    if (step.step == Step::whole) {
      expressions.push_back(expression->Copy());
      continue;
    }
    const auto& aggregate = expression->Cast<BoundAggregateExpression>();
    auto parts = step.step == Step::partial
                     ? partial_calls(context, aggregate)
                     : merge_calls(context, aggregate, next_state, step.step == Step::final);
    for (auto& part : parts) expressions.push_back(std::move(part));
    next_state += state_types(aggregate).size();
  }
  return expressions;
}

}  // namespace scoter
