#include "sources/files/read/opening_ahead.hpp"

#include <duckdb/storage/caching_file_system.hpp>

#include "base/parallel_for.hpp"
#include "sources/files/read/file_cache.hpp"

namespace scoter {
namespace {

constexpr const char* kAllowed = "scoter_opens_ahead";
// Such a file comes whole in about the time that a second request would wait.
constexpr uint64_t kSmallFileBytes = uint64_t{1} << 20U;
// The share of a worker's memory that one scan's waiting readers may hold.
constexpr uint64_t kMemoryShare = 8;

}  // namespace

void allow_opening_ahead(ClientContext& context) {
  context.registered_state->GetOrCreate<duckdb::ClientContextState>(kAllowed);
}

size_t OpeningAhead::most_at_once(ClientContext& context) const {
  const uint64_t memory = duckdb::BufferManager::GetBufferManager(context).GetMaxMemory();
  const uint64_t each = std::max(format_.buffer_bytes, kSmallFileBytes);
  return std::min<size_t>({kRequestsAtOnce, memory / kMemoryShare / each, 2 + used_});
}

void OpeningAhead::fill_cache(ClientContext& context, const Split& split) const {
  if (format_.buffer_bytes > 0 || split.version.bytes == 0 || split.version.bytes > kSmallFileBytes)
    return;
  auto files = duckdb::CachingFileSystem::Get(context);
  duckdb::data_ptr_t bytes = nullptr;
  naming_the_file(split.path, [&] {
    const auto file =
        files.OpenFile(planned_file(context, split), duckdb::FileFlags::FILE_FLAGS_READ);
    // The split's size may be an estimate.
    if (file->GetFileSize() <= kSmallFileBytes) file->Read(bytes, file->GetFileSize(), 0);
  });
}

OpeningAhead::OpenFile OpeningAhead::take(ClientContext& context, size_t split,
                                          const std::function<OpenFile(const Split&)>& open) {
  const bool opens_ahead = splits_.size() > 1 && is_url(splits_[split].path) &&
                           context.registered_state->Get<duckdb::ClientContextState>(kAllowed);
  const auto open_one = [&](size_t own) {
    drop_stale_bytes(context, splits_[own]);
    if (opens_ahead) fill_cache(context, splits_[own]);
    return open(splits_[own]);
  };
  if (!opens_ahead) return open_one(split);

  std::vector<std::packaged_task<OpenFile()>> batch;
  std::unique_lock lock(mutex_);
  if (opened_.contains(split)) {
    ++used_;
  } else {
    const size_t end = std::min(splits_.size(), split + std::max<size_t>(most_at_once(context), 1));
    for (size_t own = split; own < end; ++own) {
      if (own != split && is_claimed_[own]) continue;
      is_claimed_[own] = true;
      opened_[own] = batch.emplace_back([&open_one, own] { return open_one(own); }).get_future();
    }
  }
  auto wanted = std::move(opened_.extract(split).mapped());
  lock.unlock();
  parallel_for(batch.size(), [&](size_t i) { batch[i](); });
  return wanted.get();
}

}  // namespace scoter
