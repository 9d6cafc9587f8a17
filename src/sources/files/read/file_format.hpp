// What differs between Parquet, CSV and JSON in DuckDB's multi-file reader.
#pragma once

#include <duckdb/common/multi_file/multi_file_function.hpp>

#include "scoter/table.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {

using duckdb::MultiFileBindData;

/// One split that a scan is about to read.
struct Opening {
  ClientContext& context;
  duckdb::GlobalTableFunctionState& state;
  const MultiFileBindData& bound;
  const Split& split;
  const duckdb::OpenFileInfo& file;
  const std::shared_ptr<Meter>& meter;
};

using OpenSplit = std::function<duckdb::shared_ptr<duckdb::BaseFileReader>(const Opening&)>;

struct FileFormat {
  const char* name;  // as in `read_csv`
  bool has_row_groups;

  /// Whether this is the format's own reader, unchanged.
  bool (*reads)(const duckdb::LogicalGet& get);
  /// Why only the head can use its options, or nothing.
  std::string (*obstacle)(const duckdb::LogicalGet& get);
  /// Its options, with all that DuckDB inferred from the whole list.
  std::string (*describe)(ClientContext& head, const duckdb::LogicalGet& get);
  /// Fills in `bound` from those.
  OpenSplit (*bind)(ClientContext& context, std::string_view options, std::span<const Split> splits,
                    MultiFileBindData& bound);
  /// The detail of the file with this index. May be null.
  std::string (*detail)(const MultiFileBindData& bound, size_t index);
  /// Whether tasks can read parts of the file with this index.
  bool (*is_divisible)(const MultiFileBindData& bound, size_t index, const std::string& path);
  /// What a reader fills as it is opened. 0 if it reads later, and through DuckDB's cache of files.
  uint64_t buffer_bytes = 0;
};

extern const FileFormat kParquet;
extern const FileFormat kCsv;
extern const FileFormat kJson;

/// DuckDB's function that reads the format.
duckdb::TableFunction reader_of(ClientContext& context, const FileFormat& format);

/// For a task's connection: its scans of Parquet may decode row groups themselves.
void allow_decoding_pages(ClientContext& context);

/// The row groups of a Parquet scan's first file, where DuckDB has counted them.
std::optional<size_t> first_row_groups(const duckdb::LogicalGet& get);

/// A host has its own copy of DuckDB's code, so only the names of two types can be compared.
template <class Exact, class Base>
bool is_exactly(const Base& object) {
  return std::string_view(typeid(object).name()) == typeid(Exact).name();
}

inline const MultiFileBindData& bind_data(const duckdb::LogicalGet& get) {
  return get.bind_data->Cast<MultiFileBindData>();
}

inline bool is_compressed(const std::string& path, duckdb::FileCompressionType option) {
  using Type = duckdb::FileCompressionType;
  if (option != Type::AUTO_DETECT) return option != Type::UNCOMPRESSED;
  return duckdb::IsFileCompressed(path, Type::GZIP) || duckdb::IsFileCompressed(path, Type::ZSTD);
}

/// Some errors of a damaged file come from Thrift or a codec, which don't know its name.
template <class Read>
auto naming_the_file(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    const bool is_nameless = error.RawMessage().find(path) == std::string::npos;
    const auto type = error.Type();
    if (is_nameless &&
        (type == duckdb::ExceptionType::INVALID || type == duckdb::ExceptionType::IO)) {
      error.Throw(std::format("Failed to read the file \"{}\": ", path));
    }
    throw;
  }
}

}  // namespace scoter
