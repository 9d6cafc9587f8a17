#pragma once

#include "scoter/sink.hpp"
#include "sources/files/write/naming.hpp"

namespace scoter {

struct FolderWrite {
  std::string path;  // as the user spelled it
  WriteMode mode = WriteMode::error;
  Naming naming;
  duckdb::CopyFunctionReturnType returns = duckdb::CopyFunctionReturnType::CHANGED_ROWS;
  bool checks_types = false;   // of the old files that stay
  bool checks_layout = false;  // their names of columns and their keys
};

/// A COPY to a folder. Its fragments are the rows of DuckDB's COPY, with the names of the files.
std::shared_ptr<Sink> folder_sink(FolderWrite write, std::unique_ptr<Folder> folder);

}  // namespace scoter
