#pragma once

#include "cluster/spill_folder.hpp"
#include "cluster/worker.hpp"

namespace scoter {

struct EngineOptions {
  size_t threads = 0;        // 0: one for each core
  std::string memory_limit;  // empty: DuckDB's default
  std::filesystem::path spill_parent;
  std::vector<std::string> extensions;
  bool allow_unsigned_extensions = false;
};

/// A worker in this process: a DuckDB instance, and the pages that its tasks wrote.
class Engine final : public Worker {
 public:
  Engine(EngineOptions options, Peers peers);

  std::shared_ptr<const Greeting> greet() override { return greeting_; }
  WorkerStatus status() override;
  std::unique_ptr<Lease> lease(const LeaseTerms& terms) override;
  std::unique_ptr<PageStream> fetch(const std::string& query, const Location& location) override;

 private:
  class Shelf;
  class OwnLease;

  std::shared_ptr<duckdb::DuckDB> database();
  std::shared_ptr<duckdb::DuckDB> open_database() const;
  void take_share(const Share& share);

  EngineOptions options_;
  Peers peers_;
  SpillFolder spill_folder_;
  std::shared_ptr<const Greeting> greeting_;

  std::mutex mutex_;
  std::shared_ptr<duckdb::DuckDB> database_;
  std::optional<Share> share_;
  std::map<std::string, std::weak_ptr<Shelf>> shelves_;
};

}  // namespace scoter
