#pragma once

#include "server/file_access.hpp"
#include "server/user.hpp"

namespace scoter {

/// Checks each statement of a connection that acts for a user, once it is bound.
void enforce_rights(duckdb::DatabaseInstance& database);

/// `files` is null if the user reaches all that the server offers.
void act_for(ClientContext& context, std::shared_ptr<const User> user,
             std::shared_ptr<const FileAccess> files);
/// Null for a connection of the server's own, or of an extension.
std::shared_ptr<const User> user_of(ClientContext& context);

[[noreturn]] void deny(const User& user, const std::string& what);
/// Throws unless the user may change that source.
void require_source(const User& user, const std::string& source, const char* action);

}  // namespace scoter
