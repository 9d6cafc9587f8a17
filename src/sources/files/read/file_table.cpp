#include "sources/files/read/file_table.hpp"

#include <filesystem>

#include "base/archive.hpp"
#include "base/parallel_for.hpp"
#include "plan/plain_keys.hpp"
#include "sources/files/read/binding.hpp"
#include "sources/files/read/consistent_reads.hpp"
#include "sources/files/read/database_table.hpp"
#include "sources/files/read/extents.hpp"
#include "sources/files/read/file_format.hpp"
#include "sources/files/read/outline.hpp"

namespace scoter {
namespace {

// A stripe holds a few row groups. With so many for each task, a filter that keeps a fifth of a
// sorted table still leaves each of them about the same.
constexpr uint64_t kLeastStripeBytes = uint64_t{32} << 20U;
constexpr size_t kMostStripes = 16;

// Finds the extents of a column in the scan that DuckDB has bound.
using Footers = std::function<Extents(idx_t, const std::vector<Split>&)>;

struct FileOutline : Outline {
  std::optional<size_t> pieces;
  size_t likely_pieces = 0;
  std::weak_ptr<const Footers> footers;  // gone once the query is planned
};

// The ranges of a column, by which tasks share the rows.
struct Layout {
  size_t column = 0;
  bool is_hive = false;
  bool has_nulls = false;
  std::vector<Value> bounds;
  std::vector<std::set<size_t>> files;  // that may hold each range
};

Layout layout_of(size_t column, const Extents& extents, std::vector<Value> bounds) {
  std::vector<std::set<size_t>> files(bounds.size() + 1);
  for (const Extent& piece : extents.pieces) {
    const size_t last = range_of(piece.most, bounds);
    for (size_t range = range_of(piece.least, bounds); range <= last; ++range)
      files[range].insert(piece.file);
  }
  return {column, extents.is_hive,
          std::ranges::any_of(extents.pieces, &Value::IsNull, &Extent::least), std::move(bounds),
          std::move(files)};
}

// The query of a URL may hold a signature.
std::string last_part(const std::string& name) {
  return std::filesystem::path(is_url(name) ? name.substr(0, name.find('?')) : name).filename();
}

class FileTable final : public LaidOutTable {
 public:
  FileTable(ScanShape shape, std::vector<Split> splits, FileOutline outline)
      : shape_(std::move(shape)), splits_(std::move(splits)), outline_(std::move(outline)) {}

  std::string describe() const override {
    std::string text = "no files";
    if (!splits_.empty()) text = last_part(splits_[0].name);
    if (splits_.size() > 1) text += std::format(" and {} more", splits_.size() - 1);
    if (is_striped_) text += " in stripes";
    return outline_.describe(text);
  }
  std::vector<std::string> column_names() const override { return outline_.column_names; }
  Types types() const override { return outline_.types; }
  uint64_t bytes() const override { return bytes_; }
  bool is_filtered() const override { return !outline_.filters.empty(); }
  std::optional<size_t> most_splits() const override {
    return layout_ ? layout_->bounds.size() + 1 : outline_.pieces;
  }
  size_t likely_splits() const override { return most_splits().value_or(outline_.likely_pieces); }

  Extents extents(size_t column) const override {
    const auto& stored = shape_.stored(column);
    const auto footers = outline_.footers.lock();
    if (!footers || stored.HasChildren() || layout_) return {};
    return (*footers)(stored.GetPrimaryIndex(), splits_);
  }

  std::shared_ptr<const Table> in_ranges(size_t column, const Extents& extents,
                                         std::vector<Value> bounds) const override {
    auto ranged = std::make_shared<FileTable>(shape_, splits_, outline_);
    ranged->layout_ = layout_of(column, extents, std::move(bounds));
    return ranged;
  }

  std::shared_ptr<const Table> in_stripes(size_t tasks) const override {
    if (layout_ || (has_counted_groups() ? outline_.pieces <= tasks : stripes_of(tasks) == 1))
      return nullptr;
    auto striped = std::make_shared<FileTable>(shape_, splits_, outline_);
    striped->is_striped_ = true;
    return striped;
  }

  std::optional<Distribution::Holder> ranged_by() const override {
    if (!layout_) return std::nullopt;
    const LogicalType& type = outline_.types[layout_->column];
    return Distribution::Holder{layout_->column,
                                {{.from = type, .to = type, .bounds = layout_->bounds}}};
  }

  bool repeats() const override { return true; }

  std::shared_ptr<const Table> whole_for(const duckdb::ErrorData& error) const override {
    const auto named = std::ranges::find_if(splits_, [&](const Split& split) {
      return error.RawMessage().find(split.path) != std::string::npos;
    });
    const bool is_in_the_rows = error.Type() == duckdb::ExceptionType::CONVERSION ||
                                error.Type() == duckdb::ExceptionType::INVALID_INPUT ||
                                error.Type() == duckdb::ExceptionType::PARAMETER_NOT_ALLOWED;
    if (format_named(shape_.format).has_row_groups || named == splits_.end() || !is_in_the_rows)
      return nullptr;
    Split whole = *named;
    whole.from = 0;
    whole.to = whole.version.bytes;
    return std::make_shared<FileTable>(shape_, std::vector{whole}, outline_);
  }

  std::vector<std::string> urls() const override {
    std::vector<std::string> found;
    for (const Split& split : splits_) {
      if (is_url(split.path)) found.push_back(split.path);
    }
    return found;
  }

  std::string format() const override { return kFilesFormat; }
  std::string encode_shared() const override { return encode(shape_, outline_.types); }

  std::string encode_split(size_t task, size_t tasks) const override {
    if (layout_) return encode_ranges(*layout_, task, tasks);
    const bool is_text = !format_named(shape_.format).has_row_groups;
    std::vector<Split> share;
    if (is_striped_ && has_counted_groups()) {
      share = splits_;
      share[0].stride = tasks;
      share[0].first_group = task;
    } else {
      const size_t stripes = tasks * (is_striped_ ? stripes_of(tasks) : 1);
      for (size_t stripe = task; stripe < stripes; stripe += tasks)
        std::ranges::move(share_of(splits_, starts_, stripe, stripes, is_text),
                          std::back_inserter(share));
    }
    return encode(KeyRange(), share);
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    return bind_splits(context, table_index, shape_, splits_, std::move(meter));
  }

 private:
  bool has_counted_groups() const {
    return format_named(shape_.format).has_row_groups && outline_.pieces;
  }

  size_t stripes_of(size_t tasks) const {
    return std::clamp<size_t>(bytes() / tasks / kLeastStripeBytes, 1, kMostStripes);
  }

  // The task gets each file that may hold its ranges, and a filter that skips the other row groups.
  std::string encode_ranges(const Layout& layout, size_t task, size_t tasks) const {
    const auto& [column, is_hive, has_nulls, bounds, of_ranges] = layout;
    const auto ranges = std::views::iota(size_t{0}, bounds.size() + 1);
    const auto own = std::ranges::equal_range(ranges, task, {}, [&](size_t range) {
      return Ranges::partition_of(range, ranges.size(), tasks);
    });
    std::set<size_t> files;
    for (const size_t range : own) files.insert(of_ranges[range].begin(), of_ranges[range].end());
    std::vector<Split> share;
    share.reserve(files.size());
    for (const size_t file : files) share.push_back(splits_[file]);
    KeyRange range{.column = column, .has_nulls = has_nulls};
    if (!share.empty() && !is_hive) {
      if (own.front() > 0) range.from = bounds[own.front() - 1];
      if (own.back() < bounds.size()) range.below = bounds[own.back()];
    }
    return encode(range, share);
  }

  std::optional<Layout> layout_;
  bool is_striped_ = false;
  ScanShape shape_;
  std::vector<Split> splits_;
  FileOutline outline_;
  std::vector<uint64_t> starts_ = starts_of(splits_);
  uint64_t bytes_ = weight_of(splits_);
};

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

// Other file systems, such as those of a Python program, exist only in the head.
bool is_for_httpfs(ClientContext& context, std::string_view url) {
  constexpr std::array kSchemes{"s3", "s3a", "s3n", "r2", "gs", "gcs", "http", "https"};
  return context.db->ExtensionIsLoaded("httpfs") &&
         std::ranges::count(kSchemes, url.substr(0, url.find("://"))) > 0;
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
    return std::make_shared<FileTable>(shape, std::move(splits), std::move(outline));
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

std::shared_ptr<const Table> decode_files_split(std::string_view shared, std::string_view split) {
  Decoder in(shared);
  auto shape = in.read<ScanShape>();
  Decoder own(split);
  own.read(shape.range);
  return std::make_shared<FileTable>(std::move(shape), own.read<std::vector<Split>>(),
                                     FileOutline{{in.read<Types>()}});
}

}  // namespace scoter
