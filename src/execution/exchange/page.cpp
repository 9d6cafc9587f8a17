#include "execution/exchange/page.hpp"

namespace scoter {
namespace {

using duckdb::BufferManager;

class StoredPages final : public PageStream {
 public:
  explicit StoredPages(std::shared_ptr<const Partition> partition)
      : partition_(std::move(partition)) {}

  std::optional<Bytes> next() override {
    if (next_ == partition_->pages.size()) return std::nullopt;
    Bytes page = partition_->pages[next_].pin();
    ++next_;  // only now, so that a page that found no memory can be asked for again
    return page;
  }

 private:
  std::shared_ptr<const Partition> partition_;
  size_t next_ = 0;
};

struct Pinned {
  duckdb::shared_ptr<duckdb::DatabaseInstance> database;
  duckdb::BufferHandle handle;
};

}  // namespace

Page::Page(duckdb::DatabaseInstance& database, std::string_view bytes)
    : database_(database.shared_from_this()), size_(bytes.size()) {
  const auto handle = BufferManager::GetBufferManager(database).Allocate(
      duckdb::MemoryTag::EXTENSION, size_, /*can_destroy=*/false);
  std::memcpy(handle.Ptr(), bytes.data(), size_);
  block_ = handle.GetBlockHandle();
}

Bytes Page::pin() const {
  auto block = block_;
  auto pinned =
      std::make_shared<Pinned>(database_, BufferManager::GetBufferManager(*database_).Pin(block));
  return {{duckdb::const_char_ptr_cast(pinned->handle.Ptr()), size_}, pinned};
}

uint64_t Partition::bytes() const {
  uint64_t total = 0;
  for (const auto& page : pages) total += page.size();
  return total;
}

void Partition::append(Partition more) {
  std::ranges::move(more.pages, std::back_inserter(pages));
  page_rows.insert(page_rows.end(), more.page_rows.begin(), more.page_rows.end());
  rows += more.rows;
}

std::unique_ptr<PageStream> stream_of(std::shared_ptr<const Partition> partition) {
  return std::make_unique<StoredPages>(std::move(partition));
}

}  // namespace scoter
