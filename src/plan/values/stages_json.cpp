#include "plan/values/stages_json.hpp"

#include <nlohmann/json.hpp>

#include "plan/print.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

using nlohmann::json;

// `of_stages` has the names of the columns of those that it reads.
std::pair<json, Names> explained(const Node& node, const Stages& stages,
                                 const std::vector<Names>& of_stages) {
  json children = json::array();
  std::vector<Names> inputs;
  for (const Plan& input : node.inputs) {
    auto [child, names] = explained(*input, stages, of_stages);
    children.push_back(std::move(child));
    inputs.push_back(std::move(names));
  }
  const auto* read = node.as<Read>();
  Line line = read ? line_of_read(*read, stages, of_stages[read->stage]) : line_of(node, inputs);
  if (is_hidden_in_explain(node)) return {std::move(children[0]), std::move(line.names)};
  std::vector<std::string> notes;
  if (const auto* scan = node.as<Scan>())
    notes = duckdb::StringUtil::Split(scan->table->details(), '\n');
  for (const auto& annotation : node.annotations) notes.push_back(annotation->text);
  if (node.on_head()) notes.push_back("on the head: " + node.head_reason);
  json own{{"name", name_of(node.op)},
           {"text", line.text},
           {"columns", std::vector<std::string>(line.names)},
           {"rows", node.rows},
           {"notes", notes}};
  own["children"] = std::move(children);
  if (read) own["reads"] = read->stage;
  return {std::move(own), std::move(line.names)};
}

}  // namespace

std::string stages_as_json(const Stages& stages) {
  json all = json::array();
  std::vector<Names> names(stages.size());
  for (const size_t number : producers_first(stages)) {
    const Stage& stage = stages[number];
    auto [top, own] = explained(*stage.fragment, stages, names);
    names[number] = std::move(own);
    all.push_back(
        {{"name", "Stage"}, {"stage", number}, {"tasks", stage.tasks}, {"on_head", stage.on_head}});
    all.back()["children"].push_back(std::move(top));
  }
  std::ranges::reverse(all.get_ref<json::array_t&>());
  return all.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
}

}  // namespace scoter
