#pragma once

#include "sources/databases/write/change.hpp"

namespace scoter {

/// A change whose rows never leave their source.
struct Inside {
  std::shared_ptr<const Remote> rows;
  std::string sql;
  /// Whether `sql` is the change itself. If not, it is a query with the values to store.
  bool is_whole = false;
};

/// For a change whose rows are those of this statement. Nothing if it is another source's, or if
/// the source wouldn't convert the values exactly as DuckDB does.
std::optional<Inside> inside_its_source(const Change& change, std::shared_ptr<const Remote> rows);

/// For the columns that an UPDATE sets to their defaults.
Assignments defaults_of(const Change& change);

}  // namespace scoter
