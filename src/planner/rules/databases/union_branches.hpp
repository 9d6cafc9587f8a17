// The inputs of a union, by the source that can compute them.
#pragma once

#include "planner/rules/databases/pushing.hpp"

namespace scoter {

bool only_removes_duplicates(const Node& node);
/// The inputs of nested unions, each below the filters and projections that stood above them. Under
/// a DISTINCT, unions that remove duplicates count too. Any other node is its own branch.
std::vector<Plan> branches_of(const Plan& node, bool distinct);
/// Unites those branches that fit into one statement of one source.
std::vector<Plan> group_by_source(const std::vector<Plan>& branches, Pushing& pushing);
Plan unite(std::vector<Plan> inputs);

}  // namespace scoter
