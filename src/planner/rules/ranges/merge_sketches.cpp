// approx_quantile and approx_top_k of a large group merge a sketch from each task. Others stay
// whole: DuckDB's value for few rows is always the same, and a sketch for each of many groups is
// large.
//
//   Aggregate             Aggregate (final)
//     input        =>       Aggregate (partial)
//                             input
#include "planner/rules/ranges/branches.hpp"

namespace scoter {
namespace {

bool is_sketched(const Expr& aggregate) { return has_sketch(*aggregate); }

Plan in_steps(const Plan& aggregate) { return final_step(aggregate, partial_step(aggregate)); }

}  // namespace

Plan merge_sketches(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = with_surely_large_input(node, is_sketched, snapshot);
    if (!whole) return node;
    if (whole->groups.empty() && can_run_in_steps_with_sketches(*whole)) return in_steps(node);
    const Branches branches(node, is_sketched);
    std::vector<Plan> results;
    for (const Expr& own : branches.calls()) {
      results.push_back(
          in_steps(make_node(Aggregate{.groups = branches.groups(), .aggregates = {own}},
                             {branches.input()}, branches.rest()->rows)));
    }
    return branches.join(results);
  });
}

}  // namespace scoter
