#pragma once

#include "scoter/task_context.hpp"

namespace scoter {

/// Throws unless the database may reach the location, as it would a file. Gives its secret.
Credentials enter_location(ClientContext& context, const std::string& type,
                           const std::string& location);

}  // namespace scoter
