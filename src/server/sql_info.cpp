#include "server/sql_info.hpp"

#include <arrow/util/config.h>

#include <duckdb/parser/parser.hpp>

#include "scoter/duckdb.hpp"
#include "scoter/scoter.hpp"

namespace scoter {
namespace {

using Id = arrow::flight::sql::SqlInfoOptions;
using Server = arrow::flight::sql::FlightSqlServerBase;

std::vector<std::string> reserved_words() {
  std::vector<std::string> words;
  for (const auto& word : duckdb::Parser::KeywordList()) {
    if (word.category == duckdb::KeywordCategory::KEYWORD_RESERVED)
      words.push_back(duckdb::StringUtil::Upper(word.name));
  }
  return words;
}

void register_texts(Server& server) {
  for (const auto& [id, text] :
       std::map<int32_t, std::string>{{Id::FLIGHT_SQL_SERVER_NAME, "Scoter"},
                                      {Id::FLIGHT_SQL_SERVER_VERSION, version()},
                                      {Id::FLIGHT_SQL_SERVER_ARROW_VERSION, ARROW_VERSION_STRING},
                                      {Id::SQL_IDENTIFIER_QUOTE_CHAR, "\""},
                                      {Id::SQL_SEARCH_STRING_ESCAPE, "\\"},
                                      {Id::SQL_EXTRA_NAME_CHARACTERS, "$"},
                                      {Id::SQL_SCHEMA_TERM, "schema"},
                                      {Id::SQL_PROCEDURE_TERM, "macro"},
                                      {Id::SQL_CATALOG_TERM, "database"}})
    server.RegisterSqlInfo(id, text);
  server.RegisterSqlInfo(Id::SQL_KEYWORDS, reserved_words());
  // These are about the escapes {fn …}, which DuckDB doesn't parse.
  for (const auto id : {Id::SQL_NUMERIC_FUNCTIONS, Id::SQL_STRING_FUNCTIONS,
                        Id::SQL_SYSTEM_FUNCTIONS, Id::SQL_DATETIME_FUNCTIONS})
    server.RegisterSqlInfo(id, std::vector<std::string>());
  server.RegisterSqlInfo(Id::SQL_SUPPORTS_CONVERT,
                         std::unordered_map<int32_t, std::vector<int32_t>>());
}

void register_flags(Server& server) {
  for (const auto id :
       {Id::FLIGHT_SQL_SERVER_SQL, Id::FLIGHT_SQL_SERVER_CANCEL,
        Id::FLIGHT_SQL_SERVER_BULK_INGESTION, Id::FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED,
        Id::SQL_DDL_SCHEMA, Id::SQL_DDL_TABLE, Id::SQL_ALL_TABLES_ARE_SELECTABLE,
        Id::SQL_SUPPORTS_COLUMN_ALIASING, Id::SQL_NULL_PLUS_NULL_IS_NULL,
        Id::SQL_SUPPORTS_TABLE_CORRELATION_NAMES, Id::SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY,
        Id::SQL_SUPPORTS_ORDER_BY_UNRELATED, Id::SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE,
        Id::SQL_SUPPORTS_NON_NULLABLE_COLUMNS, Id::SQL_CATALOG_AT_START,
        Id::SQL_CORRELATED_SUBQUERIES_SUPPORTED, Id::SQL_MAX_ROW_SIZE_INCLUDES_BLOBS,
        Id::SQL_BATCH_UPDATES_SUPPORTED})
    server.RegisterSqlInfo(id, true);
  for (const auto id :
       {Id::FLIGHT_SQL_SERVER_READ_ONLY, Id::FLIGHT_SQL_SERVER_SUBSTRAIT, Id::SQL_DDL_CATALOG,
        Id::SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES,
        Id::SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY, Id::SQL_SELECT_FOR_UPDATE_SUPPORTED,
        Id::SQL_STORED_PROCEDURES_SUPPORTED, Id::SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT,
        Id::SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED, Id::SQL_SAVEPOINTS_SUPPORTED,
        Id::SQL_NAMED_PARAMETERS_SUPPORTED, Id::SQL_LOCATORS_UPDATE_COPY,
        Id::SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED})
    server.RegisterSqlInfo(id, false);
}

// A bit for each value of an enum in FlightSql.proto.
void register_masks(Server& server) {
  for (const auto& [id, mask] : std::map<int32_t, int32_t>{
           {Id::SQL_SUPPORTED_GROUP_BY, 0b11},          // unrelated, beyond the select list
           {Id::SQL_SUPPORTED_GRAMMAR, 0b1},            // the minimum
           {Id::SQL_ANSI92_SUPPORTED_LEVEL, 0b1},       // entry
           {Id::SQL_OUTER_JOINS_SUPPORT_LEVEL, 0b110},  // limited, full
           {Id::SQL_SCHEMAS_SUPPORTED_ACTIONS, 0b11},   // calls, indexes
           {Id::SQL_CATALOGS_SUPPORTED_ACTIONS, 0b11},
           {Id::SQL_SUPPORTED_POSITIONED_COMMANDS, 0},
           {Id::SQL_SUPPORTED_SUBQUERIES, 0b1111},      // everywhere
           {Id::SQL_SUPPORTED_UNIONS, 0b11},            // with ALL and without
           {Id::SQL_SUPPORTED_RESULT_SET_TYPES, 0b10},  // forward only
           {Id::SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY, 0b10}})  // read only
    server.RegisterSqlInfo(id, mask);
}

}  // namespace

void register_sql_info(Server& server, bool is_for_jdbc) {
  register_texts(server);
  register_flags(server);
  register_masks(server);
  for (int32_t id = Id::SQL_MAX_BINARY_LITERAL_LENGTH; id <= Id::SQL_MAX_USERNAME_LENGTH; ++id) {
    if (id != Id::SQL_MAX_ROW_SIZE_INCLUDES_BLOBS)
      server.RegisterSqlInfo(id, int64_t{0});  // no limit
  }
  server.RegisterSqlInfo(Id::SQL_IDENTIFIER_CASE,
                         int64_t{Id::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE});
  server.RegisterSqlInfo(Id::SQL_QUOTED_IDENTIFIER_CASE,
                         int64_t{Id::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE});
  server.RegisterSqlInfo(Id::SQL_NULL_ORDERING, int64_t{Id::SQL_NULLS_SORTED_AT_END});

  server.RegisterSqlInfo(Id::FLIGHT_SQL_SERVER_TRANSACTION,
                         int32_t{Id::SQL_SUPPORTED_TRANSACTION_TRANSACTION});
  // The JDBC driver's commit() and rollback() send nothing, so its users mustn't count on them.
  const unsigned isolation = is_for_jdbc ? 0 : 3;  // none, repeatable read
  server.RegisterSqlInfo(Id::SQL_TRANSACTIONS_SUPPORTED, !is_for_jdbc);
  server.RegisterSqlInfo(Id::SQL_DEFAULT_TRANSACTION_ISOLATION, int64_t{isolation});
  server.RegisterSqlInfo(Id::SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS,
                         static_cast<int32_t>(1U << isolation));
}

}  // namespace scoter
