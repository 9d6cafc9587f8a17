#pragma once

#include <duckdb/parser/parsed_data/create_table_info.hpp>

#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// DuckDB's CREATE TABLE in a source's types. Throws for what has no exact form there.
NewTable new_table(const duckdb::CreateTableInfo& info, const std::string& schema,
                   const WritingDialect& dialect);

}  // namespace scoter
