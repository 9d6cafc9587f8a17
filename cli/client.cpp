// Both client commands become DuckDB's own shell, which already reads SQL and prints results well.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <system_error>

#include "commands.hpp"
#include "scoter/scoter.hpp"

namespace scoter::cli {
namespace {

using Words = std::vector<std::string>;

struct Arguments {
  std::string workers;
  std::string database;
  std::string format = "table";
  std::string file;
  std::optional<std::string> sql;
};

std::string literal(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' ? 2 : 1, letter);
  return quoted + "'";
}

[[noreturn]] void become_shell(const Arguments& arguments, const Words& before,
                               const Words& after) {
  Words words{"duckdb", "-unsigned"};
  if (!arguments.database.empty()) {
    words.push_back(arguments.database.starts_with('-') ? "./" + arguments.database
                                                        : arguments.database);
  }
  words.insert(words.end(), before.begin(), before.end());
  words.insert(words.end(), {"-cmd", "LOAD " + literal(extension_path().string()) +
                                         "; SET scoter_workers = " + literal(arguments.workers)});
  words.insert(words.end(), after.begin(), after.end());
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw std::system_error(errno, std::generic_category(), "Can't run DuckDB's shell, `duckdb`");
}

void run_sql(const Arguments& arguments) {
  Words input;
  if (!arguments.file.empty()) input = {"-f", arguments.file};
  if (arguments.sql) input = {"-c", *arguments.sql};
  Words options{"-no-init", "-batch", "-bail",
                arguments.format == "table" ? "-box" : "-" + arguments.format};
  if (arguments.format == "csv") options.insert(options.end(), {"-nullvalue", ""});
  become_shell(arguments, options, input);
}

CLI::App* add_client(CLI::App& app, const std::string& name, const std::string& description,
                     Arguments& arguments) {
  auto* command = app.add_subcommand(name, description);
  command
      ->add_option("-w,--workers", arguments.workers,
                   "A count of local workers, host:port,host:port or dns:name:port (default: none)")
      ->type_name("W");
  command
      ->add_option("-d,--database", arguments.database,
                   "A DuckDB file to open (default: in memory)")
      ->type_name("FILE");
  return command;
}

}  // namespace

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
      ->callback([arguments] { become_shell(*arguments, {}, {}); });
}

}  // namespace scoter::cli
