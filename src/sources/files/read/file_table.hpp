// Files as a table, and each task's share of them.
#pragma once

#include "sources/files/read/outline.hpp"

namespace scoter {

/// Finds the extents of a column in the scan that DuckDB has bound.
using Footers = std::function<Extents(idx_t, const std::vector<Split>&)>;

/// Gives each split its detail only as it is handed out. Any thread may use it.
class SplitDetails {
 public:
  virtual ~SplitDetails() = default;
  virtual std::string of(const Split& split) const = 0;
  /// Looks at the files whose details are guesses.
  virtual void make_sure(std::span<const Split> splits) = 0;
};

struct FileOutline : Outline {
  std::optional<size_t> pieces;
  size_t likely_pieces = 0;
  std::weak_ptr<const Footers> footers;   // gone once the query is planned
  std::string name;                       // by default, that of its files
  std::shared_ptr<SplitDetails> details;  // may be null
  ScanStatistics statistics;
};

std::shared_ptr<const Table> table_of_files(ScanShape shape, std::vector<Split> splits,
                                            FileOutline outline);

/// A file's name without its folder, and without the query of a URL, which may hold a signature.
std::string last_part(const std::string& name);

constexpr const char* kFilesFormat = "files";

/// The TableDecoder of files.
std::shared_ptr<const Table> decode_files_split(std::string_view shared, std::string_view split);

}  // namespace scoter
