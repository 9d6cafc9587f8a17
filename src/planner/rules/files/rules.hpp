// The built-in rules that know files, one to a file.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

Plan use_file_layout(const Plan& plan, const Snapshot& snapshot);
Plan stripe_scans(const Plan& plan, const Snapshot& snapshot);

}  // namespace scoter
