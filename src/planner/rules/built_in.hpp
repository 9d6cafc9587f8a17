// The built-in rules, one to a file. Each opens with what it does.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

Plan inline_single_reader(const Plan& plan, const Snapshot& snapshot);
Plan drop_stacked_repartition(const Plan& plan, const Snapshot& snapshot);
Plan interleave_union(const Plan& given, const Snapshot& snapshot);
Plan split_windows(const Plan& plan, const Snapshot& snapshot);
Plan split_full_join(const Plan& plan, const Snapshot& snapshot);
Plan split_grouping_sets(const Plan& plan, const Snapshot& snapshot);
Plan split_distinct(const Plan& plan, const Snapshot& snapshot);
Plan broadcast_join(const Plan& plan, const Snapshot& snapshot);
Plan split_aggregate(const Plan& plan, const Snapshot& snapshot);
Plan split_top_n(const Plan& plan, const Snapshot& snapshot);
Plan split_sort(const Plan& plan, const Snapshot& snapshot);
Plan split_limit(const Plan& plan, const Snapshot& snapshot);
Plan reduce_in_levels(const Plan& plan, const Snapshot& snapshot);
Plan shuffle_partitioned_write(const Plan& plan, const Snapshot& snapshot);
Plan shuffle_by_keys(const Plan& plan, const Snapshot& snapshot);
Plan enforce(const Plan& plan, const Snapshot& snapshot);

/// So few folders get files of a good size from each task, and a shuffle would leave most tasks
/// idle.
constexpr double kFewFolders = 32;

/// Whether so many bytes fill this many tasks, and so are worth more stages.
inline bool is_large(double bytes, size_t tasks, const Snapshot& snapshot) {
  return snapshot.default_tasks() > 1 &&
         bytes >= static_cast<double>(tasks) * static_cast<double>(snapshot.min_task_bytes);
}

/// The value of each GROUPING() in one set.
std::vector<Expr> groupings_in(const Aggregate& aggregate, const Columns& set);

// In the folders below.
Plan aggregate_below_joins(const Plan& plan, const Snapshot& snapshot);
Plan roll_up_from_finest(const Plan& plan, const Snapshot& snapshot);
Plan append_totals(const Plan& plan, const Snapshot& snapshot);
Plan windows_in_ranges(const Plan& plan, const Snapshot& snapshot);
Plan share_lopsided_windows(const Plan& plan, const Snapshot& snapshot);
Plan split_holistic(const Plan& plan, const Snapshot& snapshot);
Plan select_quantiles(const Plan& plan, const Snapshot& snapshot);
Plan merge_sketches(const Plan& plan, const Snapshot& snapshot);
Plan sort_in_ranges(const Plan& plan, const Snapshot& snapshot);
Plan write_sorted_ranges(const Plan& plan, const Snapshot& snapshot);
Plan write_in_parts(const Plan& plan, const Snapshot& snapshot);
Plan spread_rows(const Plan& plan, const Snapshot& snapshot);
Plan regroup_unions(const Plan& plan, const Snapshot& snapshot);
Plan push_into_unions(const Plan& plan, const Snapshot& snapshot);
Plan bound_date_casts(const Plan& plan, const Snapshot& snapshot);
Plan weigh_pushdown(const Plan& plan, const Snapshot& snapshot);
Plan push_down(const Plan& plan, const Snapshot& snapshot);
Plan send_join_keys(const Plan& plan, const Snapshot& snapshot);
Plan split_source_scans(const Plan& plan, const Snapshot& snapshot);
Plan use_file_layout(const Plan& plan, const Snapshot& snapshot);
Plan stripe_scans(const Plan& plan, const Snapshot& snapshot);

// Two steps of `enforce`, each for one node whose inputs are placed.
Plan translate_repartition(const Plan& node, const Snapshot& snapshot);
/// Where a join or union has inputs that were repartitioned to different counts, the largest stays.
Plan agree_on_partitions(const Plan& node);

}  // namespace scoter
