#pragma once

#include "scoter/server.hpp"
#include "server/file_access.hpp"
#include "server/user.hpp"

namespace scoter {

/// The users of a server, and the limits that their connections get. Any thread may use it.
class Accounts {
 public:
  /// After the init script. `files` is null for a server that confines nobody. Throws as `reload`.
  Accounts(ClientContext& context, ServerOptions options, std::shared_ptr<const FileAccess> files);

  /// Null if the token is nobody's.
  std::shared_ptr<const User> find(std::string_view token) const;
  /// Whether the user is still there, with the same token and rights.
  bool has(const User& user) const;
  Users all() const;
  /// Reads the file again. Throws, and changes nothing, if it is wrong or names what isn't there.
  void reload();

  /// Holds a new connection to the rights of a user.
  void restrict(ClientContext& context, const std::shared_ptr<const User>& user) const;

 private:
  void check(const User& user) const;

  duckdb::DatabaseInstance& database_;
  const ServerOptions options_;
  const std::shared_ptr<const FileAccess> files_;
  Rights::Names sources_;
  /// The stand-ins for the attached databases, by their names.
  std::map<std::string, duckdb::shared_ptr<duckdb::AttachedDatabase>> barred_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const User>> by_digest_;  // of their tokens
};

}  // namespace scoter
