#pragma once

#include "scoter/rules.hpp"

namespace scoter {

/// Takes the name of each rule that changed the plan, and the plan that it gave.
using RuleObserver = std::function<void(const std::string&, const Plan&)>;

/// Applies and checks each rule that the snapshot doesn't switch off.
Plan apply_rules(Plan plan, std::span<const NamedRule> rules, const Snapshot& snapshot,
                 const RuleObserver& observe);

}  // namespace scoter
