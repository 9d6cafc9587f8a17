#include "session/persisted_rows.hpp"

#include "cluster/head/persisted.hpp"

namespace scoter {

PersistedRows::PersistedRows(const Relation& source, std::shared_ptr<Persisted> partitions)
    : partitions_(std::move(partitions)), hold_(partitions_->hold()) {
  partitions_->note_made();
  names_ = source.names();
  types_ = source.types();
}

uint64_t PersistedRows::row_count() const { return partitions_->size().rows; }

std::unique_ptr<PageStream> PersistedRows::read(size_t partition, ClientContext& reader) const {
  return partition < partitions_->partitions() ? partitions_->read(partition, reader) : nullptr;
}

}  // namespace scoter
