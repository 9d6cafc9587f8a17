#include "cluster/worker/spill_files.hpp"

#include <unistd.h>

#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/local_file_system.hpp>

#include "base/random_name.hpp"
#include "base/text.hpp"

namespace scoter {
namespace {

using FileOpener = duckdb::optional_ptr<duckdb::FileOpener>;

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// The database's own files are opened in its name too, so nothing but DuckDB's two forms may match.
bool has_spill_name(const std::string& path) {
  const std::string name = name_of(path);
  return (name.starts_with("duckdb_temp_storage_") && name.ends_with(".tmp")) ||
         (name.starts_with("duckdb_temp_block-") && name.ends_with(".block"));
}

// The buffer manager asks in the database's name, and a statement in its connection's.
bool is_for_statement(FileOpener opener) {
  return static_cast<bool>(duckdb::FileOpener::TryGetClientContext(opener));
}

// Takes the buffer manager's calls for `temp_directory` and the files in it. Moving the setting
// instead would miss a later SET, and need the folder before anything spills. This keeps the name
// of the local file system, so that `disabled_filesystems` covers it.
class SpillFiles final : public duckdb::LocalFileSystem {
 public:
  explicit SpillFiles(const std::string& database_path)
      : default_for_file_(database_path + ".tmp") {}
  explicit SpillFiles(std::shared_ptr<SpillFolder> folder)
      : directory_(folder->path()), folder_(std::move(folder)) {}

  // An open file can move. One for a single block is closed, and DuckDB can't say which are its
  // own.
  void adopt(const duckdb::vector<duckdb::TemporaryFileInformation>& files) {
    has_earlier_blocks_ = true;
    std::error_code ignored;
    for (const auto& file : files) {
      if (file.path.ends_with(".tmp"))
        std::filesystem::rename(file.path, place_for(file.path, nullptr), ignored);
    }
  }

  bool CanHandleFile(const std::string& path) override {
    if (has_spill_name(path) || is_moved_spill(path)) return !is_url(path);
    const std::scoped_lock lock(mutex_);
    return path == directory_;
  }

  using LocalFileSystem::OpenFile;
  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path,
                                                  duckdb::FileOpenFlags flags,
                                                  FileOpener opener) override {
    if (is_for_statement(opener) && is_moved_spill(path))
      throw duckdb::PermissionException("No statement can open the spill file \"%s\"", path);
    const bool is_new = flags.CreateFileIfNotExists() && is_spill(path, opener);
    return LocalFileSystem::OpenFile(is_new ? place_for(path, opener) : find(path, opener), flags,
                                     opener);
  }

  bool FileExists(const std::string& path, FileOpener opener) override {
    return LocalFileSystem::FileExists(find(path, opener), opener);
  }

  // DuckDB removes them in destructors, where an error for one that is gone would end the process.
  void RemoveFile(const std::string& path, FileOpener opener) override {
    if (is_spill(path, opener)) {
      unlink(find(path, opener).c_str());
    } else {
      LocalFileSystem::RemoveFile(path, opener);
    }
  }

  bool DirectoryExists(const std::string& path, FileOpener opener) override {
    if (const auto own = folder_for(path, opener)) own->restore();
    return LocalFileSystem::DirectoryExists(path, opener);
  }

  // DuckDB would also remove what other processes have put into a folder that it made.
  void RemoveDirectory(const std::string& path, FileOpener opener) override {
    if (!folder_for(path, opener)) {
      LocalFileSystem::RemoveDirectory(path, opener);
      return;
    }
    const std::scoped_lock lock(mutex_);
    folder_.reset();
    rmdir(ExpandPath(path, opener).c_str());
  }

 protected:
  bool ListFilesExtended(const std::string& path,
                         const std::function<void(duckdb::OpenFileInfo&)>& visit,
                         FileOpener opener) override {
    const auto own = folder_for(path, opener);
    if (!own) return LocalFileSystem::ListFilesExtended(path, visit, opener);
    const auto visit_own = [&](duckdb::OpenFileInfo& file) {
      if (!file.path.ends_with(suffix_)) return;
      file.path.resize(file.path.size() - suffix_.size());
      visit(file);
    };
    return LocalFileSystem::ListFilesExtended(own->path(), visit_own, opener);
  }

 private:
  static constexpr const char* kMark = ".scoter-spill-";

  static bool is_moved_spill(const std::string& path) {
    const size_t mark = path.rfind(kMark);
    return mark != std::string::npos && has_spill_name(path.substr(0, mark));
  }

  static bool is_spill(const std::string& path, FileOpener opener) {
    return has_spill_name(path) && !is_for_statement(opener);
  }

  std::shared_ptr<SpillFolder> folder_for(const std::string& directory, FileOpener opener) {
    const std::scoped_lock lock(mutex_);
    return directory == directory_ && !is_for_statement(opener) ? folder_ : nullptr;
  }

  std::string place_for(const std::string& path, FileOpener opener) {
    const std::scoped_lock lock(mutex_);
    if (!folder_) {
      directory_ = path.substr(0, path.rfind('/'));
      auto parent = std::filesystem::absolute(ExpandPath(directory_, opener));
      // A plain DuckDB that has made one of these removes it with all in it.
      if (directory_ == ".tmp" || directory_ == default_for_file_) parent = parent.parent_path();
      std::error_code ignored;
      std::filesystem::create_directories(parent, ignored);
      folder_ = std::make_shared<SpillFolder>(parent);
    }
    folder_->restore();
    return folder_->path() / (name_of(path) + suffix_);
  }

  std::string find(const std::string& path, FileOpener opener) {
    if (!is_spill(path, opener)) return path;
    const std::scoped_lock lock(mutex_);
    if (!folder_) return path;
    const auto own = folder_->path() / (name_of(path) + suffix_);
    return has_earlier_blocks_ && path.ends_with(".block") && !exists(own) ? path : own.string();
  }

  // An invalidated instance may still be spilling when its successor starts.
  std::string suffix_ = kMark + random_name();
  std::string default_for_file_;
  bool has_earlier_blocks_ = false;
  std::mutex mutex_;
  std::string directory_;  // as DuckDB spells it, which can't change once it has spilled
  std::shared_ptr<SpillFolder> folder_;
};

}  // namespace

void spill_privately(duckdb::DatabaseInstance& head) {
  const auto& options = head.config.options;
  auto& memory = duckdb::BufferManager::GetBufferManager(head);
  auto files = make_uniq<SpillFiles>(options.database_path);
  if (memory.GetUsedSwap() > 0) {
    files->adopt(memory.GetTemporaryFiles());
  } else if (options.maximum_swap_space != duckdb::DConstants::INVALID_INDEX) {
    memory.SetSwapLimit(options.maximum_swap_space);  // DuckDB ignores one that it was opened with
  }
  head.GetFileSystem().RegisterSubSystem(std::move(files));
}

void spill_into(duckdb::DatabaseInstance& database, std::shared_ptr<SpillFolder> folder) {
  database.GetFileSystem().RegisterSubSystem(make_uniq<SpillFiles>(std::move(folder)));
}

}  // namespace scoter
