#include "plan/stages.hpp"

#include "plan/placement.hpp"

namespace scoter {
namespace {

// A stage that only streams rows to the head is cut into tasks of about this much input, so that
// the first rows arrive early and few wait for a slow reader.
constexpr uint64_t kStreamedTaskBytes = uint64_t{128} << 20U;

bool is_boundary(const Node& node) { return node.as<Exchange>() || node.as<Shared>(); }

// The nodes of the stage whose top is `node`, with the boundaries at its bottom.
std::vector<const Node*> nodes_of_stage(const Node& top) {
  std::vector<const Node*> nodes{&top};
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (is_boundary(*nodes[i])) continue;
    for (const auto& input : nodes[i]->inputs) nodes.push_back(input.get());
  }
  return nodes;
}

// Whether rows leave a fragment in the order of an ORDER BY, perhaps after some have been dropped.
bool is_sorted(const Node& node) {
  if (const auto* read = node.as<Read>()) return read->sorted;
  if (node.as<Sort>() || node.as<TopN>()) return true;
  return !node.as<Aggregate>() && !node.as<Join>() &&
         std::ranges::any_of(node.inputs, [](const Plan& input) { return is_sorted(*input); });
}

class Cutter {
 public:
  explicit Cutter(const Snapshot& snapshot) : snapshot_(snapshot), stages_(1) {}

  Stages cut(const Plan& plan) && {
    if (!plan->distribution.is_single()) {
      throw duckdb::InvalidInputException("the top of a plan must have one partition");
    }
    Stage top{.on_head = true};
    top.fragment = detach(plan, top);
    stages_[0] = std::move(top);
    return std::move(stages_);
  }

 private:
  size_t add_stage(const Plan& top, size_t tasks, Output output) {
    Stage stage{.tasks = tasks, .output = std::move(output)};
    stage.on_head = std::ranges::any_of(nodes_of_stage(*top), &Node::on_head);
    stage.fragment = detach(top, stage);
    stages_.push_back(std::move(stage));
    return stages_.size() - 1;
  }

  size_t shared_stage(const Plan& node) {
    if (const auto known = shared_.find(node); known != shared_.end()) return known->second;
    // Its readers' tasks each take one task's output, so both need the same count.
    const size_t tasks = node->distribution.is_single() ? 1 : snapshot_.default_tasks();
    return shared_[node] = add_stage(node->inputs[0], tasks, {});
  }

  size_t producer_of(const Exchange& exchange, const Plan& input, const Stage& reader) {
    const bool shuffles = exchange.kind == Exchange::Kind::shuffle;
    if (input->as<Shared>() && !shuffles && exchange.merge_order.empty()) {
      return shared_stage(input);
    }
    const bool streamed = reader.on_head && !shuffles && exchange.merge_order.empty();
    return add_stage(input, count_tasks(*input, streamed),
                     {shuffles ? reader.tasks : 1, exchange.keys, exchange.merge_order});
  }

  Plan detach(const Plan& node, Stage& stage) {
    const Placement placement = place(*node);
    if (!placement.problem.empty() || !placement.is_met()) {
      throw duckdb::InvalidInputException(
          "Scoter planned a wrong placement: %s",
          placement.is_met() ? placement.problem : "an exchange is missing");
    }
    if (!is_boundary(*node)) {
      std::vector<Plan> inputs;
      inputs.reserve(node->inputs.size());
      for (const auto& input : node->inputs) inputs.push_back(detach(input, stage));
      return with_inputs(node, std::move(inputs));
    }
    Read read{.types = node->types};
    if (const auto* exchange = node->as<Exchange>()) {
      read.stage = producer_of(*exchange, node->inputs[0], stage);
      read.kind = exchange->kind;
      read.merges = !exchange->merge_order.empty();
    } else {
      read.stage = shared_stage(node);
    }
    const Stage& producer = stages_[read.stage];
    read.sorted = read.merges || (producer.tasks == 1 && is_sorted(*producer.fragment));
    stage.reads.push_back(read);
    return make_node(std::move(read), {}, node->rows);
  }

  size_t count_tasks(const Node& top, bool streamed) const {
    if (top.distribution.is_single()) return 1;
    uint64_t bytes = 0;
    size_t splits = 1;
    bool only_scans = true;
    for (const auto* node : nodes_of_stage(top)) {
      const auto* exchange = node->as<Exchange>();
      if (exchange && exchange->output_tasks) return *exchange->output_tasks;
      only_scans &= !is_boundary(*node) || node->distribution.is_replicated();
      streamed &= node->as<Scan>() || node->as<Project>() || node->as<Filter>() ||
                  node->as<Unnest>() || node->as<RowWise>() || node->as<Limit>();
      if (const auto* scan = node->as<Scan>()) {
        bytes += scan->table->bytes();
        splits = std::max(splits, scan->table->most_splits().value_or(SIZE_MAX));
      }
    }
    if (!only_scans || snapshot_.stage_tasks > 0) return snapshot_.default_tasks();
    const size_t wanted =
        std::max(snapshot_.worker_count, streamed ? bytes / kStreamedTaskBytes : 0);
    const size_t filled = bytes / std::max<uint64_t>(snapshot_.min_task_bytes, 1);
    return std::max<size_t>(1, std::min({wanted, filled, splits}));
  }

  const Snapshot& snapshot_;
  Stages stages_;
  std::map<Plan, size_t> shared_;
};

}  // namespace

bool Stage::is_limited() const {
  const auto* limit = fragment->as<Limit>();
  return limit && limit->partial;
}

Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot) {
  return Cutter(snapshot).cut(plan);
}

std::vector<Slice> slices_for(const Read& read, size_t producers, size_t task, size_t tasks) {
  const bool gathers = read.kind == Exchange::Kind::gather;
  const size_t first = gathers ? task * producers / tasks : 0;
  const size_t last = gathers ? (task + 1) * producers / tasks : producers;
  std::vector<Slice> slices;
  for (size_t producer = first; producer < last; ++producer) {
    slices.push_back({producer, read.kind == Exchange::Kind::shuffle ? task : 0});
  }
  return slices;
}

}  // namespace scoter
