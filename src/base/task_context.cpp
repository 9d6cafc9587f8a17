#include "scoter/task_context.hpp"

#include "base/background_call.hpp"
#include "base/secrets.hpp"

namespace scoter {

void TaskContext::wait(std::chrono::milliseconds time) const {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + time; !is_cancelled();) {
    if (Clock::now() >= end) return;
    std::this_thread::sleep_until(std::min(end, Clock::now() + kCancelCheck));
  }
  throw duckdb::InterruptException();
}

std::shared_ptr<void> TaskContext::reserve(uint64_t bytes) const {
  auto& memory = duckdb::BufferManager::GetBufferManager(*client_->db);
  memory.ReserveMemory(bytes);
  return {&memory, [bytes](duckdb::BufferManager* own) { own->FreeReservedMemory(bytes); }};
}

std::unique_ptr<duckdb::ColumnDataCollection> TaskContext::row_store(const Types& types) const {
  return std::make_unique<duckdb::ColumnDataCollection>(
      duckdb::BufferManager::GetBufferManager(*client_), types);
}

Credentials TaskContext::secret(const std::string& type, const std::string& location) const {
  auto match = duckdb::SecretManager::Get(*client_).LookupSecret(
      duckdb::CatalogTransaction::GetSystemCatalogTransaction(*client_), location, type);
  return match.HasMatch() ? fields_of(match.GetSecret()) : Credentials();
}

}  // namespace scoter
