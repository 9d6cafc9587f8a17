#include "planner/stages/runtime_filters.hpp"

#include "plan/plain_keys.hpp"
#include "plan/requirements.hpp"
#include "planner/stages/repeatability.hpp"
#include "scoter/conditions.hpp"

namespace scoter {
namespace {

constexpr double kFilterDoubt = 2;

class Placement {
 public:
  explicit Placement(Stages& stages)
      : stages_(stages),
        readers_(stages.size()),
        is_filtered_(stages.size()),
        is_steady_(stages.size()) {}

  void run() {
    for (const Stage& stage : stages_) {
      for (const Read& read : stage.reads) ++readers_[read.stage];
      for (const size_t kept : stage.keeps) ++readers_[kept];
    }
    const auto order = producers_first(stages_);
    for (const size_t number : order) {
      const Stage& stage = stages_[number];
      is_filtered_[number] = is_filtered(*stage.fragment);
      // A task that is redone mustn't bring keys that the filter has never seen.
      is_steady_[number] =
          stage.on_head || (what_repeats(stage, false) != Repeats::nothing &&
                            std::ranges::all_of(stage.reads, [&](const Read& read) {
                              return is_steady_[read.stage] && read.kind != Exchange::Kind::split;
                            }));
    }
    for (const size_t number : order) {
      for_each_node(Plan(stages_[number].fragment), [&](const Plan& node) {
        if (node->as<Join>() && !node->on_head()) filter_for(*node, *node->as<Join>());
      });
    }
  }

 private:
  bool is_filtered(const Node& node) const {
    if (const auto* read = node.as<Read>()) return is_filtered_[read->stage];
    return node.filtered ||
           std::ranges::any_of(node.inputs, [&](const Plan& input) { return is_filtered(*input); });
  }

  bool fails_nowhere(const Node& node) const {
    if (const auto* read = node.as<Read>())
      return !takes_filters(*read) || fails_nowhere(*stages_[read->stage].fragment);
    return never_fails(node) && std::ranges::all_of(node.inputs, [&](const Plan& input) {
             return fails_nowhere(*input);
           });
  }

  // The stage that has written all values of a column.
  std::optional<KeyFilter> source_of(const Node& node, size_t column) const {
    if (const auto* read = node.as<Read>()) {
      const bool fits = is_steady_[read->stage] && is_filtered_[read->stage] && !read->merges &&
                        !stages_[read->stage].is_limited();
      return fits ? std::optional(KeyFilter{read->stage, column}) : std::nullopt;
    }
    const Lineage from = lineage_of(node, column);
    if (!from.input || !from.takes_filters || from.step) return std::nullopt;
    return source_of(*node.inputs[*from.input], from.column);
  }

  void filter_for(const Node& node, const Join& join) {
    // Estimates know little of what a filter keeps.
    const auto rows = [&](size_t side) {
      return node.inputs[side]->rows / (is_filtered(*node.inputs[side]) ? kFilterDoubt : 1);
    };
    const size_t small = rows(0) < rows(1) ? 0 : 1;
    if (!drops_unmatched(join, 1 - small)) return;
    for (const auto& [left, right, comparison] : hash_conditions(join)) {
      const std::array columns{left, right};
      const LogicalType& type = node.inputs[0]->types[left];
      if (!is_hashed_key(type) || type != node.inputs[1]->types[right]) continue;
      auto filter = source_of(*node.inputs[small], columns.at(small));
      if (!filter) continue;
      filter->column = columns.at(1 - small);
      filter->nulls_match = comparison != ExpressionType::COMPARE_EQUAL;
      push(node.inputs[1 - small], *filter, rows(small), std::nullopt);
    }
  }

  // `node` with the filter as deep as it goes. In the join's own stage, there is no `stage`.
  Plan push(const Plan& node, KeyFilter filter, double key_rows, std::optional<size_t> stage) {
    auto inputs = node->inputs;
    if (const auto* read = node->as<Read>(); read && takes_filters(*read)) {
      Stage& producer = stages_[read->stage];
      producer.fragment = push(producer.fragment, std::move(filter), key_rows, read->stage);
      return node;
    }
    if (node->as<Union>()) {
      for (Plan& input : inputs) input = push(input, filter, key_rows, stage);
      return with_inputs(node, std::move(inputs));
    }
    const Lineage from = lineage_of(*node, filter.column);
    if (from.input && from.takes_filters && !node->on_head()) {
      filter.column = from.column;
      if (from.step) filter.recoding.insert(filter.recoding.begin(), *from.step);
      inputs[*from.input] = push(inputs[*from.input], filter, key_rows, stage);
      for (const size_t equal : equal_columns(*node, *from.input, from.column)) {
        if (!fails_nowhere(*inputs[1 - *from.input])) continue;
        filter.column = equal;
        inputs[1 - *from.input] = push(inputs[1 - *from.input], filter, key_rows, stage);
      }
      return with_inputs(node, std::move(inputs));
    }
    if (!stage || node->rows <= key_rows) return node;
    stages_[*stage].after.insert(filter.stage);
    Columns& summarized = stages_[filter.stage].output.summarized;
    if (!contains(summarized, filter.key)) summarized.push_back(filter.key);
    return make_node(std::move(filter), {node}, node->rows);
  }

  // Another reader may need the rows. That also keeps stages from waiting for each other: a stage
  // with one reader lies below only one side of the join.
  bool takes_filters(const Read& read) const {
    const Stage& producer = stages_[read.stage];
    return readers_[read.stage] == 1 && !producer.on_head && !producer.loop &&
           read.kind != Exchange::Kind::split;
  }

  Stages& stages_;
  std::vector<size_t> readers_;
  std::vector<bool> is_filtered_;
  std::vector<bool> is_steady_;
};

}  // namespace

void add_runtime_filters(Stages& stages) { Placement(stages).run(); }

}  // namespace scoter
