#include "sources/databases/sql/select.hpp"

#include "sources/databases/driver/spelling.hpp"

namespace scoter {
namespace {

std::string render(const Select& select, const std::function<std::string(const Term&)>& show,
                   bool ordered, std::string_view prefix = "c") {
  std::string text = "SELECT ";
  for (size_t i = 0; i < select.columns.size(); ++i) {
    text += std::format("{}{} AS {}{}", i > 0 ? ", " : "", show(select.columns[i]), prefix, i);
  }
  text += " FROM " + select.from;
  if (!select.where.empty()) text += " WHERE " + join(select.where, " AND ");
  if (const size_t groups = select.groups.value_or(0); groups > 0) {
    text += " GROUP BY " + join(column_range(1, groups), ", ",
                                [](size_t number) { return std::to_string(number); });
  }
  if (!select.order.empty() && (ordered || select.is_limited())) {
    text += " ORDER BY " + join(select.order, ", ", [&](const Select::Order& key) {
              return select.spell(key.direction, {key.term.comparable(false)}, key.term.type);
            });
  }
  // Not every source takes an OFFSET alone.
  if (select.is_limited())
    text += std::format(" LIMIT {}", select.limit.value_or(uint64_t{1} << 62U));
  if (select.offset > 0) text += std::format(" OFFSET {}", select.offset);
  return text;
}

Term term_of(const SourceColumn& column, const std::string& stored) {
  using Use = SourceColumn::Use;
  const bool is_stored_exactly = column.use != Use::read && !column.read && !column.exact;
  const bool reads_now = column.read && !column.lookup;
  return {.sql = reads_now ? column.read(stored) : stored,
          .type = column.type,
          .label = column.name,
          .use = is_stored_exactly ? Use::key : column.use,
          .make_exact = column.exact,
          .read = reads_now ? nullptr : column.read,
          .lookup = column.lookup,
          .is_indexed = column.is_indexed && !reads_now,
          .nullable = column.nullable,
          .distinct = column.distinct > 0 ? std::optional(column.distinct) : std::nullopt,
          .is_sent_as_text = column.is_sent_as_text,
          .origin = column.name};
}

}  // namespace

Sql Term::value() const {
  return {read ? read(sql) : sql, is_sent_as_text ? LogicalTypeId::VARCHAR : type};
}

Sql Term::exact() const {
  if (use == SourceColumn::Use::read)
    throw Unpushable(std::format("it doesn't compare {} as DuckDB does", label));
  return make_exact ? Sql{make_exact(value().text), type} : value();
}

bool Term::is_text() const {
  return type.id() == LogicalTypeId::VARCHAR || type.id() == LogicalTypeId::ENUM;
}

bool Term::stands_bare(bool in_equality) const {
  return use == SourceColumn::Use::key && (in_equality || !is_text());
}

Sql Term::comparable(bool in_equality) const {
  return stands_bare(in_equality) ? value() : exact();
}

bool Select::is_open() const {
  return !groups && !is_limited() && std::ranges::all_of(columns, &Term::is_plain);
}

bool Select::computes() const {
  const Sql number{"c0", LogicalTypeId::INTEGER};
  return source.dialect().spell("=", {number, number}, LogicalTypeId::BOOLEAN) ||
         source.dialect().spell("output", {number}, number.type);
}

std::string Select::spell(const std::string& operation, const std::vector<Sql>& arguments,
                          const LogicalType& result) const {
  if (is_ordering(operation) && arguments[0].type.id() == LogicalTypeId::ENUM)
    throw Unpushable("it would order an ENUM as text");
  if (auto sql = source.dialect().spell(operation, arguments, result)) return std::move(*sql);
  const auto types =
      join(arguments, ", ", [](const Sql& argument) { return argument.type.ToString(); });
  throw Unpushable(std::format("it has no exact {}({}){}", operation, types,
                               operation == "cast" ? " to " + result.ToString() : ""));
}

Term Select::computed(std::string sql, const LogicalType& type, std::string label) const {
  const auto exact = [&dialect = source.dialect(), type](const std::string& value) {
    return dialect.spell("exact", {{value, type}}, type).value_or(value);
  };
  return {.sql = std::move(sql),
          .type = type,
          .label = std::move(label),
          .make_exact = exact,
          .is_plain = false};
}

Term Select::key_of(const Term& term) const {
  Term key = computed(term.exact().text, term.type, term.label);
  key.use = SourceColumn::Use::key;
  key.nullable = term.nullable;
  key.origin = term.origin;
  return key;
}

void Select::add_input(const Select& input) {
  for (const auto& read : input.tables) {
    if (std::ranges::count(tables, read) == 0) tables.push_back(read);
  }
}

void Select::materialize(Term& term) const {
  const auto limits = source.dialect().limits();
  term.is_indexed = !limits.hashes_joins && term.use >= SourceColumn::Use::index && !term.lookup &&
                    (limits.indexes_text || !term.is_text());
}

std::string Select::inner_text(std::string_view prefix) const {
  return render(*this, &Term::sql, false, prefix);
}

std::string Select::ordered_text() const { return render(*this, &Term::sql, true); }

std::string Select::text() const {
  const auto output = [&](const Term& term) {
    const Sql value = term.value();
    return source.dialect().spell("output", {value}, value.type).value_or(value.text);
  };
  // Groups are named by position, and must be formed from the values before they are converted.
  return render(groups > 0U ? nested() : *this, output, true);
}

Select Select::nested(const std::string& alias, std::string_view prefix) const {
  Select inner = *this;
  for (const auto& key : order) inner.columns.push_back(key.term);
  Select outer{.source = source,
               .columns = inner.columns,
               .from = std::format("({}) AS {}", inner.inner_text(prefix), alias),
               .tables = tables,
               .most_rows = most_rows,
               .tables_joined = groups || is_limited() ? 1 : tables_joined,
               .depth = depth + 1,
               .joins = joins};
  for (size_t i = 0; i < outer.columns.size(); ++i) {
    Term& term = outer.columns[i];
    term.sql = std::format("{}.{}{}", alias, prefix, i);
    term.is_plain = true;
    term.is_constant = false;
    term.day_of = nullptr;
    if (groups || is_limited()) materialize(term);
    if (i >= columns.size()) outer.order.push_back({term, order[i - columns.size()].direction});
  }
  outer.columns.resize(columns.size());
  return outer;
}

void Select::check_limits() const {
  const auto limits = source.dialect().limits();
  const auto require = [](size_t found, size_t most, std::string_view what) {
    if (found > most)
      throw Unpushable(std::format("a statement can have at most {} {}", most, what));
  };
  require(tables_joined, limits.tables_joined, "tables in a join");
  require(depth, limits.depth, "levels");
  require(columns.size() + order.size(), limits.columns, "columns");
  require(text().size(), limits.bytes, "bytes");
}

SourceColumn as_bytes(const SourceColumn& shapes) {
  return {.name = shapes.name,
          .type = LogicalTypeId::BLOB,
          .use = SourceColumn::Use::read,
          .nullable = shapes.nullable,
          .stored = {shapes.stored.type}};
}

Select select_from(Attachment source, const std::shared_ptr<const SourceTable>& table,
                   const Columns& columns) {
  const Dialect& dialect = source.dialect();
  Select select{
      .source = std::move(source),
      .from = std::format("{}.{} AS t", dialect.name(table->schema), dialect.name(table->name)),
      .table = table,
      .tables = {table},
      .most_rows = table->rows};
  const auto add = [&](const SourceColumn& column) {
    select.columns.push_back(term_of(column, "t." + dialect.name(column.name)));
  };
  for (const size_t position : columns) {
    if (position < table->columns.size()) {
      add(table->columns[position]);
    } else if (position - kFirstRowId < table->row_id.size()) {
      add(table->row_id[position - kFirstRowId]);
    } else if (position - kFirstBytes < table->columns.size()) {
      add(as_bytes(table->columns[position - kFirstBytes]));
    } else {
      select.columns.push_back(
          {.sql = "NULL", .type = LogicalTypeId::BOOLEAN, .use = SourceColumn::Use::read});
    }
  }
  return select;
}

}  // namespace scoter
