// A session's Python functions are temporary objects, like its temporary macros.
#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>

#include "execution/python/scalar_call.hpp"
#include "scoter/session.hpp"
#include "session/shared_connection.hpp"

namespace scoter {
namespace {

void change_temporary_objects(
    SharedConnection& session,
    const std::function<void(ClientContext&, duckdb::DuckSchemaEntry&)>& change) {
  session.take_turn([&](duckdb::Connection& connection) {
    ClientContext& context = *connection.context;
    context.RunFunctionInTransaction([&] {
      change(context, duckdb::Catalog::GetSchema(context, TEMP_CATALOG, DEFAULT_SCHEMA)
                          .Cast<duckdb::DuckSchemaEntry>());
    });
  });
}

}  // namespace

// DuckDB's own CreateFunction can't make a temporary one.
void Session::create_function(PythonFunction function) {
  change_temporary_objects(*connection_, [&](ClientContext& context, auto& schema) {
    duckdb::CreateScalarFunctionInfo info(as_sql_function(std::move(function), context));
    auto entry = make_uniq<duckdb::ScalarFunctionCatalogEntry>(schema.catalog, schema, info);
    entry->temporary = true;
    entry->internal = false;
    schema.AddEntry(schema.GetCatalogTransaction(context), std::move(entry),
                    duckdb::OnCreateConflict::REPLACE_ON_CONFLICT);
  });
}

void Session::remove_function(const std::string& name) {
  change_temporary_objects(*connection_, [&](ClientContext& context, auto& schema) {
    duckdb::DropInfo info;
    info.type = duckdb::CatalogType::SCALAR_FUNCTION_ENTRY;
    info.catalog = TEMP_CATALOG;
    info.schema = DEFAULT_SCHEMA;
    info.name = name;
    schema.catalog.DropEntry(context, info);
  });
}

}  // namespace scoter
