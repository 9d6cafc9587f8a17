// Writes that take the place of one file on disk, by one rename.
#pragma once

#include "scoter/sink.hpp"
#include "sources/files/commit/folder.hpp"

namespace scoter {

/// Where the new version of a file waits: beside it, and the same for all who write that file.
std::string staging_for_file(const std::string& path);

struct FileWrite {
  std::string path;    // absolute
  std::string given;   // as the user spelled it
  std::string staged;  // inside staging_for_file(path)
  duckdb::CopyFunctionReturnType returns;
  bool writes_empty_file;
};

/// A COPY to one file. Its fragments are the rows of DuckDB's COPY.
std::shared_ptr<Sink> file_sink(FileWrite write);

/// A new folder that replaces the file at `path`.
std::unique_ptr<Folder> folder_over_file(const std::string& path, const std::string& id);

}  // namespace scoter
