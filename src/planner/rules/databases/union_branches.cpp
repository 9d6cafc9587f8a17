#include "planner/rules/databases/union_branches.hpp"

namespace scoter {
namespace {

struct Group {
  const Pool* source = nullptr;
  size_t bytes = 0;
  std::vector<Plan> branches;
};

}  // namespace

bool only_removes_duplicates(const Node& node) {
  const auto* aggregate = node.as<Aggregate>();
  return aggregate && aggregate->aggregates.empty() && aggregate->sets.empty() &&
         aggregate->groupings.empty();
}

std::vector<Plan> branches_of(const Plan& node, bool distinct) {
  if (node->as<Union>()) {
    std::vector<Plan> all;
    for (const auto& input : node->inputs)
      std::ranges::copy(branches_of(input, distinct), std::back_inserter(all));
    return all;
  }
  const bool drops_out = distinct && only_removes_duplicates(*node);
  const bool is_repeatable =
      (node->as<Project>() || node->as<Filter>()) && !node->on_head() &&
      std::ranges::none_of(expressions_of(node->op), &Expression::IsVolatile);
  auto branches =
      drops_out || is_repeatable ? branches_of(node->inputs[0], distinct) : std::vector<Plan>{};
  if (branches.size() < 2) return {node};
  for (auto& branch : branches) {
    branch =
        drops_out ? select(branch, node->as<Aggregate>()->groups) : make_node(node->op, {branch});
  }
  return branches;
}

Plan unite(std::vector<Plan> inputs) {
  return inputs.size() == 1 ? inputs[0] : make_node(Union{}, std::move(inputs));
}

std::vector<Plan> group_by_source(const std::vector<Plan>& branches, Translator& translator) {
  std::vector<Group> groups;
  for (const auto& branch : branches) {
    const auto& select = translator.translate(branch).select;
    auto group = groups.end();
    if (select) {
      const auto limits = select->source.dialect().limits();
      const size_t bytes = 2 * select->text().size();  // a union adds to each branch
      group = std::ranges::find_if(groups, [&](const Group& open) {
        return open.source == select->source.pool.get() &&
               open.branches.size() < limits.union_terms && open.bytes + bytes <= limits.bytes;
      });
      if (group == groups.end()) group = groups.insert(group, {select->source.pool.get()});
      group->bytes += bytes;
    } else {
      group = groups.emplace(group);
    }
    group->branches.push_back(branch);
  }
  std::vector<Plan> inputs;
  inputs.reserve(groups.size());
  for (auto& group : groups) inputs.push_back(unite(std::move(group.branches)));
  return inputs;
}

}  // namespace scoter
