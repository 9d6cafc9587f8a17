// The calls that ADBC's driver never makes, from Arrow's own client, which sends no session back.
#include <arrow/flight/sql/client.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <gmock/gmock.h>

#include "scoter/server.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;
using testing::HasSubstr;
using Info = arrow::Result<std::unique_ptr<flight::FlightInfo>>;

class FlightSql : public testing::Test {
 protected:
  FlightSql() { call_.headers.emplace_back("authorization", "Bearer token"); }

  // The first row, as name=value.
  std::string first_row(const Info& info) {
    const auto reader = client_.DoGet(call_, info.ValueOrDie()->endpoints()[0].ticket);
    if (!reader.ok()) return reader.status().ToString();
    const auto table = (*reader)->ToTable().ValueOrDie();
    std::string row;
    for (int i = 0; i < table->num_columns(); ++i)
      row += table->field(i)->name() + "=" + (*table->column(i)->GetScalar(0))->ToString() + " ";
    return row;
  }

  flight::FlightCallOptions call_;
  SqlServer server_{{.listening = {.token = "token", .log_level = "off"},
                     .init = "CREATE TABLE a (id INTEGER PRIMARY KEY);"
                             "CREATE TABLE b (a_id INTEGER REFERENCES a (id))",
                     .max_sessions = 4}};
  flight::sql::FlightSqlClient client_{
      flight::FlightClient::Connect(*flight::Location::Parse("grpc+tcp://" + server_.address()))
          .ValueOrDie()};
};

TEST_F(FlightSql, ListsKeys) {
  const flight::sql::TableRef a{.table = "a"};
  const flight::sql::TableRef b{.table = "b"};
  EXPECT_THAT(first_row(client_.GetPrimaryKeys(call_, a)),
              HasSubstr("table_name=a column_name=id key_sequence=1"));
  const auto links =
      testing::AllOf(HasSubstr("pk_table_name=a pk_column_name=id"),
                     HasSubstr("fk_table_name=b fk_column_name=a_id key_sequence=1"));
  EXPECT_THAT(first_row(client_.GetImportedKeys(call_, b)), links);
  EXPECT_THAT(first_row(client_.GetExportedKeys(call_, a)), links);
  EXPECT_THAT(first_row(client_.GetCrossReference(call_, a, b)), links);
}

TEST_F(FlightSql, CancelsByFlightInfo) {
  const Info info = client_.Execute(call_, "SELECT sum(hash(range)) FROM range(1000000000000)");
  const auto outcome = client_.CancelFlightInfo(
      call_, flight::CancelFlightInfoRequest(std::make_unique<flight::FlightInfo>(**info)));
  EXPECT_EQ(outcome.ValueOrDie().status, flight::CancelStatus::kCancelled);
  EXPECT_THAT(first_row(info), HasSubstr("These rows are gone"));
  EXPECT_TRUE(server_.is_idle());
}

TEST_F(FlightSql, ServesAClientThatKeepsNoSession) {
  for (int i = 1; i <= 10; ++i) {
    EXPECT_EQ(*client_.ExecuteUpdate(call_, "INSERT INTO a VALUES (" + std::to_string(i) + ")"), 1);
    EXPECT_EQ(first_row(client_.Execute(call_, "SELECT count(*) AS n FROM a")),
              "n=" + std::to_string(i) + " ");
  }
}

TEST_F(FlightSql, TransactionNeedsOnlyItsId) {
  const auto transaction = client_.BeginTransaction(call_).ValueOrDie();
  const std::string count = "SELECT count(*) AS n FROM a";
  EXPECT_EQ(*client_.ExecuteUpdate(call_, "INSERT INTO a VALUES (1)", transaction), 1);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(first_row(client_.Execute(call_, count)), "n=0 ");
  EXPECT_EQ(first_row(client_.Execute(call_, count, transaction)), "n=1 ");
  const auto prepared =
      client_.Prepare(call_, "INSERT INTO a VALUES (2)", transaction).ValueOrDie();
  ASSERT_TRUE(client_.Commit(call_, transaction).ok());

  EXPECT_THAT(prepared->ExecuteUpdate(call_).status().message(), HasSubstr("has ended"));
  EXPECT_THAT(client_.ExecuteUpdate(call_, "DELETE FROM a", transaction).status().message(),
              HasSubstr("has ended"));
  EXPECT_TRUE(prepared->Close(call_).ok());
  EXPECT_EQ(first_row(client_.Execute(call_, count)), "n=1 ");
}

TEST_F(FlightSql, StatementWithoutTheIdStaysOutsideTheTransaction) {
  const auto transaction = client_.BeginTransaction(call_).ValueOrDie();
  const auto& id = transaction.transaction_id();
  call_.headers.emplace_back("cookie", "scoter_session=" + id.substr(0, id.find('-')));
  EXPECT_EQ(*client_.ExecuteUpdate(call_, "INSERT INTO a VALUES (1)", transaction), 1);
  EXPECT_EQ(*client_.ExecuteUpdate(call_, "INSERT INTO a VALUES (2)"), 1);
  ASSERT_TRUE(client_.Rollback(call_, transaction).ok());
  EXPECT_EQ(first_row(client_.Execute(call_, "SELECT max(id) + min(id) AS n FROM a")), "n=4 ");
}

TEST_F(FlightSql, BeginNeedsASession) {
  ASSERT_TRUE(client_.ExecuteUpdate(call_, "BEGIN").ok());
  EXPECT_THAT(client_.ExecuteUpdate(call_, "INSERT INTO a VALUES (1)").status().message(),
              HasSubstr("doesn't send its session back"));
  EXPECT_EQ(first_row(client_.Execute(call_, "SELECT count(*) AS n FROM a")), "n=0 ");
}

}  // namespace
}  // namespace scoter
