#include "server/catalog.hpp"

#include <arrow/array/builder_base.h>
#include <arrow/ipc/writer.h>
#include <arrow/scalar.h>

#include "server/errors.hpp"

namespace scoter {
namespace {

namespace sql = arrow::flight::sql;
using sql::SqlSchema;

Value text(const std::optional<std::string>& given) {
  return given ? Value(*given) : Value(LogicalTypeId::VARCHAR);
}

std::shared_ptr<arrow::Scalar> scalar_of(const Value& value,
                                         const std::shared_ptr<arrow::DataType>& type) {
  if (value.IsNull()) return arrow::MakeNullScalar(type);
  if (value.type().IsIntegral()) return take(arrow::MakeScalar(type, value.GetValue<int64_t>()));
  return take(arrow::MakeScalar(type, arrow::Buffer::FromString(duckdb::StringValue::Get(value))));
}

// The protocol fixes the types, whatever the session's settings for Arrow are.
CatalogQuestions::Batch batch_of(const std::vector<std::vector<Value>>& rows,
                                 const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayVector columns;
  for (const auto& field : schema->fields()) {
    const auto builder = take(arrow::MakeBuilder(field->type()));
    for (const auto& row : rows)
      require(builder->AppendScalar(*scalar_of(row.at(columns.size()), field->type())));
    columns.push_back(take(builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema, static_cast<int64_t>(rows.size()), std::move(columns));
}

}  // namespace

CatalogQuestions::Rows CatalogQuestions::ask(const std::string& sql,
                                             const std::vector<Value>& values) {
  return rows_of(*client_.ask(sql, values, run_));
}

CatalogQuestions::Batch CatalogQuestions::catalogs() {
  return batch_of(ask("SELECT database_name FROM system.main.duckdb_databases() "
                      "WHERE database_name <> 'system' ORDER BY ALL"),
                  SqlSchema::GetCatalogsSchema());
}

CatalogQuestions::Batch CatalogQuestions::schemas(const sql::GetDbSchemas& question) {
  return batch_of(ask(R"(SELECT database_name, schema_name FROM system.main.duckdb_schemas()
                         WHERE database_name <> 'system' AND coalesce(database_name = $1, true)
                           AND coalesce(schema_name LIKE $2 ESCAPE '\', true) ORDER BY ALL)",
                      {text(question.catalog), text(question.db_schema_filter_pattern)}),
                  SqlSchema::GetDbSchemasSchema());
}

CatalogQuestions::Batch CatalogQuestions::tables(const sql::GetTables& question) {
  const auto& types = question.table_types;
  Rows rows = ask(R"(SELECT table_catalog, table_schema, table_name,
                            replace(table_type, 'BASE ', '') AS kind
                     FROM system.information_schema.tables
                     WHERE coalesce(table_catalog = $1, true)
                       AND coalesce(table_schema LIKE $2 ESCAPE '\', true)
                       AND coalesce(table_name LIKE $3 ESCAPE '\', true)
                       AND (len($4) = 0 OR list_contains($4, kind)) ORDER BY ALL)",
                  {text(question.catalog), text(question.db_schema_filter_pattern),
                   text(question.table_name_filter_pattern),
                   Value::LIST(LogicalTypeId::VARCHAR, {types.begin(), types.end()})});
  if (!question.include_schema) return batch_of(rows, SqlSchema::GetTablesSchema());
  for (auto& row : rows) row.push_back(schema_of(row));
  return batch_of(rows, SqlSchema::GetTablesSchemaWithIncludedSchema());
}

// One view whose files are gone mustn't hide all other tables, so it is listed without columns.
Value CatalogQuestions::schema_of(const std::vector<Value>& table) {
  const auto part = [&](size_t i) {
    return duckdb::KeywordHelper::WriteQuoted(table[i].ToString(), '"');
  };
  std::shared_ptr<arrow::Schema> schema;
  try {
    const std::string sql = std::format("FROM {}.{}.{}", part(0), part(1), part(2));
    schema = client_.describe({sql, client_.transaction().id}, run_).columns;
  } catch (const std::exception&) {
    schema = nullptr;
  }
  if (!schema) schema = arrow::schema(arrow::FieldVector{});
  return Value::BLOB_RAW(take(arrow::ipc::SerializeSchema(*schema))->ToString());
}

CatalogQuestions::Batch CatalogQuestions::table_types() {
  return batch_of(ask("VALUES ('LOCAL TEMPORARY'), ('TABLE'), ('VIEW')"),
                  SqlSchema::GetTableTypesSchema());
}

CatalogQuestions::Batch CatalogQuestions::primary_keys(const sql::TableRef& table) {
  return batch_of(ask(R"(SELECT database_name, schema_name, table_name,
                                unnest(constraint_column_names),
                                generate_subscripts(constraint_column_names, 1) AS place,
                                constraint_name
                         FROM system.main.duckdb_constraints()
                         WHERE constraint_type = 'PRIMARY KEY' AND table_name = $3
                           AND coalesce(database_name = $1, true)
                           AND coalesce(schema_name = $2, true) ORDER BY 1, 2, place)",
                      {text(table.catalog), text(table.db_schema), Value(table.table)}),
                  SqlSchema::GetPrimaryKeysSchema());
}

// DuckDB's foreign keys stay inside a schema, and refuse a change: that is rule 3, NO ACTION.
CatalogQuestions::Batch CatalogQuestions::foreign_keys(const Table& from, const Table& to) {
  std::vector<Value> values;
  for (const Table& table : {from, to}) {
    values.push_back(text(table ? table->catalog : std::nullopt));
    values.push_back(text(table ? table->db_schema : std::nullopt));
    values.push_back(text(table ? std::optional(table->table) : std::nullopt));
  }
  return batch_of(ask(R"(SELECT database_name, schema_name, referenced_table,
                                unnest(referenced_column_names), database_name, schema_name,
                                table_name, unnest(constraint_column_names),
                                generate_subscripts(constraint_column_names, 1) AS place,
                                constraint_name, NULL, 3, 3
                         FROM system.main.duckdb_constraints()
                         WHERE constraint_type = 'FOREIGN KEY'
                           AND coalesce(database_name = $1, true) AND coalesce(schema_name = $2, true)
                           AND coalesce(table_name = $3, true)
                           AND coalesce(database_name = $4, true) AND coalesce(schema_name = $5, true)
                           AND coalesce(referenced_table = $6, true)
                         ORDER BY 1, 2, 3, table_name, constraint_name, place)",
                      values),
                  SqlSchema::GetCrossReferenceSchema());
}

}  // namespace scoter
