#pragma once

#include <duckdb/parser/qualified_name.hpp>
#include <string>

namespace scoter {

/// The parts of a name such as `lake."my orders"`. Throws unless it has one to three.
duckdb::QualifiedName table_named(const std::string& name);

}  // namespace scoter
