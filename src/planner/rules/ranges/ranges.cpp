#include "planner/rules/ranges/ranges.hpp"

namespace scoter {

bool is_large_in_any_case(const Node& input, const Snapshot& snapshot) {
  constexpr double kUsuallyLargeBytes = 32e6;
  return is_large(input.bytes(), kLeastRangedTasks, snapshot) &&
         (snapshot.min_task_bytes > 0 || input.bytes() >= kUsuallyLargeBytes);
}

// Of two workers, the one with most rows still has less than twice its share.
bool may_be_lopsided(const Node& input, const Snapshot& snapshot) {
  return snapshot.worker_count > 2 && is_large_in_any_case(input, snapshot);
}

Plan scratch(Plan input, Columns keys) {
  return make_node(Shared{.is_scratch = true, .keys = std::move(keys)}, {std::move(input)});
}

Plan in_ranges(const AssignRanges& ranges, Plan kept, Tasks tasks) {
  const size_t range = kept->types.size();
  Recode by_number{.from = LogicalTypeId::INTEGER, .to = LogicalTypeId::INTEGER};
  for (int32_t first = 1; std::cmp_less(first, ranges.count); ++first)
    by_number.bounds.push_back(Value::INTEGER(first));
  return make_node(Exchange{.kind = Exchange::Kind::shuffle,
                            .keys = {range},
                            .recodings = {{by_number}},
                            .tasks = tasks},
                   {make_node(ranges, {std::move(kept)})});
}

}  // namespace scoter
