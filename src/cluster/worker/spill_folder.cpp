#include "cluster/worker/spill_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/random_name.hpp"

namespace scoter {
namespace {

constexpr std::string_view kPrefix = "scoter-spill-";

// The kernel ends such a lock with its process, however that ends. Gives -1 if another has it.
int lock(const std::filesystem::path& folder) {
  const int handle = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (handle < 0 || flock(handle, LOCK_EX | LOCK_NB) == 0) return handle;
  close(handle);
  return -1;
}

// A disk may be shared, and then another machine's locks may not show. Hence the host in the name.
std::string own_prefix() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return std::format("{}{}-{}.", kPrefix, host.data(), getuid());
}

// A process that was killed couldn't remove its own.
void remove_abandoned(const std::filesystem::path& base, const std::string& prefix) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(base, ignored)) {
    if (!entry.path().filename().string().starts_with(prefix)) continue;
    const int handle = lock(entry.path());
    struct stat status{};
    if (handle < 0) continue;
    if (fstat(handle, &status) == 0 && status.st_uid == getuid())
      std::filesystem::remove_all(entry.path(), ignored);
    close(handle);
  }
}

}  // namespace

SpillFolder::SpillFolder(const std::filesystem::path& parent) {
  const auto base =
      std::filesystem::absolute(parent.empty() ? std::filesystem::temp_directory_path() : parent);
  const std::string prefix = own_prefix();
  remove_abandoned(base, prefix);
  path_ = base / (prefix + random_name());
  make();
}

SpillFolder::~SpillFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  close(lock_);
}

// It gets its name only once it is locked, or another process could take it for abandoned.
void SpillFolder::make() {
  std::string name = path_.parent_path() / ".scoter-XXXXXX";
  const int handle = mkdtemp(name.data()) ? lock(name) : -1;
  if (handle >= 0 && rename(name.c_str(), path_.c_str()) == 0) {
    close(std::exchange(lock_, handle));
    return;
  }
  const std::string reason = std::generic_category().message(errno);
  close(handle);
  rmdir(name.c_str());
  throw duckdb::IOException("Can't make a spill folder in \"%s\": %s", path_.parent_path().string(),
                            reason);
}

// Anyone could have made another folder of that name since.
void SpillFolder::restore() {
  const std::scoped_lock guard(mutex_);
  struct stat own{};
  struct stat found{};
  if (fstat(lock_, &own) == 0 && lstat(path_.c_str(), &found) == 0 && own.st_dev == found.st_dev &&
      own.st_ino == found.st_ino)
    return;
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  make();
}

}  // namespace scoter
