// Running queries from C++. Errors are DuckDB's exceptions: duckdb::ErrorData reads them.
#pragma once

#include "scoter/custom_operators.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// All rows of a statement, in memory.
using Result = duckdb::unique_ptr<duckdb::MaterializedQueryResult>;

/// A query that is bound but hasn't run. It keeps the settings, rules, operators, workers, views,
/// macros and start time that it was made with. Only the data is read anew by each run.
/// Any number of threads may use one frame, and it may outlive its session.
class DataFrame {
 public:
  /// How much `explain` shows.
  enum class Detail : uint8_t { stages, each_rule };

  /// The names of the result's columns.
  const std::vector<std::string>& names() const;
  /// Their types.
  const Types& types() const;
  /// Runs the query. Throws if one of its tables has since been dropped, replaced or altered.
  Result collect() const;
  /// Plans the query, and draws the plan as EXPLAIN does.
  std::string explain(Detail detail = Detail::stages) const;

 private:
  friend class Session;
  class Query;
  explicit DataFrame(std::shared_ptr<const Query> query) : query_(std::move(query)) {}

  std::shared_ptr<const Query> query_;
};

class SharedConnection;

/// A connection to a database with Scoter loaded. Any number of threads may use one session.
class Session {
 public:
  /// Opens a new database in memory. `workers` is a value of the setting `scoter_workers`.
  explicit Session(const std::string& workers = "");
  /// Connects to a database of your own.
  explicit Session(duckdb::DuckDB& database, const std::string& workers = "");
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Binds one query. Refuses any other kind of statement.
  DataFrame sql(const std::string& query) const;
  /// Runs statements of any kind at once, and gives the last result.
  Result execute(const std::string& statements);

  /// The rules for the statements and frames that follow.
  Rules& rules();
  /// Registers an operator for the head and for in-process workers.
  void add_operator(const std::string& name, ProcessorFactory factory);
  /// Loads a library of operators for those and for local workers. Other workers load their own.
  void load_operators(const std::filesystem::path& library);

 private:
  std::shared_ptr<SharedConnection> connection_;
};

}  // namespace scoter
