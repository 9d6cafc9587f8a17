#pragma once

#include "server/file_access.hpp"
#include "server/user.hpp"

namespace scoter {

/// Checks each statement of a connection that acts for a user, once it is bound.
void enforce_rights(duckdb::DatabaseInstance& database);

/// `files` is null if the user reaches all that the server offers.
void act_for(ClientContext& context, std::shared_ptr<const User> user,
             std::shared_ptr<const FileAccess> files);

}  // namespace scoter
