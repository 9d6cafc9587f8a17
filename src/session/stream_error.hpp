#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// DuckDB stops a query's other threads by an interrupt when one fails, and a stream may report
/// that interrupt. This makes the connection's open stream end with the failure itself.
void keep_stream_error(ClientContext& context);

}  // namespace scoter
