#include <CLI/CLI.hpp>
#include <duckdb/common/error_data.hpp>
#include <iostream>

#include "commands.hpp"
#include "scoter/scoter.hpp"

namespace {

std::string message_of(const std::exception& exception) {
  const duckdb::ErrorData error(exception);
  return error.Type() == duckdb::ExceptionType::INVALID ? error.RawMessage() : error.Message();
}

int run(int argc, char** argv) {
  CLI::App app("Scoter runs DuckDB queries on many machines.", "scoter");
  app.set_version_flag("--version", scoter::version());
  app.require_subcommand(0, 1);
  app.footer("Run `scoter COMMAND --help` for a command's options.");
  scoter::cli::add_client_commands(app);
  scoter::cli::add_demo_command(app);
  scoter::cli::add_worker_command(app);
  scoter::cli::add_serve_command(app);
  app.add_subcommand("extension-path", "Print the file that stock DuckDB can LOAD")
      ->footer("Example:\n  duckdb -unsigned -cmd \"LOAD '$(scoter extension-path)'\"")
      ->callback([] { std::cout << scoter::extension_path().string() << '\n'; });
  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) std::cout << app.help();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // gRPC would report every peer that hangs up.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  setenv("GRPC_VERBOSITY", "ERROR", 0);
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "scoter: " << message_of(error) << '\n';
    return 1;
  }
}
