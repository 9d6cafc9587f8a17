// Turns a frame's write into DuckDB's COPY.
#include <unistd.h>

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/statement/copy_statement.hpp>
#include <filesystem>

#include "base/text.hpp"
#include "session/frames/frame_query.hpp"
#include "session/repartition_arguments.hpp"

namespace scoter {
namespace {

using Mode = WriteOptions::Mode;

bool names_one_file(const std::string& path, const std::string& format) {
  auto name = duckdb::StringUtil::Lower(path);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  return name.ends_with("." + format) || (format == "csv" && name.ends_with(".tsv")) ||
         (format == "json" && (name.ends_with(".jsonl") || name.ends_with(".ndjson")));
}

// DuckDB's JSON writer is its CSV writer over one column of objects, and knows no PARTITION_BY.
void partition_json(duckdb::CopyInfo& copy, const DataFrame::Query& query,
                    const Columns& partition_by) {
  auto& options = copy.options;
  for (const char* name :
       {"array", "dateformat", "date_format", "timestampformat", "timestamp_format"}) {
    if (options.contains(name))
      throw duckdb::NotImplementedException("Can't combine %s and partition_by for JSON", name);
  }
  auto& list = copy.select_statement->Cast<duckdb::SelectNode>().select_list;
  list.clear();
  const Texts columns = query.columns();
  std::string objects = "json";
  duckdb::vector<ParsedExpression> fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    (contains(partition_by, i) ? list : fields).emplace_back(column_named(columns[i]))->alias =
        columns[i];
    if (contains(partition_by, i)) objects += "_" + columns[i];  // so that it differs from them all
  }
  if (fields.empty()) return;  // DuckDB says what is wrong with that
  duckdb::vector<ParsedExpression> object;
  object.push_back(make_uniq<duckdb::FunctionExpression>("struct_pack", std::move(fields)));
  list.emplace_back(make_uniq<duckdb::FunctionExpression>("to_json", std::move(object)))->alias =
      objects;
  copy.format = "csv";
  options.insert({{"file_extension", {"json"}},
                  {"quote", {""}},
                  {"escape", {""}},
                  {"delimiter", {"\n"}},
                  {"header", {Value::BOOLEAN(false)}}});
}

// Parquet has no integers of 128 bits, which a sum gives, and DuckDB would round them to DOUBLE.
void keep_digits(duckdb::CopyInfo& copy, const DataFrame::Query& query) {
  auto& star = copy.select_statement->Cast<duckdb::SelectNode>().select_list[0];
  const Texts columns = query.columns();
  for (size_t i = 0; const LogicalType& type : query.relation()->types()) {
    const std::string& name = columns[i++];
    const auto exact = duckdb::TypeVisitor::VisitReplace(type, [](const LogicalType& part) {
      const bool is_huge =
          part.id() == LogicalTypeId::HUGEINT || part.id() == LogicalTypeId::UHUGEINT;
      return is_huge ? LogicalType::DECIMAL(duckdb::Decimal::MAX_WIDTH_DECIMAL, 0) : part;
    });
    if (!duckdb::TypeVisitor::Contains(type, LogicalTypeId::HUGEINT) &&
        !duckdb::TypeVisitor::Contains(type, LogicalTypeId::UHUGEINT))
      continue;
    star->Cast<duckdb::StarExpression>().replace_list[name] =
        make_uniq<duckdb::CastExpression>(exact, column_named(name));
  }
}

// DuckDB names compressed JSON `.json`, and then can't read it without being told.
void name_compressed_json(duckdb::CopyInfo& copy) {
  const auto compression = copy.options.find("compression");
  if (compression == copy.options.end() || compression->second.empty()) return;
  const auto codec = duckdb::StringUtil::Lower(compression->second[0].ToString());
  if (codec == "gzip" || codec == "zstd")
    copy.options.insert({"file_extension", {codec == "gzip" ? "json.gz" : "json.zst"}});
}

void check_target(ClientContext& context, const std::string& path, bool is_one_file, Mode mode) {
  auto& files = duckdb::FileSystem::GetFileSystem(context);
  if (is_one_file && mode == Mode::append)
    throw duckdb::InvalidInputException("Can't append to the single file \"%s\". Write to a folder",
                                        path);
  if (is_one_file && mode == Mode::error && files.FileExists(path))
    throw duckdb::IOException("The file \"%s\" exists. Use the mode `overwrite` to replace it",
                              path);
}

// Makes the missing folders around a path, and removes them again unless a write has filled them.
class OuterFolders {
 public:
  OuterFolders(ClientContext& context, const std::string& path) {
    if (is_url(path)) return;
    auto& files = duckdb::FileSystem::GetFileSystem(context);
    auto folder = std::filesystem::absolute(files.ExpandPath(path));
    if (!folder.has_filename()) folder = folder.parent_path();
    while (!std::filesystem::exists(folder = folder.parent_path())) made_.push_back(folder);
    if (!made_.empty()) files.CreateDirectoriesRecursive(made_.front());
  }
  OuterFolders(const OuterFolders&) = delete;
  OuterFolders& operator=(const OuterFolders&) = delete;
  ~OuterFolders() {
    for (const auto& folder : made_) rmdir(folder.c_str());
  }

 private:
  std::vector<std::filesystem::path> made_;  // inner ones first
};

int64_t write(const DataFrame::Query& query, const std::string& format, const std::string& path,
              const WriteOptions& wanted, const Control& control) {
  if (path.empty()) throw duckdb::InvalidInputException("The path to write to is empty");
  auto statement = make_uniq<duckdb::CopyStatement>();
  duckdb::CopyInfo& copy = *statement->info;
  copy.is_from = false;
  copy.is_format_auto_detected = false;
  copy.format = format;
  copy.file_path = path;
  copy.select_statement = query.select_all();
  if (format == "parquet") keep_digits(copy, query);
  for (const auto& [name, value] : wanted.options) {
    copy.options[name] = value.type().id() == LogicalTypeId::LIST && !value.IsNull()
                             ? duckdb::ListValue::GetChildren(value)
                             : duckdb::vector<Value>{value};
  }
  for (const char* name : {"format", "partition_by", "overwrite", "overwrite_or_ignore", "append",
                           "return_files", "return_stats"}) {
    if (copy.options.contains(name))
      throw duckdb::InvalidInputException(
          "The option %s isn't for a DataFrame. It has partition_by and mode", name);
  }
  Columns partition_by;
  for (const auto& name : wanted.partition_by) {
    partition_by.push_back(position_of(query.columns(), name, "partition by"));
    copy.options["partition_by"].emplace_back(name);
  }
  const bool is_one_file = partition_by.empty() && names_one_file(path, format);
  if (!is_one_file) {
    constexpr std::array kModes{"", "overwrite", "overwrite_or_ignore", "append"};
    if (wanted.mode != Mode::error)
      copy.options[kModes.at(static_cast<size_t>(wanted.mode))] = {Value::BOOLEAN(true)};
    if (partition_by.empty()) copy.options["per_thread_output"] = {Value::BOOLEAN(true)};
    // These names sort after those of the first write, and of earlier appends.
    if (wanted.mode == Mode::append) copy.options.insert({"filename_pattern", {"part_{uuidv7}"}});
    if (format == "json") name_compressed_json(copy);
    if (format == "json" && !partition_by.empty()) partition_json(copy, query, partition_by);
  }
  int64_t rows = 0;
  query.use([&](duckdb::Connection& connection) {
    check_target(*connection.context, path, is_one_file, wanted.mode);
    ConnectionState::of(*connection.context).keeps_partitions =
        !is_one_file && partition_by.empty();
    const OuterFolders outer(*connection.context, path);
    rows = materialized(Controlled(control, connection).run(std::move(statement)))
               ->GetValue(0, 0)
               .GetValue<int64_t>();
  });
  return rows;
}

}  // namespace

int64_t DataFrame::write_parquet(const std::string& path, const WriteOptions& options,
                                 const Control& control) const {
  return write(*query_, "parquet", path, options, control);
}

int64_t DataFrame::write_csv(const std::string& path, const WriteOptions& options,
                             const Control& control) const {
  return write(*query_, "csv", path, options, control);
}

int64_t DataFrame::write_json(const std::string& path, const WriteOptions& options,
                              const Control& control) const {
  return write(*query_, "json", path, options, control);
}

}  // namespace scoter
