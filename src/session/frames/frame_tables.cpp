// Turns a frame's write to a table into DuckDB's CREATE TABLE or INSERT.
#include "session/frames/frame_tables.hpp"

#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>

#include "session/frames/frame_query.hpp"

namespace scoter {
namespace {

using TableMode = WriteOptions::Mode;

}  // namespace

duckdb::optional_ptr<duckdb::CatalogEntry> find_table(ClientContext& context,
                                                      duckdb::QualifiedName table) {
  duckdb::Binder::BindSchemaOrCatalog(context, table.catalog, table.schema);
  return duckdb::Catalog::GetEntry(
      context, table.catalog, table.schema,
      duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, table.name),
      duckdb::OnEntryNotFound::RETURN_NULL);
}

Parsed filling(ClientContext& context, const duckdb::QualifiedName& table, TableMode mode,
               duckdb::unique_ptr<duckdb::QueryNode> query) {
  auto rows = make_uniq<duckdb::SelectStatement>();
  rows->node = std::move(query);
  const bool is_there = find_table(context, table) != nullptr;
  if (is_there && mode == TableMode::append) {
    auto insert = make_uniq<duckdb::InsertStatement>();
    insert->catalog = table.catalog;
    insert->schema = table.schema;
    insert->table = table.name;
    insert->column_order = duckdb::InsertColumnOrder::INSERT_BY_NAME;
    insert->select_statement = std::move(rows);
    return insert;
  }
  auto info = make_uniq<duckdb::CreateTableInfo>(table.catalog, table.schema, table.name);
  if (is_there && mode == TableMode::overwrite)
    info->on_conflict = duckdb::OnCreateConflict::REPLACE_ON_CONFLICT;
  info->temporary = table.catalog == TEMP_CATALOG;
  info->query = std::move(rows);
  auto create = make_uniq<duckdb::CreateStatement>();
  create->info = std::move(info);
  return create;
}

duckdb::QualifiedName table_named(const std::string& name) {
  auto parts = duckdb::QualifiedName::Parse(name);
  if (parts.name.empty() || name.ends_with('.'))
    throw duckdb::InvalidInputException("\"%s\" isn't the name of a table", name);
  return parts;
}

int64_t DataFrame::write_table(const std::string& name, TableMode mode,
                               const Control& control) const {
  if (mode == TableMode::overwrite_partitions) {
    throw duckdb::InvalidInputException(
        "A table's mode is error, overwrite or append. To replace partitions, DELETE them and "
        "append, in one transaction");
  }
  const auto table = table_named(name);
  int64_t rows = 0;
  query_->use_to_change([&](duckdb::Connection& connection) {
    auto statement = filling(*connection.context, table, mode, query_->select_all());
    rows = materialized(Controlled(control, connection).run(std::move(statement)))
               ->GetValue(0, 0)
               .GetValue<int64_t>();
  });
  return rows;
}

}  // namespace scoter
