// Which files a server's clients reach. DuckDB's own `allowed_directories` can't tell reading from
// writing, and always lets a statement at the database's files and the spill folder.
//
// It also checks what a pattern lists, because workers open files that the head never does.
#pragma once

#include <filesystem>

#include "scoter/duckdb.hpp"
#include "scoter/server.hpp"

namespace scoter {

class FileAccess {
 public:
  /// For the databases that are attached now.
  FileAccess(ClientContext& context, const ServerOptions& options);

  /// Whether it is one of the files that stay out of reach even below an allowed folder.
  bool is_private(const std::string& path) const;
  void require_read(const std::string& path) const;
  void require_write(const std::string& path) const;
  /// A commit moves and removes whole folders, so all that a COPY may touch is checked ahead.
  void require_copy(ClientContext& context, const duckdb::LogicalCopyToFile& copy) const;

 private:
  std::string real(const std::string& path) const;
  bool is_private_place(const std::string& place) const;
  void require(const std::string& path, const std::vector<std::string>& folders,
               const char* flag) const;

  std::string home_;
  // All are real paths that end in a slash, also those of files.
  std::vector<std::string> readable_;
  std::vector<std::string> writable_;
  std::vector<std::string> private_;
  std::vector<std::string> spill_parents_;
};

/// Holds all later connections to it. DuckDB itself still reaches its files, in its own name.
void enforce(std::shared_ptr<const FileAccess> access, duckdb::DatabaseInstance& database);

}  // namespace scoter
