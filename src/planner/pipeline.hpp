#pragma once

#include "planner/stages/adapted.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Takes the name of each rule that changed the plan, and the plan that it gave.
using RuleObserver = std::function<void(const std::string&, const Plan&)>;

/// Applies and checks each rule that the snapshot doesn't switch off, except the adaptive ones.
Plan apply_rules(const Plan& plan, std::span<const NamedRule> rules, const Snapshot& snapshot,
                 const RuleObserver& observe);

/// Applies and checks those, on a stage's fragment. Null if there are none.
Adaptation adaptive_rules(std::span<const NamedRule> rules, Snapshot snapshot);

}  // namespace scoter
