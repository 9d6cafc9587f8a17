#include "scoter/rules.hpp"

#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

using duckdb::InvalidInputException;
using List = std::vector<NamedRule>;

List::iterator position_of(List& rules, const std::string& name) {
  const auto found = std::ranges::find(rules, name, &NamedRule::name);
  if (found == rules.end()) {
    throw InvalidInputException("There is no rule '%s'. FROM scoter_rules() lists them", name);
  }
  return found;
}

List::iterator position_of_optional(List& rules, const std::string& name) {
  const auto found = position_of(rules, name);
  if (!found->optional) {
    throw InvalidInputException("Right answers need the rule '%s' as it is", name);
  }
  return found;
}

NamedRule checked(std::string name, Rule rule, std::string description) {
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw InvalidInputException(
        "A rule's name takes lower-case letters, digits and underscores, unlike '%s'", name);
  }
  if (!rule) throw InvalidInputException("The rule '%s' has no function", name);
  return {std::move(name), std::move(description), std::move(rule)};
}

void insert(List& rules, List::iterator position, NamedRule rule) {
  if (std::ranges::count(rules, rule.name, &NamedRule::name) > 0) {
    throw InvalidInputException("There is already a rule '%s'", rule.name);
  }
  rules.insert(position, std::move(rule));
}

}  // namespace

// Rules that reshape the plan come first, because the others choose by the distribution that each
// input is going to have.
Rules::Rules()
    : rules_{
          {"inline_single_reader", "Computes a shared input in place if only one operator reads it",
           inline_single_reader},
          {"regroup_unions", "Brings together the inputs of a union that one source has",
           regroup_unions},
          {"weigh_pushdown", "Keeps an aggregate of very many small groups out of its source",
           weigh_pushdown},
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
          {"spread_rows", "Deals out the rows of a file that only one task can read", spread_rows},
          {"aggregate_below_joins",
           "Aggregates a join's large side by its keys first, if they are far fewer",
           aggregate_below_joins},
          {"roll_up_from_finest", "Computes coarser grouping sets from the finest one's groups",
           roll_up_from_finest},
          {"append_totals", "Computes a window over all rows as an aggregate", append_totals},
          {"split_windows", "Gives each PARTITION BY a window operator of its own", split_windows},
          {"windows_in_ranges", "Computes windows without PARTITION BY on ranges of their order",
           windows_in_ranges},
          {"split_holistic", "Computes mode and histogram from counts, and mad from two medians",
           split_holistic},
          {"select_quantiles",
           "Finds exact quantiles by counting, and moves only the values near them",
           select_quantiles},
          {"merge_sketches", "Merges a sketch from each task for approx_quantile and approx_top_k",
           merge_sketches},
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
          {"share_lopsided_windows",
           "Lets several tasks share a window's partition if it turns out large",
           share_lopsided_windows},
          {"broadcast_join", "Sends the small side of a join to every task", broadcast_join},
          {"split_aggregate", "Aggregates each partition first, then merges the states",
           split_aggregate},
          {"split_top_n", "Keeps the top rows of each partition first", split_top_n},
          {"sort_in_ranges", "Gives each task a range of a large sort, so that none merges",
           sort_in_ranges},
          {"split_sort", "Sorts each partition, then merges the sorted runs", split_sort},
          {"split_limit", "Stops each task once it has enough rows for a LIMIT", split_limit},
          {"reduce_in_levels", "Merges the states or top rows of many tasks in levels",
           reduce_in_levels},
          {"shuffle_partitioned_write",
           "Brings the rows of each folder of PARTITION_BY to one task", shuffle_partitioned_write},
          {"write_in_parts", "Lets workers encode the parts of one file", write_in_parts},
          {"write_sorted_ranges", "Writes each range of a sort where it lies", write_sorted_ranges},
          {"shuffle", "Partitions the inputs of joins, aggregates and windows by their keys",
           shuffle_by_keys},
          {"enforce", "Translates repartitions, and places every exchange that is still missing",
           enforce, false},
      } {}

void Rules::insert_before(const std::string& next, std::string name, Rule rule,
                          std::string description) {
  const std::scoped_lock lock(mutex_);
  insert(rules_, position_of(rules_, next),
         checked(std::move(name), std::move(rule), std::move(description)));
}

void Rules::insert_after(const std::string& previous, std::string name, Rule rule,
                         std::string description) {
  const std::scoped_lock lock(mutex_);
  insert(rules_, position_of(rules_, previous) + 1,
         checked(std::move(name), std::move(rule), std::move(description)));
}

void Rules::add_adaptive(std::string name, Rule rule, std::string description) {
  NamedRule own = checked(std::move(name), std::move(rule), std::move(description));
  own.is_adaptive = true;
  const std::scoped_lock lock(mutex_);
  insert(rules_, rules_.end(), std::move(own));
}

void Rules::replace(const std::string& name, Rule rule, std::string description) {
  const std::scoped_lock lock(mutex_);
  NamedRule& old = *position_of_optional(rules_, name);
  NamedRule own = checked(name, std::move(rule), std::move(description));
  own.is_adaptive = old.is_adaptive;
  old = std::move(own);
}

void Rules::remove(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  rules_.erase(position_of_optional(rules_, name));
}

std::vector<NamedRule> Rules::list() const {
  const std::scoped_lock lock(mutex_);
  return rules_;
}

}  // namespace scoter
