#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// The rows of a frame once its columns are known. It never changes, and knows no connection.
class Relation {
 public:
  virtual ~Relation() = default;

  const std::vector<std::string>& names() const { return names_; }
  const Types& types() const { return types_; }

  /// Whether a transaction's own writes could change its rows.
  virtual bool reads_tables() const { return false; }

  /// Whether reading it writes to the session's tables of rejected rows.
  bool stores_rejects() const { return stores_rejects_; }

  /// At most how deep and how large its plan is, with those of the frames that it reads.
  uint64_t levels() const { return levels_; }
  uint64_t operators() const { return operators_; }

  /// A new plan, which takes its table indexes from `binder`. Null for rows in memory.
  virtual OwnedOperator instantiate(duckdb::Binder& /*binder*/) const { return nullptr; }

  /// Those rows, or null.
  virtual const duckdb::ColumnDataCollection* rows() const { return nullptr; }

 protected:
  std::vector<std::string> names_;
  Types types_;
  bool stores_rejects_ = false;
  uint64_t levels_ = 1;
  uint64_t operators_ = 1;
};

/// Of the options of a reader.
inline bool asks_for_rejects(const duckdb::named_parameter_map_t& options) {
  return options.contains("store_rejects") || options.contains("rejects_table") ||
         options.contains("rejects_scan");
}

[[noreturn]] inline void fail_for_lost_table(const std::string& catalog, const std::string& schema,
                                             const std::string& name, const char* how) {
  throw duckdb::CatalogException(
      "The table %s.%s.%s under this DataFrame is gone: it was %s after the frame was made",
      catalog, schema, name, how);
}

[[noreturn]] inline void fail_for_other_columns(const std::string& detail) {
  throw duckdb::InvalidInputException(
      "The input of this DataFrame has other columns than when the frame was made: %s", detail);
}

}  // namespace scoter
