// Finds the workers that come, or come back, while a query runs.
#pragma once

#include "cluster/membership/discovery.hpp"

namespace scoter {

using LookUp = BackgroundCall<std::vector<Address>>;

/// Starts to find one address for each machine that has this name.
std::unique_ptr<LookUp> look_up(const Address& name);

/// The value for Cluster::look_again, where the workers are listed or have a name.
std::function<std::vector<Member>()> look_out(const WorkerSpec& spec, const Cluster& cluster);

}  // namespace scoter
