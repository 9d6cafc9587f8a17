// What DuckDB's API lacks for a connection of Scoter's own.
#pragma once

#include <duckdb/catalog/catalog_search_path.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Throws the statement's error.
void run_statement(duckdb::Connection& connection, const std::string& sql);

/// Returns once no thread works for the connection's query. DuckDB doesn't see to that when a
/// connection closes during an exception.
void stop_query(ClientContext& context);

/// All that SET and USE have changed on a connection.
struct ConnectionSettings {
  duckdb::ClientConfig config;
  duckdb::vector<duckdb::CatalogSearchEntry> search_path;

  static ConnectionSettings of(ClientContext& context);
  void apply_to(ClientContext& context) &&;
};

}  // namespace scoter
