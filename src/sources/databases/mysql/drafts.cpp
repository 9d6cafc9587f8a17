#include "sources/databases/mysql/drafts.hpp"

#include <regex>

#include "base/random_name.hpp"
#include "sources/databases/driver/spelling.hpp"

namespace scoter {
namespace {

// What a commit calls its tables for a moment. The first group names the lock that it holds.
const std::regex& draft_name() {
  static const std::regex name("(scoter_draft_[0-9a-f]{32})_[0-9]+");
  return name;
}

std::string path_of(const std::pair<std::string, std::string>& name) {
  return quoted(name.first, '`') + "." + quoted(name.second, '`');
}

[[noreturn]] void refuse_to_mix() {
  throw duckdb::TransactionException(
      "MySQL can't commit CREATE TABLE or DROP TABLE together with changes to other tables. Make "
      "them two transactions");
}

}  // namespace

void MySqlDrafts::will_define() const {
  if (has_changed_rows_) refuse_to_mix();
}

void MySqlDrafts::will_change(const SourceTable* table) {
  if (table && created_.contains({table->schema, table->name})) return;
  if (!created_.empty() || !dropped_.empty()) refuse_to_mix();
  has_changed_rows_ = true;
}

void MySqlDrafts::create(const NewTable& table) {
  will_define();
  const Name name(table.table.schema, table.table.name);
  client_.execute(std::format("CREATE TEMPORARY TABLE {} ({}) ENGINE = InnoDB", path_of(name),
                              table.definition));
  SourceTable& seen = (created_[name] = table).table;
  for (SourceColumn& column : seen.columns)
    column = as_created(column, mysql_dialect(client_.is_mariadb()));
  add_mysql_row_id(seen, table.key);
}

void MySqlDrafts::drop(const SourceTable& table) {
  will_define();
  const Name name(table.schema, table.name);
  if (created_.erase(name) > 0) {
    client_.execute("DROP TEMPORARY TABLE " + path_of(name));
    return;
  }
  const std::string own = std::format("{}, {}", mysql_text(name.first), mysql_text(name.second));
  if (!client_
           .ask(std::format("SELECT 1 FROM information_schema.views WHERE (table_schema, "
                            "table_name) = ({})",
                            own))
           .empty())
    throw duckdb::IOException("\"%s\" is a view", table.name);
  // Such a key would follow the table when the commit moves it aside.
  for (const auto& row : client_.ask(std::format(
           "SELECT constraint_schema, table_name FROM information_schema.referential_constraints "
           "WHERE (unique_constraint_schema, referenced_table_name) = ({})",
           own))) {
    if (const Name other(row[0], row[1]); other == name || dropped_.contains(other)) continue;
    refuse_to_orphan(row[1], table.name);
  }
  dropped_.insert(name);
}

void MySqlDrafts::adjust(const std::string& schema, std::vector<SourceTable>& tables) const {
  std::erase_if(tables, [&](const SourceTable& table) {
    return dropped_.contains({schema, table.name}) || created_.contains({schema, table.name}) ||
           std::regex_match(table.name, draft_name());
  });
  for (const auto& [name, table] : created_) {
    if (name.first == schema) tables.push_back(table.table);
  }
}

void MySqlDrafts::copy(const Name& from, const Name& to) const {
  client_.execute(std::format("CREATE TABLE {} ({}) ENGINE = InnoDB SELECT * FROM {}", path_of(to),
                              created_.at(from).definition, path_of(from)));
}

void MySqlDrafts::publish() {
  if (created_.empty() && !dropped_.empty()) {
    client_.execute("DROP TABLE " + join(dropped_, ", ", path_of));
  } else if (created_.size() == 1 && dropped_.empty()) {
    copy(created_.begin()->first, created_.begin()->first);
  } else if (!created_.empty()) {
    const std::string mark = "scoter_draft_" + random_name();
    std::set<std::string> schemas;
    for (const Name& name : std::views::keys(created_)) schemas.insert(name.first);
    for (const Name& name : dropped_) schemas.insert(name.first);
    client_.execute(std::format("DO GET_LOCK('{}', 0)", mark));
    std::exception_ptr error;
    try {
      swap_in(mark);
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    for (const auto& schema : schemas) remove_leftovers(schema, mark);
    if (error) std::rethrow_exception(error);
    client_.execute(std::format("DO RELEASE_LOCK('{}')", mark));
  }
}

// One RENAME moves all tables, or none.
void MySqlDrafts::swap_in(const std::string& mark) {
  std::vector<std::string> moves;
  const auto aside = [&](const Name& name) {
    return Name(name.first, std::format("{}_{}", mark, moves.size()));
  };
  for (const Name& name : dropped_) moves.push_back(path_of(name) + " TO " + path_of(aside(name)));
  for (const Name& name : std::views::keys(created_)) {
    copy(name, aside(name));
    moves.push_back(path_of(aside(name)) + " TO " + path_of(name));
  }
  forget();
  client_.execute("RENAME TABLE " + join(moves, ", "));
}

// Also those of a head that died while it committed.
void MySqlDrafts::remove_leftovers(const std::string& schema, const std::string& own_mark) const
    try {
  std::vector<std::string> paths;
  for (const auto& row : client_.ask("SELECT table_name FROM information_schema.tables WHERE "
                                     "table_name LIKE 'scoter_draft_%' AND table_schema = " +
                                     mysql_text(schema))) {
    std::smatch parts;
    if (!std::regex_match(row[0], parts, draft_name())) continue;
    if (parts[1] == own_mark ||
        client_.ask(std::format("SELECT IS_FREE_LOCK('{}')", parts.str(1))).at(0).at(0) == "1")
      paths.push_back(path_of({schema, row[0]}));
  }
  if (!paths.empty()) client_.execute("DROP TABLE IF EXISTS " + join(paths, ", "));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later commit tries again
}

void MySqlDrafts::forget() {
  if (!created_.empty())
    client_.execute("DROP TEMPORARY TABLE " + join(std::views::keys(created_), ", ", path_of));
  created_.clear();
  dropped_.clear();
  has_changed_rows_ = false;
}

}  // namespace scoter
