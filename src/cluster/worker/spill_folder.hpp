// DuckDB's spill files have fixed names, so two processes in one folder corrupt each other's.
#pragma once

#include <filesystem>

#include "scoter/duckdb.hpp"

namespace scoter {

/// A new folder that only its user can enter, removed with all in it when the object goes.
class SpillFolder {
 public:
  /// An empty `parent` means the system's temporary folder. Removes those that killed processes
  /// left there.
  explicit SpillFolder(const std::filesystem::path& parent);
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  ~SpillFolder();

  const std::filesystem::path& path() const { return path_; }

  /// Makes it again if it was removed, as cleaners of `/tmp` do. Any thread may call this.
  void restore();

 private:
  void make();

  std::filesystem::path path_;
  std::mutex mutex_;
  int lock_ = -1;
};

}  // namespace scoter
