#pragma once

#include "cluster/spill_folder.hpp"
#include "cluster/worker.hpp"
#include "scoter/custom_operators.hpp"
#include "scoter/worker.hpp"

namespace scoter {

/// A worker in this process: a DuckDB instance, and the pages that its tasks wrote.
class Engine final : public Worker {
 public:
  /// Without `peers`, all pages of a query lie here.
  Engine(WorkerOptions options, Operators operators, Peers peers);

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

  WorkerOptions options_;
  Operators operators_;
  Peers peers_;
  SpillFolder spill_folder_;
  std::shared_ptr<const Greeting> greeting_;

  std::mutex mutex_;
  std::shared_ptr<duckdb::DuckDB> database_;
  std::optional<Share> share_;
  std::map<std::string, std::weak_ptr<Shelf>> shelves_;
};

}  // namespace scoter
