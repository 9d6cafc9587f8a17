#pragma once

#include "plan/plan.hpp"
#include "plan/snapshot.hpp"

namespace scoter {

struct Rule {
  std::string_view name;
  std::string_view description;
  Plan (*apply)(const Plan&, const Snapshot&);
  bool optional = true;  // switching it off can slow a query, but never changes its answer
};

/// The planner's rules, in order.
std::span<const Rule> rules();

/// Applies each rule that the snapshot doesn't switch off.
Plan apply_rules(Plan plan, const Snapshot& snapshot);

}  // namespace scoter
