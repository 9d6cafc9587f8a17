// Brings together the inputs of a union that one source can compute, however they were nested, so
// that they become one statement. A source's rows have no order, so theirs may change.
//
//   Union                    Union
//     Union (A.x, B.z)  =>     Union (A.x, A.y)
//     A.y                      B.z
#include "planner/rules/built_in.hpp"
#include "planner/rules/databases/union_branches.hpp"

namespace scoter {
namespace {

Plan regroup(const Plan& node, bool distinct, Pushing& pushing) {
  const auto branches = branches_of(node, distinct);
  if (branches.size() < 2 || pushing.of(node).scan || !reads_a_source(node)) return node;
  auto inputs = group_by_source(branches, pushing);
  return inputs.size() == branches.size() ? node : unite(std::move(inputs));
}

}  // namespace

Plan regroup_unions(const Plan& plan, const Snapshot&) {
  if (!reads_a_source(plan)) return plan;
  Pushing pushing;
  return transform_up(plan, [&](const Plan& node) {
    if (node->as<Union>()) return regroup(node, false, pushing);
    return only_removes_duplicates(*node)
               ? with_inputs(node, {regroup(node->inputs[0], true, pushing)})
               : node;
  });
}

}  // namespace scoter
