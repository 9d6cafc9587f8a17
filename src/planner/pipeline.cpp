#include "planner/pipeline.hpp"

#include "plan/checks.hpp"
#include "planner/stages/pins.hpp"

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

bool is_on(const NamedRule& rule, const Snapshot& snapshot) {
  return !rule.optional || !snapshot.disabled_rules.contains(rule.name);
}

Plan apply_rule(const NamedRule& rule, const Plan& plan, Snapshot& snapshot,
                const std::function<void(const Plan&, const Plan&)>& check) try {
  snapshot.rule = rule.name;
  Plan rewritten = at_node(plan, [&] { return rule.apply(plan, snapshot); });
  if (rewritten != plan) check(plan, rewritten);
  return rewritten;
} catch (const PlanFault& fault) {
  throw duckdb::InvalidInputException("The rule '%s' failed %s", rule.name, fault.what());
}

// The plan after each rule that changed it, from the one that was given.
using Versions = std::vector<std::pair<std::string, Plan>>;

Versions versions_of(const Plan& plan, std::span<const NamedRule> rules, Snapshot snapshot) {
  Versions versions{{"", plan}};
  const auto changes = [&](const NamedRule& rule) {
    const Plan rewritten = apply_rule(rule, versions.back().second, snapshot, check_rewritten);
    if (rewritten == versions.back().second) return false;
    versions.emplace_back(rule.name, sign_pins(rewritten, rule.name));
    return true;
  };
  const NamedRule* enforcer = nullptr;  // once it has run
  for (const NamedRule& rule : rules) {
    if (rule.is_adaptive || !is_on(rule, snapshot)) continue;
    if (changes(rule) && enforcer) changes(*enforcer);
    if (!rule.optional) enforcer = &rule;
  }
  return versions;
}

}  // namespace

Plan apply_rules(const Plan& plan, std::span<const NamedRule> rules, const Snapshot& snapshot,
                 const RuleObserver& observe) {
  Versions versions = versions_of(plan, rules, snapshot);
  if (const size_t tasks = pin_over_fewer_ranges(versions.back().second, snapshot)) {
    Snapshot again = snapshot;
    again.pinned_ranges = tasks;
    versions = versions_of(plan, rules, std::move(again));
  }
  for (const auto& [rule, changed] : versions | std::views::drop(1)) observe(rule, changed);
  return fill_pinned_stages(versions.back().second, snapshot);
}

Adaptation adaptive_rules(std::span<const NamedRule> rules, Snapshot snapshot) {
  std::vector<NamedRule> own;
  std::ranges::copy_if(rules, std::back_inserter(own), [&](const NamedRule& rule) {
    return rule.is_adaptive && is_on(rule, snapshot);
  });
  if (own.empty()) return nullptr;
  snapshot.context = nullptr;
  return [own = std::move(own), snapshot = std::move(snapshot)](const Plan& fragment,
                                                                const ExchangeOf& exchange_of) {
    const auto check = [&](const Plan& before, const Plan& after) {
      check_adapted(before, after, exchange_of);
    };
    Snapshot named = snapshot;
    Plan plan = fragment;
    for (const NamedRule& rule : own) plan = apply_rule(rule, plan, named, check);
    return plan;
  };
}

}  // namespace scoter
