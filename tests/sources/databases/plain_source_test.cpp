// A source that computes nothing, as a REST API.
#include "harness/session_fixture.hpp"
#include "scoter/source.hpp"

namespace scoter {
namespace {

class SpellsNothing final : public Dialect {
 public:
  std::optional<std::string> spell(const std::string&, const std::vector<Sql>&,
                                   const LogicalType&) const override {
    return std::nullopt;
  }
};

// Gives the numbers from 0 to 2 in each column.
class ThreeRows final : public SourceConnection {
 public:
  std::vector<std::string> schemas() override { return {"api"}; }
  std::vector<SourceTable> tables(const std::string&, const std::optional<std::string>&) override {
    return {{"api", "t", {{"x", LogicalTypeId::INTEGER}, {"y", LogicalTypeId::INTEGER}}}};
  }
  void start(const std::string& query, const std::vector<Sql>&) override {
    EXPECT_THAT(query, testing::MatchesRegex(R"(SELECT [^()]* FROM "api"\."t" AS t)"));
    left_ = 3;
  }
  void fetch(DataChunk& chunk) override {
    for (int32_t row = 0; row < left_; ++row) {
      for (Vector& column : chunk.data)
        column.SetValue(static_cast<idx_t>(row), Value::INTEGER(row));
    }
    chunk.SetCardinality(static_cast<idx_t>(std::exchange(left_, 0)));
  }

 private:
  int32_t left_ = 0;
};

class PlainSource final : public Source {
 public:
  std::string describe() const override { return "api"; }
  std::string default_schema() const override { return "api"; }
  const Dialect& dialect() const override { return dialect_; }
  std::unique_ptr<SourceConnection> connect() const override {
    return std::make_unique<ThreeRows>();
  }

 private:
  SpellsNothing dialect_;
};

TEST(PlainSources, AreAskedOnlyForColumns) {
  duckdb::DuckDB database(nullptr);
  Session session(database);
  add_source_type(*database.instance, "api",
                  [](auto&, auto&) { return std::make_shared<PlainSource>(); });
  session.execute(
      "ATTACH '' AS api (TYPE api); CREATE TABLE t AS SELECT i::INT x, x y FROM range(3) r(i)");
  for (const char* sql :
       {"FROM {0}t", "SELECT count(*) FROM {0}t", "SELECT y FROM {0}t WHERE x IS NOT NULL LIMIT 2",
        "SELECT DISTINCT x // 2 FROM {0}t ORDER BY 1", "SELECT x FROM {0}t GROUP BY x ORDER BY x",
        "FROM {0}t UNION ALL FROM {0}t", "FROM {0}t a, {0}t b ORDER BY ALL",
        "FROM {0}t JOIN (VALUES (1), (5)) v(x) USING (x)", "FROM {0}t WHERE x IN (0, 2)"}) {
    const auto rows = [&](const char* catalog) {
      return rows_of(session.execute(std::vformat(sql, std::make_format_args(catalog))));
    };
    EXPECT_EQ(rows("api.api."), rows("")) << sql;
  }
}

}  // namespace
}  // namespace scoter
