#include "federation/rules.hpp"
#include "rules/built_in.hpp"
#include "scan/rules.hpp"

namespace scoter {

// Rules that reshape the plan come first, because the others choose by the distribution that each
// input is going to have.
Rules::Rules()
    : rules_{
          {"inline_single_reader", "Computes a shared input in place if only one operator reads it",
           inline_single_reader},
          {"regroup_unions", "Brings together the inputs of a union that one source has",
           regroup_unions},
          {"push_into_unions",
           "Lets each source of a union aggregate its rows, or keep the top ones",
           push_into_unions},
          {"bound_date_casts",
           "Adds the range of timestamps that a condition on their date implies", bound_date_casts},
          {"push_down",
           "Sends each largest subtree that a source computes exactly as one statement", push_down},
          {"send_join_keys", "Asks a source only for the keys of a join's small side",
           send_join_keys},
          {"split_source_scans", "Lets workers read a large table of PostgreSQL in ranges",
           split_source_scans},
          {"drop_stacked_repartition", "Drops a repartition directly under another",
           drop_stacked_repartition},
          {"interleave_union", "Runs UNION ALL in every task where its order can't be seen",
           interleave_union},
          {"split_windows", "Gives each PARTITION BY a window operator of its own", split_windows},
          {"split_full_join", "Runs a full join without equal keys as a left and a right join",
           split_full_join},
          {"split_grouping_sets",
           "Aggregates each grouping set by itself if states can't be merged", split_grouping_sets},
          {"split_distinct",
           "Removes the duplicates for DISTINCT aggregates in a step of their own", split_distinct},
          {"use_file_layout",
           "Scans ranges of a key by which the files already lie, in place of a shuffle",
           use_file_layout},
          {"stripe_scans", "Lets tasks take row groups in turn where their order can't be seen",
           stripe_scans},
          {"broadcast_join", "Sends the small side of a join to every task", broadcast_join},
          {"split_aggregate", "Aggregates each partition first, then merges the states",
           split_aggregate},
          {"split_top_n", "Keeps the top rows of each partition first", split_top_n},
          {"split_sort", "Sorts each partition, then merges the sorted runs", split_sort},
          {"split_limit", "Stops each task once it has enough rows for a LIMIT", split_limit},
          {"reduce_in_levels", "Merges the states or top rows of many tasks in levels",
           reduce_in_levels},
          {"shuffle_partitioned_write",
           "Brings the rows of each folder of PARTITION_BY to one task", shuffle_partitioned_write},
          {"shuffle", "Partitions the inputs of joins, aggregates and windows by their keys",
           shuffle_by_keys},
          {"enforce", "Translates repartitions, and places every exchange that is still missing",
           enforce, false},
      } {}

}  // namespace scoter
