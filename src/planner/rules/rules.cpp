#include "scoter/rules.hpp"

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
    throw InvalidInputException("Right answers need the rule '%s', as it is and in the last place",
                                name);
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

void Rules::insert_before(const std::string& next, std::string name, Rule rule,
                          std::string description) {
  const std::scoped_lock lock(mutex_);
  insert(rules_, position_of(rules_, next),
         checked(std::move(name), std::move(rule), std::move(description)));
}

void Rules::insert_after(const std::string& previous, std::string name, Rule rule,
                         std::string description) {
  const std::scoped_lock lock(mutex_);
  insert(rules_, position_of_optional(rules_, previous) + 1,
         checked(std::move(name), std::move(rule), std::move(description)));
}

void Rules::replace(const std::string& name, Rule rule, std::string description) {
  const std::scoped_lock lock(mutex_);
  *position_of_optional(rules_, name) = checked(name, std::move(rule), std::move(description));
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
