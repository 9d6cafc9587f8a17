#include "sources/databases/write/applying.hpp"

namespace scoter {

uint64_t Applying::inside(WritingConnection& source, const Inside& statement) {
  const Select& select = statement.rows->select();
  source.check(select.text(), select.tables);
  if (statement.is_whole) {
    if (change_.kind == Change::Kind::remove && !select.where.empty() &&
        source.deletes_affect_its_rows(*change_.table))
      throw Rejection("a foreign key could change rows before the condition is tested");
    prepare(source);
    return source.execute(statement.sql);
  }
  // The query may read the table that is replaced.
  return apply(source, change_.kind != Change::Kind::insert || change_.replaced,
               [&](const std::string& table) {
                 return source.execute(std::format(
                     "INSERT INTO {} ({}) {}", table,
                     names_of(change_.all_columns(), change_.dialect()), statement.sql));
               });
}

uint64_t Applying::rows(WritingConnection& source, const SourceColumns& columns,
                        const NextRows& next) {
  const bool inserts = change_.kind == Change::Kind::insert;
  if (inserts && columns.empty()) {
    prepare(source);
    uint64_t count = 0;
    while (const auto chunk = next()) {
      for (idx_t row = 0; row < chunk->size(); ++row)
        count += source.execute(
            change_.dialect().insert_defaults(change_.dialect().path(*change_.table)));
    }
    return count;
  }
  if (!inserts && change_.table->row_id.empty()) {
    if (!next()) return 0;
    throw duckdb::IOException(
        "the rows of \"%s\" have no ids, so only a statement that runs wholly in the source can "
        "change them",
        change_.table->name);
  }
  return apply(source, !inserts || !change_.table->takes_loads,
               [&](const std::string& table) { return source.load(table, columns, next); });
}

uint64_t Applying::apply(WritingConnection& source, bool is_staged, const Fill& fill) {
  const WritingDialect& dialect = change_.dialect();
  if (!is_staged) {
    prepare(source);
    return fill(dialect.path(*change_.table));
  }
  const SourceColumns columns = change_.all_columns();
  const auto definition = join(columns, ", ", [&](const SourceColumn& column) {
    return std::format("{} {} NULL", dialect.name(column.name), column.stored.type);
  });
  const std::string staging = source.make_staging(
      change_.table->schema, definition,
      change_.kind == Change::Kind::insert ? "" : dialect.name(columns.back().name));
  fill(staging);
  prepare(source);
  const uint64_t count = from_staging(source, staging);
  source.drop_staging();
  return count;
}

// A new table stays if the rows are rejected, as not every source could take it back.
void Applying::prepare(WritingConnection& source) {
  if (change_.definition && !has_defined_) {
    if (change_.replaced) source.drop(*change_.replaced, /*cascades=*/false);
    has_defined_ = true;
    source.create({*change_.table, *change_.definition});
    source.keep_change();
    source.open_change();
  }
  source.will_change(change_.table.get());
}

uint64_t Applying::from_staging(WritingConnection& source, const std::string& staging) {
  const WritingDialect& dialect = change_.dialect();
  const SourceTable& table = *change_.table;
  if (change_.kind == Change::Kind::insert) {
    return source.execute(std::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}",
                                      dialect.path(table), names_of(change_.columns, dialect),
                                      staging));
  }
  Match match{dialect.path(table), staging};
  const SourceColumns all = change_.all_columns();
  for (size_t i = change_.columns.size(); const SourceColumn& part : table.row_id) {
    match.ids.push_back(part.name.empty() ? part.read("") : "t." + dialect.name(part.name));
    match.keys.push_back(dialect.name(all[i++].name));
  }
  source.check_match({change_.table}, match);
  if (change_.kind == Change::Kind::remove) {
    match.finds_all_first = source.deletes_affect_its_rows(table);
    return source.execute(dialect.remove_matches(table, match));
  }
  Assignments values = defaults_of(change_);
  for (const SourceColumn& column : change_.columns) {
    const std::string staged = "s." + dialect.name(column.name);
    values.emplace_back(dialect.name(column.name), dialect.merged(column, staged).value_or(staged));
  }
  return source.execute(dialect.update_matches(match, values));
}

}  // namespace scoter
