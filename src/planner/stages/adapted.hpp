#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// The exchange that a Read stands for.
using ExchangeOf = std::function<Exchange(const Read&)>;

/// Throws a PlanFault unless one fragment can take the place of another while their query runs.
void check_adapted(const Plan& before, const Plan& after, const ExchangeOf& exchange_of);

/// Gives a stage's fragment as the adaptive rules want it.
using Adaptation = std::function<Plan(const Plan&, const ExchangeOf&)>;

}  // namespace scoter
