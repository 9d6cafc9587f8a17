#pragma once

#include <duckdb/storage/object_cache.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// The files of the plug-ins that a database has loaded, in order. Any thread may use it.
class DatabasePlugins final : public duckdb::ObjectCacheEntry {
 public:
  static duckdb::shared_ptr<DatabasePlugins> of(duckdb::DatabaseInstance& database) {
    return database.GetObjectCache().GetOrCreate<DatabasePlugins>(ObjectType());
  }

  std::vector<std::string> paths() const {
    const std::scoped_lock lock(mutex_);
    return paths_;
  }

  /// Adds a file that is new, unless `load` throws. That gets the earlier ones.
  void add(const std::string& path,
           const std::function<void(const std::vector<std::string>&)>& load) {
    const std::scoped_lock one_at_a_time(loading_);
    const auto earlier = paths();
    if (std::ranges::count(earlier, path) > 0) return;
    load(earlier);
    const std::scoped_lock lock(mutex_);
    paths_.push_back(path);
  }

  static std::string ObjectType() { return "scoter_plugins"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // never evicted

 private:
  std::mutex loading_;
  mutable std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace scoter
