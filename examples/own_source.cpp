// A source of your own. To need no server, this one wraps a second DuckDB in memory, and runs the
// text after ATTACH as its script. The standard dialect already pushes work on integers.
#include <iostream>
#include <scoter/session.hpp>
#include <scoter/source.hpp>

namespace {

using namespace scoter;

class OwnConnection final : public SourceConnection {
 public:
  explicit OwnConnection(duckdb::DatabaseInstance& database) : connection_(database) {}

  std::vector<std::string> schemas() override { return {"main"}; }

  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& /*name*/) override {
    std::vector<SourceTable> found;
    const auto names =
        connection_.Query("SELECT table_name FROM duckdb_tables WHERE schema_name = ?", schema);
    for (const auto& row : *names) {
      SourceTable& table = found.emplace_back(schema, row.GetValue<std::string>(0));
      const auto info = connection_.TableInfo(schema, table.name);
      for (const auto& column : info->columns)
        table.columns.push_back({column.Name(), column.Type()});
    }
    return found;
  }

  void start(const std::string& query, const std::vector<Sql>& /*columns*/) override {
    result_ = connection_.Query(query);
    if (result_->HasError()) throw Rejection(result_->GetError());
  }

  void fetch(DataChunk& chunk) override {
    const auto rows = result_->Fetch();
    if (!rows) return;
    // A constant may come back in a narrower type than the one that was asked for.
    for (size_t i = 0; i < chunk.ColumnCount(); ++i) {
      duckdb::VectorOperations::DefaultCast(rows->data[i], chunk.data[i], rows->size());
    }
    chunk.SetCardinality(*rows);
  }

  void cancel() override { connection_.Interrupt(); }

 private:
  duckdb::Connection connection_;
  Result result_;
};

class OwnSource final : public Source {
 public:
  explicit OwnSource(const std::string& script) { duckdb::Connection(database_).Query(script); }

  std::string describe() const override { return "a second DuckDB"; }
  std::string default_schema() const override { return "main"; }
  const Dialect& dialect() const override { return dialect_; }
  std::unique_ptr<SourceConnection> connect() const override {
    return std::make_unique<OwnConnection>(*database_.instance);
  }

 private:
  duckdb::DuckDB database_{nullptr};
  Dialect dialect_;
};

}  // namespace

int main() try {
  duckdb::DuckDB database(nullptr);
  Session session(database);
  add_source_type(*database.instance, "own", [](const std::string& text, const Credentials&) {
    return std::make_shared<OwnSource>(text);
  });
  session.execute(
      "ATTACH 'CREATE TABLE t AS SELECT i, i % 3 AS g FROM range(1000) r(i)' AS other (TYPE own)");

  const DataFrame frame =
      session.sql("SELECT g, count(*), max(i) FROM other.t WHERE i >= 100 GROUP BY g ORDER BY g");
  std::cout << frame.explain() << frame.collect()->ToString();
  std::cout << session.execute("SELECT source, rows FROM scoter_remote_queries()")->ToString();
} catch (const std::exception& error) {
  std::cerr << duckdb::ErrorData(error).Message() << '\n';
  return 1;
}
