#pragma once

#include "scoter/duckdb.hpp"
#include "sources/files/commit/disk.hpp"

namespace scoter {

/// Sole use of a staging folder, which lasts until this object or its process ends.
class DiskLock {
 public:
  /// Makes the folder if need be. Nothing if another has it, or if its parent is gone.
  static std::optional<DiskLock> try_take(const std::string& staging, mode_t mode = ACCESSPERMS);

  /// Whether a live process has it.
  static bool is_taken(const std::string& staging);

  /// Removes all that the folder holds, but for the lock.
  void clear() const;

  /// Removes the folder too.
  void release() &&;

  static std::string file_in(const std::string& staging) { return staging + "/lock"; }

 private:
  DiskLock(std::string staging, disk::Handle file)
      : staging_(std::move(staging)), file_(std::move(file)) {}

  std::string staging_;
  disk::Handle file_;
};

}  // namespace scoter
