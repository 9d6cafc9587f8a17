#include "sources/files/commit/disk_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

namespace scoter {

// A file, and not the folder itself: NFS keeps a folder's locks to one machine.
std::optional<DiskLock> DiskLock::try_take(const std::string& staging, mode_t mode) {
  if (mkdir(staging.c_str(), mode) != 0 && errno != EEXIST && errno != ENOENT)
    disk::fail("write in", disk::parent_of(staging));
  if (const auto status = disk::status_of(staging); status && !S_ISDIR(status->st_mode))
    throw duckdb::IOException("\"%s\" must be a folder, or not be there", staging);
  const std::string path = file_in(staging);
  disk::Handle file(path, O_RDWR | O_CREAT | O_NOFOLLOW);
  if (!file && (errno == ENOENT || (errno == EACCES && is_taken(staging)))) return std::nullopt;
  if (!file) disk::fail("open", path);
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) disk::fail("lock", path);
    return std::nullopt;
  }
  // Its last holder may have removed it since.
  disk::Status own{};
  const auto named = disk::status_of(path);
  if (fstat(file.number(), &own) != 0 || !named || named->st_ino != own.st_ino) return std::nullopt;
  return DiskLock(staging, std::move(file));
}

bool DiskLock::is_taken(const std::string& staging) {
  const disk::Handle file(file_in(staging), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file) return errno == EACCES;  // another user's, which only that one can judge
  return flock(file.number(), LOCK_SH | LOCK_NB) != 0;
}

void DiskLock::clear() const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(staging_, ignored)) {
    if (entry.path() != file_in(staging_)) disk::remove_tree(entry.path());
  }
}

void DiskLock::release() && {
  clear();
  disk::remove_tree(file_in(staging_));
  file_ = {};
  rmdir(staging_.c_str());  // unless the next writer has come
}

}  // namespace scoter
