#include "scan/file_cache.hpp"

#include <duckdb/storage/external_file_cache.hpp>
#include <duckdb/storage/object_cache.hpp>

namespace scoter {
namespace {

struct CachedVersions final : duckdb::ObjectCacheEntry {
  static std::string ObjectType() { return "scoter_cached_versions"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // never evicted

  std::mutex mutex;
  std::map<std::string, FileVersion> by_path;
};

}  // namespace

void drop_stale_bytes(ClientContext& context, const Split& split) {
  const auto versions =
      context.db->GetObjectCache().GetOrCreate<CachedVersions>(CachedVersions::ObjectType());
  const std::scoped_lock lock(versions->mutex);
  if (std::exchange(versions->by_path[split.path], split.version) == split.version) return;
  auto& cached = duckdb::ExternalFileCache::Get(context).GetOrCreateCachedFile(split.path);
  cached.Ranges(cached.lock.GetExclusiveLock()).clear();
}

}  // namespace scoter
