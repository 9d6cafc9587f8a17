#include "base/text.hpp"
#include "plan/aggregate_steps.hpp"
#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

bool is_sound(const Aggregate& aggregate) {
  const auto names_groups = [&](const Columns& set) {
    return std::ranges::all_of(set, [&](size_t group) { return group < aggregate.groups.size(); });
  };
  return aggregate.step <= Aggregate::Step::meeting &&
         std::ranges::all_of(aggregate.sets, names_groups) &&
         std::ranges::all_of(aggregate.groupings, names_groups);
}

Types aggregate_types(const Aggregate& aggregate, const Types& input) {
  Types types;
  for (const size_t group : aggregate.groups) types.push_back(input[group]);
  for (const auto& expression : aggregate.aggregates) {
    const Types own =
        gives_states(aggregate) ? state_types(*expression) : Types{type_of(*expression)};
    types.insert(types.end(), own.begin(), own.end());
  }
  types.insert(types.end(), aggregate.groupings.size(), LogicalTypeId::BIGINT);
  return types;
}

bool is_in_every_set(const Aggregate& aggregate, size_t group) {
  return std::ranges::all_of(aggregate.sets,
                             [&](const Columns& set) { return contains(set, group); });
}

// A group that some grouping set leaves out becomes NULL in rows of every partition.
Lineage aggregate_lineage(const Node& node, size_t column) {
  const auto& aggregate = std::get<Aggregate>(node.op);
  if (column < aggregate.groups.size()) {
    return {.input = 0,
            .column = aggregate.groups[column],
            .is_mixed = !is_in_every_set(aggregate, column),
            .takes_filters = aggregate.sets.empty()};
  }
  const size_t call = column - aggregate.groups.size();
  if (call >= aggregate.aggregates.size() || gives_states(aggregate)) return {};
  return {.maker = {aggregate.aggregates[call].get(), 0}};
}

// Whether its result is exact, and the same for any order of its rows.
bool ignores_order(const Expr& expression) {
  constexpr std::array kExact{"count",   "count_star", "min",    "max",    "bool_and",
                              "bool_or", "bit_and",    "bit_or", "bit_xor"};
  constexpr std::array kSums{"sum", "sum_no_overflow", "avg"};
  const auto& call = expression->Cast<BoundAggregateExpression>();
  if (std::ranges::count(kExact, call.function.name) > 0) return true;
  return std::ranges::count(kSums, call.function.name) > 0 &&
         std::ranges::none_of(call.children,
                              [](const auto& argument) { return type_of(*argument).IsFloating(); });
}

Line aggregate_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& aggregate = std::get<Aggregate>(node.op);
  using Step = Aggregate::Step;
  constexpr std::array kSteps{"", " (partial)", " (merge)", " (final)", " (meeting)"};
  Line line;
  for (const size_t group : aggregate.groups) line.names.push_back(inputs[0][group]);
  Names functions;
  size_t state = aggregate.first_state;
  for (const auto& expression : aggregate.aggregates) {
    functions.push_back(!reads_states(aggregate)
                            ? shorten(show(*expression, inputs[0]), kMostNameBytes)
                            : inputs[0][state]);
    const size_t states = aggregate.step == Step::whole ? 1 : state_types(*expression).size();
    line.names.insert(line.names.end(), gives_states(aggregate) ? states : 1, functions.back());
    state += states;
  }
  line.names.insert(line.names.end(), aggregate.groupings.size(), "grouping");

  line.text = std::string("Aggregate") + kSteps.at(static_cast<size_t>(aggregate.step));
  if (!aggregate.groups.empty()) line.text += " by " + show(aggregate.groups, inputs[0]);
  if (!aggregate.sets.empty()) line.text += std::format(" in {} sets", aggregate.sets.size());
  if (!functions.empty()) line.text += ": " + join(functions, ", ");
  return line;
}

}  // namespace

Columns groups_in_every_set(const Aggregate& aggregate) {
  Columns columns;
  for (size_t group = 0; group < aggregate.groups.size(); ++group) {
    if (is_in_every_set(aggregate, group)) columns.push_back(aggregate.groups[group]);
  }
  return columns;
}

Answers answers_of(const Aggregate& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.aggregates, duckdb::ExpressionClass::BOUND_AGGREGATE);
  if (!is_sound(op))
    throw duckdb::InvalidInputException("an aggregate names a step or a group that doesn't exist");
  const bool is_local = gives_states(op) && op.step != Aggregate::Step::meeting;
  return {
      .types = aggregate_types(op, input.types),
      .lineage = aggregate_lineage,
      .key_columns = op.groups,
      .rows = op.groups.empty() ? Rows::exactly(1) : Rows::at_most(input.rows),
      .filtered = input.filtered,
      .order = RowOrder::none,
      .missing = is_local ? Missing(1) : equal_rows_meet(node, groups_in_every_set(op)),
      .distribution = keys_follow_columns,
      .takes_any_rows = is_local,
      .works_by_bytes = true,
      .determinism =
          std::ranges::all_of(op.aggregates, ignores_order) ? Determinism::rows : Determinism::none,
      .empty = !op.groups.empty() && op.sets.empty() ? Empty::with_any_input : Empty::never,
      .line = aggregate_line,
  };
}

}  // namespace scoter
