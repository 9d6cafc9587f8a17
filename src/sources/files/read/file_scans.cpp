#include "sources/files/read/file_scans.hpp"

#include <filesystem>

#include "base/httpfs.hpp"
#include "base/parallel_for.hpp"
#include "sources/files/read/consistent_reads.hpp"
#include "sources/files/read/database_table.hpp"
#include "sources/files/read/extents.hpp"
#include "sources/files/read/file_format.hpp"
#include "sources/files/read/file_table.hpp"

namespace scoter {
namespace {

std::optional<size_t> pieces_of(const duckdb::LogicalGet& get, const FileFormat& format,
                                const std::vector<Split>& files) {
  if (format.has_row_groups) return files.size() == 1 ? first_row_groups(get) : std::nullopt;
  return std::ranges::any_of(files, &Split::is_divisible) ? std::nullopt
                                                          : std::optional(files.size());
}

// The head reads no footer but the first.
size_t likely_pieces_of(const duckdb::LogicalGet& get, const FileFormat& format,
                        const std::vector<Split>& files) {
  if (!format.has_row_groups) return SIZE_MAX;
  const uint64_t groups = std::max<uint64_t>(first_row_groups(get).value_or(1), 1);
  size_t pieces = 0;
  for (const Split& file : files)
    pieces += std::max<uint64_t>(file.version.bytes * groups / files[0].version.bytes, 1);
  return pieces;
}

// These name another file in every process.
bool is_private_to_the_process(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/fd/") || path.starts_with("/dev/std");
}

// Gives the reason why workers can't read one of the files, or nothing.
std::string find_versions(ClientContext& context, const FileFormat& format,
                          std::span<const duckdb::OpenFileInfo> listed, std::vector<Split>& files) {
  std::vector<size_t> urls;
  for (const auto& entry : listed) {
    if (context.interrupted) throw duckdb::InterruptException();
    Split& file =
        files.emplace_back(Split{.name = entry.path, .path = entry.path, .index = files.size()});
    if (!context.db->config.CanAccessFile(file.name, duckdb::FileType::FILE_TYPE_REGULAR))
      return "one of its files isn't allowed";
    if (is_url(file.name)) {
      if (!is_for_httpfs(context, file.name))
        return "workers read only those URLs that httpfs knows";
      urls.push_back(file.index);
      continue;
    }
    file.path =
        std::filesystem::absolute(duckdb::FileSystem::GetFileSystem(context).ExpandPath(file.name));
    const auto version = version_of(context, file.path);
    require_as_listed(entry);
    if (!version || is_private_to_the_process(file.path))
      return file.name + " isn't a file that workers can share";
    file.version = *version;
  }
  try {
    parallel_for(urls.size(), [&](size_t i) {
      if (context.interrupted) throw duckdb::InterruptException();
      files[urls[i]].version = version_of(context, listed[urls[i]]).value_or(FileVersion{});
    });
  } catch (const duckdb::InterruptException&) {
    throw;
  } catch (const std::exception&) {
    return "one of its URLs can't be opened";  // DuckDB may not need that one, or gives its own
                                               // error
  }
  for (Split& file : files) {
    if (format.has_row_groups && file.version.bytes == 0) return last_part(file.name) + " is empty";
    file.to = file.version.bytes;
  }
  return {};
}

ScanVerdict examine(ClientContext& context, duckdb::LogicalGet& get) {
  if (get.GetTable()) return examine_database_table(context, get);
  const FileFormat* format = format_of(get);
  if (!format) return {.head_reason = get.function.name + " isn't a plain scan of files"};
  if (auto obstacle = binding_obstacle(*format, get); !obstacle.empty())
    return {.head_reason = obstacle};

  std::vector<Split> files;
  auto obstacle = find_versions(context, *format, bind_data(get).file_list->GetAllFiles(), files);
  if (!obstacle.empty()) return {.head_reason = std::move(obstacle)};
  for (Split& file : files) {
    // A web server may send all of a file for each part.
    file.is_divisible =
        format->has_row_groups || (!file.path.starts_with("http") && file.version.bytes > 0 &&
                                   format->is_divisible(bind_data(get), file.index, file.path));
  }
  const bool is_one_text = !format->has_row_groups && files.size() == 1;
  ScanVerdict verdict{.bytes = weight_of(files),
                      .has_urls = std::ranges::any_of(files, is_url, &Split::path),
                      .is_one_piece = is_one_text && !files[0].is_divisible};
  if (is_one_text && !verdict.has_urls) verdict.if_workers_see = local_file(files[0]);
  const auto footers = std::make_shared<const Footers>(
      [&context, &get](idx_t column, const std::vector<Split>& splits) {
        return extents_of(context, get, column, splits);
      });
  verdict.table = [&context, &get, format, footers,
                   files = std::move(files)](const std::set<idx_t>& unfiltered) {
    auto splits = files;
    if (format->detail) {
      for (Split& split : splits) split.detail = format->detail(bind_data(get), split.index);
    }
    const ScanShape shape = shape_of(context, *format, get, unfiltered);
    FileOutline outline{Outline::of(get, shape, unfiltered), pieces_of(get, *format, splits),
                        likely_pieces_of(get, *format, splits), footers};
    outline.statistics = ScanStatistics::of(context, get, shape);
    return table_of_files(shape, std::move(splits), std::move(outline));
  };
  return verdict;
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

}  // namespace scoter
