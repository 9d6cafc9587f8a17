#include "sources/files/read/consistent_reads.hpp"

#include <duckdb/common/opener_file_system.hpp>
#include <duckdb/main/client_data.hpp>

#include "base/text.hpp"
#include "base/timeout.hpp"
#include "sources/files/commit/record.hpp"
#include "sources/files/commit/s3_client.hpp"
#include "sources/files/read/consistent_listing.hpp"

namespace scoter {
namespace {

using duckdb::FileOpener;
using duckdb::MultiFileList;
using duckdb::OpenFileInfo;

Batches batches_of(const MultiFileList& list, bool shows_hidden) {
  Batches batches;
  duckdb::MultiFileListScanData scan;
  list.InitializeScan(scan);
  for (OpenFileInfo file; list.Scan(scan, file);) {
    ListedFiles batch;
    scan.scan_type = duckdb::MultiFileListScanType::FETCH_IF_AVAILABLE;
    for (bool has_file = true; has_file; has_file = list.Scan(scan, file)) {
      if (shows_hidden || !is_hidden(file.path)) batch.push_back(file);
    }
    scan.scan_type = duckdb::MultiFileListScanType::ALWAYS_FETCH;
    if (!batch.empty()) batches.push_back(std::move(batch));
  }
  return batches;
}

class Replay final : public duckdb::LazyMultiFileList {
 public:
  explicit Replay(Batches batches) : LazyMultiFileList(nullptr), batches_(std::move(batches)) {}

 protected:
  bool ExpandNextPath() const override {
    if (next_ == batches_.size()) return false;
    std::ranges::move(batches_[next_++], std::back_inserter(expanded_files));
    return true;
  }

 private:
  mutable Batches batches_;
  mutable size_t next_ = 0;
};

class Reading final : public duckdb::ClientContextState {
 public:
  static Reading& of(ClientContext& context) {
    return *context.registered_state->GetOrCreate<Reading>("scoter_reading");
  }

  // Only on the connection's own thread.
  void install(ClientContext& context);

  void QueryBegin(ClientContext& context) override { install(context); }
  using ClientContextState::QueryEnd;
  void QueryEnd() override { release(); }
  // Binding alone has a transaction, but no query.
  void TransactionCommit(duckdb::MetaTransaction&, ClientContext&) override { release(); }
  using ClientContextState::TransactionRollback;
  void TransactionRollback(duckdb::MetaTransaction&, ClientContext&) override { release(); }

  void release() {
    const std::scoped_lock lock(mutex);
    pins.release();
  }

  std::mutex mutex;
  Pins pins;

 private:
  bool is_installed_ = false;
};

class WholeFolders final : public duckdb::OpenerFileSystem {
 public:
  WholeFolders(ClientContext& context, duckdb::unique_ptr<FileSystem> replaced)
      : context_(context), replaced_(std::move(replaced)) {}

  FileSystem& GetFileSystem() const override { return *context_.db->config.file_system; }
  duckdb::optional_ptr<FileOpener> GetOpener() const override {
    return duckdb::ClientData::Get(context_).file_opener.get();
  }

 protected:
  duckdb::unique_ptr<MultiFileList> GlobFilesExtended(
      const std::string& pattern, const duckdb::FileGlobInput& input,
      duckdb::optional_ptr<FileOpener> opener) override {
    VerifyCanAccessFile(pattern);
    const auto own = [&] { return OpenerFileSystem::GlobFilesExtended(pattern, input, opener); };
    const List list = [&] { return batches_of(*own(), is_hidden(pattern)); };
    if (pattern.empty() || IsDisabledForPath(pattern)) return own();
    const bool is_in_s3 = S3Client::serves(context_, pattern);
    if (!is_in_s3 && is_url(ExpandPath(pattern))) return own();
    Batches batches;
    within_timeout(context_, [&] {
      auto& reading = Reading::of(context_);
      const std::scoped_lock lock(reading.mutex);
      batches = is_in_s3 ? list_whole_in_s3(context_, pattern, list)
                         : list_whole_on_disk(context_, reading.pins, pattern, list);
    });
    return make_uniq<Replay>(std::move(batches));
  }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(
      const OpenFileInfo& file, duckdb::FileOpenFlags flags,
      duckdb::optional_ptr<FileOpener> opener) override {
    duckdb::unique_ptr<duckdb::FileHandle> handle;
    try {
      handle = OpenerFileSystem::OpenFileExtended(file, flags, opener);
    } catch (const duckdb::IOException&) {
      require_as_listed(file);
      throw;
    }
    require_as_listed(file);  // afterwards, or it could change in between
    return handle;
  }

 private:
  ClientContext& context_;
  duckdb::unique_ptr<FileSystem> replaced_;  // which others may still refer to
};

void Reading::install(ClientContext& context) {
  if (std::exchange(is_installed_, true)) return;
  auto& files = duckdb::ClientData::Get(context).client_file_system;
  files = make_uniq<WholeFolders>(context, std::move(files));
}

}  // namespace

void guard_folders(ClientContext& context, bool is_new) {
  auto& reading = Reading::of(context);
  if (is_new) reading.install(context);
}

void require_as_listed(const OpenFileInfo& file) {
  if (is_as_listed(file)) return;
  throw duckdb::IOException(
      "The file \"%s\" was replaced or removed while the query ran. Run the query again",
      file.path);
}

bool adopt_listing(ClientContext& context, const ListedFiles& files) {
  if (files.empty() || is_url(files[0].path)) return true;
  auto& reading = Reading::of(context);
  const std::scoped_lock lock(reading.mutex);
  reading.pins.enter(context, folders_around(context, files[0].path));
  return std::ranges::all_of(files, is_as_listed);
}

void stop_reading(ClientContext& context) { Reading::of(context).release(); }

}  // namespace scoter
