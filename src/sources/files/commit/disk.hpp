// The system calls of a commit that DuckDB's file system doesn't have. Each throws an I/O error
// that names the path.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace scoter::disk {

constexpr std::chrono::milliseconds kLongestPause{20};

using Status = struct stat;

class Handle {
 public:
  Handle() = default;
  /// Isn't open if that fails, and `errno` says why.
  Handle(const std::string& path, int flags);
  Handle(Handle&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_ = -1;
};

/// Throws for `errno`, as "Can't VERB "PATH": …".
[[noreturn]] void fail(const char* verb, const std::string& path);

std::string parent_of(const std::string& path);
/// Of an absolute path, nearest first. The root is the empty text.
std::vector<std::string> ancestors_of(std::string path);

/// Of a link itself. Nothing if there is no such path.
std::optional<Status> status_of(const std::string& path);

/// False if it was there already.
bool make_folder(const std::string& path, mode_t mode = ACCESSPERMS);
void move(const std::string& from, const std::string& to);
/// Makes each name stand for what the other did, at once. False if that can't be done here.
bool exchange(const std::string& one, const std::string& other);
/// With all that is in it. It need not exist.
void remove_tree(const std::string& path);

/// Waits until these files or folders would outlast a power cut.
void flush(const std::vector<std::string>& paths);
/// The same for a change that is made, and that an error could no longer take back.
void try_flush(const std::string& path);

/// Gives `path` the owners and the access list of `model`, and no right that `model` lacks. If it
/// `is_successor` it gets all of that one's rights too. False if the owners couldn't be kept.
bool copy_access(const std::string& model, const std::string& path, bool is_successor);

/// All below a folder, by relative paths. A link counts as a file.
struct Tree {
  std::map<std::string, Status> files;
  std::map<std::string, Status> folders;
  std::vector<std::string> written;  // the folders that hold staging folders, which are left out
};

Tree walk(const std::string& folder);

}  // namespace scoter::disk
