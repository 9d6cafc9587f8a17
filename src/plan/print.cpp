#include "plan/print.hpp"

#include "scoter/table.hpp"

namespace scoter {
namespace {

class Drawing {
 public:
  explicit Drawing(const Stages& stages) : stages_(stages), names_(stages.size() + 1) {}

  // The stages that it reads must have been drawn before.
  std::string box(const std::string& title, const Node& top, size_t stage = 0) {
    std::string body;
    names_[stage] = add_lines(top, 0, body);
    return std::format("┌─ {}\n{}└─\n", title, body);
  }

 private:
  Names add_lines(const Node& node, size_t depth, std::string& text) {
    const std::string indent = "│ " + std::string(2 * depth, ' ');
    if (const auto drawn = shared_.find(&node); drawn != shared_.end()) {
      text += indent + drawn->second.text + " again\n";
      return drawn->second.names;
    }
    const bool hidden = is_hidden_in_explain(node);
    std::string below;
    std::vector<Names> inputs;
    inputs.reserve(node.inputs.size());
    for (const auto& input : node.inputs) {
      inputs.push_back(add_lines(*input, hidden ? depth : depth + 1, below));
    }
    const auto* read = node.as<Read>();
    Line line = read ? line_of_read(*read, stages_, names_[read->stage]) : line_of(node, inputs);
    if (node.as<Shared>()) {
      line.text += std::format(" #{}", shared_.size() + 1);
      shared_[&node] = line;
    }
    for (const auto& annotation : node.annotations) line.text += " [" + annotation->text + "]";
    if (!hidden) text += indent + line.text + "\n";
    if (const auto* scan = node.as<Scan>()) {
      for (const auto& detail : duckdb::StringUtil::Split(scan->table->details(), '\n'))
        text += std::format("{}  {}\n", indent, detail);
    }
    if (node.on_head()) text += indent + "  (on the head: " + node.head_reason + ")\n";
    text += below;
    return std::move(line.names);
  }

  const Stages& stages_;
  std::vector<Names> names_;
  std::map<const Node*, Line> shared_;
};

}  // namespace

Line line_of_read(const Read& read, const Stages& stages, const Names& names) {
  const Output& output = stages[read.stage].output;
  const Columns keys = read.kind == Exchange::Kind::shuffle ? output.hash_keys : Columns();
  return {describe_exchange({read.kind, keys, output.recodings, output.merge_order},
                            std::format(" from stage {}", read.stage), names),
          names};
}

bool is_hidden_in_explain(const Node& node) {
  return only_picks_columns(node) && !node.on_head() && node.annotations.empty();
}

std::string place_of(const Stage& stage) {
  return stage.on_head ? "head"
                       : std::format("{} task{}", stage.tasks, stage.tasks == 1 ? "" : "s");
}

std::string draw(const Stages& stages) {
  Drawing drawing(stages);
  std::string text;
  for (const size_t stage : producers_first(stages)) {
    text.insert(0, drawing.box(std::format("Stage {} · {}", stage, place_of(stages[stage])),
                               *stages[stage].fragment, stage));
  }
  return text;
}

std::string draw(const std::string& title, const Plan& plan) {
  return Drawing({}).box(title, *plan);
}

std::string summarize(const Stages& stages) {
  std::string text;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    text += std::format("{}{}: {}", stage > 0 ? "\n" : "", stage, place_of(stages[stage]));
  }
  return text;
}

}  // namespace scoter
