#pragma once

#include "session/query_log.hpp"

namespace scoter {

/// What somebody may do. A session keeps those that it began with.
struct Rights {
  enum class Role : uint8_t { read, write, admin };
  using Names = std::set<std::string>;  // in lower case
  using Folders = std::vector<std::string>;

  Role role = Role::write;
  // These only narrow what the server offers.
  std::optional<Names> catalogs;
  std::optional<Folders> folders;
  std::optional<Folders> writable_folders;
  Names writable_sources;

  bool may_use(const std::string& catalog) const {
    return !catalogs || catalogs->contains(duckdb::StringUtil::Lower(catalog));
  }
  bool operator==(const Rights&) const = default;
};

struct User {
  /// Of all who have the server's own token.
  static constexpr const char* kShared = "shared";

  std::string name;
  std::string token;
  Rights rights;
  size_t max_queries = SIZE_MAX;

  Viewer viewer() const { return {name, rights.role == Rights::Role::admin}; }
  /// Whether a session of the one may go on for the other.
  bool is_like(const User& other) const {
    return name == other.name && token == other.token && rights == other.rights;
  }
};

using Users = std::vector<std::shared_ptr<const User>>;

}  // namespace scoter
