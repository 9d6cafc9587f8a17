#pragma once

#include <arrow/flight/sql/server.h>

namespace scoter {

/// Says what the server and its SQL can do. JDBC's DatabaseMetaData fails on any that is missing.
void register_sql_info(arrow::flight::sql::FlightSqlServerBase& server, bool is_for_jdbc);

}  // namespace scoter
