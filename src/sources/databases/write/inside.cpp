#include "sources/databases/write/inside.hpp"

#include "sources/databases/sql/expressions.hpp"

namespace scoter {
namespace {

std::string value_to_store(const Select& select, size_t place, const SourceColumn& column) {
  Term term = select.columns.at(place);
  if (term.is_sent_as_text || column.is_sent_as_text) throw Unpushable("only DuckDB can cast it");
  if (column.stored.keeps) throw Unpushable("the source could cut it");
  // An integer column refuses by itself what doesn't fit.
  if (term.type != column.type && !(term.type.IsIntegral() && column.type.IsIntegral())) {
    term =
        translate(*duckdb::BoundCastExpression::AddDefaultCastToType(
                      make_uniq<duckdb::BoundReferenceExpression>(term.type, place), column.type),
                  select);
  }
  return stored_form(column,
                     (term.use == SourceColumn::Use::read ? term.value() : term.exact()).text);
}

bool reads_an_earlier_column(const Assignments& values) {
  for (auto own = values.begin(); own != values.end(); ++own) {
    const auto is_read = [&](const auto& earlier) {
      return own->second.find("t." + earlier.first) != std::string::npos;
    };
    if (std::any_of(values.begin(), own, is_read)) return true;
  }
  return false;
}

// For a statement that treats each row of the table on its own. It needs no id.
std::optional<std::string> in_place(const Change& change, const Select& select) {
  const WritingDialect& dialect = change.dialect();
  const std::string where = select.where.empty() ? "" : " WHERE " + join(select.where, " AND ");
  if (change.kind == Change::Kind::remove) return dialect.remove(*change.table) + where;
  Assignments values;
  for (const SourceColumn& column : change.columns) {
    values.emplace_back(dialect.name(column.name), value_to_store(select, values.size(), column));
    if (dialect.merged(column, values.back().second)) return std::nullopt;
  }
  if (dialect.assigns_in_turn() && reads_an_earlier_column(values)) return std::nullopt;
  std::ranges::copy(defaults_of(change), std::back_inserter(values));
  return std::format(
      "UPDATE {} AS t SET {}{}", dialect.path(*change.table),
      join(values, ", ", [](const auto& own) { return own.first + " = " + own.second; }), where);
}

}  // namespace

std::optional<Inside> inside_its_source(const Change& change,
                                        std::shared_ptr<const Remote> rows) try {
  if (!rows || rows->select().source.pool != change.source.pool) return std::nullopt;
  const Select select = rows->select().filterable();
  if (change.kind != Change::Kind::insert) {
    if (auto sql = select.table ? in_place(change, select) : std::nullopt)
      return Inside{std::move(rows), std::move(*sql), true};
    if (change.table->row_id.empty()) return std::nullopt;
  }
  Select values = select;
  values.columns.clear();
  for (const SourceColumn& column : change.all_columns())
    values.columns.push_back({.sql = value_to_store(select, values.columns.size(), column)});
  return Inside{std::move(rows), values.ordered_text()};
} catch (const Unpushable&) {
  return std::nullopt;
}

Assignments defaults_of(const Change& change) {
  Assignments values;
  for (const SourceColumn& column : change.to_default) {
    values.emplace_back(change.dialect().name(column.name),
                        column.stored.preset.empty() ? "NULL" : column.stored.preset);
  }
  return values;
}

}  // namespace scoter
