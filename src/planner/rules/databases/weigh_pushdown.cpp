// A database groups rows faster than it sends them only while the groups fit its working memory, or
// an index has them in order. So an aggregate stays out of the source where its statistics show a
// great many groups of a few rows each.
#include "planner/rules/built_in.hpp"
#include "planner/rules/databases/pushing.hpp"

namespace scoter {
namespace {

constexpr double kManyGroups = 100'000;
// With more, sending the rows costs more than even a table that spills.
constexpr double kFewRowsOfAGroup = 32;

bool has_many_small_groups(const Node& node, size_t column) {
  if (const auto* table = scanned<ComputingTable>(node)) {
    const double groups = table->likely_values(column).value_or(0);
    return !table->is_indexed(column) && groups > kManyGroups &&
           table->stored_rows() < kFewRowsOfAGroup * groups;
  }
  // A join may leave few of them, or give each many more rows.
  const Lineage from =
      node.as<Project>() || node.as<Filter>() ? lineage_of(node, column) : Lineage();
  return from.input && has_many_small_groups(*node.inputs[0], from.column);
}

}  // namespace

Plan weigh_pushdown(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* aggregate = node->as<Aggregate>();
    const bool is_dear = aggregate && std::ranges::any_of(aggregate->groups, [&](size_t group) {
                           return has_many_small_groups(*node->inputs[0], group);
                         });
    return is_dear ? annotate(node, DearInSource(),
                              "not pushed: the source sends these rows faster than it groups them")
                   : node;
  });
}

}  // namespace scoter
