#include "sources/lakes/read/lake_scans.hpp"

#include <duckdb/planner/filter/null_filter.hpp>

#include "base/random_name.hpp"
#include "sources/files/read/extents.hpp"
#include "sources/lakes/read/bound_lake.hpp"
#include "sources/lakes/read/lake_files.hpp"

namespace scoter {
namespace {

// DuckDB opens only the first files for these, where the head would read the deletes of all.
constexpr idx_t kMostPeekedRows = 100'000;

// The files that only the lake's own reader can read.
class RestOfLake final : public Table {
 public:
  RestOfLake(std::shared_ptr<const LakeFiles> files, Outline outline, std::string name,
             std::set<idx_t> unfiltered)
      : files_(std::move(files)),
        outline_(std::move(outline)),
        name_(std::move(name)),
        unfiltered_(std::move(unfiltered)) {}

  std::string describe() const override { return outline_.describe("the rest of " + name_); }
  std::vector<std::string> column_names() const override { return outline_.column_names; }
  Types types() const override { return outline_.types; }
  uint64_t bytes() const override { return 0; }
  bool is_filtered() const override { return !outline_.filters.empty(); }
  std::optional<size_t> most_splits() const override { return 1; }
  std::string format() const override { return {}; }
  std::string encode_shared() const override { return {}; }
  std::string encode_split(size_t, size_t) const override { return {}; }
  std::string identity() const override { return identity_; }

  OwnedOperator lower(ClientContext&, idx_t table_index, std::shared_ptr<Meter>) const override {
    auto get = files_->scan_on_head();
    get->table_index = table_index;
    for (const idx_t column : unfiltered_) get->table_filters.filters.erase(column);
    if (!unfiltered_.empty()) get->projection_ids.clear();
    return get;
  }

 private:
  std::shared_ptr<const LakeFiles> files_;
  Outline outline_;
  std::string name_;
  std::set<idx_t> unfiltered_;
  std::string identity_ = random_name();  // nothing tells whether another has the same rows
};

// Such a scan mends each chunk, and is the only one of DuckLake's whose list takes no filter.
bool reads_changes(ClientContext& context, const duckdb::LogicalGet& get) {
  if (get.function.name != "ducklake_scan") return false;
  const auto& bound = bind_data(get);
  duckdb::TableFilterSet any;
  any.filters[0] = make_uniq<duckdb::IsNotNullFilter>();
  return !bound.file_list->DynamicFilterPushdown(context, bound.file_options, bound.names,
                                                 bound.types, {0}, any);
}

std::string obstacle_in(ClientContext& context, const duckdb::LogicalGet& get, bool is_peeked) {
  if (!knows_the_lakes()) return "workers read lakes from DuckDB 1.5.5 on";
  if (get.ordinality_idx.IsValid()) return "WITH ORDINALITY counts through all files";
  if (get.extra_info.sample_options) return "the scan takes a sample";
  if (get.named_parameters.contains("encryption_config")) return "keys don't leave the head";
  if (is_peeked && get.table_filters.filters.empty()) return "a LIMIT needs only the first files";
  return reads_changes(context, get) ? "only its extension reads a table's changes" : "";
}

std::optional<size_t> position_of(const duckdb::LogicalGet& get, idx_t column) {
  const auto& read = get.GetColumnIds();
  const auto found = std::ranges::find(read, column, &duckdb::ColumnIndex::GetPrimaryIndex);
  return found == read.end() ? std::nullopt : std::optional(found - read.begin());
}

Footers footers_of(ClientContext& context, const duckdb::LogicalGet& get,
                   std::shared_ptr<const LakeFiles> files) {
  return [&context, &get, files = std::move(files)](idx_t read, const std::vector<Split>& splits) {
    const auto find = [&](const Split& split, idx_t column) {
      const auto position = position_of(get, column);
      return position ? files->resolved(split).stored.at(*position) : std::nullopt;
    };
    if (!std::ranges::all_of(splits,
                             [&](const Split& own) { return !!files->resolved(own).schema; }))
      return Extents();
    return extents_in_footers(context, get, get.GetColumnIds()[read].GetPrimaryIndex(), splits,
                              find);
  };
}

Outline outline_of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered) {
  return Outline::of(get, ScanShape::of(get, unfiltered), unfiltered);
}

bool has_file_for(const LakeFiles& files, const std::function<bool(const std::string&)>& reason) {
  return std::ranges::any_of(std::views::values(files.on_head()), reason);
}

// Throws where only the scan that DuckDB has bound reads those files rightly.
void require_separable(const duckdb::LogicalGet& get, const LakeFiles& files,
                       const std::set<idx_t>& unfiltered) {
  // From that scan alone, a change learns which rows of a file were deleted before.
  if (get.function.name == "ducklake_scan" &&
      position_of(get, duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER) &&
      has_file_for(files, [](const std::string& reason) { return reason != kInlined; }))
    throw duckdb::NotImplementedException("workers can't read all files whose rows it may change");
  // Iceberg has noted in which place of the output it finds their columns.
  if (!unfiltered.empty() &&
      has_file_for(files, [](const std::string& reason) { return reason == kEqualityDeletes; }))
    throw duckdb::NotImplementedException("only the head can filter a table with equality deletes");
}

ScanVerdict::Rest rest_of(const duckdb::LogicalGet& get,
                          const std::shared_ptr<const LakeFiles>& files,
                          const std::set<idx_t>& unfiltered) {
  if (files->on_head().empty()) return {};
  require_separable(get, *files, unfiltered);
  const auto each = std::views::values(files->on_head());
  const std::string reason = "it reads " + join(std::set(each.begin(), each.end()), " and ");
  return {std::make_shared<RestOfLake>(files, outline_of(get, unfiltered), name_of_lake(get),
                                       unfiltered),
          reason, files->on_head().contains(0)};
}

ScanVerdict examine_lake(ClientContext& context, const duckdb::LogicalGet& get, bool is_peeked) {
  if (auto obstacle = obstacle_in(context, get, is_peeked); !obstacle.empty())
    return {.head_reason = std::move(obstacle)};
  LakeListing listing(context, get);
  const std::vector<Split> shared = listing.shared();
  if (shared.empty() && !listing.on_head.empty())
    return {.head_reason = "it reads " + listing.on_head.begin()->second};

  ScanVerdict verdict{.bytes = weight_of(shared),
                      .has_urls = std::ranges::any_of(shared, is_url, &Split::path)};
  const auto files = std::make_shared<LakeFiles>(context, std::move(listing));
  const auto footers = std::make_shared<const Footers>(footers_of(context, get, files));
  verdict.held = {files.get(), [files](void*) { files->close(); }};
  verdict.table = [&context, &get, files, footers](const std::set<idx_t>& unfiltered) {
    std::vector<Split> splits = files->resolve(get);
    FileOutline outline{outline_of(get, unfiltered), {}, 0, footers, name_of_lake(get), files};
    for (const Split& split : splits)
      outline.likely_pieces += std::max<size_t>(files->resolved(split).groups.size(), 1);
    outline.statistics = ScanStatistics::of(context, get, ScanShape::of(get, unfiltered));
    if (splits.size() == 1) outline.pieces = outline.likely_pieces;
    return table_of_files(shape_of_lake(context, get, unfiltered), std::move(splits),
                          std::move(outline));
  };
  verdict.rest = [&get, files](const std::set<idx_t>& unfiltered) {
    return rest_of(get, files, unfiltered);
  };
  return verdict;
}

bool wants_few_rows(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_LIMIT) return false;
  const auto& limit = op.Cast<duckdb::LogicalLimit>();
  return limit.limit_val.Type() == duckdb::LimitNodeType::CONSTANT_VALUE &&
         limit.limit_val.GetConstantValue() <= kMostPeekedRows &&
         (limit.offset_val.Type() == duckdb::LimitNodeType::UNSET ||
          (limit.offset_val.Type() == duckdb::LimitNodeType::CONSTANT_VALUE &&
           limit.offset_val.GetConstantValue() <= kMostPeekedRows));
}

void examine_below(ClientContext& context, LogicalOperator& op, bool is_peeked,
                   ScanVerdicts& verdicts) {
  if (op.type == LogicalOperatorType::LOGICAL_GET && is_lake_scan(op.Cast<duckdb::LogicalGet>()))
    verdicts[&op] = examine_lake(context, op.Cast<duckdb::LogicalGet>(), is_peeked);
  is_peeked =
      wants_few_rows(op) || (is_peeked && op.type == LogicalOperatorType::LOGICAL_PROJECTION);
  for (const auto& child : op.children) examine_below(context, *child, is_peeked, verdicts);
}

}  // namespace

ScanVerdicts examine_lakes(ClientContext& context, LogicalOperator& root) {
  ScanVerdicts verdicts;
  examine_below(context, root, /*is_peeked=*/false, verdicts);
  return verdicts;
}

}  // namespace scoter
