#include "sources/files/commit/disk_readers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "sources/files/commit/disk_commit.hpp"
#include "sources/files/commit/disk_lock.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

// A result that nobody reads to its end keeps its query open, and mustn't hold a write for long.
constexpr std::chrono::seconds kTimeForReaders{2};
// Each takes a file descriptor.
constexpr size_t kMostPins = 64;

std::string closed_sign(const std::string& folder) { return staging_in(folder) + "/closed"; }

// Nobody can take a folder's write lock, so a read lock never waits. It is only a flag that the
// kernel takes down with its process.
struct flock whole(short type) { return {.l_type = type, .l_whence = SEEK_SET}; }

disk::Handle pin(const std::string& folder) {
  disk::Handle handle(folder + "/", O_RDONLY | O_DIRECTORY);
  auto lock = whole(F_RDLCK);
  fcntl(handle.number(), F_OFD_SETLK, &lock);
  return handle;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// A record says which files to move. Someone who can't move them must not get others to do it, by
// leaving one in /tmp, say.
std::optional<disk::Status> trusted_staging(const std::string& folder) {
  disk::Status staging{};
  disk::Status outer{};
  if (lstat(staging_in(folder).c_str(), &staging) != 0 || !S_ISDIR(staging.st_mode) ||
      stat((folder + "/").c_str(), &outer) != 0)
    return std::nullopt;
  const bool is_trusted = staging.st_uid == geteuid() || staging.st_uid == outer.st_uid ||
                          (outer.st_mode & S_ISVTX) == 0;
  return is_trusted ? std::optional(staging) : std::nullopt;
}

// Whether a query may read the folder now. One that `is_inside` already needn't wait for a commit
// that is still waiting for it.
bool is_readable(ClientContext& context, const std::string& folder, bool is_inside) {
  if (DiskLock::is_taken(staging_in(folder)))
    return !exists(record_in(folder)) && (is_inside || !exists(closed_sign(folder)));
  try {
    if (!context.db->config.CanAccessFile(staging_in(folder), duckdb::FileType::FILE_TYPE_DIR))
      throw duckdb::IOException("it lies outside the folders that are allowed");
    return settle(folder);
  } catch (const duckdb::IOException& error) {
    if (!is_torn(folder)) return true;
    throw duckdb::IOException(
        "A write to \"%s\" was cut short, and this query can't undo it. Read the folder once as "
        "the user who wrote it. The cause: %s",
        folder, duckdb::ErrorData(error).RawMessage());
  }
}

}  // namespace

bool Pins::enter(ClientContext& context, const std::vector<std::string>& pinned,
                 const std::set<std::string>& others) {
  bool has_met_a_write = false;
  poll_until(context, disk::kLongestPause, [&] {
    std::map<std::string, disk::Handle> fresh;
    for (const auto& folder : pinned) {
      if (!has(folder) && folders_.size() + fresh.size() < kMostPins)
        fresh.emplace(folder, pin(folder));
    }
    const auto is_open = [&](const std::string& folder) {
      if (!trusted_staging(folder)) return true;
      has_met_a_write = true;
      return is_readable(context, folder, has(folder));
    };
    if (!std::ranges::all_of(pinned, is_open) || !std::ranges::all_of(others, is_open))
      return false;
    folders_.merge(fresh);
    return true;
  });
  return has_met_a_write;
}

void close_to_readers(ClientContext& context, const std::string& folder) {
  if (!disk::Handle(closed_sign(folder), O_WRONLY | O_CREAT))
    disk::fail("write", closed_sign(folder));
  const disk::Handle handle(folder, O_RDONLY | O_DIRECTORY);
  const auto deadline = std::chrono::steady_clock::now() + kTimeForReaders;
  poll_until(context, disk::kLongestPause, [&] {
    auto lock = whole(F_WRLCK);
    return fcntl(handle.number(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK ||
           std::chrono::steady_clock::now() > deadline;
  });
}

bool settle(const std::string& folder) {
  const auto staging = trusted_staging(folder);
  if (!staging) return true;
  if (DiskLock::is_taken(staging_in(folder))) return false;
  // Root could move more than the record's author.
  const auto outer = disk::status_of(folder + "/");
  if (geteuid() == 0 && staging->st_uid != 0 && outer && staging->st_uid != outer->st_uid)
    throw duckdb::IOException("\"%s\" belongs to another user", staging_in(folder));
  auto lock = DiskLock::try_take(staging_in(folder));
  if (!lock) return false;
  remedy(folder);
  std::move(*lock).release();
  return true;
}

}  // namespace scoter
