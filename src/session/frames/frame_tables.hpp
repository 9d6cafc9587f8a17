#pragma once

#include <duckdb/parser/qualified_name.hpp>

#include "scoter/data_frame.hpp"

namespace scoter {

/// The parts of a name such as `lake."my orders"`. Throws unless it has one to three.
duckdb::QualifiedName table_named(const std::string& name);

/// A table or a view, or null.
duckdb::optional_ptr<duckdb::CatalogEntry> find_table(ClientContext& context,
                                                      duckdb::QualifiedName table);

/// The CREATE TABLE or INSERT that puts a query's rows into a table.
duckdb::unique_ptr<duckdb::SQLStatement> filling(ClientContext& context,
                                                 const duckdb::QualifiedName& table,
                                                 WriteOptions::Mode mode,
                                                 duckdb::unique_ptr<duckdb::QueryNode> query);

}  // namespace scoter
