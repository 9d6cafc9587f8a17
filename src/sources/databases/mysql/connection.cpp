#include "sources/databases/mysql/connection.hpp"

#include "sources/databases/driver/spelling.hpp"

namespace scoter {
namespace {

struct Setting {
  std::string_view name;
  std::string_view value;
  bool is_only_for_mariadb = false;
};

// Each of these would otherwise change or cut an answer. A slow reader must not be dropped.
constexpr auto kSettings = std::to_array<Setting>({
    {"sql_mode", "''"},
    {"sql_select_limit", "18446744073709551615"},
    {"sql_auto_is_null", "0"},
    {"sql_notes", "0"},
    {"sql_safe_updates", "0"},
    {"max_sort_length", "8388608"},
    {"net_write_timeout", "86400"},
    // It sorts only if 15 keys of the greatest length fit.
    {"sort_buffer_size", "greatest(@@sort_buffer_size, 8388608)", true},
    // That cache takes 'Ann' for 'ann'.
    {"optimizer_switch", "'subquery_cache=off'", true},
});

// Newer MariaDB ends a transaction that so much as locks a row which another has changed. Scoter
// looks at the newest rows on purpose, and compares only those that it changes.
constexpr Setting kStaleRows{"innodb_snapshot_isolation", "0"};

// The server's own sql_select_limit holds for a query without one.
constexpr const char* kAllRows = " LIMIT 18446744073709551615";

// An address may lead to several servers, and each numbers its connections.
std::vector<std::string> identity_of(const MySqlClient& client) {
  return client.ask("SELECT @@hostname, @@port, @@server_id LIMIT 1").at(0);
}

// A value is stored as it is, or refused.
constexpr const char* kStrict =
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'";

}  // namespace

MySqlConnection::MySqlConnection(MySqlOptions options)
    : options_(std::move(options)), client_(options_), server_(identity_of(client_)) {
  std::vector<Setting> own;
  std::ranges::copy_if(kSettings, std::back_inserter(own), [&](const Setting& setting) {
    return is_mariadb() || !setting.is_only_for_mariadb;
  });
  if (is_mariadb() &&
      !client_.ask(std::format("SHOW VARIABLES LIKE '{}'", kStaleRows.name)).empty())
    own.push_back(kStaleRows);
  const auto usual =
      ask("SELECT " +
          scoter::join(own, ", ",
                       [](const Setting& setting) { return std::format("@@{}", setting.name); }) +
          ", @@max_user_connections")
          .at(0);
  for (size_t i = 0; i < own.size(); ++i) {
    const std::string start = std::format("{}{} = ", i > 0 ? ", " : "SET SESSION ", own[i].name);
    setting_ += start + std::string(own[i].value);
    resetting_ += start + (own[i].value.starts_with('\'') ? quoted(usual[i], '\'') : usual[i]);
  }
  // One is left for stopping a statement.
  if (const int64_t limit = std::stoll(usual.back()); limit > 0)
    most_connections_ = static_cast<size_t>(limit - 1);
}

// Freeing a result would first read all of its rows.
MySqlConnection::~MySqlConnection() {
  if (result_) socket_.shut();
}

std::vector<std::string> MySqlConnection::schemas() {
  std::vector<std::string> names;
  for (auto& row : ask("SELECT schema_name FROM information_schema.schemata")) {
    if (std::ranges::count(system_schemas(), row[0]) == 0) names.push_back(std::move(row[0]));
  }
  return names;
}

std::vector<SourceTable> MySqlConnection::tables(const std::string& schema,
                                                 const std::optional<std::string>& name) {
  auto found = mysql_tables(
      is_mariadb(), [this](const std::string& query) { return ask(query); }, schema, name);
  drafts_.adjust(schema, found);
  return found;
}

void MySqlConnection::start(const std::string& query, const std::vector<Sql>& columns) {
  if (mysql_real_query(client_.handle(), query.data(), query.size()) != 0) client_.fail();
  result_.reset(mysql_use_result(client_.handle()));
  if (!result_) client_.fail();
  columns_ = columns;
}

void MySqlConnection::fetch(DataChunk& chunk) {
  MySqlDecoder decoder(columns_, chunk);
  while (result_ && decoder.has_room()) {
    if (MYSQL_ROW values = mysql_fetch_row(result_.get())) {
      decoder.add(values, mysql_fetch_lengths(result_.get()));
    } else {
      if (mysql_errno(client_.handle()) != 0) client_.fail();
      result_.reset();
    }
  }
  decoder.finish();
}

std::string MySqlConnection::begin_as(std::string_view mode) {
  has_begun_ = true;
  may_change_ = mode.empty();
  client_.ask(setting_);
  client_.ask("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  client_.ask(std::format("START TRANSACTION WITH CONSISTENT SNAPSHOT{}{}",
                          mode.empty() ? "" : ", ", mode));
  client_.ask("SAVEPOINT scoter");
  return "";
}

// The server notices a closed socket only when it next writes, so a second connection tells it.
void MySqlConnection::stop() try {
  was_stopped_ = true;
  const MySqlClient other(options_, true);
  if (identity_of(other) == server_) other.ask(std::format("KILL QUERY {}", thread_));
} catch (const duckdb::IOException&) {  // NOLINT(bugprone-empty-catch): it is tried again
}

// A procedure may give several results.
void MySqlConnection::discard() {
  result_.reset();
  while (mysql_more_results(client_.handle()) != 0) {
    if (mysql_next_result(client_.handle()) > 0) client_.fail_to_change();
    mysql_free_result(mysql_use_result(client_.handle()));
  }
}

// A KILL that came between two statements may hit the next one. No lock of a read lasts beyond it.
void MySqlConnection::recover() {
  if (was_stopped_.exchange(false)) mysql_query(client_.handle(), "DO SLEEP(0)");
  client_.ask("ROLLBACK TO SAVEPOINT scoter");
  if (!std::exchange(is_changing_, false)) return;
  drop_staging();
  client_.ask("SET SESSION sql_mode = ''");
}

void MySqlConnection::end() {
  client_.ask("ROLLBACK AND NO CHAIN NO RELEASE");
  drafts_.forget();
  client_.ask(resetting_);
  has_begun_ = false;
}

void MySqlConnection::open_change() {
  is_changing_ = true;
  client_.ask(kStrict);
}

void MySqlConnection::keep_change() {
  if (mysql_query(client_.handle(), "RELEASE SAVEPOINT scoter") != 0) {
    throw duckdb::TransactionException(
        "the transaction has ended in the source, perhaps by a procedure's COMMIT: %s",
        mysql_error(client_.handle()));
  }
  client_.ask("SAVEPOINT scoter");
}

void MySqlConnection::commit() {
  client_.execute("COMMIT AND NO CHAIN NO RELEASE");
  client_.ask(kStrict);
  drafts_.publish();
  try {
    end();
  } catch (const std::exception&) {
    socket_.shut();  // the changes stand
  }
}

void MySqlConnection::will_change(const SourceTable* table) {
  drafts_.will_change(table);
  // Without a default database, a DELETE finds no alias.
  if (table && !options_.contains("database")) client_.ask("USE " + quoted(table->schema, '`'));
}

// A change reads the newest rows, and so does SET, which locks them too.
bool MySqlConnection::sees_snapshot(const std::string& query, size_t columns) {
  const auto values = scoter::join(std::views::iota(size_t{0}, columns), ", ", [](size_t i) {
    return std::format("coalesce(SHA2(CAST(c{} AS BINARY), 256), '-')", i);
  });
  const auto digest = std::format(
      "SELECT concat_ws(' ', count(*), sum(crc32(concat({})))) AS digest FROM ({}) AS q", values,
      query);
  client_.execute(digest + " INTO @scoter_read");
  client_.execute(std::format("SET @scoter_newest = ({})", digest));
  const bool are_alike = ask("SELECT @scoter_read = @scoter_newest").at(0).at(0) == "1";
  client_.ask("SET @scoter_read = NULL, @scoter_newest = NULL");
  return are_alike;
}

// The way back to the table may lead through others, so any key that refers to it counts.
bool MySqlConnection::deletes_affect_its_rows(const SourceTable& table) {
  const auto has_key = [&](const char* schema, const char* name, const char* more) {
    return !ask(std::format(
                    "SELECT 1 FROM information_schema.referential_constraints WHERE {} = {} "
                    "AND {} = {}{}",
                    schema, mysql_text(table.schema), name, mysql_text(table.name), more))
                .empty();
  };
  return has_key("constraint_schema", "table_name", " AND delete_rule = 'SET NULL'") &&
         has_key("unique_constraint_schema", "referenced_table_name", "");
}

// In a zone without summer time, each moment has its own hour. now() stays as it is.
uint64_t MySqlConnection::load(const std::string& table, const SourceColumns& columns,
                               const NextRows& next) {
  std::string zone;
  if (std::ranges::count(columns, LogicalType(LogicalTypeId::TIMESTAMP_TZ), &SourceColumn::type) >
      0) {
    const auto row = ask("SELECT @@time_zone, TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())").at(0);
    const int minutes = std::stoi(row[1]);
    zone = row[0];
    client_.ask(std::format("SET time_zone = '{}{}:{:02}'", minutes < 0 ? '-' : '+',
                            std::abs(minutes) / 60, std::abs(minutes) % 60));
  }
  const auto restore = [&] {
    if (!zone.empty())
      mysql_query(client_.handle(),
                  ("SET time_zone = " + scoter::quoted(std::as_const(zone), '\'')).c_str());
  };
  const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { restore(); });
  return load_into_mysql(client_, table, columns, next);
}

std::string MySqlConnection::make_staging(const std::string& schema, const std::string& definition,
                                          const std::string& key) {
  const std::string path = quoted(schema, '`') + ".scoter_staged_rows";
  client_.execute(std::format("CREATE TEMPORARY TABLE {} ({}{}) ENGINE = InnoDB", path, definition,
                              key.empty() ? "" : ", KEY (" + key + ")"));
  return staging_ = path;
}

// A change sees the newest rows, and not the snapshot's. The last id is the digest of a row.
void MySqlConnection::check_match(const SourceTables&, const Match& match) {
  const std::string staged = std::format(" FROM {} AS s", match.staging);
  const std::string joined =
      std::format("{} JOIN {} AS t ON {}", staged, match.table, match.condition());
  // Without a key, a new row may equal one that was read.
  const bool has_key = match.keys.size() > 1;
  const std::string total = std::format("SELECT count(*), sum(crc32(s.{}))", match.keys.back());
  if (client_.ask(total + (has_key ? staged : joined)) ==
      client_.ask(total + joined + " FOR UPDATE"))
    return;
  throw duckdb::TransactionException(
      "another transaction has changed rows of %s since this one read them. Run it again",
      match.table);
}

void MySqlConnection::drop_staging() {
  if (!staging_.empty()) client_.ask("DROP TEMPORARY TABLE " + std::exchange(staging_, {}));
}

// Where autocommit is off, a look at the catalog begins one.
void MySqlConnection::leave_implied_transaction() const {
  if (!has_begun_ && (client_.handle()->server_status & SERVER_STATUS_IN_TRANS) != 0)
    client_.ask("ROLLBACK AND NO CHAIN NO RELEASE");
}

MySqlRows MySqlConnection::ask(const std::string& query) const {
  MySqlRows rows = client_.ask(query + kAllRows);
  leave_implied_transaction();
  return rows;
}

}  // namespace scoter
