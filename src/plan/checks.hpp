// Catches the mistakes of a rule before they can change an answer.
#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// What went wrong at which node. The pipeline adds the rule.
class PlanFault : public std::runtime_error {
 public:
  PlanFault(const Node& node, const std::string& problem);
};

/// Runs a rule's code, and throws whatever that throws as a fault at `node`.
Plan at_node(const Plan& node, const std::function<Plan()>& rewrite);

void check_columns_exist(const Node& node);
void check_same_columns(const Plan& before, const Plan& after);
/// Checks everything that can be told from the plan that a rule took and the one that it gave.
void check_rewritten(const Plan& before, const Plan& after);

}  // namespace scoter
