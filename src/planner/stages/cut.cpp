#include "planner/stages/cut.hpp"

#include "plan/describe.hpp"
#include "planner/stages/task_counts.hpp"

namespace scoter {
namespace {

class Cutter {
 public:
  explicit Cutter(const Snapshot& snapshot) : snapshot_(snapshot), stages_(1) {}

  Stages cut(const Plan& plan) && {
    Stage top{.tasks = count_tasks(*plan, snapshot_), .on_head = true};
    top.fragment = detach(plan, top);
    stages_[0] = std::move(top);
    return std::move(stages_);
  }

 private:
  size_t add_stage(const Plan& top, size_t tasks, Output output, bool is_pinned) {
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

  size_t shared_stage(const Plan& node) {
    if (const auto known = shared_.find(node); known != shared_.end()) return known->second;
    const Plan& input = node->inputs[0];
    // Its readers' tasks each take one task's output, so it follows their usual count, unless it
    // is a small scan whose rows may lie anywhere.
    const size_t usual = input->distribution.kind == Distribution::Kind::hashed ||
                                 input->distribution.is_replicated()
                             ? snapshot_.default_tasks()
                             : count_tasks(*input, snapshot_);
    return shared_[node] = add_stage(input, pinned_count(*input, snapshot_).value_or(usual), {},
                                     /*is_pinned=*/true);
  }

  // Hashed rows lie right only for as many tasks as wrote them, so other readers need a shuffle.
  Plan as_read_by(const Plan& node, const Stage& reader) {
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

  size_t producer_of(const Node& node, const Stage& reader) {
    const auto& exchange = *node.as<Exchange>();
    const Plan& input = node.inputs[0];
    const bool shuffles = exchange.kind == Exchange::Kind::shuffle;
    const bool as_they_are = !shuffles && exchange.merge_order.empty();
    if (input->as<Shared>() && as_they_are && !exchange.tasks.input) return shared_stage(input);
    return add_stage(
        input, count_tasks(*input, snapshot_, &node, reader.on_head && as_they_are),
        {shuffles ? reader.tasks : 1, exchange.keys, exchange.recodings, exchange.merge_order},
        pinned_count(*input, snapshot_, &node).has_value());
  }

  Plan detach(const Plan& node, Stage& stage) {
    if (!is_placed(*node)) {
      throw duckdb::InvalidInputException("Scoter left out an exchange below `%s`",
                                          describe(*node));
    }
    if (const Plan moved = as_read_by(node, stage); moved != node) return detach(moved, stage);
    if (!is_boundary(*node)) {
      std::vector<Plan> inputs;
      inputs.reserve(node->inputs.size());
      for (const auto& input : node->inputs) inputs.push_back(detach(input, stage));
      return with_inputs(node, std::move(inputs));
    }
    Read read{.types = node->types};
    if (const auto* exchange = node->as<Exchange>()) {
      read.stage = producer_of(*node, stage);
      if (exchange->kind != Exchange::Kind::spread) read.kind = exchange->kind;
      read.merges = !exchange->merge_order.empty();
      read.by_estimate = exchange->by_estimate;
    } else {
      read.stage = shared_stage(node);
    }
    const Stage& producer = stages_[read.stage];
    read.sorted =
        read.merges || (producer.tasks == 1 && producer.fragment->order != RowOrder::none);
    stage.reads.push_back(read);
    auto leaf = make_node(std::move(read), {}, node->rows);
    for (const auto& own : node->annotations) leaf = annotate(leaf, own->value, own->text);
    return leaf;
  }

  const Snapshot& snapshot_;
  Stages stages_;
  std::map<Plan, size_t> shared_;
};

}  // namespace

Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot) {
  return Cutter(snapshot).cut(plan);
}

}  // namespace scoter
