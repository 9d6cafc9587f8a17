#include <duckdb/parser/parsed_data/create_scalar_function_info.hpp>

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

using Portability = SessionFixture;

TEST_F(Portability, AClientsFunctionInThePlaceOfABuiltInOneStaysOnTheHead) {
  duckdb::DuckDB database(nullptr);
  const LogicalType text = LogicalTypeId::VARCHAR;
  duckdb::CreateScalarFunctionInfo own(duckdb::ScalarFunction(
      "reverse", {text}, text, [](DataChunk&, duckdb::ExpressionState&, Vector& result) {
        result.Reference(Value("own"));
      }));
  own.on_conflict = duckdb::OnCreateConflict::ALTER_ON_CONFLICT;
  duckdb::Connection(database).context->RegisterFunction(own);

  Session session(database, "in-process:2");
  session.execute("SET scoter_min_task_bytes = 0");
  const auto frame =
      session.sql(std::format("SELECT max(reverse(s)) FROM '{}/*/*.parquet'", path_of("a")));
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("own"));
  EXPECT_THAT(frame.explain(), HasSubstr("the workers lack the function reverse"));
}

}  // namespace
}  // namespace scoter
