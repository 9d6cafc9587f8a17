#include "planner/pipeline.hpp"

#include "plan/checks.hpp"

namespace scoter {
namespace {

// Pins can contradict each other only once all stages are known, and the error needs their rules.
Plan sign_pins(const Plan& plan, const std::string& rule) {
  return transform_up(plan, [&](const Plan& node) -> Plan {
    const auto* exchange = node->as<Exchange>();
    if (!exchange || !exchange->pinned_by.empty()) return node;
    if (!exchange->tasks.input && !exchange->tasks.output) return node;
    auto copy = std::make_shared<Node>(*node);
    std::get<Exchange>(copy->op).pinned_by = rule;
    return copy;
  });
}

}  // namespace

Plan apply_rules(Plan plan, std::span<const NamedRule> rules, const Snapshot& snapshot,
                 const RuleObserver& observe) {
  for (const NamedRule& rule : rules) {
    if (rule.optional && snapshot.disabled_rules.contains(rule.name)) continue;
    try {
      const Plan rewritten = at_node(plan, [&] { return rule.apply(plan, snapshot); });
      if (rewritten == plan) continue;
      check_rewritten(plan, rewritten);
      plan = sign_pins(rewritten, rule.name);
    } catch (const PlanFault& fault) {
      throw duckdb::InvalidInputException("The rule '%s' failed %s", rule.name, fault.what());
    }
    observe(rule.name, plan);
  }
  return plan;
}

}  // namespace scoter
