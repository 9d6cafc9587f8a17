// Which files a server's clients reach. DuckDB's own `allowed_directories` can't tell reading from
// writing, and always lets a statement at the database's files and the spill folder.
//
// It also checks what a pattern lists, because workers open files that the head never does.
#pragma once

#include <filesystem>

#include "scoter/duckdb.hpp"
#include "scoter/server.hpp"
#include "server/user.hpp"

namespace scoter {

class FileAccess {
 public:
  /// For the databases that are attached now.
  FileAccess(ClientContext& context, const ServerOptions& options);

  /// The same within a user's own folders. Throws if one of those lies outside.
  std::shared_ptr<const FileAccess> narrowed(const User& user) const;

  /// Whether it is one of the files that stay out of reach even below an allowed folder.
  bool is_private(const std::string& path) const;
  void require_read(const std::string& path) const;
  void require_write(const std::string& path) const;
  /// A commit moves and removes whole folders, so all that an operator may touch is checked ahead.
  void require_writes_of(ClientContext& context, const LogicalOperator& op) const;

 private:
  void require_copy(ClientContext& context, const duckdb::LogicalCopyToFile& copy) const;
  std::string real(const std::string& path) const;
  bool is_private_place(const std::string& place) const;
  void require(const std::string& path, const std::vector<std::string>& folders, bool writes) const;

  std::string user_;  // if it is narrowed
  std::string home_;
  // All are real paths that end in a slash, also those of files.
  std::vector<std::string> readable_;
  std::vector<std::string> writable_;
  std::vector<std::string> private_;
  std::vector<std::string> spill_parents_;
};

/// Holds all later connections to it. DuckDB itself still reaches its files, in its own name.
void enforce(std::shared_ptr<const FileAccess> access, duckdb::DatabaseInstance& database);
/// Holds one connection to it, besides.
void enforce(std::shared_ptr<const FileAccess> access, ClientContext& context);

}  // namespace scoter
