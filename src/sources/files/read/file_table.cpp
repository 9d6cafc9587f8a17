#include "sources/files/read/file_table.hpp"

#include <filesystem>

#include "base/archive.hpp"
#include "plan/plain_keys.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

// A stripe holds a few row groups. With so many for each task, a filter that keeps a fifth of a
// sorted table still leaves each of them about the same.
constexpr uint64_t kLeastStripeBytes = uint64_t{32} << 20U;
constexpr size_t kMostStripes = 16;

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

class FileTable final : public LaidOutTable {
 public:
  FileTable(ScanShape shape, std::vector<Split> splits, FileOutline outline)
      : shape_(std::move(shape)), splits_(std::move(splits)), outline_(std::move(outline)) {}

  std::string describe() const override {
    std::string text = "no files";
    if (!splits_.empty()) text = last_part(splits_[0].name);
    if (splits_.size() > 1) text += std::format(" and {} more", splits_.size() - 1);
    if (!outline_.name.empty()) text = outline_.name;
    if (is_striped_) text += " in stripes";
    return outline_.describe(text);
  }
  std::vector<std::string> column_names() const override { return outline_.column_names; }
  Types types() const override { return outline_.types; }
  uint64_t bytes() const override { return bytes_; }
  bool is_filtered() const override { return !outline_.filters.empty(); }
  std::optional<double> stored_rows() const override { return outline_.statistics.rows; }
  std::optional<double> likely_values(size_t column) const override {
    return stored_rows() ? outline_.statistics.values.at(column) : std::nullopt;
  }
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
    auto [range, splits] = share(task, tasks);
    return encode(range, with_details(std::move(splits)));
  }

  void prepare_retry(size_t task, size_t tasks) const override {
    if (outline_.details) outline_.details->make_sure(share(task, tasks).splits);
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    if (outline_.details) outline_.details->make_sure(splits_);
    return bind_splits(context, table_index, shape_, with_details(splits_), std::move(meter));
  }

 private:
  struct Share {
    KeyRange range;
    std::vector<Split> splits;
  };

  std::vector<Split> with_details(std::vector<Split> splits) const {
    if (!outline_.details) return splits;
    for (Split& split : splits) split.detail = outline_.details->of(split);
    return splits;
  }

  Share share(size_t task, size_t tasks) const {
    if (layout_) return share_of_ranges(*layout_, task, tasks);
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
    return {.splits = std::move(share)};
  }

  bool has_counted_groups() const {
    return format_named(shape_.format).has_row_groups && outline_.pieces;
  }

  size_t stripes_of(size_t tasks) const {
    return std::clamp<size_t>(bytes() / tasks / kLeastStripeBytes, 1, kMostStripes);
  }

  // The task gets each file that may hold its ranges, and a filter that skips the other row groups.
  Share share_of_ranges(const Layout& layout, size_t task, size_t tasks) const {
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
    return {range, std::move(share)};
  }

  std::optional<Layout> layout_;
  bool is_striped_ = false;
  ScanShape shape_;
  std::vector<Split> splits_;
  FileOutline outline_;
  std::vector<uint64_t> starts_ = starts_of(splits_);
  uint64_t bytes_ = weight_of(splits_);
};

}  // namespace

std::string last_part(const std::string& name) {
  return std::filesystem::path(is_url(name) ? name.substr(0, name.find('?')) : name).filename();
}

std::shared_ptr<const Table> table_of_files(ScanShape shape, std::vector<Split> splits,
                                            FileOutline outline) {
  return std::make_shared<FileTable>(std::move(shape), std::move(splits), std::move(outline));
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
