// Frames that are computed once.
#include "session/frames/frame_query.hpp"
#include "session/frames/head_rows.hpp"
#include "session/persisted_rows.hpp"

namespace scoter {
namespace {

// Each of them keeps those before it, to make lost partitions from, and all are walked by
// recursion.
constexpr uint64_t kMostAncestors = 10'000;

}  // namespace

DataFrame DataFrame::persist(const Control& control) const {
  const auto& relation = query_->relation();
  if (relation->rows() || relation->persisted()) return *this;
  if (relation->ancestors() > kMostAncestors) {
    throw duckdb::InvalidInputException(
        "A DataFrame can be persisted at most %d steps from its source, and each earlier persist() "
        "counts as %d. Write it and read it back",
        kMostAncestors, Relation::kStepsOfPersist);
  }
  std::shared_ptr<const Relation> kept;
  query_->use([&](duckdb::Connection& connection) {
    const auto request = std::make_shared<PersistRequest>();
    ConnectionState::of(*connection.context).persists = request;
    duckdb::QueryParameters spilling;
    spilling.memory_type = duckdb::QueryResultMemoryType::BUFFER_MANAGED;
    Result rows = materialized(query_->run(connection, Controlled(control, connection), spilling));
    if (request->partitions) {
      kept = std::make_shared<PersistedRows>(*relation, request->partitions);
    } else {
      kept = std::make_shared<HeadRows>(std::move(rows));
    }
  });
  query_->session()->state()->add_relation(kept);
  relation->persist_as(std::move(kept));
  return *this;
}

void DataFrame::unpersist() const {
  if (query_->is_bound()) query_->relation()->unpersist();
}

}  // namespace scoter
