#include "execution/exchange/page.hpp"

namespace scoter {
namespace {

using duckdb::BufferManager;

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

}  // namespace scoter
