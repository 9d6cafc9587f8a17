// `scoter sql` runs statements itself, and `scoter shell` becomes DuckDB's own shell.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <optional>
#include <system_error>

#include "commands.hpp"
#include "print.hpp"
#include "scoter/scoter.hpp"
#include "scoter/statement.hpp"
#include "stopping.hpp"

namespace scoter::cli {
namespace {

using Words = std::vector<std::string>;

struct Arguments {
  std::string workers;
  std::string database;
  Words plugins;
  std::string format = "table";
  std::string file;
  std::optional<std::string> sql;
};

std::string choose_workers(const Arguments& arguments) {
  return "SET scoter_workers = " + duckdb::Value(arguments.workers).ToSQLString();
}

// DuckDB's own build of its shell would start with the system's C++ library, which may be too old.
void pass_on_the_cxx_library() {
  void* const handle = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return;  // the wheel's has another name, and needs no help
  const link_map* library = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library));
  const char* others = std::getenv("LD_PRELOAD");  // NOLINT(concurrency-mt-unsafe): one thread
  const std::string all = std::string(others ? others : "") + " " + library->l_name;
  setenv("LD_PRELOAD", all.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): likewise
}

[[noreturn]] void become_shell(const Arguments& arguments) {
  std::string load = "LOAD " + duckdb::Value(extension_path().string()).ToSQLString();
  if (const auto httpfs = httpfs_path())
    load += "; LOAD " + duckdb::Value(httpfs->string()).ToSQLString();
  // Neither Scoter nor conda-forge's httpfs has a signature. Whatever is loaded later needs one.
  Words words{"duckdb", "-unsigned"};
  duckdb::vector<duckdb::Value> files(arguments.plugins.begin(), arguments.plugins.end());
  const std::string plugins =
      "SET scoter_plugins = " +
      duckdb::Value::LIST(duckdb::LogicalTypeId::VARCHAR, std::move(files)).ToSQLString();
  for (const auto& command :
       Words{load, plugins, "SET allow_unsigned_extensions = false", choose_workers(arguments)})
    words.insert(words.end(), {"-cmd", command});
  const std::string& database = arguments.database;
  if (!database.empty()) words.push_back(database.starts_with('-') ? "./" + database : database);
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pass_on_the_cxx_library();
  execvp(pointers[0], pointers.data());
  throw std::system_error(errno, std::generic_category(), "Can't run DuckDB's shell, `duckdb`");
}

// Gives false if a signal came before the last statement had ended.
bool run_script(const Arguments& arguments, const std::string& script, Stopping& stopping) {
  duckdb::DuckDB database = open(arguments.database);
  for (const auto& plugin : arguments.plugins) load_plugin(database, plugin);
  duckdb::Connection connection(database);
  const std::jthread watching = stopping.watch(connection);
  // A result that is complete before it is printed can't end in an error. It spills if it must.
  duckdb::QueryParameters whole;
  whole.memory_type = duckdb::QueryResultMemoryType::BUFFER_MANAGED;
  // Each statement is parsed again once those before it have run, since they may change how.
  auto statements = Statement::parse_script(script);
  statements.insert(statements.begin(), Statement::parse(choose_workers(arguments)));
  for (const auto& statement : statements) {
    if (stopping.is_asked()) return false;
    const auto result = connection.SendQuery(statement.sql(), whole);
    if (result->HasError() && stopping.is_asked()) return false;
    if (result->HasError()) result->ThrowError();
    stopping.set_idle(statement.kind() == Statement::Kind::query);
    print(result->Cast<duckdb::MaterializedQueryResult>(), arguments.format, *connection.context,
          std::cout);
    if (!std::cout.flush()) throw std::system_error(errno, std::generic_category(), "Can't print");
    stopping.set_idle(false);
  }
  return true;
}

// A change that was made is reported as made, whatever signal came meanwhile.
void run_sql(const Arguments& arguments) {
  const std::string script = arguments.sql ? *arguments.sql : read_script(arguments.file);
  Stopping stopping;
  if (!run_script(arguments, script, stopping)) stopping.obey();
}

CLI::App* add_client(CLI::App& app, const std::string& name, const std::string& description,
                     Arguments& arguments) {
  auto* command = app.add_subcommand(name, description);
  add_head_options(*command, arguments.workers, arguments.database, arguments.plugins);
  return command;
}

}  // namespace

bool run_on_workers(const std::string& workers, const std::string& set_up,
                    const std::string& script, Stopping& stopping) {
  duckdb::DuckDB database = open();
  const auto result = duckdb::Connection(database).Query(set_up);
  if (result->HasError()) result->ThrowError();
  return run_script({.workers = workers}, script, stopping);
}

void add_head_options(CLI::App& command, std::string& workers, std::string& database,
                      std::vector<std::string>& plugins) {
  command
      .add_option("-w,--workers", workers,
                  "A count of local workers, host:port,host:port or dns:name:port (default: none)")
      ->type_name("W");
  command.add_option("-d,--database", database, "A DuckDB file to open (default: in memory)")
      ->type_name("FILE");
  command.add_option("--plugin", plugins, "Load a plug-in; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
}

std::string read_script(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!path.empty() && !file)
    throw std::system_error(errno, std::generic_category(), "Can't read " + path);
  std::string script(std::istreambuf_iterator<char>(file.is_open() ? file : std::cin), {});
  if (script.find('\0') != std::string::npos) {
    throw std::invalid_argument("The SQL holds a zero byte. If it is UTF-16, save it as UTF-8");
  }
  return script;
}

void add_client_commands(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  auto* sql = add_client(app, "sql", "Run SQL and print the results", *arguments);
  auto* file = sql->add_option("-f,--file", arguments->file, "Read the statements from a file")
                   ->type_name("FILE")
                   ->check(CLI::Validator(CLI::ExistingFile).description(""));
  sql->add_option("--format", arguments->format, "How to print results")
      ->type_name("")
      ->check(CLI::IsMember({"table", "csv", "json"}))
      ->capture_default_str();
  sql->add_option("SQL", arguments->sql, "The statements (default: read standard input)")
      ->type_name("")
      ->excludes(file);
  sql->footer("Example:\n  scoter sql --workers 4 \"SELECT count(*) FROM 'events/*.parquet'\"");
  sql->callback([arguments] { run_sql(*arguments); });

  add_client(app, "shell", "Open DuckDB's shell with Scoter loaded", *arguments)
      ->footer("Example:\n  scoter shell --workers 4")
      ->callback([arguments] { become_shell(*arguments); });
}

}  // namespace scoter::cli
