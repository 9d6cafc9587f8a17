// Databases that Scoter reads from, and how to add one of your own.
#pragma once

#include "scoter/task_context.hpp"

namespace scoter {

/// A piece of a source's SQL, with the DuckDB type of its value.
struct Sql {
  std::string text;
  LogicalType type;
};

/// Puts SQL around the SQL of a value.
using Wrapper = std::function<std::string(const std::string&)>;

/// Makes a condition that an index on a stored column can serve, and that keeps at least the rows
/// for which `column comparison value` holds. With `=` there may be several values. It gives
/// nothing if there is no such condition.
using Lookup = std::function<std::optional<std::string>(
    const std::string& column, const std::string& comparison, const std::vector<Sql>& values)>;

/// A column of a source's table or view.
struct SourceColumn {
  /// How far the source treats the column's values as DuckDB does.
  enum class Use : uint8_t {
    read,     // it may only pass them on
    compute,  // it may compute with them, once they are wrapped in `exact`
    index,    // and a condition on the bare column keeps at least the right rows
    key,      // and it is exact with constants and other keys; for text, only if it is an equality
  };

  /// How the source orders its values, apart from collations.
  enum class Order : uint8_t {
    same,         // as DuckDB orders `type`
    by_position,  // an ENUM that compares so with text too
    other,        // so a query that orders them fails
  };

  /// How a built-in source takes its values.
  struct Stored {
    /// What it takes that the column's DuckDB type would change.
    enum class Also : uint8_t { nothing, more_digits, json, truths, srids };

    std::string type;        // as CREATE TABLE declares it; empty if it can't be written
    Wrapper write;           // the reverse of `read`; may be null
    std::string preset;      // the SQL that gives it its default, if it has one
    bool is_native = false;  // whether the source's type has the very values of DuckDB's
    Also also = Also::nothing;
    /// Tests a value, or a list's element, that it might cut without a word; may be null.
    bool (*keeps)(const Value&) = nullptr;
  };

  std::string name;
  LogicalType type;
  Use use = Use::compute;
  Wrapper read;   // turns the stored value into one of `type`; may be null
  Wrapper exact;  // makes that compare, sort and group as in DuckDB; may be null
  bool nullable = true;
  double distinct = 0;      // an estimate of its different values, or 0
  Lookup lookup;            // for `index` and `key`, in place of a condition on the bare column
  bool is_indexed = false;  // whether an index finds the few rows that have one value
  Order order = Order::same;
  bool is_sent_as_text = false;  // with `Use::read`: it arrives as VARCHAR, which Scoter casts
  Stored stored;
};

/// A table or view of a source.
struct SourceTable {
  std::string schema;
  std::string name;
  std::vector<SourceColumn> columns;
  double rows = 10'000;  // an estimate
  uint64_t pages = 0;    // above 0 if workers may read it in ranges of pages
  /// The share of `pages` that each of its partitions has, or the table itself.
  std::vector<uint64_t> partition_pages;
  std::string why_no_ranges;  // for EXPLAIN, if tables of this source usually have them
  /// What finds a row again, in a built-in source. One without a name is what its `read` gives.
  std::vector<SourceColumn> row_id;
  bool row_ids_repeat = false;  // for rows with the same values
  bool takes_loads = true;      // if not, the bulk path would pass over its rules
  std::string why_read_only;
};

/// The tables that a statement reads.
using SourceTables = std::vector<std::shared_ptr<const SourceTable>>;

/// How a source spells SQL, and what it computes exactly as DuckDB does. This base class knows
/// standard SQL for integers and booleans.
class Dialect {
 public:
  /// What one statement may hold.
  struct Limits {
    size_t bytes = size_t{1} << 20U;
    size_t tables_joined = 60;
    size_t union_terms = 500;
    size_t depth = 30;
    size_t columns = 1000;
    bool full_joins = true;     // on equalities
    bool hashes_joins = true;   // if not, its joins need an index, and its EXISTS is slow
    bool makes_indexes = true;  // for a join on bare columns, where it doesn't hash
    bool indexes_text = true;   // whether it can hash or index the text that a subquery gives
  };

  virtual ~Dialect() = default;
  virtual Limits limits() const { return {}; }
  /// Quotes a name.
  virtual std::string name(const std::string& text) const;
  /// A constant, which may be NULL. Nothing if the source has no such value.
  virtual std::optional<std::string> literal(const Value& value) const;
  /// The SQL for an operation with a result of this type, or nothing if the source would compute
  /// anything else than DuckDB. docs/federation.md lists the operations.
  virtual std::optional<std::string> spell(const std::string& operation,
                                           const std::vector<Sql>& arguments,
                                           const LogicalType& result) const;
};

/// A source throws this if it refuses a statement, or fails while computing it, but is still
/// there. Before the first rows, Scoter then tries a simpler one.
class Rejection : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// One connection to a source. Only `cancel` is called from another thread.
class SourceConnection {
 public:
  virtual ~SourceConnection() = default;
  /// The schemas that `SHOW ALL TABLES` lists.
  virtual std::vector<std::string> schemas() = 0;
  /// The source's own schemas, which can be named but aren't listed.
  virtual std::vector<std::string> system_schemas() { return {}; }
  /// The tables and views of a schema: all, or at least those with this name in any case.
  virtual std::vector<SourceTable> tables(const std::string& schema,
                                          const std::optional<std::string>& name) = 0;
  /// Starts a query. `columns` has the names of its result's columns, for errors, and their types.
  virtual void start(const std::string& query, const std::vector<Sql>& columns) = 0;
  /// Fills an empty chunk with the next rows. It stays empty after the last.
  virtual void fetch(DataChunk& chunk) = 0;
  /// Makes a running call throw soon. The connection isn't used again.
  virtual void cancel() {}
  /// Whether an idle connection still works.
  virtual bool is_alive() { return true; }
};

/// A connection that can show its source at one moment for many statements. All reads of one of
/// DuckDB's transactions then go through one such connection, or through those that join it.
class SnapshotConnection : public SourceConnection {
 public:
  /// Starts a read-only transaction. Gives a name for its snapshot if other connections can join
  /// that, or else an empty one.
  virtual std::string begin() = 0;
  /// Starts a transaction with that snapshot, or throws after about this long at most.
  virtual void join(const std::string& snapshot, std::chrono::seconds patience);
  /// Comes before `start`. Throws if the snapshot no longer shows these tables rightly.
  virtual void check(const std::string& /*query*/, const SourceTables& /*tables*/) {}
  /// Makes a running statement end soon, and keeps the transaction. Another thread calls it.
  virtual void stop() = 0;
  /// Drops what is left of a statement, however it went.
  virtual void discard() = 0;
  /// Follows `discard`, when no `stop` is under way: gives up the statement's locks and its error.
  virtual void recover() = 0;
  /// Ends the transaction, and leaves nothing set.
  virtual void end() = 0;
};

/// A database that `ATTACH` has named.
class Source {
 public:
  virtual ~Source() = default;
  /// What `duckdb_databases()` shows as its path. It must hold no secret.
  virtual std::string describe() const = 0;
  /// Where `name.table` looks.
  virtual std::string default_schema() const = 0;
  virtual const Dialect& dialect() const = 0;
  virtual std::unique_ptr<SourceConnection> connect() const = 0;
  /// The default for MAX_CONNECTIONS. A production database has few to spare.
  virtual size_t usual_connections() const { return 4; }
  /// How many connections its login may have, as far as is known.
  virtual size_t most_connections() const { return SIZE_MAX; }
};

/// Makes a source from the text after `ATTACH`, and from the secret if there is one.
using SourceFactory =
    std::function<std::shared_ptr<Source>(const std::string&, const Credentials&)>;

/// Makes `ATTACH '…' AS name (TYPE type)` work in a database that has Scoter loaded. With
/// `secret_fields`, so does `CREATE SECRET (TYPE type, …)`. `duckdb_secrets()` shows only the
/// fields that name a server, a database, a user or a file for TLS.
void add_source_type(duckdb::DatabaseInstance& database, const std::string& type,
                     SourceFactory factory, const std::vector<std::string>& secret_fields = {});

}  // namespace scoter
