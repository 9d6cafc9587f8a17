#pragma once

#include "plan/stages.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Sizes the tasks of a plan whose requirements are all met, checks that, and cuts it.
Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot);

}  // namespace scoter
