#pragma once

#include "scoter/data_frame.hpp"

namespace scoter {

/// All rows of a stream, in order, which it releases. Changes a setting of the connection.
Result copy_rows(duckdb::Connection& connection, ArrowArrayStream stream, const Control& control,
                 duckdb::QueryResultMemoryType memory = duckdb::QueryResultMemoryType::IN_MEMORY);

}  // namespace scoter
