#include "sources/files/commit/disk.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>

#include "base/parallel_for.hpp"
#include "sources/files/commit/record.hpp"

namespace scoter::disk {
namespace {

constexpr unsigned kRenameExchange = 2;  // RENAME_EXCHANGE, which older C libraries lack
constexpr size_t kMostAttributeBytes = 65'536;

[[noreturn]] void fail_with(const std::error_code& error, const char* verb,
                            const std::string& path) {
  throw duckdb::IOException("Can't %s \"%s\": %s", verb, path, error.message());
}

void copy_attribute(const std::string& model, const std::string& path, const char* name) {
  if (getxattr(model.c_str(), name, nullptr, 0) < 0) {
    removexattr(path.c_str(), name);  // which it may have inherited
    return;
  }
  std::string value(kMostAttributeBytes, '\0');
  const ssize_t bytes = getxattr(model.c_str(), name, value.data(), value.size());
  if (bytes < 0 || setxattr(path.c_str(), name, value.data(), bytes, 0) != 0)
    fail("give the old access list to", path);
}

void walk_below(const std::string& root, const std::string& prefix, Tree& tree) {
  const std::string folder = root + "/" + prefix;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = prefix + entry.path().filename().string();
    const auto status = status_of(entry.path());
    if (!status) continue;
    if (!S_ISDIR(status->st_mode)) {
      tree.files[name] = *status;
    } else if (entry.path().filename() != kStaging) {
      tree.folders[name] = *status;
      walk_below(root, name + "/", tree);
    } else if (!prefix.empty()) {
      tree.written.push_back(parent_of(name));
    }
  }
  // DuckDB too passes over an inner folder that it may not read, such as lost+found.
  const bool is_closed = error == std::errc::permission_denied && !prefix.empty();
  if (error && error != std::errc::no_such_file_or_directory && !is_closed)
    fail_with(error, "list", folder);
}

}  // namespace

Handle::Handle(const std::string& path, int flags)
    : number_(open(path.c_str(), flags | O_CLOEXEC, DEFFILEMODE)) {}

Handle::~Handle() {
  if (number_ >= 0) close(number_);
}

void fail(const char* verb, const std::string& path) {
  fail_with({errno, std::generic_category()}, verb, path);
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::vector<std::string> ancestors_of(std::string path) {
  std::vector<std::string> ancestors;
  while (!path.empty()) ancestors.push_back(path = parent_of(path));
  return ancestors;
}

std::optional<Status> status_of(const std::string& path) {
  Status status{};
  if (lstat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) fail("look at", path);
  return std::nullopt;
}

bool make_folder(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0) return true;
  if (errno != EEXIST) fail("make the folder", path);
  return false;
}

void move(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) fail(("move \"" + from + "\" to").c_str(), to);
}

bool exchange(const std::string& one, const std::string& other) {
  return syscall(SYS_renameat2, AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), kRenameExchange) ==
         0;
}

void remove_tree(const std::string& path) {
  // An attempt that was given up may still add a file meanwhile.
  constexpr int kTries = 5;
  std::error_code error;
  for (int i = 0; i < kTries; ++i) {
    std::filesystem::remove_all(path, error);
    if (!error) return;
  }
  fail_with(error, "remove", path);
}

void flush(const std::vector<std::string>& paths) {
  parallel_for(paths.size(), [&](size_t i) {
    const Handle handle(paths[i], O_RDONLY);
    // Some file systems have nothing to flush for a folder, and say so.
    if (!handle || (fsync(handle.number()) != 0 && errno != EINVAL)) fail("flush", paths[i]);
  });
}

void try_flush(const std::string& path) { fsync(Handle(path, O_RDONLY).number()); }

bool copy_access(const std::string& model, const std::string& path, bool is_successor) {
  Status old{};
  Status own{};
  if (stat(model.c_str(), &old) != 0) return true;  // a link to nothing
  if (stat(path.c_str(), &own) != 0) fail("look at", path);
  const bool keeps_user = own.st_uid == old.st_uid || chown(path.c_str(), old.st_uid, -1) == 0;
  const bool keeps_group = own.st_gid == old.st_gid || chown(path.c_str(), -1, old.st_gid) == 0;
  mode_t mode = old.st_mode & ALLPERMS;
  if (!is_successor) mode = own.st_mode & ALLPERMS & (mode | S_IRWXU | S_ISGID);
  // Another group gets what everybody has.
  if (!keeps_group) mode &= ~S_IRWXG | ((mode & S_IRWXO) << 3U);
  if (!S_ISDIR(own.st_mode)) mode &= ACCESSPERMS;
  if (own.st_uid != geteuid() && geteuid() != 0) {  // a worker of another user made it
    if ((own.st_mode & ~mode & (S_IRWXG | S_IRWXO)) == 0) return false;
    errno = EPERM;
    fail("give the old files' permissions to", path);
  }
  copy_attribute(model, path, "system.posix_acl_access");
  if (S_ISDIR(own.st_mode)) copy_attribute(model, path, "system.posix_acl_default");
  const auto now = status_of(path);
  if (now && (now->st_mode & ALLPERMS) != mode && chmod(path.c_str(), mode) != 0)
    fail("give the old permissions to", path);
  return keeps_user && keeps_group;
}

Tree walk(const std::string& folder) {
  Tree tree;
  walk_below(folder, "", tree);
  return tree;
}

}  // namespace scoter::disk
