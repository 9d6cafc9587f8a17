// Files as the head planned them, and each task's share of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace scoter {

/// Tells a file from another at the same path.
struct FileVersion {
  uint64_t bytes = 0;
  int64_t modified_nanoseconds = 0;

  bool operator==(const FileVersion&) const = default;
};

/// The row groups of one file whose middle lies in [from, to), on a scale of the file's bytes.
struct Split {
  std::string name;    // as the query wrote it, for `filename` and hive partitions
  std::string path;    // absolute
  uint64_t index = 0;  // among all files of the scan, for `file_index`
  FileVersion version;
  uint64_t from = 0;
  uint64_t to = 0;

  /// Whether it holds the row group of `rows` rows that follows `before` of the file's `total`.
  bool holds(uint64_t before, uint64_t rows, uint64_t total) const;
};

/// Nothing if there is no regular file at `path`.
std::optional<FileVersion> version_of(const std::string& path);

/// Throws unless the file is there, and is the one that was planned.
void check_unchanged(const Split& split);

/// The share of one task among `tasks`: an equal, contiguous part of the files' bytes.
std::vector<Split> share_of(const std::vector<Split>& files, size_t task, size_t tasks);

uint64_t total_bytes(const std::vector<Split>& splits);

}  // namespace scoter
