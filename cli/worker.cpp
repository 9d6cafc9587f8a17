#include "scoter/worker.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "commands.hpp"

namespace scoter::cli {
namespace {

struct Arguments {
  WorkerOptions worker;
  pid_t parent = 0;
};

// A killed head can't tell its workers to end. Linux's own signal for that fires as soon as the
// thread that started them ends, so they look for themselves.
constexpr timespec kParentCheck{.tv_sec = 0, .tv_nsec = 100'000'000};

void serve(Arguments& arguments) {
  // Before any thread starts, so that these reach only the wait below.
  sigset_t endings;
  sigemptyset(&endings);
  for (const int ending : {SIGINT, SIGTERM}) sigaddset(&endings, ending);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  if (const char* token = std::getenv("SCOTER_TOKEN")) arguments.worker.token = token;
  const bool has_parent = arguments.parent != 0;
  arguments.worker.heads_load_operators = has_parent;
  const WorkerServer server(arguments.worker);
  std::cout << "listening on " << server.address() << '\n' << std::flush;
  while (sigtimedwait(&endings, nullptr, has_parent ? &kParentCheck : nullptr) < 0) {
    if (has_parent && getppid() != arguments.parent) break;
  }
}

}  // namespace

void add_worker_command(CLI::App& app) {
  constexpr size_t kMostThreads = 4096;
  const auto arguments = std::make_shared<Arguments>();
  auto& worker = arguments->worker;
  auto* command = app.add_subcommand("worker", "Run tasks for heads until stopped");
  command->add_option("--listen", worker.listen, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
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
  command->add_option("--load", worker.extensions, "Load a DuckDB extension; may be repeated")
      ->type_name("EXT");
  command
      ->add_option("--operators", worker.operator_libraries,
                   "Load a library of custom operators; may be repeated")
      ->type_name("FILE");
  command->add_flag("--unsigned", worker.allow_unsigned_extensions, "Allow unsigned extensions");
  command->add_flag("--trusted-network", worker.trusted_network,
                    "Allow listening beyond loopback, although traffic isn't encrypted");
  command
      ->add_option("--parent", arguments->parent,
                   "Serve this parent process: load the libraries it names, and end with it")
      ->type_name("PID");
  command->footer(
      "Prints `listening on HOST:PORT` once it is ready. Reads the cluster's token from "
      "SCOTER_TOKEN.\n\nExample:\n  SCOTER_TOKEN=... scoter worker --listen 10.0.0.5:7400 "
      "--trusted-network");
  command->callback([arguments] { serve(*arguments); });
}

}  // namespace scoter::cli
