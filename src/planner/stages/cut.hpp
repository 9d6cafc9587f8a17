#pragma once

#include "plan/stages.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Sizes the tasks of a plan whose requirements are all met, checks that, and cuts it.
Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot);

/// The stage that gives a recursion whose newest step is `finished`, if there is one.
std::optional<size_t> recursion_after(const Stages& stages, size_t finished);
/// Appends the stages of its next step.
void continue_recursion(Stages& stages, size_t recursion);

}  // namespace scoter
