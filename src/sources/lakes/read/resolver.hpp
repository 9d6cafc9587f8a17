// Asks a lake's extension how it would read a file, without reading any of its rows.
#pragma once

#include <parquet_reader.hpp>

#include "sources/files/read/file_format.hpp"

namespace scoter {

constexpr const char* kEqualityDeletes = "files with equality deletes";

struct FileSchema {
  std::string digest;
  duckdb::vector<duckdb::MultiFileColumnDefinition> columns;
};

struct RowGroup {
  uint64_t rows = 0;
  std::string deleted;
};

struct Resolved {
  std::map<std::string, std::string> recipes;  // by the digests of schemas
  std::string head_reason;                     // if only the lake's own reader can read it

  // The rest is known only of a file that was opened.
  std::shared_ptr<const FileSchema> schema;
  std::vector<RowGroup> groups;
  /// For each column that the scan reads, the file's column that has it as it is.
  std::vector<std::optional<size_t>> stored;
};

/// Any number of threads may use one.
class Resolver {
 public:
  /// The scan outlives it.
  Resolver(ClientContext& context, const duckdb::LogicalGet& get);

  /// Reads the footer of the file with this place in the lake's list, and its deletes.
  Resolved open(const duckdb::OpenFileInfo& file, size_t place, const Split& split) const;

  /// Takes the file to have one of these schemas. Nothing if it has to be opened.
  std::optional<Resolved> guess(const duckdb::OpenFileInfo& file, size_t place,
                                const std::vector<const FileSchema*>& schemas) const;

 private:
  void resolve(duckdb::MultiFileReaderData& data, size_t place, const FileSchema& schema,
               Resolved& resolved) const;
  bool drops_rows_by_value(const duckdb::MultiFileReaderData& data) const;
  std::shared_ptr<const FileSchema> schema_of(const duckdb::BaseFileReader& reader) const;

  ClientContext& context_;
  const duckdb::LogicalGet& get_;
  duckdb::ParquetOptions options_;
  duckdb::unique_ptr<duckdb::MultiFileGlobalState> state_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const FileSchema>> schemas_;
};

}  // namespace scoter
