#include "sources/files/commit/disk_folder.hpp"

#include <unistd.h>

#include <bit>
#include <filesystem>

#include "sources/files/commit/disk_commit.hpp"
#include "sources/files/commit/disk_lock.hpp"
#include "sources/files/commit/disk_readers.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

constexpr mode_t kOthers = S_IRWXG | S_IRWXO;

// For each folder the old file that the fewest may read, and under "/" that of them all.
std::map<std::string, std::string> narrowest_files(const disk::Tree& old) {
  std::map<std::string, std::string> narrowest;
  const auto width = [&](const std::string& name) {
    return std::popcount(old.files.at(name).st_mode & kOthers);
  };
  for (const auto& [name, status] : old.files) {
    if (is_hidden(name) || !S_ISREG(status.st_mode)) continue;
    for (const std::string& folder : {disk::parent_of(name), std::string("/")}) {
      const auto [best, is_first] = narrowest.emplace(folder, name);
      if (!is_first && width(name) < width(best->second)) best->second = name;
    }
  }
  return narrowest;
}

// Staged rows are closed to the group, or to all others, if some old file or folder is.
mode_t mode_for_staging(const disk::Tree& old) {
  mode_t mode = ACCESSPERMS;
  for (const auto& [name, status] : old.files) {
    if (is_hidden(name)) continue;
    if ((status.st_mode & S_IRGRP) == 0) mode &= ~S_IRWXG;
    if ((status.st_mode & S_IROTH) == 0) mode &= ~S_IRWXO;
  }
  for (const auto& [name, status] : old.folders) {
    if (!holds_data(old, name)) continue;
    if ((status.st_mode & S_IXGRP) == 0) mode &= ~S_IRWXG;
    if ((status.st_mode & S_IXOTH) == 0) mode &= ~S_IRWXO;
  }
  return mode;
}

class DiskFolder final : public Folder {
 public:
  DiskFolder(std::string path, std::string given, std::string id)
      : path_(std::move(path)), given_(std::move(given)), id_(std::move(id)) {}

  const std::string& staging_root() const override { return path_; }

  Names begin(ClientContext& context) override {
    auto& files = duckdb::FileSystem::GetFileSystem(context);
    folder_ = std::filesystem::weakly_canonical(path_);
    poll_until(context, disk::kLongestPause, [&] {
      if (!are_outer_folders_settled()) return false;
      if (!files.DirectoryExists(given_)) {
        files.CreateDirectory(given_);
        made_folder_ = true;
      }
      if (!settle(folder_)) return false;
      lock_ = DiskLock::try_take(staging_in(folder_));
      // Of two writers that begin at once, the inner one gives way.
      if (lock_ && !are_outer_folders_settled()) release();
      return lock_.has_value();
    });
    remedy(folder_);
    if (lock_) lock_->clear();
    Names names = list(context);
    for (const auto& inner : old_.written)
      poll_until(context, disk::kLongestPause, [&] { return settle(folder_ + "/" + inner); });
    if (!old_.written.empty()) names = list(context);
    disk::make_folder(attempts(), mode_for_staging(old_));
    return names;
  }

  Names list(ClientContext&) override {
    old_ = disk::walk(folder_);
    Names names;
    for (const auto& name : std::views::keys(old_.files)) {
      if (!is_hidden(name)) names.insert(names.end(), name);
    }
    return names;
  }

  void prepare(ClientContext& context, Record change) override {
    const auto models = narrowest_files(old_);
    std::vector<std::string> staged;
    for (const Arrival& file : change.arrivals) {
      obey_interrupt(context);
      const auto& path = staged.emplace_back(folder_ + "/" + file.staged);
      if (!disk::status_of(path)) fail_to_see(path_ + "/" + file.staged);
      auto model = models.find(disk::parent_of(file.name));
      if (model == models.end()) model = models.find("/");
      if (file.replaces) {
        disk::copy_access(folder_ + "/" + file.name, path, /*is_successor=*/true);
      } else if (model != models.end()) {
        disk::copy_access(folder_ + "/" + model->second, path, /*is_successor=*/false);
      }
    }
    if (!old_.files.empty()) disk::flush(staged);
    change_ = std::move(change);
    change_.id = id_;
  }

  void commit(ClientContext& context) override {
    close_to_readers(context, folder_);
    const bool is_one_rename = change_.arrivals.size() + change_.departures.size() <= 1;
    if (is_one_rename || !commit_by_swap(context, folder_, old_, change_))
      commit_by_steps(context, folder_, old_, change_);
    made_folder_ = false;
  }

  void end() noexcept override {
    try {
      if (lock_) {
        remedy(folder_);
        release();
      }
      if (made_folder_) rmdir(folder_.c_str());
    } catch (const std::exception&) {
      lock_.reset();  // what is left is the next reader's or writer's, as after a kill
    }
  }

 private:
  std::string attempts() const { return staging_in(folder_) + "/" + id_; }

  bool are_outer_folders_settled() const {
    return std::ranges::all_of(disk::ancestors_of(folder_), [](const std::string& outer) {
      try {
        return settle(outer);
      } catch (const duckdb::IOException&) {
        if (is_torn(outer)) throw;
        return true;  // only staged files that aren't this user's to remove
      }
    });
  }

  void release() {
    // A task that hasn't stopped yet can add nothing under another name.
    std::ignore = rename(attempts().c_str(), (attempts() + "-ended").c_str());
    if (auto lock = std::exchange(lock_, std::nullopt)) std::move(*lock).release();
  }

  std::string path_;    // as workers know it
  std::string given_;   // as the user spelled it
  std::string folder_;  // without links
  std::string id_;
  std::optional<DiskLock> lock_;
  disk::Tree old_;
  Record change_;
  bool made_folder_ = false;
};

}  // namespace

std::unique_ptr<Folder> folder_on_disk(std::string path, std::string given, std::string id) {
  return std::make_unique<DiskFolder>(std::move(path), std::move(given), std::move(id));
}

}  // namespace scoter
