#include "cluster/head/persisted_table.hpp"

#include "base/archive.hpp"
#include "base/digest.hpp"
#include "cluster/head/persisted.hpp"
#include "cluster/protocol/persisted_split.hpp"
#include "execution/exchange/source.hpp"

namespace scoter {
namespace {

class PartitionsOnHead final : public Input {
 public:
  PartitionsOnHead(std::shared_ptr<Persisted> rows, ClientContext& reader)
      : rows_(std::move(rows)), reader_(reader) {}

  size_t slices() const override { return rows_->partitions(); }
  bool is_ready(size_t, const duckdb::InterruptState&) override { return true; }
  bool is_limited() const override { return false; }
  std::unique_ptr<PageStream> open(size_t slice) override { return rows_->read(slice, reader_); }

 private:
  std::shared_ptr<Persisted> rows_;
  ClientContext& reader_;
};

class PersistedTable final : public Table {
 public:
  PersistedTable(std::shared_ptr<Persisted> rows, std::vector<std::string> names, bool keeps_keys)
      : rows_(std::move(rows)), names_(std::move(names)) {
    if (keeps_keys) hash_keys_ = rows_->layout().hash_keys;
  }

  const std::shared_ptr<Persisted>& rows() const { return rows_; }

  std::string describe() const override {
    std::string text = std::format("a persisted frame of {} partition{}", rows_->partitions(),
                                   rows_->partitions() == 1 ? "" : "s");
    for (const auto& key : hash_keys_)
      text += (&key == hash_keys_.data() ? " on " : ", ") + names_[key.column];
    return text;
  }
  std::vector<std::string> column_names() const override { return names_; }
  Types types() const override { return rows_->layout().types; }
  uint64_t bytes() const override { return rows_->size().bytes; }
  bool is_filtered() const override { return false; }
  bool is_sorted() const override { return rows_->layout().is_sorted; }
  bool repeats() const override { return true; }
  bool repeats_in_order() const override { return rows_->keeps_order(); }
  std::optional<size_t> most_splits() const override { return rows_->partitions(); }
  bool keeps_its_splits() const override { return rows_->layout().is_pinned; }
  std::vector<Distribution::Holder> hashed_by() const override { return hash_keys_; }

  std::string format() const override { return kPersistedFormat; }
  std::string identity() const override { return digest_of(encode_shared()); }
  std::string encode_shared() const override {
    return encode(PersistedShape{rows_->query(), types(), hash_keys_, is_sorted()});
  }

  std::string encode_split(size_t task, size_t tasks) const override {
    const size_t count = rows_->partitions();
    PersistedSplit split{IndexRange::part(task, tasks, count)};
    if (const HashShare own{task, tasks}; !hash_keys_.empty() && !own.fills_its_partitions(count))
      split = {.partitions = own.partitions(count), .share = own};
    split.directory = rows_->directory(split.partitions);
    return encode(split);
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    return make_source({.types = types(), .sorted = is_sorted()}, table_index,
                       std::make_shared<PartitionsOnHead>(rows_, context), std::move(meter));
  }

 private:
  std::shared_ptr<Persisted> rows_;
  std::vector<std::string> names_;
  std::vector<Distribution::Holder> hash_keys_;
};

}  // namespace

std::shared_ptr<const Table> table_of(std::shared_ptr<Persisted> rows,
                                      std::vector<std::string> names, bool keeps_keys) {
  return std::make_shared<PersistedTable>(std::move(rows), std::move(names), keeps_keys);
}

std::vector<std::shared_ptr<Persisted>> persisted_in(const Plan& fragment) {
  std::vector<std::shared_ptr<Persisted>> found;
  for_each_node(fragment, [&](const Plan& node) {
    if (const auto* table = scanned<PersistedTable>(*node)) found.push_back(table->rows());
  });
  return found;
}

}  // namespace scoter
