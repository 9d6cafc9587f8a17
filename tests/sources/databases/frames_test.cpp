#include <sqlite3.h>

#include "harness/session_fixture.hpp"
#include "scoter/source.hpp"

namespace scoter {
namespace {

class FramesOverSources : public SessionFixture {
 protected:
  void change_source(const char* script) const {
    sqlite3* database = nullptr;
    sqlite3_open(path_of("source.db").c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, script, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
  }
};

TEST_F(FramesOverSources, ReadNewRowsAndSayWhenTheTableIsGone) {
  change_source("CREATE TABLE t (k INT); INSERT INTO t VALUES (10)");
  session_.execute(std::format("ATTACH '{}' AS db (TYPE scoter_sqlite)", path_of("source.db")));
  const auto frame = session_.sql("SELECT count(*), max(k) FROM b JOIN db.t USING (k)");
  change_source("INSERT INTO t VALUES (11)");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("8 11"));
  EXPECT_THAT(rows_of(session_.execute("SELECT source, rows FROM scoter_remote_queries()")),
              ElementsAre("db 2"));
  change_source("ALTER TABLE t RENAME k TO j");
  EXPECT_THAT(error_of([&] { frame.collect(); }),
              HasSubstr("db.main.t under this DataFrame is gone"));
}

TEST(OwnSource, SecretShowsNoUnknownField) {
  duckdb::DuckDB database(nullptr);
  Session session(database);
  session.execute("SET autoinstall_known_extensions = false");
  add_source_type(*database.instance, "api", [](auto&, auto&) { return nullptr; },
                  {"user", "api_key"});
  session.execute("CREATE SECRET (TYPE api, USER 'me', API_KEY 'made-up')");
  EXPECT_THAT(rows_of(session.execute("SELECT secret_string FROM duckdb_secrets()")),
              ElementsAre(testing::EndsWith("api_key=redacted;user=me")));
}

}  // namespace
}  // namespace scoter
