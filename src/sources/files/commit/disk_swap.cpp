// A commit by one rename, which other programs see all at once too.
#include <unistd.h>

#include <filesystem>

#include "sources/files/commit/disk_commit.hpp"
#include "sources/files/commit/disk_lock.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

// Each file that stays costs a link and an unlink. With more, a small append would take seconds.
constexpr size_t kMostLinks = 20'000;

bool works_inside(const std::string& folder) {
  std::error_code ignored;
  return (std::filesystem::current_path(ignored).string() + "/").starts_with(folder + "/");
}

// Each folder is replaced by a new one, so each must be this user's to empty.
bool can_replace(const std::string& folder, const disk::Tree& old) {
  const auto parent = disk::status_of(disk::parent_of(folder) + "/");
  const auto fits = [&](const std::string& path, const std::optional<disk::Status>& status) {
    return status && status->st_dev == parent->st_dev &&
           access(path.c_str(), R_OK | W_OK | X_OK) == 0;
  };
  return parent && !works_inside(folder) && fits(folder, disk::status_of(folder)) &&
         std::ranges::all_of(old.folders, [&](const auto& inner) {
           return fits(folder + "/" + inner.first, inner.second);
         });
}

class Swap {
 public:
  Swap(const std::string& folder, const disk::Tree& old, const Record& change)
      : folder_(folder), old_(old), change_(change), side_(beside(folder, change)) {
    for (const auto& name : std::views::keys(old.files)) kept_.insert(name);
    for (const auto& name : change.departures) kept_.erase(name);
    for (const auto& file : change.arrivals) kept_.erase(file.name);
  }

  size_t links() const { return kept_.size(); }

  // Only links, so the folder and its staged files are still whole if this fails.
  bool build(const ClientContext& context) {
    if (mkdir(side_.c_str(), S_IRWXU) != 0 || !disk::copy_access(folder_, side_, true))
      return false;
    for (const auto& name : folders_that_stay()) {
      if (!make(name) || !disk::copy_access(folder_ + "/" + name, made_.back(), true)) return false;
    }
    const FolderMaker maker(folder_, old_);
    for (const auto& name : missing_folders(old_, change_)) {
      if (kept_.contains(name)) return false;  // a file or a link where a folder must be
      maker.make(made_.emplace_back(side_ + "/" + name));
    }
    const auto add = [&](const std::string& from, const std::string& to) {
      obey_interrupt(context);
      return link((folder_ + "/" + from).c_str(), (side_ + "/" + to).c_str()) == 0;
    };
    // The lock and the record stand in both folders, so it doesn't matter which one has the name.
    const std::string staging(kStaging);
    const std::string record = record_in("").substr(1);
    return make(staging) && add(DiskLock::file_in(staging), DiskLock::file_in(staging)) &&
           add(record, record) &&
           std::ranges::all_of(kept_, [&](const auto& name) { return add(name, name); }) &&
           std::ranges::all_of(change_.arrivals,
                               [&](const Arrival& file) { return add(file.staged, file.name); });
  }

  bool take_place(const ClientContext& context) {
    made_.push_back(side_);
    if (!old_.files.empty()) disk::flush(made_);
    obey_interrupt(context);
    if (!disk::exchange(side_, folder_)) return false;
    if (!old_.files.empty()) disk::try_flush(disk::parent_of(folder_) + "/");
    return true;
  }

  // Another program may have put files into the old folder since it was listed.
  void rescue_newcomers() const noexcept try {
    for (const auto& [name, status] : disk::walk(side_).files) {
      const auto listed = old_.files.find(name);
      if (listed != old_.files.end() && listed->second.st_ino == status.st_ino) continue;
      std::filesystem::create_directories(disk::parent_of(folder_ + "/" + name));
      disk::move(side_ + "/" + name, folder_ + "/" + name);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the commit stands
  }

 private:
  // All but those that the departures leave empty.
  std::set<std::string> folders_that_stay() const {
    std::set<std::string> names;
    for (const auto& name : std::views::keys(old_.folders)) names.insert(name);
    for (const auto& file : change_.departures) {
      for (const auto& outer : disk::ancestors_of(file)) names.erase(outer);
    }
    const auto keep_around = [&](const std::string& name) {
      for (auto& outer : disk::ancestors_of(name)) {
        if (old_.folders.contains(outer)) names.insert(std::move(outer));
      }
    };
    std::ranges::for_each(std::set(names), keep_around);
    std::ranges::for_each(kept_, keep_around);
    std::ranges::for_each(change_.arrivals, keep_around, &Arrival::name);
    return names;
  }

  bool make(const std::string& name) {
    return mkdir(made_.emplace_back(side_ + "/" + name).c_str(), ACCESSPERMS) == 0;
  }

  const std::string& folder_;
  const disk::Tree& old_;
  const Record& change_;
  std::string side_;
  std::set<std::string> kept_;
  std::vector<std::string> made_;
};

}  // namespace

bool commit_by_swap(ClientContext& context, const std::string& folder, const disk::Tree& old,
                    const Record& change) {
  Swap swap(folder, old, change);
  if (swap.links() > kMostLinks || !can_replace(folder, old) ||
      !context.db->config.CanAccessFile(beside(folder, change), duckdb::FileType::FILE_TYPE_DIR))
    return false;
  store_record(folder, {.id = change.id}, !old.files.empty());
  if (!swap.build(context) || !swap.take_place(context)) {
    remedy(folder);
    return false;
  }
  swap.rescue_newcomers();
  return true;
}

}  // namespace scoter
