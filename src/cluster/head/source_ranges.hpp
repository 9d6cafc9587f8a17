#pragma once

#include "cluster/protocol/worker.hpp"
#include "sources/databases/read/remote.hpp"

namespace scoter {

/// Reads on the head a range that a worker can't, and hands its pages to that worker as one more
/// input of `order`. They are freed with the attempt's own.
void bring_range(ClientContext& head, const Read& read, const RemoteQuery& query, TaskOrder& order,
                 const std::string& worker, Lease& lease, const Condition& is_cancelled);

}  // namespace scoter
