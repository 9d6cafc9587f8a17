#include "sources/datasets/dataset_table.hpp"

#include "base/archive.hpp"
#include "base/secrets.hpp"
#include "base/setting.hpp"
#include "plan/stages.hpp"
#include "sources/datasets/dataset_scan.hpp"
#include "sources/files/read/outline.hpp"

namespace scoter {
namespace {

// What all tasks need.
struct DatasetShape {
  std::string name;
  Location location;
  std::vector<DatasetColumn> columns;
  std::optional<uint64_t> limit;
  ScanShape scan;
  Outline outline;
  uint64_t bytes = 0;
  bool repeats = false;
};

class DatasetTable final : public Table {
 public:
  DatasetTable(DatasetShape shape, std::shared_ptr<const TableType> type,
               std::vector<std::string> splits)
      : shape_(std::move(shape)), type_(std::move(type)), splits_(std::move(splits)) {}

  // Without its location, which may hold a password.
  std::string describe() const override {
    const std::string limit = shape_.limit ? std::format(" limit {}", *shape_.limit) : "";
    return shape_.outline.describe(std::format("{} split{} of {}", splits_.size(),
                                               splits_.size() == 1 ? "" : "s", shape_.name)) +
           limit;
  }
  std::vector<std::string> column_names() const override { return shape_.outline.column_names; }
  Types types() const override { return shape_.outline.types; }
  uint64_t bytes() const override { return shape_.bytes; }
  bool is_filtered() const override { return !shape_.outline.filters.empty(); }
  std::vector<std::string> urls() const override { return {shape_.location.name}; }
  std::string secret_type() const override { return shape_.name; }
  bool repeats() const override { return shape_.repeats; }
  std::optional<size_t> most_splits() const override { return splits_.size(); }

  std::string format() const override { return kDatasetFormat; }
  std::string encode_shared() const override { return encode(shape_); }
  std::string encode_split(size_t task, size_t tasks) const override {
    const IndexRange own = IndexRange::part(task, tasks, splits_.size());
    return encode(std::span(splits_).subspan(own.first, own.size()));
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    auto bound = make_uniq<BoundDataset>();
    bound->name = shape_.name;
    bound->type = type_;
    bound->location = shape_.location;
    bound->columns = shape_.columns;
    bound->limit = shape_.limit;
    bound->splits = splits_;
    bound->meter = std::move(meter);
    auto get =
        make_uniq<duckdb::LogicalGet>(table_index, dataset_function(shape_.name, type_),
                                      std::move(bound), shape_.scan.types, shape_.scan.names);
    shape_.scan.apply_to(*get, context);
    return get;
  }

 private:
  DatasetShape shape_;
  std::shared_ptr<const TableType> type_;
  std::vector<std::string> splits_;
};

ScanVerdict examine_dataset(ClientContext& context, const duckdb::LogicalGet& get,
                            const BoundDataset& bound) {
  const uint64_t bytes = bound.dataset->size().bytes;
  const bool keeps_its_secret =
      setting_text(context, kShareSecrets) != "true" &&
      !TaskContext(context).secret(bound.name, bound.location.name).empty();
  const auto table = [&get, &bound, bytes](const std::set<idx_t>& unfiltered) {
    const ScanRequest request = request_of(get, unfiltered);
    const ScanShape scan = ScanShape::of(get, unfiltered);
    return std::make_shared<DatasetTable>(
        DatasetShape{bound.name, bound.location, bound.columns, request.limit, scan,
                     Outline::of(get, scan, unfiltered), bytes, bound.dataset->repeats()},
        bound.type, bound.dataset->splits(request));
  };
  if (keeps_its_secret) return {.head_reason = "scoter_share_secrets keeps its secret on the head"};
  return {.table = table, .bytes = bytes};
}

}  // namespace

ScanVerdicts examine_datasets(ClientContext& context, const LogicalOperator& root) {
  ScanVerdicts verdicts;
  for (const auto* op : operators_of(root)) {
    const auto* bound = dataset_of(*op);
    if (bound && op->children.empty())
      verdicts[op] = examine_dataset(context, op->Cast<duckdb::LogicalGet>(), *bound);
  }
  return verdicts;
}

std::shared_ptr<const Table> decode_dataset_split(std::string_view shared, std::string_view split,
                                                  const Registry& registry) {
  auto shape = decode<DatasetShape>(shared);
  auto type = registry.table(shape.name);
  return std::make_shared<DatasetTable>(std::move(shape), std::move(type),
                                        decode<std::vector<std::string>>(split));
}

}  // namespace scoter
