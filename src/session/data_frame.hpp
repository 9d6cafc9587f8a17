#pragma once

#include "session/bound_query.hpp"
#include "session/moment.hpp"
#include "session/shared_connection.hpp"

namespace scoter {

/// What a frame holds. Nothing in it ever changes.
class DataFrame::Query {
 public:
  Query(std::shared_ptr<SharedConnection> session, Moment moment, BoundQuery bound)
      : session_(std::move(session)), moment_(std::move(moment)), bound_(std::move(bound)) {}

  const BoundQuery& bound() const { return bound_; }
  /// Runs the query, or an EXPLAIN of it.
  Result run(std::optional<Detail> explanation) const;

 private:
  Result run_on(duckdb::Connection& connection, std::optional<Detail> explanation) const;

  std::shared_ptr<SharedConnection> session_;
  Moment moment_;
  BoundQuery bound_;
};

}  // namespace scoter
