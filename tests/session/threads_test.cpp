// Sessions under load from many threads, on real workers.
#include <future>

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

constexpr int kThreads = 4;
constexpr int kRounds = 40;

class Threads : public SessionFixture {
 protected:
  Threads() : SessionFixture("2") {}

  static void parallel_for(const std::function<void(int)>& work) {
    std::vector<std::future<void>> running(kThreads);
    for (int i = 0; auto& thread : running) thread = std::async(std::launch::async, work, i++);
    for (auto& thread : running) thread.get();
  }
};

// Each script leaves the hour and the view's number equal, so a frame that mixed two would show it.
TEST_F(Threads, QueriesRunWhileAnotherThreadExecutesChanges) {
  const auto change = [&](int round) {
    session_.execute(std::format(
        R"(SET GLOBAL TimeZone = 'Etc/GMT-{0}'; SET scoter_stage_tasks = {0};
           CREATE OR REPLACE VIEW v AS SELECT id, k, {0} AS number FROM a; INSERT INTO log VALUES ({0}))",
        1 + (round % 5)));
    session_.execute(round % 2 == 0 ? "BEGIN" : "COMMIT");
    if (round % 2 == 0) {
      session_.rules().insert_before("enforce", "idle",
                                     [](const Plan& plan, const Snapshot&) { return plan; });
    } else {
      session_.rules().remove("idle");
    }
  };
  session_.execute("CREATE TEMP TABLE log AS SELECT 1 AS number");
  change(0);
  const std::string sql =
      "SELECT count(*), bool_and(hour(to_timestamp(v.id)) = number) FROM v JOIN b USING (k)";
  const DataFrame early = session_.sql(sql);
  const Rows expected = rows_of(early.collect());
  ASSERT_THAT(expected, ElementsAre(testing::EndsWith(" true")));

  std::atomic<int> readers = kThreads - 1;
  parallel_for([&](int thread) {
    for (int round = 1; thread == 0 && readers > 0; ++round) change(round);
    if (thread == 0) return;
    EXPECT_EQ(error_of([&] {
                for (int round = 0; round < kRounds; ++round) {
                  EXPECT_EQ(rows_of(session_.sql(sql).collect()), expected);
                  EXPECT_EQ(
                      rows_of(session_.sql(sql + " WHERE number IN (FROM log)").collect()).size(),
                      1);
                  EXPECT_EQ(rows_of(early.collect()), expected);
                }
              }),
              "no error");
    --readers;
  });
}

TEST_F(Threads, SessionsWithOtherSettingsShareWorkers) {
  parallel_for([&](int thread) {
    Session own("2");
    own.execute(std::format(
        "SET scoter_min_task_bytes = 0; SET TimeZone = 'Etc/GMT-{}'; SET default_order = '{}'",
        thread, thread % 2 == 0 ? "asc" : "desc"));
    const auto frame = own.sql(std::format(
        "SELECT DISTINCT hour(to_timestamp(id)), list_sort([id - id, 1])[1] FROM '{}/*/*.parquet'",
        path_of("a")));
    for (int round = 0; round < kRounds; ++round) {
      EXPECT_THAT(rows_of(frame.collect()), ElementsAre(std::format("{} {}", thread, thread % 2)));
    }
    EXPECT_THAT(rows_of(own.execute("SELECT count(DISTINCT worker) FROM scoter_tasks()")),
                ElementsAre("3"));
  });
}

}  // namespace
}  // namespace scoter
