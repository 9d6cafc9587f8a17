// Lends the head's credentials for S3, HTTP and plug-ins to the tasks of one query.
#pragma once

#include "base/secrets.hpp"
#include "cluster/protocol/environment.hpp"
#include "plan/stages.hpp"

namespace scoter {

/// What one attempt may use to reach its URLs.
struct StorageAccess {
  std::vector<Environment::Setting> settings;
  std::vector<std::string> secrets;  // serialized
};

/// The head's settings and secrets for the URLs of a query, and none beyond those.
class StorageCredentials {
 public:
  StorageCredentials(ClientContext& head, const Stages& stages);

  bool are_needed_by(const std::set<size_t>& stages) const {
    return std::ranges::any_of(stages, [&](size_t stage) { return secrets_.contains(stage); });
  }
  /// Looks the secrets up again, so that a long query gets those that were renewed meanwhile.
  StorageAccess for_attempt(const std::set<size_t>& stages) const;

 private:
  struct Secret {
    std::string name;
    std::string storage;
    std::string serialized;
    bool may_renew = false;  // not one of the query's own open transaction
  };

  std::optional<std::string> committed(const Secret& secret) const;

  duckdb::DatabaseInstance& database_;
  std::vector<Environment::Setting> settings_;
  std::map<size_t, std::vector<Secret>> secrets_;  // for each stage with URLs
};

/// Makes a worker's database look for secrets on each connection too.
void accept_storage_access(duckdb::DatabaseInstance& worker);

/// Gives the access to this connection alone, for as long as it lives.
void grant(ClientContext& task, const StorageAccess& access);

}  // namespace scoter
