// Which values of a column lie in which part of a scan's files.
#pragma once

#include "plan/table.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {

/// A hive partition's file, or a row group. NULL counts as the least value.
struct Extent {
  size_t file = 0;
  Value least;
  Value most;
  uint64_t bytes = 0;
};

struct Extents {
  std::vector<Extent> pieces;  // none if the files aren't laid out by the column
  bool is_hive = false;
};

/// Looks at the files' paths, or else at their footers.
Extents extents_of(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                   const std::vector<Split>& files);

/// The bounds of `ranges` ranges with about equal bytes.
std::vector<Value> even_bounds(const Extents& extents, size_t ranges);

/// Whether tasks that read `ranges` ranges would each read little more than an equal share. They
/// may read so many bytes of a larger table too.
bool is_even(const Extents& extents, const std::vector<Value>& bounds, size_t ranges,
             uint64_t bytes_beside);

/// The range in which a value lies.
size_t range_of(const Value& value, const std::vector<Value>& bounds);

/// A table of files, which tasks can share in other ways than in order.
class FilesTable : public Table {
 public:
  /// Valid only while the query is planned.
  virtual Extents extents(size_t column) const = 0;
  virtual std::shared_ptr<const Table> in_ranges(size_t column, const Extents& extents,
                                                 std::vector<Value> bounds) const = 0;
  /// The same table, of which tasks take pieces in turn. Null if that would change nothing.
  virtual std::shared_ptr<const Table> in_stripes(size_t tasks) const = 0;
};

}  // namespace scoter
