#include "cluster/worker/persisted_scan.hpp"

#include "base/archive.hpp"
#include "cluster/protocol/persisted_split.hpp"
#include "execution/exchange/source.hpp"

namespace scoter {
namespace {

class PersistedPages final : public Input {
 public:
  PersistedPages(PersistedSplit split, Fetching fetching, uint64_t ahead_bytes)
      : split_(std::move(split)), fetching_(std::move(fetching)), ahead_bytes_(ahead_bytes) {}

  const std::optional<HashShare>& share() const { return split_.share; }

  size_t slices() const override { return 1; }
  bool is_ready(size_t, const duckdb::InterruptState&) override { return true; }
  bool is_limited() const override { return false; }

  std::unique_ptr<PageStream> open(size_t) override {
    const Slice all{split_.partitions, {0, 1}};
    return fetch_pages(split_.directory, {.slices = {&all, 1}, .ahead_bytes = ahead_bytes_},
                       fetching_);
  }

 private:
  PersistedSplit split_;
  Fetching fetching_;
  uint64_t ahead_bytes_;
};

class PersistedScan final : public Table {
 public:
  PersistedScan(PersistedShape shape, std::shared_ptr<PersistedPages> pages)
      : shape_(std::move(shape)), pages_(std::move(pages)) {}

  std::string describe() const override { return "a persisted frame"; }
  std::vector<std::string> column_names() const override {
    return std::vector<std::string>(shape_.types.size());
  }
  Types types() const override { return shape_.types; }
  uint64_t bytes() const override { return 0; }
  bool is_filtered() const override { return false; }
  bool is_sorted() const override { return shape_.is_sorted; }
  std::optional<size_t> most_splits() const override { return 1; }
  std::string format() const override { return kPersistedFormat; }
  std::string encode_shared() const override { refuse(); }
  std::string encode_split(size_t, size_t) const override { refuse(); }

  OwnedOperator lower(ClientContext&, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    auto rows = make_source({.types = shape_.types, .sorted = is_sorted()}, table_index, pages_,
                            std::move(meter));
    const auto& share = pages_->share();
    return share ? keep_share(std::move(rows), shape_.hash_keys, *share) : std::move(rows);
  }

 private:
  [[noreturn]] static void refuse() {
    throw duckdb::InvalidInputException("a worker doesn't hand on its share of a scan");
  }

  PersistedShape shape_;
  std::shared_ptr<PersistedPages> pages_;
};

}  // namespace

std::shared_ptr<const Table> decode_persisted_split(std::string_view shared, std::string_view split,
                                                    const Fetching& fetching,
                                                    uint64_t ahead_bytes) {
  auto shape = decode<PersistedShape>(shared);
  auto own = decode<PersistedSplit>(split);
  if (own.share && shape.hash_keys.empty())
    throw duckdb::InvalidInputException("refused a task that takes a share by no keys");
  Fetching of_its_query = fetching;
  of_its_query.query = shape.query;
  return std::make_shared<PersistedScan>(
      std::move(shape),
      std::make_shared<PersistedPages>(std::move(own), std::move(of_its_query), ahead_bytes));
}

}  // namespace scoter
