// A session over two tables of Parquet files, and plain DuckDB to compare it with.
#pragma once

#include <gmock/gmock.h>

#include "cluster/worker/spill_folder.hpp"
#include "scoter/session.hpp"

namespace scoter {

using Rows = std::vector<std::string>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Each row as its values with a space between.
inline Rows rows_of(const Result& result) {
  Rows rows;
  for (const auto& row : result->Collection().GetRows()) {
    std::string& text = rows.emplace_back();
    for (idx_t i = 0; i < result->ColumnCount(); ++i)
      text += (i > 0 ? " " : "") + row.GetValue(i).ToString();
  }
  return rows;
}

/// The message of what `act` throws.
inline std::string error_of(const std::function<void()>& act) {
  try {
    act();
  } catch (const std::exception& error) {
    return duckdb::ErrorData(error).Message();
  }
  return "no error";
}

class SessionFixture : public testing::Test {
 protected:
  explicit SessionFixture(const std::string& workers = "in-process:3") : session_(workers) {
    add_table("a",
              "SELECT i AS id, nullif(i % 37, 3) AS k, i % 5 AS g, 't' || i % 7 AS s FROM "
              "range(900) r(i)");
    add_table("b", "SELECT i AS id, i % 50 + 9 AS k FROM range(200) r(i)");
    session_.execute("SET scoter_min_task_bytes = 0");
  }

  std::string path_of(const std::string& name) const { return folder_.path() / name; }

  void add_table(const std::string& name, const std::string& rows) {
    plain_.execute(std::format(
        "COPY (SELECT *, id % 20 AS part FROM ({})) TO '{}' (FORMAT parquet, PARTITION_BY part)",
        rows, path_of(name)));
    const auto view =
        std::format("CREATE VIEW {} AS FROM read_parquet('{}/*/*', hive_partitioning = false)",
                    name, path_of(name));
    plain_.execute(view);
    session_.execute(view);
  }

  /// Runs `sql` as a frame, on workers, and compares the rows in any order.
  void expect_same(const std::string& sql) {
    const auto expected = plain_.execute(sql);
    const auto actual = session_.sql(sql).collect();
    EXPECT_THAT(rows_of(actual), testing::UnorderedElementsAreArray(rows_of(expected))) << sql;
    EXPECT_EQ(actual->names, expected->names);
    EXPECT_EQ(actual->types, expected->types);
    EXPECT_THAT(task_counts(), Not(testing::IsEmpty())) << sql;
  }

  /// Of the last statement's stages on workers, from the first that ran.
  Rows task_counts() {
    return rows_of(
        session_.execute("SELECT count(*) FROM scoter_tasks() WHERE worker <> 'head' GROUP BY "
                         "stage ORDER BY stage"));
  }

  SpillFolder folder_{""};
  Session plain_;
  Session session_;
};

}  // namespace scoter
