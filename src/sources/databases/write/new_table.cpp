#include "sources/databases/write/new_table.hpp"

#include <duckdb/parser/constraints/list.hpp>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>

#include "sources/databases/driver/spelling.hpp"

namespace scoter {
namespace {

[[noreturn]] void refuse_part(const std::string& what) {
  throw duckdb::NotImplementedException(
      "A new table of a source can't have %s. Make it in the source's own SQL, with scoter_query",
      what);
}

// `true` and `DATE '…'` are casts.
std::optional<Value> constant_in(const duckdb::ParsedExpression& expression) {
  if (expression.type == ExpressionType::VALUE_CONSTANT)
    return expression.Cast<duckdb::ConstantExpression>().value;
  if (expression.type != ExpressionType::OPERATOR_CAST) return std::nullopt;
  const auto inner = constant_in(*expression.Cast<duckdb::CastExpression>().child);
  return inner && inner->type() == LogicalTypeId::VARCHAR ? inner : std::nullopt;
}

std::string default_of(const duckdb::ColumnDefinition& column, const WritingDialect& dialect) {
  using enum LogicalTypeId;
  const LogicalType& type = column.Type();
  std::optional<std::string> sql;
  const bool is_cast_text =
      type == VARCHAR && column.DefaultValue().type == ExpressionType::OPERATOR_CAST;
  if (const auto given = is_cast_text ? std::nullopt : constant_in(column.DefaultValue())) {
    const Value value = given->DefaultCastAs(type);
    if (value.IsNull() || type.IsNumeric() || type == BOOLEAN) {
      if (value.IsNull() || !type.IsFloating() || Value::DoubleIsFinite(value.GetValue<double>()))
        sql = value.ToString();
    } else if (type == VARCHAR) {
      sql = dialect.default_text(value);
    } else if (type == DATE || type == TIME || type == TIMESTAMP) {
      sql = "'" + value.ToString() + "'";
    }
  }
  if (!sql)
    refuse_part(std::format("the default of \"{}\", which is no plain constant", column.Name()));
  return "(" + *sql + ")";
}

struct Constraints {
  duckdb::case_insensitive_set_t not_null;
  duckdb::case_insensitive_set_t in_keys;
  std::vector<std::string> primary;
  std::vector<std::string> keys;
};

Constraints constraints_of(const duckdb::CreateTableInfo& info, const Dialect& dialect) {
  Constraints all;
  for (const auto& constraint : info.constraints) {
    if (constraint->type == duckdb::ConstraintType::NOT_NULL) {
      all.not_null.insert(
          info.columns.GetColumn(constraint->Cast<duckdb::NotNullConstraint>().index).Name());
      continue;
    }
    if (constraint->type != duckdb::ConstraintType::UNIQUE) refuse_part("a CHECK or a foreign key");
    const auto& key = constraint->Cast<duckdb::UniqueConstraint>();
    std::vector<std::string> names;
    for (const auto index : key.GetLogicalIndexes(info.columns)) {
      const std::string& name = info.columns.GetColumn(index).Name();
      names.push_back(dialect.name(name));
      all.in_keys.insert(name);
      if (key.IsPrimaryKey()) all.not_null.insert(all.primary.emplace_back(name));
    }
    all.keys.push_back(
        std::format("{} ({})", key.IsPrimaryKey() ? "PRIMARY KEY" : "UNIQUE", join(names, ", ")));
  }
  return all;
}

}  // namespace

NewTable new_table(const duckdb::CreateTableInfo& info, const std::string& schema,
                   const WritingDialect& dialect) {
  if (!info.partition_keys.empty() || !info.sort_keys.empty() || !info.options.empty())
    refuse_part("options");
  dialect.check_name(info.table);
  const Constraints constraints = constraints_of(info, dialect);
  SourceTable table{schema, info.table};
  std::vector<std::string> parts;
  for (const auto& given : info.columns.Logical()) {
    const std::string& name = given.Name();
    dialect.check_name(name);
    if (given.Generated()) refuse_part("a generated column");
    if (!duckdb::StringType::GetCollation(given.Type()).empty()) refuse_part("a collation");
    auto column =
        dialect.column_for(name, plainer(given.Type()), constraints.in_keys.contains(name));
    if (!column) {
      throw duckdb::BinderException(
          "The column \"%s\" has the type %s, which the source lacks. Cast it, to JSON or VARCHAR "
          "say",
          name, given.Type().ToString());
    }
    column->name = name;
    column->nullable = !constraints.not_null.contains(name);
    std::string& part =
        parts.emplace_back(std::format("{} {} {}", dialect.name(name), column->stored.type,
                                       column->nullable ? "NULL" : "NOT NULL"));
    if (given.HasDefaultValue()) {
      column->stored.preset = default_of(given, dialect);
      part += " DEFAULT " + column->stored.preset;
    }
    table.columns.push_back(std::move(*column));
  }
  std::ranges::copy(constraints.keys, std::back_inserter(parts));
  return {std::move(table), join(parts, ", "), constraints.primary};
}

}  // namespace scoter
