#pragma once

#include "planner/rules/ranges/ranges.hpp"

namespace scoter {

/// An aggregate of which some functions get a plan of their own. Each table begins with the groups.
class Branches {
 public:
  /// `branches_off` holds only for functions that read one argument. Their FILTER becomes a NULL.
  Branches(const Plan& node, bool (*branches_off)(const Expr&));

  /// Has the groups, and what the functions read.
  const Plan& input() const { return input_; }
  const Columns& groups() const { return whole_.groups; }
  Columns groups_and(const Columns& more) const;
  /// Those that branch off. The argument of each is a column of `input`.
  const std::vector<Expr>& calls() const { return calls_; }
  /// The count of each group's rows, and then the other functions.
  const Plan& rest() const { return rest_; }

  /// All columns of `left`, then those of the row of `right` with the same groups, or NULLs.
  Plan beside(const Plan& left, const Plan& right) const;
  /// Gives the aggregate's columns, from a table of the results of each call.
  Plan join(const std::vector<Plan>& results) const;

 private:
  Aggregate whole_;  // over input_
  std::vector<Expr> calls_;
  Plan input_;
  Plan rest_;
};

/// The node's operator, if it is an aggregate that would bring all rows of a group to one task, and
/// a group may be large.
const Aggregate* with_large_groups(const Plan& node, const Snapshot& snapshot);

/// The same, if it has such a function, and its input is large whatever the estimates say.
const Aggregate* with_surely_large_input(const Plan& node, bool (*has)(const Expr&),
                                         const Snapshot& snapshot);

/// Whether values of a type sort as they compare, and are equal only if they look alike.
bool has_a_plain_order(const LogicalType& type);

size_t argument_of(const Expr& aggregate);

}  // namespace scoter
