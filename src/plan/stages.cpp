#include "plan/stages.hpp"

#include "plan/describe.hpp"
#include "plan/table.hpp"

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
  if (const auto* scan = node.as<Scan>()) return scan->table->is_sorted();
  if (node.as<Sort>() || node.as<TopN>()) return true;
  return !node.as<Aggregate>() && !node.as<Join>() &&
         std::ranges::any_of(node.inputs, [](const Plan& input) { return is_sorted(*input); });
}

// One rule's demand for the task count of a stage.
struct Pin {
  size_t tasks = 0;
  std::string_view side;  // of the exchange
  const Node* exchange = nullptr;

  std::string text() const {
    return std::format("the rule '{}' pins {} {} `{}`", exchange->as<Exchange>()->pinned_by, tasks,
                       side, describe(*exchange));
  }
};

class Cutter {
 public:
  explicit Cutter(const Snapshot& snapshot) : snapshot_(snapshot), stages_(1) {}

  Stages cut(const Plan& plan) && {
    Stage top{.tasks = count_tasks(*plan), .on_head = true};
    top.fragment = detach(plan, top);
    stages_[0] = std::move(top);
    return std::move(stages_);
  }

 private:
  size_t add_stage(const Plan& top, size_t tasks, Output output) {
    if (snapshot_.worker_count == 0 && tasks > 1) {
      throw duckdb::InvalidInputException(
          "A rule pins %d tasks for `%s`, but this query has no workers", tasks, describe(*top));
    }
    Stage stage{.tasks = tasks, .output = std::move(output)};
    stage.on_head =
        snapshot_.worker_count == 0 || std::ranges::any_of(nodes_of_stage(*top), &Node::on_head);
    stage.fragment = detach(top, stage);
    stages_.push_back(std::move(stage));
    return stages_.size() - 1;
  }

  size_t shared_stage(const Plan& node) {
    if (const auto known = shared_.find(node); known != shared_.end()) return known->second;
    const Plan& input = node->inputs[0];
    // Its readers' tasks each take one task's output, so it follows their usual count.
    const size_t usual = input->distribution.is_single() ? 1 : snapshot_.default_tasks();
    return shared_[node] = add_stage(input, pinned_count(*input, nullptr).value_or(usual), {});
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
        input, count_tasks(*input, &node, reader.on_head && as_they_are),
        {shuffles ? reader.tasks : 1, exchange.keys, exchange.recodings, exchange.merge_order});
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
    } else {
      read.stage = shared_stage(node);
    }
    const Stage& producer = stages_[read.stage];
    read.sorted = read.merges || (producer.tasks == 1 && is_sorted(*producer.fragment));
    stage.reads.push_back(read);
    auto leaf = make_node(std::move(read), {}, node->rows);
    for (const auto& own : node->annotations) leaf = annotate(leaf, own->value, own->text);
    return leaf;
  }

  // What the exchanges inside a stage, and the one `above` it, agree on.
  std::optional<size_t> pinned_count(const Node& top, const Node* above) const {
    std::vector<Pin> pins;
    const auto add = [&](const Node* node, std::optional<size_t> Tasks::* pin,
                         std::string_view side) {
      const auto* exchange = node ? node->as<Exchange>() : nullptr;
      if (const auto tasks = exchange ? exchange->tasks.*pin : std::nullopt) {
        pins.push_back({snapshot_.tasks_for(*tasks), side, node});
      }
    };
    add(above, &Tasks::input, "below");
    for (const auto* node : nodes_of_stage(top)) add(node, &Tasks::output, "above");
    if (pins.empty()) return std::nullopt;
    for (const Pin& pin : pins) {
      if (pin.tasks == pins[0].tasks) continue;
      throw duckdb::InvalidInputException("One stage can't have two task counts: %s, and %s",
                                          pins[0].text(), pin.text());
    }
    if (pins[0].tasks > 1 && top.distribution.is_single()) {
      throw duckdb::InvalidInputException("`%s` must run in one task, but %s", describe(top),
                                          pins[0].text());
    }
    return pins[0].tasks;
  }

  size_t count_tasks(const Node& top, const Node* above = nullptr, bool streamed = false) const {
    if (const auto pinned = pinned_count(top, above)) return *pinned;
    if (top.distribution.is_single()) return 1;
    uint64_t bytes = 0;
    size_t splits = 1;
    bool only_scans = true;
    for (const auto* node : nodes_of_stage(top)) {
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
