#include "sources/files/read/file_cache.hpp"

#include <deque>
#include <duckdb/storage/external_file_cache.hpp>
#include <parquet_reader.hpp>

#include "base/setting.hpp"

namespace scoter {
namespace {

constexpr const char* kTask = "scoter_file_cache";

// Shares of the memory limit. DuckDB spills before it evicts a footer, so they mustn't fill it.
constexpr uint64_t kFooterShare = 4;
constexpr uint64_t kRecordShare = 32;

// About what DuckDB's records of a file, and of one range of its bytes, take from the heap.
constexpr uint64_t kBytesPerFile = 640;
constexpr uint64_t kBytesPerRange = 512;
// A task has seldom more files open, so the ranges of those before them are complete.
constexpr size_t kOpenFiles = 64;

uint64_t memory_of(duckdb::DatabaseInstance& database) {
  return duckdb::BufferManager::GetBufferManager(database).GetMaxMemory();
}

auto record_of(duckdb::DatabaseInstance& database, const std::string& path) {
  using File = duckdb::ExternalFileCache::CachedFile;
  // DuckDB 1.5.1 gives a reference.
  return Cases{[](File& file) { return &file; },
               [](duckdb::shared_ptr<File> file) { return file; }}(
      database.GetExternalFileCache().GetOrCreateCachedFile(path));
}

void drop_bytes(duckdb::DatabaseInstance& database, const std::string& path) {
  const auto cached = record_of(database, path);
  cached->Ranges(cached->lock.GetExclusiveLock()).clear();
}

// DuckDB counts and evicts the bytes that it caches, but keeps its records of them for good. This
// counts those, and drops them past their share: of ranges at once, and of files when no task runs,
// because readers point to them.
class Records final : public duckdb::ObjectCacheEntry {
 public:
  explicit Records(duckdb::DatabaseInstance& database)
      : database_(database),
        counted_(duckdb::MemoryTag::OBJECT_CACHE, database.GetBufferPool(), 0) {}

  static std::string ObjectType() { return "scoter_file_records"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // never evicted

  void begin_task() {
    const std::scoped_lock lock(mutex_);
    ++tasks_;
  }

  void end_task() {
    const std::scoped_lock lock(mutex_);
    if (--tasks_ > 0 || file_bytes_ <= memory_of(database_) / kRecordShare) return;
    for (const bool is_on : {false, true}) database_.GetExternalFileCache().SetEnabled(is_on);
    files_.clear();
    file_bytes_ = range_bytes_ = 0;
    counted_.Resize(0);
  }

  void open(const Split& split) {
    const std::scoped_lock lock(mutex_);
    const auto [file, is_new] = files_.try_emplace(split.path);
    if (is_new) file_bytes_ += kBytesPerFile + (3 * split.path.size());
    if (std::exchange(file->second.version, split.version) != split.version)
      drop_bytes(database_, split.path);
    counted_.Resize(file_bytes_ + range_bytes_);
  }

  // The system caches a disk's bytes as well, and gives that memory back when it is needed.
  void count_ranges(const std::string& path) {
    if (!is_url(path)) drop_bytes(database_, path);
    const std::scoped_lock lock(mutex_);
    const auto cached = record_of(database_, path);
    const uint64_t bytes = cached->Ranges(cached->lock.GetSharedLock()).size() * kBytesPerRange;
    range_bytes_ += bytes - std::exchange(files_[path].range_bytes, bytes);
    if (range_bytes_ > memory_of(database_) / kRecordShare) {
      for (auto& [name, file] : files_) {
        if (std::exchange(file.range_bytes, 0) > 0) drop_bytes(database_, name);
      }
      range_bytes_ = 0;
    }
    counted_.Resize(file_bytes_ + range_bytes_);
  }

 private:
  struct File {
    FileVersion version;
    uint64_t range_bytes = 0;
  };

  duckdb::DatabaseInstance& database_;
  std::mutex mutex_;
  size_t tasks_ = 0;
  std::map<std::string, File> files_;
  uint64_t file_bytes_ = 0;
  uint64_t range_bytes_ = 0;
  duckdb::TempBufferPoolReservation counted_;
};

class TaskFiles final : public duckdb::ClientContextState {
 public:
  TaskFiles(ClientContext& context, bool with_footers)
      : keeps_footers(with_footers),
        database_(context.db),
        records_(database_->GetObjectCache().GetOrCreate<Records>(Records::ObjectType(),
                                                                  std::ref(*database_))) {
    records_->begin_task();
  }
  TaskFiles(const TaskFiles&) = delete;
  TaskFiles& operator=(const TaskFiles&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the records that it looks up are there already
  ~TaskFiles() override {
    for (const auto& path : uncounted_) records_->count_ranges(path);
    records_->end_task();
  }

  void open(const Split& split) {
    records_->open(split);
    const std::scoped_lock lock(mutex_);
    uncounted_.push_back(split.path);
    if (uncounted_.size() <= kOpenFiles) return;
    records_->count_ranges(uncounted_.front());
    uncounted_.pop_front();
  }

  const bool keeps_footers;

 private:
  duckdb::shared_ptr<duckdb::DatabaseInstance> database_;
  duckdb::shared_ptr<Records> records_;
  std::mutex mutex_;
  std::deque<std::string> uncounted_;
};

uint64_t bytes_of(const duckdb::ParquetFileMetadataCache& footer) {
  constexpr uint64_t kListsOfChunk = 192;  // its path, encodings and their counts
  const auto& parsed = *footer.metadata;
  const uint64_t chunks = parsed.schema.size() * parsed.row_groups.size();
  return footer.GetEstimatedCacheMemory().GetIndex() +
         (chunks * (sizeof(duckdb_parquet::ColumnChunk) + kListsOfChunk));
}

std::string key_of(const Split& split) { return "scoter footer " + split.path; }

}  // namespace

// A parsed footer depends on one setting, so only those under its default are kept.
bool may_keep_footers(ClientContext& context) {
  return setting_text(context, "enable_geoparquet_conversion") == "true";
}

void use_file_cache(ClientContext& context, bool keeps_footers) {
  context.registered_state->Insert(kTask, duckdb::make_shared_ptr<TaskFiles>(
                                              context, keeps_footers && may_keep_footers(context)));
}

bool keeps_footers(ClientContext& context) {
  const auto task = context.registered_state->Get<TaskFiles>(kTask);
  return task && task->keeps_footers;
}

// The head keeps no versions. A store's tags tell them apart, and a disk is cheap to read again.
void drop_stale_bytes(ClientContext& context, const Split& split) {
  if (const auto task = context.registered_state->Get<TaskFiles>(kTask)) {
    task->open(split);
  } else if (split.version.tag.empty()) {
    context.db->GetObjectCache().Delete(split.path);
    drop_bytes(*context.db, split.path);
  }
}

duckdb::shared_ptr<CachedFooter> cached_footer(ClientContext& context, const Split& split) {
  auto entry = context.db->GetObjectCache().Get<CachedFooter>(key_of(split));
  return entry && entry->version == split.version ? entry : nullptr;
}

void cache_footer(ClientContext& context, const Split& split, Footer footer) {
  auto entry = duckdb::make_shared_ptr<CachedFooter>();
  entry->version = split.version;
  entry->bytes = bytes_of(*footer) + kBytesPerFile + (2 * split.path.size());
  entry->footer = std::move(footer);
  const uint64_t room = memory_of(*context.db) / kFooterShare;
  if (entry->bytes > room) return;
  auto& cache = context.db->GetObjectCache();
  cache.Put(key_of(split), std::move(entry));
  if (const uint64_t used = cache.GetCurrentMemory(); used > room)
    cache.EvictToReduceMemory(used - room);
}

duckdb::shared_ptr<duckdb::ParquetReader> open_footer(ClientContext& head, const Split& split,
                                                      const duckdb::OpenFileInfo& file,
                                                      const duckdb::ParquetOptions& options) {
  const bool keeps = may_keep_footers(head) && split.known != Split::Known::nothing;
  if (const auto known = keeps ? cached_footer(head, split) : nullptr) {
    auto reader =
        duckdb::make_shared_ptr<duckdb::ParquetReader>(head, file, options, known->footer);
    if (known->footer->IsValid(reader->GetHandle())) return reader;
  }
  auto reader = duckdb::make_shared_ptr<duckdb::ParquetReader>(head, file, options);
  if (keeps) cache_footer(head, split, reader->metadata);
  return reader;
}

}  // namespace scoter
