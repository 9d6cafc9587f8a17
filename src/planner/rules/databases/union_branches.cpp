#include "planner/rules/databases/union_branches.hpp"

namespace scoter {
namespace {

struct Group {
  const void* system = nullptr;
  size_t most = SIZE_MAX;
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

std::vector<Plan> group_by_source(const std::vector<Plan>& branches, Pushing& pushing) {
  std::vector<Group> groups;
  for (const auto& branch : branches) {
    const Plan& scan = pushing.of(branch).scan;
    auto group = groups.end();
    if (const auto* table = scan ? scanned<ComputingTable>(*scan) : nullptr) {
      const size_t most = table->most_in_a_union();
      group = std::ranges::find_if(groups, [&](const Group& open) {
        return open.system == table->system() && open.branches.size() < std::min(open.most, most);
      });
      if (group == groups.end()) group = groups.insert(group, {table->system()});
      group->most = std::min(group->most, most);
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
