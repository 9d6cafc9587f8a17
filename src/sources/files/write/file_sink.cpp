#include "sources/files/write/file_sink.hpp"

#include <duckdb/common/crypto/md5.hpp>

#include "sources/files/commit/disk_folder.hpp"
#include "sources/files/commit/disk_lock.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

using Returns = duckdb::CopyFunctionReturnType;

// The staging folder of one file.
class FileStaging {
 public:
  void take(ClientContext& context, const std::string& path) {
    poll_until(context, disk::kLongestPause, [&] {
      lock_ = DiskLock::try_take(staging_for_file(path), S_IRWXU);
      if (!lock_ && !disk::status_of(disk::parent_of(path) + "/")) disk::fail("write", path);
      return lock_.has_value();
    });
    if (lock_) lock_->clear();
  }

  void release() noexcept try {
    if (auto lock = std::exchange(lock_, std::nullopt)) std::move(*lock).release();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next write clears it
  }

 private:
  std::optional<DiskLock> lock_;
};

class FileSink final : public Sink {
 public:
  explicit FileSink(FileWrite write) : write_(std::move(write)) {}

  void begin(ClientContext& context) override { staging_.take(context, write_.path); }

  void prepare(ClientContext&, const std::vector<Row>&) override {
    is_written_ = write_.writes_empty_file || disk::status_of(write_.staged);
    if (is_written_ && disk::status_of(write_.path)) {
      disk::copy_access(write_.path, write_.staged, /*is_successor=*/true);
      disk::flush({write_.staged});
    }
  }

  std::vector<Row> result(const std::vector<Row>& fragments) const override {
    auto rows = fragments;
    for (Row& row : rows) {
      if (write_.returns == Returns::WRITTEN_FILE_STATISTICS) row[0] = write_.given;
      if (write_.returns == Returns::CHANGED_ROWS_AND_FILE_LIST && is_written_)
        row[1] = Value::LIST(LogicalTypeId::VARCHAR, {write_.given});
    }
    return rows;
  }

  void commit(ClientContext& context) override {
    obey_interrupt(context);
    if (is_written_) disk::move(write_.staged, write_.path);
  }

  void end() noexcept override { staging_.release(); }

 private:
  FileWrite write_;
  FileStaging staging_;
  bool is_written_ = false;
};

class FolderOverFile final : public Folder {
 public:
  FolderOverFile(const std::string& path, const std::string& id)
      : path_(path), draft_path_(staging_for_file(path) + "/folder") {
    draft_ = folder_on_disk(draft_path_, draft_path_, id);
  }

  const std::string& staging_root() const override { return draft_path_; }

  Names begin(ClientContext& context) override {
    staging_.take(context, path_);
    return draft_->begin(context);
  }

  Names list(ClientContext& context) override { return draft_->list(context); }

  void prepare(ClientContext& context, Record change) override {
    std::vector<std::string> staged;
    staged.reserve(change.arrivals.size());
    for (const Arrival& file : change.arrivals) staged.push_back(draft_path_ + "/" + file.staged);
    draft_->prepare(context, std::move(change));
    for (const auto& file : staged) disk::copy_access(path_, file, /*is_successor=*/false);
    disk::flush(staged);
  }

  void commit(ClientContext& context) override {
    draft_->commit(context);
    draft_->end();
    obey_interrupt(context);
    if (!disk::exchange(draft_path_, path_)) disk::fail("put a folder in place of the file", path_);
  }

  void end() noexcept override {
    draft_->end();
    staging_.release();
  }

 private:
  std::string path_;
  std::string draft_path_;
  std::unique_ptr<Folder> draft_;
  FileStaging staging_;
};

}  // namespace

std::string staging_for_file(const std::string& path) {
  duckdb::MD5Context name;  // the file's own may be as long as names can be
  name.Add(path.substr(path.rfind('/') + 1));
  return staging_in(disk::parent_of(path)) + "." + name.FinishHex();
}

std::shared_ptr<Sink> file_sink(FileWrite write) {
  return std::make_shared<FileSink>(std::move(write));
}

std::unique_ptr<Folder> folder_over_file(const std::string& path, const std::string& id) {
  return std::make_unique<FolderOverFile>(path, id);
}

}  // namespace scoter
