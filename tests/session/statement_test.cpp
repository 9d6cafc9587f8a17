#include "scoter/statement.hpp"

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

using Kind = Statement::Kind;

TEST(Statements, SayTheirKindWithoutASession) {
  const std::map<Kind, std::vector<std::string>> examples{
      {Kind::query,
       {"FROM absent", "VALUES (1);", "WITH t AS (SELECT 1) FROM t", "PIVOT t ON k USING sum(v)",
        "DESCRIBE t", "SHOW TABLES", "SUMMARIZE t", "EXPLAIN ANALYZE FROM t",
        "-- DROP\nSELECT nextval('s')"}},
      {Kind::dml,
       {"INSERT INTO t PIVOT u ON k", "UPDATE t SET a = 1", "DELETE FROM t", "TRUNCATE t",
        "COPY t TO 'f'", "MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE",
        "EXPLAIN ANALYZE DELETE FROM t", "CHECKPOINT"}},
      {Kind::ddl,
       {"CREATE TABLE t AS PIVOT u ON k", "DROP VIEW v", "ALTER TABLE t ADD c INT", "ATTACH 'f'",
        "LOAD x", "IMPORT DATABASE 'd'", "COPY FROM DATABASE a TO b", "COMMENT ON TABLE t IS 'c'"}},
      {Kind::setting,
       {"SET threads = 1", "RESET threads", "SET VARIABLE v = 1", "USE d", "PRAGMA threads = 1"}},
      {Kind::transaction, {"BEGIN", "ROLLBACK"}}};
  for (const auto& [kind, statements] : examples) {
    for (const auto& sql : statements) EXPECT_EQ(Statement::parse(sql).kind(), kind) << sql;
  }
}

TEST(Statements, AreInspectedAndRunLater) {
  const auto insert = Statement::parse("INSERT INTO main.t SELECT i FROM range($n) AS r(i)");
  EXPECT_THAT(insert.reads(), ElementsAre(TableName{TableName::Kind::function, "", "", "range"}));
  EXPECT_THAT(insert.writes(), ElementsAre(TableName{TableName::Kind::table, "", "main", "t"}));
  EXPECT_THAT(insert.parameters(), ElementsAre("n"));
  Session session;
  session.execute(Statement::parse("CREATE TABLE t (i INT)"));
  EXPECT_THAT(rows_of(session.execute(insert, {{"n", 3}})), ElementsAre("3"));
  EXPECT_THAT(error_of([&] { session.execute(insert, {{"m", 3}}); }), HasSubstr("parameters: n"));
}

TEST(Statements, AreExactlyOne) {
  EXPECT_THAT(error_of([] { Statement::parse("SELECT 1; DROP TABLE t"); }), HasSubstr("found 2"));
  EXPECT_THAT(error_of([] { Statement::parse("-- nothing"); }), HasSubstr("found 0"));
  EXPECT_THAT(error_of([] { Statement::parse("SELEC 1"); }), HasSubstr("Parser Error"));
}

TEST(Statements, KeepTheirPartOfAScript) {
  const auto statements = Statement::parse_script("SELECT 'é;'; PIVOT t ON k; SET a = 1");
  ASSERT_EQ(statements.size(), 3);
  EXPECT_EQ(statements[0].sql(), "SELECT 'é;'");
  EXPECT_EQ(Statement::parse(statements[1].sql()).kind(), Kind::query);
  EXPECT_THAT(statements[2].sql(), HasSubstr("SET a = 1"));
}

}  // namespace
}  // namespace scoter
