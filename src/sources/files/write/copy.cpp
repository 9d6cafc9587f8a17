#include "sources/files/write/copy.hpp"

#include <filesystem>

#include "base/random_name.hpp"
#include "base/text.hpp"
#include "sources/files/commit/disk.hpp"
#include "sources/files/commit/disk_folder.hpp"
#include "sources/files/commit/s3_folder.hpp"
#include "sources/files/write/commit.hpp"
#include "sources/files/write/file_sink.hpp"
#include "sources/files/write/folder_sink.hpp"

namespace scoter {
namespace {

using duckdb::FileSystem;
using Copy = duckdb::LogicalCopyToFile;
using Mode = duckdb::CopyOverwriteMode;
using Returns = duckdb::CopyFunctionReturnType;

// DuckDB's patterns look into hidden folders too, but `*.parquet` and `*.csv.gz` don't match this.
// The last part stays where DuckDB picks the compression by it.
std::string staged_extension(const std::string& ending) {
  for (const std::string compressed : {".gz", ".zst"}) {
    if (("." + ending).ends_with(compressed)) return "staged" + compressed;
  }
  return "staged";
}

// JSON is CSV to DuckDB.
bool has_own_format(const Copy& copy) {
  return copy.function.name == "parquet" || copy.function.name == "csv";
}

WriteMode mode_of(const Copy& copy, CopyStyle style) {
  if (copy.overwrite_mode == Mode::COPY_OVERWRITE) return WriteMode::overwrite;
  if (copy.overwrite_mode == Mode::COPY_OVERWRITE_OR_IGNORE)
    return style.is_frame ? WriteMode::overwrite_partitions : WriteMode::overwrite_files;
  return copy.overwrite_mode == Mode::COPY_APPEND ? WriteMode::append : WriteMode::error;
}

Columns text_levels(const Copy& copy) {
  Columns levels;
  for (size_t level = 0; copy.hive_file_pattern && level < copy.partition_columns.size(); ++level) {
    const auto type = copy.expected_types[copy.partition_columns[level]].id();
    if (type == LogicalTypeId::VARCHAR || type == LogicalTypeId::ENUM) levels.push_back(level);
  }
  return levels;
}

// DuckDB's writer would give this text the folder of NULL, and the same file names.
void refuse_name_of_null(ClientContext& context, Copy& copy, const Columns& levels) {
  constexpr const char* kName = "__HIVE_DEFAULT_PARTITION__";
  if (levels.empty()) return;
  auto filter = make_uniq<duckdb::LogicalFilter>();
  const Bindings bindings = copy.children[0]->GetColumnBindings();
  for (const size_t level : levels) {
    const idx_t key = copy.partition_columns[level];
    duckdb::vector<OwnedExpression> message;
    message.push_back(make_uniq<duckdb::BoundConstantExpression>(
        std::format("{} can't be a partition's value: it stands for NULL", kName)));
    duckdb::ErrorData error;
    auto failure = duckdb::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, "error",
                                                                      std::move(message), error);
    if (!failure) error.Throw();
    auto text = duckdb::BoundCastExpression::AddCastToType(
        context,
        make_uniq<duckdb::BoundColumnRefExpression>(copy.expected_types[key], bindings[key]),
        LogicalTypeId::VARCHAR);
    filter->expressions.push_back(make_uniq<duckdb::BoundCaseExpression>(
        make_uniq<duckdb::BoundComparisonExpression>(
            ExpressionType::COMPARE_EQUAL, std::move(text),
            make_uniq<duckdb::BoundConstantExpression>(kName)),
        duckdb::BoundCastExpression::AddCastToType(context, std::move(failure),
                                                   LogicalTypeId::BOOLEAN),
        make_uniq<duckdb::BoundConstantExpression>(Value::BOOLEAN(true))));
  }
  filter->SetEstimatedCardinality(copy.children[0]->EstimateCardinality(context));
  filter->AddChild(std::move(copy.children[0]));
  copy.children[0] = std::move(filter);
}

// Null where DuckDB refuses the path by itself, or where it lies in another kind of store.
std::unique_ptr<Folder> folder_at(ClientContext& context, const std::string& given, WriteMode mode,
                                  const std::string& id) {
  if (is_url(given)) {
    if (!S3Client::serves(context, given)) return nullptr;
    if (!context.db->config.CanAccessFile(given, duckdb::FileType::FILE_TYPE_DIR) ||
        FileSystem::GetFileSystem(context).IsDisabledForPath(given))
      return nullptr;
    if (can_stage_in(context, given)) return folder_in_s3(given, id);
    return folder_in_s3_by_upload(context, given, id,
                                  mode == WriteMode::append || mode == WriteMode::overwrite_files);
  }
  const std::string path = std::filesystem::absolute(given);
  if (!FileSystem::GetFileSystem(context).FileExists(given)) return folder_on_disk(path, given, id);
  return mode == WriteMode::overwrite ? folder_over_file(path, id) : nullptr;
}

void write_folder(ClientContext& context, OwnedOperator& op, std::string given, CopyStyle style) {
  auto& copy = op->Cast<Copy>();
  while (given.ends_with('/')) given.pop_back();
  if (given.empty() || copy.preserve_order == duckdb::PreserveOrderType::PRESERVE_ORDER)
    return;  // DuckDB refuses it
  const std::string id = random_name();
  const FolderWrite write{.path = given,
                          .mode = mode_of(copy, style),
                          .naming = {copy.filename_pattern, copy.file_extension,
                                     copy.rotate || style.is_frame, text_levels(copy)},
                          .returns = copy.return_type,
                          .checks_types = copy.function.name == "parquet" &&
                                          !copy.copy_info->options.contains("encryption_config"),
                          .checks_layout = style.is_frame};
  auto folder = folder_at(context, given, write.mode, id);
  if (!folder) return;
  const bool spreads = has_own_format(copy) && folder->is_shared();

  refuse_name_of_null(context, copy, write.naming.text_levels);
  if (has_own_format(copy)) copy.file_extension = staged_extension(copy.file_extension);
  copy.file_path = std::format("{}/{}/attempt", staging_in(folder->staging_root()), id);
  if (!copy.partition_output && !copy.rotate && (style.has_workers || style.is_frame)) {
    // One file for each task, in order, in place of one for each thread.
    copy.per_thread_output = false;
    copy.file_path += "." + copy.file_extension;
  }
  copy.use_tmp_file = false;
  copy.filename_pattern = {};
  copy.overwrite_mode = Mode::COPY_OVERWRITE_OR_IGNORE;
  if (write.returns == Returns::CHANGED_ROWS)
    copy.return_type = Returns::CHANGED_ROWS_AND_FILE_LIST;
  op = with_commit(context, std::move(op), folder_sink(write, std::move(folder)),
                   duckdb::GetCopyFunctionReturnLogicalTypes(write.returns), spreads);
}

// One object in a store appears whole or not at all by itself.
void write_file(ClientContext& context, OwnedOperator& op, const std::string& given) {
  auto& copy = op->Cast<Copy>();
  if (is_url(given) || given.empty() || !has_own_format(copy)) return;
  const std::string path = std::filesystem::absolute(given);
  const std::string staged = staging_for_file(path) + "/file." + staged_extension(path);
  std::error_code ignored;
  // DuckDB writes in place to a pipe or a device, and under USE_TMP_FILE false.
  const bool is_new = !std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
  if ((!is_new && !copy.use_tmp_file) || path.starts_with("/dev/") || path.starts_with("/proc/") ||
      path.ends_with(".duckdb_extension") ||
      !std::filesystem::is_directory(disk::parent_of(path) + "/", ignored) ||
      (!is_new && !std::filesystem::is_regular_file(path, ignored)) ||
      !context.db->config.CanAccessFile(staged, duckdb::FileType::FILE_TYPE_REGULAR))
    return;
  const Returns returns = copy.return_type;
  auto sink = file_sink({path, given, staged, returns, copy.write_empty_file});
  copy.file_path = staged;
  copy.use_tmp_file = false;
  op = with_commit(context, std::move(op), std::move(sink),
                   duckdb::GetCopyFunctionReturnLogicalTypes(returns), /*spreads=*/false);
}

}  // namespace

void write_through_sink(ClientContext& context, OwnedOperator& op, CopyStyle style) {
  if (op->type != LogicalOperatorType::LOGICAL_COPY_TO_FILE) return;
  const auto& copy = op->Cast<Copy>();
  const std::string given = FileSystem::GetFileSystem(context).ExpandPath(copy.file_path);
  if (copy.partition_output || copy.per_thread_output || copy.rotate) {
    write_folder(context, op, given, style);
  } else {
    write_file(context, op, given);
  }
}

void discard_staged(duckdb::DatabaseInstance& database, const std::string& path,
                    const Prepare& prepare) noexcept try {
  const duckdb::Connection connection(database);
  ClientContext& context = *connection.context;
  prepare(context);
  context.transaction.SetAutoCommit(false);
  if (!is_hidden(path) || !database.config.CanAccessFile(path, duckdb::FileType::FILE_TYPE_REGULAR))
    return;
  if (is_url(path)) {
    discard_staged_objects(context, path);
  } else {
    disk::remove_tree(path);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what stays is out of view
}

}  // namespace scoter
