// The PostgreSQL source, over libpq.
#pragma once

#include <libpq-fe.h>

#include "sources/databases/driver/socket.hpp"
#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// libpq's keywords and their values.
using PostgresOptions = std::map<std::string, std::string>;

// PostgreSQL counts from the year 2000.
constexpr int32_t kEpochDays = 10'957;
constexpr int64_t kEpochMicros = kEpochDays * duckdb::Interval::MICROS_PER_DAY;

/// What a database does with text as DuckDB would, which depends on its encoding.
struct TextAbilities {
  bool equates = true;
  bool sorts = true;
  bool counts_letters = true;
};

const WritingDialect& postgres_dialect(TextAbilities text = {});
/// PostgreSQL's name for the type in which values of a DuckDB type travel, if they do.
std::optional<std::string> postgres_type(const LogicalType& type);
/// Text as a constant without a type.
std::string postgres_literal(const std::string& text);
/// Takes one row of a binary COPY.
void decode_postgres_row(std::string_view bytes, const std::vector<Sql>& columns, DataChunk& chunk,
                         idx_t row);

/// Adds rows in the binary form of COPY. All columns must be native.
void encode_postgres_rows(DataChunk& chunk, std::string& bytes);
/// The same in its text form, for any columns.
void spell_postgres_rows(DataChunk& chunk, const SourceColumns& columns, std::string& text);

/// What the catalog, and perhaps the first rows, tell about a column.
struct PostgresColumn {
  std::string type;  // of its values, without domains and arrays; empty unless built in
  char category = 'U';
  int modifier = -1;
  int dimensions = 0;
  bool has_domain = false;
  std::string collation;
  std::vector<std::string> labels;  // of an enum
  int whole_digits = 0;             // that a number needs
  int scale = 0;
  std::string declared;  // as CREATE TABLE would
  std::string bare;      // the same without a length or digits

  /// Whether it is a numeric that no DECIMAL fits as it is declared.
  bool is_unbounded() const;
};

/// Its type, and how to read and compare it.
SourceColumn postgres_column(const PostgresColumn& column, TextAbilities text);

/// Sets nothing outside its transactions, so a pooler may hand it on between them.
class PostgresConnection final : public WritingConnection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  explicit PostgresConnection(const PostgresOptions& options);

  std::vector<std::string> schemas() override;
  std::vector<std::string> system_schemas() override {
    return {"information_schema", "pg_catalog"};
  }
  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override;
  void start(const std::string& query, const std::vector<Sql>& columns) override;
  void fetch(DataChunk& chunk) override;
  void cancel() override { socket_.shut(); }
  bool is_alive() override;

  std::string begin() override;
  void join(const std::string& snapshot, std::chrono::seconds patience) override;
  void check(const std::string& query, const SourceTables& tables) override;
  void stop() override;
  void discard() override;
  void recover() override;
  void end() override;

  std::string begin_for_changes(bool is_certain) override;
  void open_change() override;
  void keep_change() override;
  void commit() override;
  uint64_t execute(const std::string& statement) override;
  uint64_t load(const std::string& table, const SourceColumns& columns,
                const NextRows& next) override;
  void create(const NewTable& table) override;
  void drop(const SourceTable& table, bool cascades) override;
  std::string make_staging(const std::string& schema, const std::string& definition,
                           const std::string& key) override;
  void check_match(const SourceTables& table, const Match& match) override;
  void drop_staging() override;
  std::vector<Sql> describe(const std::string& statement, const std::string& word) override;
  uint64_t pass(const std::string& statement, const std::vector<Sql>& columns,
                const TakeRows& take) override;

  /// What the login may do and use. Call it before `begin`.
  struct Login {
    std::string schema;
    size_t most_connections = SIZE_MAX;
  };
  Login log_in();
  /// Joins a snapshot, and makes `begin` mean that one from now on.
  void keep_to(const std::string& snapshot, std::chrono::seconds patience);
  /// Runs statements with few rows, and gives those of the last query. NULL reads as empty text.
  Rows ask(const std::string& statements);
  /// What leads to this very server and user, without the environment and files of this machine.
  PostgresOptions resolved_options() const;
  bool is_on_this_machine() const;
  TextAbilities text_abilities() const;

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  void require(const PGresult* result, ExecStatusType wanted) const;
  /// For a change, whose errors tell more.
  void require_done(const PGresult* result) const;
  /// As `ask`, but may throw a Rejection.
  Rows run(const std::string& statements);
  std::string opening() const;
  std::string take_snapshot();
  std::string guard() const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  Socket socket_{PQsocket(connection_.get())};
  std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> cancel_{nullptr, PQcancelFinish};
  bool may_export_ = false;
  bool may_change_ = false;
  bool notices_hangups_ = false;
  std::string only_snapshot_;
  std::vector<Sql> columns_;
  bool is_copying_ = false;
  bool awaits_header_ = false;
};

/// What a worker needs to read tables as the head's snapshot shows them.
struct PostgresView {
  PostgresOptions options;
  std::string snapshot;
};

/// The key in an error's extra information that says that a worker couldn't enter a view.
constexpr const char* kUnsharedSource = "unshared_source";

bool is_postgres(const Source& source);
/// A view of such a source, still without its snapshot.
PostgresView view_of(const Source& source);
/// A source whose connections see that view. `name` is for kUnsharedSource.
std::shared_ptr<Source> source_in(PostgresView view, std::string name);
/// Whether other machines reach this PostgreSQL server under the same address.
bool is_reachable_from_elsewhere(const Source& source);

}  // namespace scoter
