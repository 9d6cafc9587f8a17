// The built-in rules that know sources, one to a file.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

Plan regroup_unions(const Plan& plan, const Snapshot& snapshot);
Plan push_into_unions(const Plan& plan, const Snapshot& snapshot);
Plan bound_date_casts(const Plan& plan, const Snapshot& snapshot);
Plan push_down(const Plan& plan, const Snapshot& snapshot);
Plan send_join_keys(const Plan& plan, const Snapshot& snapshot);
Plan split_source_scans(const Plan& plan, const Snapshot& snapshot);

}  // namespace scoter
