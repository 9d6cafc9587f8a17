#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "listening.hpp"
#include "scoter/server.hpp"

namespace scoter::cli {
namespace {

struct ServerArguments {
  ServerOptions server;
  Ending ending;
  std::string init_file;
};

void serve(ServerArguments& arguments) {
  const bool has_users = !arguments.server.users_file.empty();
  prepare_signals(has_users);
  if (!arguments.init_file.empty()) {
    arguments.server.init = read_script(arguments.init_file);
    arguments.server.private_files = {arguments.init_file};
  }
  SqlServer server(arguments.server);
  serve_until_stopped(
      server.address(), arguments.ending, [&] { server.drain(); }, [&] { return server.is_idle(); },
      has_users ? std::function([&] { server.reload_users(); }) : nullptr);
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto arguments = std::make_shared<ServerArguments>();
  auto& server = arguments->server;
  auto* command = app.add_subcommand("serve", "Answer Flight SQL clients until stopped");
  add_listening_options(*command, server.listening, arguments->ending);
  add_head_options(*command, server.workers, server.database, server.plugins);
  command
      ->add_option("--init", arguments->init_file,
                   "Statements to run first, such as ATTACH and CREATE VIEW")
      ->type_name("FILE");
  auto* allow = command
                    ->add_option("--allow", server.allowed_folders,
                                 "Let clients read below this folder or URL; may be "
                                 "repeated (default: no files)")
                    ->type_name("FOLDER");
  auto* allow_write = command
                          ->add_option("--allow-write", server.writable_folders,
                                       "Let clients read and write below this one; may be repeated")
                          ->type_name("FOLDER");
  auto* allow_source =
      command
          ->add_option("--allow-write-source", server.writable_sources,
                       "Let clients with the shared token change this source; may be repeated")
          ->type_name("NAME");
  command
      ->add_option("--users", server.users_file,
                   "Named users with their tokens and rights, in JSON; read again on SIGHUP")
      ->type_name("FILE");
  command
      ->add_option("--https", server.https_address,
                   "Where to show the page over TLS (default: nowhere)")
      ->type_name("HOST:PORT");
  command
      ->add_flag("--unconfined", server.unconfined,
                 "Let clients reach all files, attach, load, see secrets and change any setting")
      ->excludes(allow, allow_write, allow_source);
  const auto add_limit = [&](const char* name, auto& value, const char* help) {
    command->add_option(name, value, help)
        ->type_name("N")
        ->check(CLI::Validator(CLI::PositiveNumber).description(""))
        ->capture_default_str();
  };
  add_limit("--max-sessions", server.max_sessions, "Refuse clients past this many");
  add_limit("--max-queries", server.max_queries,
            "Make statements wait past this many running ones");
  add_limit("--idle-seconds", server.idle_seconds, "End a session after so long without a call");
  command->footer(
      "Prints `listening on HOST:PORT` once it is ready. Reads its clients' token from "
      "SCOTER_CLIENT_TOKEN or else ~/.config/scoter/client-token, which it makes if need "
      "be.\n\nExample:\n  scoter serve --listen 127.0.0.1:7500 --workers 4 "
      "--init views.sql --allow data");
  command->callback([arguments] { serve(*arguments); });
}

}  // namespace scoter::cli
