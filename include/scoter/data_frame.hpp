// Lazy, immutable queries. Errors are DuckDB's exceptions: duckdb::ErrorData reads them.
#pragma once

#include <duckdb/common/arrow/arrow.hpp>

#include "scoter/control.hpp"
#include "scoter/python.hpp"

namespace scoter {

/// All rows of a statement, in memory.
using Result = duckdb::unique_ptr<duckdb::MaterializedQueryResult>;

/// A stream of a statement's rows, which its session must outlive and the caller must release. It
/// fails at a value that Arrow would change.
ArrowArrayStream to_arrow(Result rows);

/// Names of columns. Where a method says "expressions", each may also be any SQL expression.
using Texts = std::vector<std::string>;

/// The options of one of DuckDB's readers, or of its COPY.
using Options = std::map<std::string, Value>;

/// How a frame is written.
struct WriteOptions {
  /// What happens to the files that are already there.
  enum class Mode : uint8_t {
    error,                 // the write fails
    overwrite,             // all of them go
    overwrite_partitions,  // those of earlier writes go from the partitions that get new rows
    append,                // they stay, and new files get unique names
  };

  /// Columns that become folders, as in `day=2024-01-31/`.
  Texts partition_by;
  Mode mode = Mode::error;
  /// More options of DuckDB's COPY, such as `compression`.
  Options options;
};

/// A query that hasn't run. It keeps the settings, rules, operators, workers, views, macros and
/// start time that it was made with, and hands them on to the frames that are made from it.
/// Any number of threads may use one frame, and it may outlive its session.
class DataFrame {
 public:
  /// How much `explain` shows.
  enum class Detail : uint8_t { stages, each_rule, json };

  /// Which rows a join keeps.
  enum class How : uint8_t { inner, left, right, full, semi, anti, cross };

  /// The names of the result's columns.
  const std::vector<std::string>& names() const;
  /// Their types.
  const Types& types() const;

  /// One column for each expression, as in a SELECT list.
  DataFrame select(Texts expressions) const;
  /// Sets the named columns to expressions over this frame's. New ones come last.
  DataFrame with_columns(std::vector<std::pair<std::string, std::string>> columns) const;
  /// The rows for which an expression is true.
  DataFrame filter(std::string condition) const;
  /// Joins on equal columns of these names, which the result has once.
  DataFrame join(const DataFrame& right, Texts on, How how = How::inner) const;
  /// Joins on an expression, in which this frame is `l` and the other `r`.
  DataFrame join_on(const DataFrame& right, std::string condition, How how = How::inner) const;
  /// One row for each group: the expressions of `group_by`, then the aggregates.
  DataFrame aggregate(Texts aggregates, Texts group_by = {}) const;
  /// Each different row once.
  DataFrame distinct() const;
  /// The rows of both, with columns matched by position or by name.
  DataFrame union_all(const DataFrame& other, bool by_name = false) const;
  /// Sorts by expressions, each of which may end in DESC, NULLS FIRST and the like.
  DataFrame sort(Texts keys) const;
  /// At most `rows` rows, after skipping `offset`.
  DataFrame limit(int64_t rows, int64_t offset = 0) const;
  /// Gives `count` partitions, in which rows that agree on the columns `by` lie together. Without a
  /// count it keeps this frame's, and 0 means the number of workers.
  DataFrame repartition(std::optional<int64_t> count, Texts by = {}) const;
  /// For the Python package: what the code makes of each batch of rows, or of each group with equal
  /// expressions, with the columns of the empty stream `like`, which it releases. With 0 for
  /// `batch_rows`, Scoter chooses.
  DataFrame map_in_python(PythonCode code, ArrowArrayStream like,
                          const std::optional<Texts>& groups, uint64_t batch_rows) const;

  /// Runs the query once and keeps its rows, on the workers if it can, for all that reads this
  /// frame until `unpersist` or the session's end. Gives this frame.
  DataFrame persist(const Control& control = {}) const;
  /// Frees those rows. The frame is computed anew by each run again.
  void unpersist() const;

  /// Makes the frame a temporary view of its session, in place of any of that name.
  void create_view(const std::string& name) const;

  /// Plans the query without running it. Each run from now on has a task for each of these, and the
  /// next one takes this plan.
  size_t num_partitions() const;
  /// The plan after the rules, which the database must outlive. Null if DuckDB keeps its own.
  Plan plan() const;
  /// Plans the query, and draws the plan as EXPLAIN does.
  std::string explain(Detail detail = Detail::stages) const;

  /// Runs the query. Throws if one of its tables has since been dropped, replaced or altered.
  Result collect(const Control& control = {}) const;
  /// Runs the query for its first rows, and draws them as a table.
  std::string show(int64_t rows = 20, const Control& control = {}) const;
  /// A stream that runs the query as it is read. Releasing it, which the caller must, stops that.
  /// It fails at a value that Arrow would change.
  ArrowArrayStream to_arrow(const Control& control = {}) const;

  /// Writes one file for each partition into the folder `path`, and gives the number of rows. A
  /// path that ends in the format's extension names a single file, unless there is `partition_by`.
  int64_t write_parquet(const std::string& path, const WriteOptions& options = {},
                        const Control& control = {}) const;
  /// The same as CSV.
  int64_t write_csv(const std::string& path, const WriteOptions& options = {},
                    const Control& control = {}) const;
  /// The same as JSON, with one object on each line.
  int64_t write_json(const std::string& path, const WriteOptions& options = {},
                     const Control& control = {}) const;

  /// Writes the rows into a table, such as `lake.orders`, in one statement of the session, and
  /// gives their number. It makes a table that is missing. `overwrite` replaces the table with all
  /// its settings, and `append` matches columns by name.
  int64_t write_table(const std::string& name, WriteOptions::Mode mode = WriteOptions::Mode::error,
                      const Control& control = {}) const;

  class Query;

 private:
  friend class Session;
  explicit DataFrame(std::shared_ptr<const Query> query) : query_(std::move(query)) {}

  std::shared_ptr<const Query> query_;
};

}  // namespace scoter
