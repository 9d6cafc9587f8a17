#pragma once

#include <arrow/flight/server.h>

#include "server/sessions.hpp"
#include "server/stalls.hpp"

namespace scoter {

/// Answers the calls of Flight SQL that have passed the gate.
std::unique_ptr<arrow::flight::FlightServerBase> make_flight_sql(duckdb::DuckDB& database,
                                                                 Sessions& sessions,
                                                                 Activity& activity,
                                                                 Stalls& stalls);

}  // namespace scoter
