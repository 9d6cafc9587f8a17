#include "cluster/head/stage_shape.hpp"

#include "plan/aggregate_steps.hpp"
#include "scoter/table.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

bool has_node(const Stage& stage, const std::function<bool(const Node&)>& fits) {
  bool found = false;
  for_each_node(stage.fragment, [&](const Plan& node) { found = found || fits(*node); });
  return found;
}

// Each step of a recursion reads its inputs anew.
bool recurs(const Node& node) {
  const auto* head = node.as<Head>();
  return head && head->type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE;
}

bool may_wait_for_others(const Node& node) {
  const auto* scan = node.as<Scan>();
  return node.as<Write>() || node.as<Custom>() || (scan && !scan->table->urls().empty());
}

std::vector<StageShape::Input> inputs_of(const Stage& stage) {
  std::vector<StageShape::Input> inputs;
  const size_t times = stage.on_head && has_node(stage, recurs) ? 2 : 1;
  for (const Read& read : stage.reads) {
    if (stage.on_head || read.kind != Exchange::Kind::broadcast)
      inputs.insert(inputs.end(), times, {read.stage, read.kind == Exchange::Kind::gather});
  }
  if (stage.on_head) return inputs;
  for (const Broadcast& from : stage.broadcasts()) {
    const auto relay = stage.through_relay.find(from);
    inputs.push_back({relay == stage.through_relay.end() ? from.stage : relay->second});
  }
  return inputs;
}

StageShape shape_of(const Stage& stage, bool keeps_insertion_order) {
  StageShape shape{.tasks = stage.tasks, .on_head = stage.on_head, .after = stage.after};
  if (stage.tasks == 0) return shape;
  shape.inputs = inputs_of(stage);
  for (const Broadcast& from : std::views::keys(stage.through_relay)) shape.kept.insert(from.stage);
  shape.kept.insert(stage.keeps.begin(), stage.keeps.end());
  if (stage.relays) return shape;
  // The head keeps its own pages to the end, so they never differ.
  shape.repeats = stage.on_head ? Repeats::order : what_repeats(stage, keeps_insertion_order);
  shape.is_limited = stage.is_limited();
  if (shape.is_limited && stage.output.merge_order.empty())
    shape.enough_rows = stage.fragment->as<Limit>()->limit;
  // A source that is slow would only get slower.
  shape.may_run_twice = !stage.on_head && !SplitReads::reads_a_source(stage.fragment);
  shape.only_computes = !has_node(stage, may_wait_for_others);
  return shape;
}

bool gives_few_rows(const Node& top) {
  return top.as<Aggregate>() ? gives_states(*top.as<Aggregate>())
                             : top.as<TopN>() || top.as<Write>();
}

}  // namespace

std::vector<StageShape> shapes_of(const Stages& stages, bool keeps_insertion_order,
                                  bool with_second_attempts) {
  std::vector<StageShape> shapes;
  shapes.reserve(stages.size());
  for (const Stage& stage : stages) {
    shapes.push_back(shape_of(stage, keeps_insertion_order));
    shapes.back().may_run_twice &= with_second_attempts;
  }
  for (const Stage& stage : stages) {
    for (const Read& read : stage.reads) {
      StageShape& producer = shapes[read.stage];
      // A split hands out rows by their position.
      if (read.kind == Exchange::Kind::split && producer.repeats != Repeats::order)
        producer.repeats = Repeats::nothing;
      producer.streams |= stage.on_head && !read.merges && !stages[read.stage].is_persisted &&
                          !gives_few_rows(*stages[read.stage].fragment);
    }
  }
  std::vector<bool> is_known(shapes.size());
  const std::function<bool(size_t)> retries_together = [&](size_t stage) {
    StageShape& shape = shapes[stage];
    if (is_known[stage] || shape.on_head) return shape.retries_together;
    is_known[stage] = true;
    return shape.retries_together = std::ranges::any_of(shape.inputs, [&](const auto& input) {
             return shapes[input.stage].repeats == Repeats::nothing ||
                    retries_together(input.stage);
           });
  };
  for (size_t stage = 0; stage < shapes.size(); ++stage) retries_together(stage);
  return shapes;
}

}  // namespace scoter
