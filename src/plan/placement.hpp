// What each operator requires of its inputs' distributions, and which one it gives in turn.
#pragma once

#include "plan/plan.hpp"

namespace scoter {

struct Placement {
  /// For each input, the exchange that it needs before the operator gives the right answer.
  std::vector<std::optional<Exchange>> missing;
  Distribution output;
  /// Set if no further exchange can make the operator right.
  std::string problem;

  bool is_met() const;
};

Placement place(const Node& node);

/// `node` over those of its missing exchanges that `wanted` accepts.
Plan add_missing_exchanges(const Plan& node, const std::function<bool(const Exchange&)>& wanted);

/// Whether every task may see all rows of this side: 0 is the left, 1 the right.
bool can_broadcast(const Join& join, size_t side);

/// The conditions on which the two sides may be partitioned.
std::vector<Join::Condition> hash_conditions(const Join& join);

/// The input columns that are in every grouping set.
Columns groups_in_every_set(const Aggregate& aggregate);

}  // namespace scoter
