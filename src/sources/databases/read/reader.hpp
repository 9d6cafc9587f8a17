#pragma once

#include "sources/databases/read/remote.hpp"

namespace scoter {

using Deliver = std::function<void(std::unique_ptr<DataChunk>)>;

/// Hands over all rows of a statement, or throws. If the source rejects it before the first rows,
/// they come from its simpler plan.
void read_remote(ClientContext& context, const RemoteQuery& query,
                 const std::function<bool()>& is_cancelled, const Deliver& deliver);

}  // namespace scoter
