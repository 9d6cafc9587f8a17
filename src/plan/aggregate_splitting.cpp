// The nodes of an aggregate's steps. States travel as the groups, the states, and the groupings.
#include "plan/aggregate_steps.hpp"

namespace scoter {
namespace {

using Step = Aggregate::Step;

const Aggregate& whole_of(const Plan& node) {
  const auto* whole = node->as<Aggregate>();
  if (!whole || whole->step != Step::whole || node->on_head() ||
      !can_run_in_steps_with_sketches(*whole)) {
    throw duckdb::InvalidInputException("this isn't an aggregate that workers can run in steps");
  }
  return *whole;
}

// A step that merges by the groups and by the groupings that follow the states.
Aggregate merging(const Plan& aggregate, const Node& states, Step step) {
  const auto* known = aggregate->as<Aggregate>();
  const bool is_final = known && known->step == Step::final;
  if (states.types != (is_final ? aggregate->inputs[0] : partial_step(aggregate))->types) {
    throw duckdb::InvalidInputException("these aren't the states of the aggregate's partial step");
  }
  Aggregate merge = is_final ? *known : whole_of(aggregate);
  merge.step = step;
  if (is_final) return merge;
  size_t end_of_states = merge.first_state = merge.groups.size();
  for (const auto& call : merge.aggregates) end_of_states += state_types(*call).size();
  merge.groups = column_range(0, merge.first_state);
  std::ranges::copy(column_range(end_of_states, states.types.size() - end_of_states),
                    std::back_inserter(merge.groups));
  if (!merge.sets.empty()) merge.group_statistics.clear();
  merge.sets.clear();
  merge.groupings.clear();
  return merge;
}

// Puts the first few `groupings` of a merging step back behind its aggregates.
Plan groupings_last(Plan step, size_t groupings) {
  const auto& merge = *step->as<Aggregate>();
  Columns output = column_range(0, merge.first_state);
  std::ranges::copy(column_range(merge.groups.size(), step->types.size() - merge.groups.size()),
                    std::back_inserter(output));
  std::ranges::copy(column_range(merge.first_state, groupings), std::back_inserter(output));
  return select(std::move(step), output);
}

}  // namespace

Plan partial_step(const Plan& aggregate) {
  Aggregate partial = whole_of(aggregate);
  partial.step = Step::partial;
  // Without the set's own number, ROLLUP(a)'s total would merge with the group where a IS NULL.
  if (!partial.sets.empty() && !partial.groups.empty()) {
    partial.groupings.push_back(column_range(0, partial.groups.size()));
  }
  return make_node(std::move(partial), aggregate->inputs, aggregate->rows);
}

Plan merge_step(const Plan& aggregate, Plan states) {
  Aggregate merge = merging(aggregate, *states, Step::merge);
  const size_t groupings = merge.groups.size() - merge.first_state;
  return groupings_last(make_node(std::move(merge), {std::move(states)}, aggregate->rows),
                        groupings);
}

Plan coarser_step(const Plan& aggregate, Plan states) {
  Aggregate merge = *partial_step(aggregate)->as<Aggregate>();
  merge.step = Step::merge;
  merge.first_state = merge.groups.size();
  merge.groups = column_range(0, merge.first_state);
  return make_node(std::move(merge), {std::move(states)}, aggregate->rows);
}

Plan final_step(const Plan& aggregate, Plan states) {
  const size_t groupings = whole_of(aggregate).groupings.size();
  Aggregate final = merging(aggregate, *states, Step::final);
  return groupings_last(make_node(std::move(final), {std::move(states)}, aggregate->rows),
                        groupings);
}

}  // namespace scoter
