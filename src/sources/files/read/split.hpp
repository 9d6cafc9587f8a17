// Files as the head planned them, and each task's share of them.
#pragma once

#include "base/local_file.hpp"
#include "base/text.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {

/// Tells a file from another at the same path.
struct FileVersion {
  uint64_t bytes = 0;
  int64_t modified_nanoseconds = 0;
  std::string tag;  // a store's ETag

  bool operator==(const FileVersion&) const = default;
};

/// The row groups of one file whose middle lies in [from, to), on a scale of the file's bytes. Or
/// the records of a text file from the first cut after `from` to the first after `to`.
struct Split {
  /// What is known of its file's version. A lake never changes a file, so a store needn't be asked.
  enum class Known : uint8_t { all, size, nothing };

  std::string name;    // as the query wrote it, for `filename` and hive partitions
  std::string path;    // absolute, or a URL
  uint64_t index = 0;  // among all files of the scan, for `file_index`
  FileVersion version;
  uint64_t from = 0;
  uint64_t to = 0;
  std::string detail;   // what its format found out about this file alone
  uint64_t stride = 1;  // from one row group that it holds to the next
  uint64_t first_group = 0;
  bool is_divisible = true;
  Known known = Known::all;

  bool is_whole() const { return from == 0 && to == version.bytes; }
  /// Whether it holds row group number `group`, whose `rows` follow `before` of the file's `total`.
  bool holds(uint64_t group, uint64_t before, uint64_t rows, uint64_t total) const;
};

/// Nothing if there is no regular file there. A URL costs a request, unless a listing has told all.
std::optional<FileVersion> version_of(ClientContext& context, const duckdb::OpenFileInfo& file);

/// The file to open. Throws, now or when it is read, unless it is the one that was planned.
duckdb::OpenFileInfo planned_file(ClientContext& context, const Split& split);

inline LocalFile local_file(const Split& file) {
  return {file.path, file.version.bytes, file.version.modified_nanoseconds};
}

bool can_read(duckdb::DatabaseInstance& worker, const LocalFile& file);

/// The weight of the files before each one, and then that of all.
std::vector<uint64_t> starts_of(const std::vector<Split>& files);

/// The share of one task among `tasks`: an equal, contiguous part of the files' weight. Of text
/// files, only those are cut that are large beside a share.
std::vector<Split> share_of(const std::vector<Split>& files, std::span<const uint64_t> starts,
                            size_t task, size_t tasks, bool is_text);

/// The same records, in a piece for each of so many threads where they are enough.
std::vector<Split> in_pieces(const std::vector<Split>& splits, size_t threads);

/// The files' bytes, and for each after the first as many as could be read while it is opened.
uint64_t weight_of(const std::vector<Split>& files);

}  // namespace scoter
