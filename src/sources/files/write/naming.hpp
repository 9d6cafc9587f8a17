// What a write's files are called, and which old files it removes.
#pragma once

#include "scoter/expression.hpp"
#include "sources/files/commit/folder.hpp"

namespace scoter {

enum class WriteMode : uint8_t { error, overwrite, overwrite_files, overwrite_partitions, append };

struct Naming {
  duckdb::FilenamePattern pattern;
  std::string extension;
  /// Whether files are numbered through. If not, each keeps the number that DuckDB's writer gave
  /// it, and those that share one are pieces of the one file that DuckDB alone would have written.
  bool counts_through = false;
  /// The levels of folders whose values are text.
  Columns text_levels;
};

/// Names the staged files, `…/ID/ATTEMPT/key=value/data_N.…` or `…/ID/ATTEMPT.…`, which come in the
/// order of their rows. In each folder the names sort in that order too.
std::vector<Arrival> name_files(ClientContext& context, const Naming& naming,
                                const std::vector<std::string>& staged);

/// Says which arrivals replace one of the `old` files, and which other old files go.
Record plan_change(const Naming& naming, WriteMode mode, std::vector<Arrival> arrivals,
                   const Names& old);

}  // namespace scoter
