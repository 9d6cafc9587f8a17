#include "scoter/statement.hpp"

#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>
#include <duckdb/parser/statement/pragma_statement.hpp>

#include "session/statement_kind.hpp"
#include "session/statement_tables.hpp"

namespace scoter {

Statement::Kind kind_of(const duckdb::SQLStatement& statement) {
  using Kind = Statement::Kind;
  using Type = duckdb::StatementType;
  switch (statement.type) {
    case Type::SELECT_STATEMENT:
      return Kind::query;
    case Type::EXPLAIN_STATEMENT:
      return kind_of(*statement.Cast<duckdb::ExplainStatement>().stmt);
    case Type::MULTI_STATEMENT:  // a PIVOT first makes a type of its columns
      return kind_of(*statement.Cast<duckdb::MultiStatement>().statements.back());
    case Type::INSERT_STATEMENT:
    case Type::UPDATE_STATEMENT:
    case Type::DELETE_STATEMENT:
    case Type::MERGE_INTO_STATEMENT:
    case Type::COPY_STATEMENT:
    case Type::EXPORT_STATEMENT:
    case Type::CALL_STATEMENT:
    case Type::EXECUTE_STATEMENT:
      return Kind::dml;
    case Type::SET_STATEMENT:
    case Type::VARIABLE_SET_STATEMENT:
      return Kind::setting;
    case Type::PRAGMA_STATEMENT: {
      // IMPORT DATABASE and COPY FROM DATABASE are parsed into pragmas.
      const auto& name = statement.Cast<duckdb::PragmaStatement>().info->name;
      return name == "import_database" || name == "copy_database" ? Kind::ddl : Kind::setting;
    }
    case Type::TRANSACTION_STATEMENT:
      return Kind::transaction;
    default:
      return Kind::ddl;
  }
}

void require_one_statement(size_t count) {
  if (count != 1)
    throw duckdb::InvalidInputException("Expected one statement, but found %d", count);
}

duckdb::unique_ptr<duckdb::SQLStatement> find_pivot_columns(
    const Controlled& controlled, duckdb::unique_ptr<duckdb::SQLStatement> statement) {
  if (statement->type != duckdb::StatementType::MULTI_STATEMENT) return statement;
  auto& parts = statement->Cast<duckdb::MultiStatement>().statements;
  for (auto& part : parts | std::views::take(parts.size() - 1)) controlled.run(std::move(part));
  return std::move(parts.back());
}

std::vector<Statement> Statement::parse_script(const std::string& sql) {
  duckdb::Parser parser;
  parser.ParseQuery(sql);
  std::vector<Statement> statements;
  statements.reserve(parser.statements.size());
  for (const auto& parsed : parser.statements) {
    Statement own;
    own.kind_ = kind_of(*parsed);
    own.sql_ = parsed->query;
    std::tie(own.reads_, own.writes_) = tables_read_and_written(*parsed);
    std::multimap<idx_t, std::string> in_order;
    for (const auto& [name, place] : parsed->named_param_map) in_order.emplace(place, name);
    std::ranges::copy(std::views::values(in_order), std::back_inserter(own.parameters_));
    statements.push_back(std::move(own));
  }
  return statements;
}

Statement Statement::parse(const std::string& sql) {
  const auto statements = parse_script(sql);
  require_one_statement(statements.size());
  return statements.front();
}

}  // namespace scoter
