// The PostgreSQL source, over libpq.
#pragma once

#include <libpq-fe.h>

#include "scoter/source.hpp"

namespace scoter {

/// libpq's keywords and their values.
using PostgresOptions = std::map<std::string, std::string>;

const Dialect& postgres_dialect();
/// PostgreSQL's name for the type in which values of a DuckDB type travel, if they do.
std::optional<std::string> postgres_type(const LogicalType& type);
/// Takes one row of a binary COPY.
void decode_postgres_row(std::string_view bytes, const std::vector<Sql>& columns, DataChunk& chunk,
                         idx_t row);

class PostgresConnection final : public SourceConnection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  /// `prelude` runs before each query, where it can be cancelled as the query can.
  explicit PostgresConnection(const PostgresOptions& options,
                              std::function<void(PostgresConnection&)> prelude = nullptr);

  std::vector<std::string> schemas() override;
  std::vector<std::string> system_schemas() override {
    return {"information_schema", "pg_catalog"};
  }
  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override;
  void start(const std::string& query, const std::vector<Sql>& columns) override;
  void fetch(DataChunk& chunk) override;
  void cancel() override;
  bool is_alive() override;

  /// Runs statements with few rows, and gives those of the last. NULL reads as empty text.
  Rows ask(const std::string& statements);
  /// What leads to this very server and user, without the environment and files of this machine.
  PostgresOptions resolved_options() const;
  bool is_on_this_machine() const;

 private:
  void check(PGresult* result, ExecStatusType wanted);

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> cancel_{nullptr, PQcancelFinish};
  std::function<void(PostgresConnection&)> prelude_;
  std::vector<Sql> columns_;
  bool is_copying_ = false;
  bool awaits_header_ = false;
};

/// What a worker needs to read a table as the head's snapshot shows it.
struct PostgresView {
  PostgresOptions options;
  std::string snapshot;
};

/// Leaves the connection in a transaction that holds the snapshot, and no lock.
PostgresView export_view(SourceConnection& connection);
/// A source whose connections see `table` as in that view, or fail.
std::shared_ptr<Source> source_in(PostgresView view, const std::string& table);
/// Whether the source is a PostgreSQL server that other machines reach under the same address.
bool is_reachable_from_elsewhere(const Source& source);

}  // namespace scoter
