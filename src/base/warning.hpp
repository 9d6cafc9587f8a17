#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Writes to DuckDB's log, which `duckdb_logs` shows.
inline void log_warning(ClientContext& context, const std::string& message) {
  auto& logger = duckdb::Logger::Get(context);
  const char* type = duckdb::DefaultLogType::NAME;
  if (logger.ShouldLog(type, duckdb::LogLevel::LOG_WARNING))
    logger.WriteLog(type, duckdb::LogLevel::LOG_WARNING, message);
}

}  // namespace scoter
