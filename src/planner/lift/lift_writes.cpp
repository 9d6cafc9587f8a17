#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/table/read_csv.hpp>

#include "base/httpfs.hpp"
#include "base/text.hpp"
#include "plan/file_parts.hpp"
#include "planner/lift/lifter.hpp"
#include "planner/lift/value_count.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

using Copy = duckdb::LogicalCopyToFile;

// No statement spelled such a COPY out.
bool writes_into_a_lake(const Copy& copy) {
  return copy.copy_info->file_path.empty() && copy.filename_pattern.HasUUID();
}

// The footer says more of these than a sum of its parts' would.
bool has_a_shape_for_each_file(const LogicalType& type) {
  return duckdb::TypeVisitor::Contains(type, LogicalTypeId::VARIANT) ||
         duckdb::TypeVisitor::Contains(type, LogicalTypeId::GEOMETRY);
}

std::string compression_ending(const std::string& path) {
  using Type = duckdb::FileCompressionType;
  if (duckdb::IsFileCompressed(path, Type::GZIP)) return ".gz";
  return duckdb::IsFileCompressed(path, Type::ZSTD) ? ".zst" : "";
}

// Empty if it is nothing but its parts, one after the other.
std::string why_not_in_parts(const Copy& copy) {
  const bool is_csv = copy.function.name == "csv";
  if (copy.partition_output || copy.per_thread_output || copy.rotate || copy.use_tmp_file ||
      (!is_csv && copy.function.name != "parquet"))
    return "the head writes";
  if (copy.return_type == duckdb::CopyFunctionReturnType::WRITTEN_FILE_STATISTICS)
    return "RETURN_STATS needs one writer";
  if (!copy.write_empty_file) return "WRITE_EMPTY_FILE false needs one writer";
  if (!is_csv) {
    return std::ranges::any_of(copy.expected_types, has_a_shape_for_each_file)
               ? "a VARIANT or a GEOMETRY needs one writer"
               : "";
  }
  const auto& options = copy.bind_data->Cast<duckdb::WriteCSVData>().options;
  return options.prefix.empty() && options.suffix.empty()
             ? ""
             : "an array, a prefix or a suffix needs one writer";
}

}  // namespace

std::string Lifter::obstacle_to_encoding(const Copy& copy) const {
  if (snapshot_.worker_count == 0) return "the head writes";
  if (copy.copy_info->options.contains("encryption_config")) return "keys don't leave the head";
  return obstacle_to_writing(copy.expected_types);
}

std::string Lifter::obstacle_to_writing(const Types& types) const {
  std::string obstacle;
  for (const auto& type : types) {
    if (obstacle.empty()) obstacle = portability_.obstacle(type);
  }
  return obstacle;
}

// Workers bind the format's options from their text, so that none is lost on the way. A lake's
// COPY has no text.
Write Lifter::write_for(Copy& copy, std::string folder) {
  if (!writes_into_a_lake(copy)) {
    copy.function.serialize = nullptr;
    copy.function.deserialize = nullptr;
  }
  copy.copy_info->select_statement = nullptr;
  return {std::move(folder),
          copy.function.name,
          serialize_without_children(copy),
          copy.types,
          {copy.partition_columns.begin(), copy.partition_columns.end()},
          1};
}

Plan Lifter::lift_write(Copy& copy) {
  std::string obstacle = obstacle_to_encoding(copy);
  if (obstacle.empty() && is_url(copy.file_path)) {
    obstacle = is_for_httpfs(context_, copy.file_path)
                   ? portability_.obstacle_for_urls()
                   : "workers write only to those URLs that httpfs knows";
  }
  if (!obstacle.empty()) return head_operator(copy, std::move(obstacle));

  const std::string& path = copy.file_path;
  Write write = write_for(copy, writes_into_a_lake(copy) ? path : path.substr(0, path.rfind('/')));
  write.is_for_a_lake = writes_into_a_lake(copy);
  for (const size_t key : write.partition_keys) {
    // A lake keeps its files for long, so it gets few even if it has few partitions.
    const auto values =
        write.is_for_a_lake ? std::nullopt : most_values(context_, *copy.children[0], key);
    write.most_folders =
        values && write.most_folders ? std::optional(*write.most_folders * *values) : std::nullopt;
  }
  // The exchange keeps even a single partition's rows away from the head.
  return gather(make_node(std::move(write), {lift(*copy.children[0])}, 1));
}

Plan Lifter::lift_sink_writer(LogicalOperator& op, const Custom& writer) {
  if (auto obstacle = obstacle_to_writing(op.children[0]->types); !obstacle.empty())
    return head_operator(op, std::move(obstacle));
  return make_node(writer, {lift(*op.children[0])}, 1);
}

Plan Lifter::lift_write_on_head(Copy& copy) {
  std::string obstacle = why_not_in_parts(copy);
  if (obstacle.empty()) obstacle = obstacle_to_encoding(copy);
  if (!obstacle.empty()) return head_operator(copy, std::move(obstacle));

  const Plan whole = head_operator(copy, "the head writes");
  Head head = *whole->as<Head>();
  // A URL may hold a key, and workers go only by the ending.
  const std::string path =
      std::exchange(copy.file_path, "part" + compression_ending(copy.file_path));
  const std::string given = std::exchange(copy.copy_info->file_path, copy.file_path);
  Write part = write_for(copy, path);
  part.types = PartColumns::types();
  head.in_parts = std::make_shared<const Write>(std::move(part));
  copy.file_path = path;
  copy.copy_info->file_path = given;
  return make_node(std::move(head), whole->inputs, whole->rows, whole->head_reason);
}

}  // namespace scoter
