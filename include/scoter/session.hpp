// Running queries from C++. Errors are DuckDB's exceptions: duckdb::ErrorData reads them.
#pragma once

#include <filesystem>
#include "scoter/custom_operators.hpp"
#include "scoter/data_frame.hpp"
#include "scoter/rules.hpp"
#include "scoter/statement.hpp"

namespace scoter {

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
  /// Frees the rows of its persisted frames.
  ~Session();

  /// Binds one query, with a value for each of its parameters. Refuses any other kind of statement.
  DataFrame sql(const std::string& query,
                const std::map<std::string, Value>& parameters = {}) const;
  /// All of a table or a view, by its name as SQL writes it, such as `lake.orders`.
  DataFrame table(const std::string& name) const;
  /// Reads files by their paths, patterns or folders, with the options of DuckDB's `read_parquet`.
  /// They are listed once, when the frame's columns, partitions or rows are first wanted.
  DataFrame read_parquet(Texts paths, Options options = {}) const;
  /// The same for `read_csv`.
  DataFrame read_csv(Texts paths, Options options = {}) const;
  /// The same for `read_json`.
  DataFrame read_json(Texts paths, Options options = {}) const;

  /// Copies all rows of a stream into memory, and releases it.
  DataFrame from_arrow(ArrowArrayStream stream, const Control& control = {}) const;

  /// Runs statements of any kind at once, and gives the last result.
  Result execute(const std::string& statements, const Control& control = {});
  /// Runs a statement that has been parsed, with a value for each of its `parameters`.
  Result execute(const Statement& statement, const std::map<std::string, Value>& parameters = {},
                 const Control& control = {});

  /// For the Python package: adds a temporary function, in place of any such of that name.
  void create_function(PythonFunction function);
  /// Frames that call it keep it.
  void remove_function(const std::string& name);

  /// Calls listed workers with this token from now on, in place of that in SCOTER_TOKEN.
  void use_token(std::string token);

  /// Loads a plug-in, for all connections of the database and for their local workers.
  void load_plugin(const std::filesystem::path& file);

  /// The rules for the statements and frames that follow.
  Rules& rules();
  /// Registers an operator for the head and for in-process workers.
  void add_operator(const std::string& name, ProcessorFactory factory);
  /// Loads a library of operators for this session and its local workers. Others load their own.
  void load_operators(const std::filesystem::path& library);

 private:
  DataFrame read(std::string function, Texts paths, Options options) const;

  std::shared_ptr<SharedConnection> connection_;
};

}  // namespace scoter
