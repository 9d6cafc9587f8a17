// The option COLUMN_TYPES of ATTACH: the way to read a column whose values don't fit its type.
#pragma once

#include "scoter/source.hpp"

namespace scoter {

class ColumnTypes {
 public:
  ColumnTypes() = default;
  /// From a struct or a map of names to types. A name is that of a column, perhaps after its
  /// table's and its schema's.
  ColumnTypes(ClientContext& context, const Value& option);

  void apply(SourceTable& table, const Dialect& dialect) const;

 private:
  duckdb::case_insensitive_map_t<LogicalType> types_;
};

/// How an error tells users to give a column this type.
std::string advice_to_attach(const std::string& column, std::string_view type);

}  // namespace scoter
