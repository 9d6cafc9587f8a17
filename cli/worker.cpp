#include "scoter/worker.hpp"

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "listening.hpp"

namespace scoter::cli {
namespace {

struct WorkerArguments {
  WorkerOptions worker;
  Ending ending;
};

void serve(WorkerArguments& arguments) {
  prepare_signals();
  arguments.worker.heads_load_operators = arguments.ending.parent != 0;
  WorkerServer server(arguments.worker);
  serve_until_stopped(
      server.address(), arguments.ending, [&] { server.drain(); },
      [&] { return server.is_idle(); });
}

}  // namespace

void add_worker_command(CLI::App& app) {
  constexpr size_t kMostThreads = 4096;
  const auto arguments = std::make_shared<WorkerArguments>();
  auto& worker = arguments->worker;
  auto* command = app.add_subcommand("worker", "Run tasks for heads until stopped");
  add_listening_options(*command, worker.listening, arguments->ending);
  command->add_option("--threads", worker.threads, "Threads for tasks (default: one for each core)")
      ->type_name("N")
      ->check(CLI::Range(size_t{1}, kMostThreads).description(""));
  command
      ->add_option("--memory-limit", worker.memory_limit,
                   "Spill past this size, such as 4GB (default: 80% of the machine's memory)")
      ->type_name("SIZE");
  command
      ->add_option("--spill-in", worker.spill_in,
                   "Where to make the private spill folder (default: $TMPDIR or /tmp)")
      ->type_name("FOLDER");
  command
      ->add_option("--spill-limit", worker.spill_limit,
                   "The most to spill (default: 90% of the free space)")
      ->type_name("SIZE");
  command
      ->add_option("--max-queries", worker.max_queries,
                   "Refuse queries past this many, running or waiting")
      ->type_name("N")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->capture_default_str();
  command
      ->add_option("--allow", worker.allowed_folders,
                   "Confine tasks to this folder or URL; may be repeated (default: all files)")
      ->type_name("FOLDER");
  command->add_option("--load", worker.extensions, "Load a DuckDB extension; may be repeated")
      ->type_name("EXT");
  command
      ->add_option("--plugin", worker.plugins, "Load a copy of a head's plug-in; may be repeated")
      ->type_name("FILE");
  command
      ->add_option("--operators", worker.operator_libraries,
                   "Load a library of custom operators alone; may be repeated")
      ->type_name("FILE");
  command->add_flag("--python{python3}", worker.python,
                    "Let heads run any Python code here; --python=PROGRAM picks the Python");
  command->add_flag("--unsigned", worker.allow_unsigned_extensions, "Allow unsigned extensions");
  command
      ->add_option("--parent", arguments->ending.parent,
                   "Serve this parent process: load the libraries it names, and end with it")
      ->type_name("PID")
      ->group("");  // only Scoter itself passes this
  command->footer(
      "Prints `listening on HOST:PORT` once it is ready. Reads the cluster's token from "
      "SCOTER_TOKEN or else ~/.config/scoter/token, which it makes if need be, and the roots for "
      "other workers' certificates from "
      "SCOTER_TLS_CA.\n\nExample:\n  SCOTER_TOKEN=... SCOTER_TLS_CA=ca.pem scoter worker --listen "
      "10.0.0.5:7400 --tls-certificate worker.pem --tls-key worker.key");
  command->callback([arguments] { serve(*arguments); });
}

}  // namespace scoter::cli
