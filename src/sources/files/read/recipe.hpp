// How a lake's extension would read one of its files, in a form that needs no extension.
#pragma once

#include <duckdb/common/multi_file/multi_file_states.hpp>

#include "sources/files/read/split.hpp"

namespace scoter {

/// The detail of a split of a lake's table.
struct LakeDetail {
  /// For each schema that the file may have, by its digest.
  std::map<std::string, std::string> recipes;
  /// Of each row group that the split holds and that has deleted rows.
  std::vector<std::string> deleted;
};

/// Of a reader's columns, before a lake has seen them.
std::string digest_of_schema(const duckdb::vector<duckdb::MultiFileColumnDefinition>& columns);

/// What a lake has made of a reader without filters, whose file has so many columns.
std::string recipe_of(const duckdb::MultiFileReaderData& data, size_t stored_columns);

struct Followed {
  bool has_rows = true;
  /// What the reader can't test, on the columns that it gives. May be null.
  OwnedExpression condition;
};

/// Sets up a reader of Parquet as the split's detail says, and gives it the scan's filters. If that
/// has no recipe for the file's schema, it throws an error that allows a retry.
Followed follow_recipe(ClientContext& context, const Split& split,
                       duckdb::MultiFileReaderData& data,
                       duckdb::optional_ptr<duckdb::TableFilterSet> filters);

}  // namespace scoter
