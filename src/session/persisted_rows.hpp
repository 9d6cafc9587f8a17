#pragma once

#include "execution/exchange/page.hpp"
#include "session/relation.hpp"

namespace scoter {

class Persisted;

/// The rows of a frame that workers hold, for as long as this lives.
class PersistedRows final : public Relation {
 public:
  /// Once the query that makes them has ended.
  PersistedRows(const Relation& source, std::shared_ptr<Persisted> partitions);

  const std::shared_ptr<Persisted>& partitions() const { return partitions_; }
  uint64_t row_count() const;
  /// Brings one to the head. Null after the last.
  std::unique_ptr<PageStream> read(size_t partition, ClientContext& reader) const;

 private:
  std::shared_ptr<Persisted> partitions_;
  std::shared_ptr<void> hold_;
};

}  // namespace scoter
