// Without this, each task of a partitioned write makes a file in each folder. And without the sort,
// DuckDB's writer starts a new one whenever it comes back to a folder that it had to close. A
// lake's write has no sort: with the few folders of most tables, that would cost more than all the
// rest.
//
//   Write by day          Write by day
//     input        =>       Sort (partial) by day
//                             Shuffle on day
//                               input
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

bool is_repartitioned(const Plan& node) {
  return node->as<Repartition>() || std::ranges::any_of(node->inputs, is_repartitioned);
}

}  // namespace

Plan shuffle_partitioned_write(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* write = node->as<Write>();
    if (!write || write->partition_keys.empty() || snapshot.default_tasks() < 2 ||
        (write->most_folders && *write->most_folders <= kFewFolders))
      return node;
    const Plan& input = node->inputs[0];
    const Plan grouped = make_node(Aggregate{.groups = write->partition_keys}, {input});
    if (is_placed(*grouped) || pinned_tasks(*input) || is_repartitioned(input)) return node;
    if (write->is_for_a_lake) return with_inputs(node, {shuffle(input, write->partition_keys)});
    Sort by_folder{.partial = true};
    for (const size_t key : write->partition_keys) by_folder.keys.push_back({key});
    return with_inputs(node,
                       {make_node(std::move(by_folder), {shuffle(input, write->partition_keys)})});
  });
}

}  // namespace scoter
