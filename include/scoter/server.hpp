// A Flight SQL server inside your own program. `scoter serve` is a thin wrapper around this.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "scoter/listening.hpp"

namespace scoter {

/// How a Flight SQL server listens, and what its clients may do.
struct ServerOptions {
  /// Its token is the clients', and mustn't be the cluster's.
  Listening listening;
  /// A value of the setting `scoter_workers`.
  std::string workers;
  /// A DuckDB file. Empty means a database in memory.
  std::string database;
  /// Statements that run first, and may do anything. Each session starts with their settings.
  std::string init;
  /// Clients, and the views that they use, can read the files below these folders and URLs.
  std::vector<std::string> allowed_folders;
  /// They can read and write those below these.
  std::vector<std::string> writable_folders;
  /// Files and folders that they never reach, besides databases, spill, tokens and the TLS key.
  std::vector<std::string> private_files;
  /// Lets clients do all that the server's own user can: any file, ATTACH, LOAD, secrets, settings.
  bool unconfined = false;
  /// Past this many sessions, new clients are refused.
  size_t max_sessions = 1024;
  /// Past this many running statements, new ones wait.
  size_t max_queries = 256;
  /// A session without a call for so many seconds ends, and so does a result that isn't read.
  unsigned idle_seconds = 3600;
  /// Files of plug-ins, which are loaded before `init`. No client can load another.
  std::vector<std::string> plugins;
  /// A JSON file of named users, each with a token and rights of its own. Empty means none.
  std::string users_file;
  /// The sources that clients with the token of `listening` may change.
  std::vector<std::string> writable_sources;
  /// `host:port` for the live page over TLS. Empty means none.
  std::string https_address;
};

/// Answers Flight SQL on threads of its own, from its construction to its destruction. All
/// threads that the process starts from then on get large stacks, and its JSON a limit on depth.
class SqlServer {
 public:
  /// Throws if an option is wrong, a statement of `init` fails, or the address is taken.
  explicit SqlServer(const ServerOptions& options);
  SqlServer(const SqlServer&) = delete;
  SqlServer& operator=(const SqlServer&) = delete;
  /// Cancels the running statements.
  ~SqlServer();

  /// `host:port`, with the port that was really bound.
  std::string address() const;

  /// Reads the file of users again. Those whose token or rights have changed lose their sessions.
  /// If the file is wrong, it logs why, and all stays as it was.
  void reload_users();

  /// Refuses new statements, but lets the running ones end.
  void drain();
  /// Whether no statement is running. After `drain`, the last must have ended a second ago.
  bool is_idle() const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace scoter
