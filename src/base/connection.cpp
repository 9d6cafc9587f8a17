#include "base/connection.hpp"

#include <duckdb/main/client_data.hpp>

namespace scoter {

void run_statement(duckdb::Connection& connection, const std::string& sql) {
  if (const auto result = connection.Query(sql); result->HasError()) result->ThrowError();
}

void stop_query(ClientContext& context) {
  context.Interrupt();
  context.CancelTransaction();
}

ConnectionSettings ConnectionSettings::of(ClientContext& context) {
  return {context.config, duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths()};
}

void ConnectionSettings::apply_to(ClientContext& context) && {
  context.config = std::move(config);
  duckdb::ClientData::Get(context).catalog_search_path =
      make_uniq<duckdb::CatalogSearchPath>(context, std::move(search_path));
}

}  // namespace scoter
