#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// A query's plan with its views and macros expanded, which any connection can run, many times.
class BoundQuery {
 public:
  /// Binds a statement in the connection's open transaction.
  BoundQuery(ClientContext& context, duckdb::unique_ptr<duckdb::SQLStatement> statement);

  const std::vector<std::string>& names() const { return names_; }
  const Types& types() const { return types_; }
  bool reads_tables() const { return !tables_.empty(); }

  /// A new copy of the plan, over the tables and files as they are now. Throws if one of them is
  /// gone, or has other columns.
  OwnedOperator instantiate(ClientContext& context) const;

 private:
  struct KnownTable {
    std::string catalog;
    std::string schema;
    std::string name;
    idx_t id = 0;  // which changes when the table is replaced or altered
  };

  std::string plan_;
  std::vector<std::string> names_;
  Types types_;
  std::vector<KnownTable> tables_;
  std::map<idx_t, duckdb::vector<std::string>> file_columns_;  // by table index
};

}  // namespace scoter
