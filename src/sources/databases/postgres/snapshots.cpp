// PostgreSQL's transactions, which other connections to the same server can join.
#include "base/clock.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

// A primary and its standby may each have a snapshot of the same name.
constexpr std::string_view kServer = "extract(epoch FROM pg_catalog.pg_postmaster_start_time())";

// A snapshot doesn't cover what TRUNCATE or ALTER TABLE does: the table would look empty, or have
// its rows on other pages. pg_class shows the snapshot's state here, and the functions today's.
constexpr std::string_view kChangedTables = R"(
WITH RECURSIVE reached(oid, name) AS (
  SELECT pg_catalog.to_regclass(path)::oid, name::text COLLATE "C" FROM (VALUES {}) AS named(path, name)
  UNION
  SELECT below.oid, NULL FROM reached, LATERAL (
    SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = reached.oid
    UNION ALL
    SELECT d.refobjid FROM pg_catalog.pg_class AS v
    JOIN pg_catalog.pg_rewrite AS r ON r.ev_class = v.oid AND r.ev_type = '1'
    JOIN pg_catalog.pg_depend AS d ON d.objid = r.oid AND d.classid = 'pg_catalog.pg_rewrite'::regclass
    WHERE v.oid = reached.oid AND v.relkind = 'v' AND d.refclassid = 'pg_catalog.pg_class'::regclass
  ) AS below(oid))
SELECT coalesce(reached.name, c.relname::text) FROM reached
LEFT JOIN LATERAL (SELECT * FROM pg_catalog.pg_class WHERE oid = reached.oid LIMIT 1) AS c ON true
WHERE c.oid IS NULL OR c.relname::text <> reached.name
   OR (c.relfilenode <> 0 AND c.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(c.oid))
   OR (c.relispartition AND reached.name IS NULL AND
       coalesce(pg_catalog.pg_partition_root(c.oid)::oid, c.oid) = c.oid))";

}  // namespace

// The styles fix how the types that read as text are written. A server that doesn't know its
// encoding would refuse a bad byte without naming the column.
std::string PostgresConnection::opening() const {
  return std::format(
      "BEGIN ISOLATION LEVEL REPEATABLE READ{}; SET LOCAL client_encoding = '{}';"
      "SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';"
      "SET LOCAL extra_float_digits = 3; SET LOCAL idle_in_transaction_session_timeout = 0;{}",
      may_change_ ? "" : " READ ONLY", text_abilities().counts_letters ? "UTF8" : "SQL_ASCII",
      notices_hangups_ ? "SET LOCAL client_connection_check_interval = 1000;" : "");
}

std::string PostgresConnection::begin() {
  if (!only_snapshot_.empty()) {
    if (PQtransactionStatus(connection_.get()) == PQTRANS_IDLE) join(only_snapshot_, {});
    return "";
  }
  may_change_ = false;
  return take_snapshot();
}

std::string PostgresConnection::begin_for_changes(bool /*is_certain*/) {
  may_change_ = true;
  return take_snapshot();
}

// A read changes nothing in such a transaction either. This lasts as long as the savepoint.
std::string PostgresConnection::guard() const {
  return may_change_ ? "; SET TRANSACTION READ ONLY" : "";
}

std::string PostgresConnection::take_snapshot() {
  const auto name =
      may_export_ ? std::format("pg_catalog.pg_export_snapshot() || ' ' || {}", kServer) : "''";
  return ask(std::format("{} SELECT {}; SAVEPOINT scoter{}", opening(), name, guard())).at(0).at(0);
}

void PostgresConnection::join(const std::string& snapshot, std::chrono::seconds patience) {
  may_change_ = false;
  std::atomic<bool> has_waited = false;
  const size_t gap = snapshot.find(' ');
  try {
    const std::jthread timer([&](const std::stop_token& has_joined) {
      has_waited = patience.count() > 0 && next_beat(has_joined, patience);
      if (has_waited) socket_.shut();
    });
    const auto server =
        ask(std::format("{} SET TRANSACTION SNAPSHOT {}; SELECT {}; SAVEPOINT scoter", opening(),
                        postgres_literal(snapshot.substr(0, gap)), kServer));
    if (server.at(0).at(0) != snapshot.substr(gap + 1))
      throw duckdb::IOException("its address leads to several servers");
  } catch (const duckdb::IOException& error) {
    if (!has_waited) {
      throw duckdb::IOException("a second connection can't see the first one's snapshot: " +
                                duckdb::ErrorData(error).RawMessage());
    }
  }
  if (has_waited)
    throw duckdb::IOException("a second connection got no answer for %d seconds", patience.count());
}

void PostgresConnection::keep_to(const std::string& snapshot, std::chrono::seconds patience) {
  join(snapshot, patience);
  only_snapshot_ = snapshot;
}

// EXPLAIN takes the statement's locks, so nothing changes between this check and the reading.
void PostgresConnection::check(const std::string& query, const SourceTables& tables) {
  if (tables.empty()) return;
  const auto named = scoter::join(tables, ", ", [](const auto& table) {
    return std::format(
        "({}, {})", postgres_literal(quoted(table->schema, '"') + "." + quoted(table->name, '"')),
        postgres_literal(table->name));
  });
  const auto changed =
      run(std::format("SET LOCAL jit = off; EXPLAIN (COSTS OFF) {}; {}; SET LOCAL jit TO DEFAULT",
                      query, std::format(kChangedTables, named)));
  if (changed.empty()) return;
  throw duckdb::IOException(
      "the table \"%s\" was made, replaced or rewritten after this transaction's snapshot. Run the "
      "query or the transaction again",
      changed[0][0]);
}

// No lock lasts beyond a statement. An ALTER TABLE would queue behind it, the workers behind that,
// and this transaction would wait for them forever.
void PostgresConnection::recover() { ask("ROLLBACK TO SAVEPOINT scoter" + guard()); }

void PostgresConnection::open_change() { ask("ROLLBACK TO SAVEPOINT scoter"); }

void PostgresConnection::keep_change() { ask("RELEASE SAVEPOINT scoter; SAVEPOINT scoter"); }

void PostgresConnection::commit() {
  open_change();  // deferred triggers may write
  execute("COMMIT");
}

void PostgresConnection::end() { ask("ROLLBACK"); }

}  // namespace scoter
