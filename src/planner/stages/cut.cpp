#include "planner/stages/cut.hpp"

#include "plan/describe.hpp"
#include "planner/stages/cutter.hpp"
#include "planner/stages/task_counts.hpp"

namespace scoter {
namespace {

// Ranges then differ by about a tenth.
constexpr size_t kSampledForEachRange = 96;

// The scratch that an IfLopsided goes by. Others may lie on the way there, each with its own.
Plan scratch_of(const Node& node) {
  size_t left = 1;
  for (Plan below = node.inputs[0];; below = below->inputs.at(0)) {
    left += below->as<IfLopsided>() != nullptr;
    if (below->as<Shared>() && !below->as<Shared>()->keys.empty() && --left == 0) return below;
  }
}

}  // namespace

size_t Cutter::add_stage(const Plan& top, size_t tasks, Output output, bool is_pinned) {
  if (snapshot_.worker_count == 0 && tasks > 1) {
    throw duckdb::InvalidInputException(
        "A rule pins %d tasks for `%s`, but this query has no workers", tasks, describe(*top));
  }
  Stage stage{.tasks = tasks, .output = std::move(output), .is_pinned = is_pinned};
  stage.on_head =
      snapshot_.worker_count == 0 || std::ranges::any_of(nodes_of_stage(*top), &Node::on_head);
  stage.fragment = detach(top, stage);
  stage.origins = {stages_.size()};
  stages_.push_back(std::move(stage));
  return stages_.size() - 1;
}

size_t Cutter::shared_stage(const Plan& node) {
  if (const auto known = shared_.find(node); known != shared_.end()) return known->second;
  if (node->as<Recursion>()) return shared_[node] = add_recursion(*node);
  const Plan& input = node->inputs[0];
  // Its readers' tasks each take one task's output, so it follows their usual count, unless it
  // is a small scan whose rows may lie anywhere.
  const size_t usual =
      input->distribution.kind == Distribution::Kind::hashed || input->distribution.is_replicated()
          ? snapshot_.default_tasks()
          : count_tasks(*input, snapshot_);
  const auto pinned = pinned_count(*input, snapshot_);
  const auto& [is_scratch, keys] = *node->as<Shared>();
  const Output output{keys.empty() ? 1 : snapshot_.default_tasks(), keys};
  return shared_[node] = add_stage(input, pinned.value_or(usual), output, pinned || !is_scratch);
}

// Names the stage that an operator needs to hear of.
Plan Cutter::with_stage(const Plan& node) {
  Operator op = node->op;
  if (auto* choice = std::get_if<IfLopsided>(&op)) {
    choice->stage = shared_stage(scratch_of(*node));
  } else {
    auto& ranges = std::get<AssignRanges>(op);
    if (!node->inputs[0]->as<Shared>())
      throw duckdb::InvalidInputException("A rule has come between `%s` and its sample",
                                          describe(*node));
    ranges.stage = shared_stage(node->inputs[0]);
    Stage& producer = stages_[ranges.stage];
    producer.output.sampled = {
        ranges.keys, ranges.partition_keys,
        kSampledForEachRange * std::max<size_t>(ranges.count / producer.tasks, 1)};
  }
  return make_node(std::move(op), node->inputs, node->rows);
}

// Hashed rows lie right only for as many tasks as wrote them, so other readers need a shuffle.
Plan Cutter::as_read_by(const Plan& node, const Stage& reader) {
  if (!node->as<Shared>() || node->distribution.kind != Distribution::Kind::hashed) return node;
  const size_t producer = shared_stage(node);
  if (stages_[producer].tasks == reader.tasks) return node;
  Exchange again{.kind = Exchange::Kind::shuffle, .tasks = {.input = stages_[producer].tasks}};
  for (const auto& holders : node->distribution.keys) {
    again.keys.push_back(holders.front().column);
    again.recodings.push_back(holders.front().recoding);
  }
  return make_node(std::move(again), {node});
}

size_t Cutter::producer_of(const Node& node, const Stage& reader) {
  const auto& exchange = *node.as<Exchange>();
  const Plan& input = node.inputs[0];
  const bool shuffles = exchange.kind == Exchange::Kind::shuffle;
  const bool as_they_are = !shuffles && exchange.merge_order.empty();
  if (input->as<Shared>() && input->as<Shared>()->keys.empty() && as_they_are &&
      !exchange.tasks.input)
    return shared_stage(input);
  const bool shows =
      snapshot_.keeps_partitions && as_they_are && (reader.on_head || input->as<Write>());
  const size_t stage = add_stage(
      input, count_tasks(*input, snapshot_, &node, reader.on_head && as_they_are && !shows),
      {shuffles ? reader.tasks : 1, exchange.keys, exchange.recodings, exchange.merge_order},
      pinned_count(*input, snapshot_, &node).has_value());
  stages_[stage].keeps_its_tasks = shows;
  return stage;
}

Plan Cutter::detach(const Plan& node, Stage& stage) {
  if (!is_placed(*node)) {
    throw duckdb::InvalidInputException("Scoter left out an exchange below `%s`", describe(*node));
  }
  if (const Plan moved = as_read_by(node, stage); moved != node) return detach(moved, stage);
  if (!is_boundary(*node)) {
    std::vector<Plan> inputs;
    inputs.reserve(node->inputs.size());
    for (const auto& input : node->inputs) inputs.push_back(detach(input, stage));
    const auto* ranges = node->as<AssignRanges>();
    const bool names_a_stage = node->as<IfLopsided>() || (ranges && !ranges->keys.empty());
    return with_inputs(names_a_stage ? with_stage(node) : node, std::move(inputs));
  }
  Read read{.types = node->types};
  if (const auto* exchange = node->as<Exchange>()) {
    read.stage = producer_of(*node, stage);
    if (exchange->kind != Exchange::Kind::spread) read.kind = exchange->kind;
    read.merges = !exchange->merge_order.empty();
    read.by_estimate = exchange->by_estimate;
  } else {
    read.stage = shared_stage(node);
    read.partitions = stages_[read.stage].output.partitions;
    // Its sample, or its sizes, must be known first.
    if (node->as<Shared>() && node->as<Shared>()->is_scratch) stage.after.insert(read.stage);
  }
  const Stage& producer = stages_[read.stage];
  const Node& top = *producer.fragment;
  const bool is_in_ranges =
      read.kind == Exchange::Kind::gather && top.order == RowOrder::sorted && !top.as<TopN>();
  read.sorted = read.merges || is_in_ranges || (producer.tasks == 1 && top.order != RowOrder::none);
  stage.reads.push_back(read);
  auto leaf = make_node(std::move(read), {}, node->rows);
  for (const auto& own : node->annotations) leaf = annotate(leaf, own->value, own->text);
  return leaf;
}

Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot) {
  Stages stages(1);
  Stage top{.tasks = count_tasks(*plan, snapshot), .on_head = true};
  top.fragment = Cutter(snapshot, stages).detach(plan, top);
  stages[0] = std::move(top);
  return stages;
}

}  // namespace scoter
