#include "scan/parquet_table.hpp"

#include <filesystem>

#include "plan/archive.hpp"
#include "scan/parquet_binding.hpp"

namespace scoter {
namespace {

// What the planner knows of a scan. A worker needs only the types.
struct Outline {
  Types types;
  std::vector<std::string> column_names;
  std::string filters;
  std::optional<size_t> row_groups;
};

class ParquetTable final : public Table {
 public:
  ParquetTable(ScanShape shape, std::vector<Split> splits, Outline outline)
      : shape_(std::move(shape)), splits_(std::move(splits)), outline_(std::move(outline)) {}

  std::string describe() const override {
    std::string text = "no files";
    if (!splits_.empty()) text = std::filesystem::path(splits_[0].name).filename();
    if (splits_.size() > 1) text += std::format(" and {} more", splits_.size() - 1);
    return is_filtered() ? text + " where " + outline_.filters : text;
  }
  std::vector<std::string> column_names() const override { return outline_.column_names; }
  Types types() const override { return outline_.types; }
  uint64_t bytes() const override { return total_bytes(splits_); }
  bool is_filtered() const override { return !outline_.filters.empty(); }
  std::optional<size_t> most_splits() const override { return outline_.row_groups; }

  std::string encode_split(size_t task, size_t tasks) const override {
    return encode(std::string("parquet"), shape_, share_of(splits_, task, tasks), outline_.types);
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    return bind_splits(context, table_index, shape_, splits_, std::move(meter));
  }

 private:
  ScanShape shape_;
  std::vector<Split> splits_;
  Outline outline_;
};

Outline outline_of(const duckdb::LogicalGet& get, const ScanShape& shape,
                   const std::set<idx_t>& unfiltered) {
  Outline outline{.row_groups = row_group_count(get)};
  const auto& projection = shape.projection;
  for (size_t i = 0; i < (projection.empty() ? shape.columns.size() : projection.size()); ++i) {
    const auto& column = shape.columns[projection.empty() ? i : projection[i]];
    outline.types.push_back(get.GetColumnType(column));
    outline.column_names.push_back(get.GetColumnName(column));
  }
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (unfiltered.contains(column)) continue;
    const auto text = filter->ToString(get.GetColumnName(duckdb::ColumnIndex(column)));
    if (text.find("Dynamic Filter") != std::string::npos && text.starts_with("optional")) continue;
    outline.filters += (outline.filters.empty() ? "" : " AND ") + text;
  }
  return outline;
}

// These name another file in every process.
bool is_private_to_the_process(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/fd/") || path.starts_with("/dev/std");
}

ScanVerdict examine(ClientContext& context, duckdb::LogicalGet& get) {
  if (get.GetTable()) return {.head_reason = "the table lives in the head"};
  if (!is_plain_parquet_scan(get)) {
    return {.head_reason = get.function.name + " isn't a plain Parquet scan"};
  }
  if (auto obstacle = binding_obstacle(get); !obstacle.empty()) return {.head_reason = obstacle};

  std::vector<Split> files;
  for (auto& name : file_names(get)) {
    if (name.find("://") != std::string::npos) {
      return {.head_reason = "workers read only from file systems, not from URLs"};
    }
    const std::string path =
        std::filesystem::absolute(duckdb::FileSystem::GetFileSystem(context).ExpandPath(name));
    const auto version = version_of(path);
    if (!version || version->bytes == 0 || is_private_to_the_process(path)) {
      return {.head_reason = name + " isn't a file that workers can share"};
    }
    files.push_back({std::move(name), path, files.size(), *version, 0, version->bytes});
  }
  const uint64_t bytes = total_bytes(files);
  return {[&get, files = std::move(files)](const std::set<idx_t>& unfiltered) {
            const ScanShape shape = shape_of(get, unfiltered);
            return std::make_shared<ParquetTable>(shape, files, outline_of(get, shape, unfiltered));
          },
          bytes};
}

}  // namespace

ScanVerdicts examine_scans(ClientContext& context, LogicalOperator& root) {
  ScanVerdicts verdicts;
  if (root.type == LogicalOperatorType::LOGICAL_GET && root.children.empty()) {
    verdicts[&root] = examine(context, root.Cast<duckdb::LogicalGet>());
  }
  for (const auto& child : root.children) verdicts.merge(examine_scans(context, *child));
  return verdicts;
}

std::shared_ptr<const Table> decode_split(std::string_view bytes) {
  Decoder in(bytes);
  in.read<std::string>();
  auto shape = in.read<ScanShape>();
  auto splits = in.read<std::vector<Split>>();
  return std::make_shared<ParquetTable>(std::move(shape), std::move(splits),
                                        Outline{.types = in.read<Types>()});
}

}  // namespace scoter
