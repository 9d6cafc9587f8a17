#pragma once

#include <duckdb/parser/query_node/select_node.hpp>

#include "scoter/data_frame.hpp"
#include "session/connection_snapshot.hpp"
#include "session/connection_state.hpp"
#include "session/controlled.hpp"
#include "session/frames/frame_text.hpp"
#include "session/shared_connection.hpp"

namespace scoter {

using Parsed = duckdb::unique_ptr<duckdb::SQLStatement>;

/// What a frame holds: how to make its relation, and that relation once it has been wanted.
class DataFrame::Query {
 public:
  using Inputs = std::vector<std::shared_ptr<const Query>>;
  /// Called under the frame's snapshot, when the inputs are bound.
  using Make = std::function<std::shared_ptr<const Relation>(ClientContext&)>;
  /// Writes a query over the inputs.
  using Compose =
      std::function<duckdb::unique_ptr<duckdb::QueryNode>(const Inputs&, const FrameText&)>;

  Query(std::shared_ptr<SharedConnection> session, ConnectionSnapshot snapshot, Make make,
        Inputs inputs = {});
  Query(std::shared_ptr<SharedConnection> session, ConnectionSnapshot snapshot,
        std::shared_ptr<const Relation> relation);

  /// A frame over others, with the first one's snapshot. It is bound at once if they all are, or if
  /// one of the `texts` that `compose` reads could later mean something else.
  static DataFrame derive(const std::vector<DataFrame>& frames, const Texts& texts,
                          Compose compose);

  /// A frame of a relation that reads this one's.
  DataFrame followed_by(std::shared_ptr<const Relation> relation) const;

  const std::shared_ptr<SharedConnection>& session() const { return session_; }
  /// That at which it runs.
  ConnectionSnapshot snapshot() const;

  const std::shared_ptr<const Relation>& relation() const;
  bool is_bound() const { return is_bound_; }
  /// The names of its columns, made different from each other as SQL sees them.
  Texts columns() const;
  /// `FROM frame AS alias`
  duckdb::unique_ptr<duckdb::TableRef> table(std::string alias = "frame") const;
  /// `SELECT * FROM frame`
  duckdb::unique_ptr<duckdb::SelectNode> select_all() const;

  /// Lends a connection that has the frame's snapshot, and sees all that the frame must.
  /// Commits if `work` succeeds.
  void use(const std::function<void(duckdb::Connection&)>& work) const;
  /// The same for a change to a table, which belongs to the session's transaction.
  void use_to_change(const std::function<void(duckdb::Connection&)>& work) const;
  /// Whether that of `use` is the session's own.
  bool takes_turns() const;

  /// Starts the frame's query on such a connection, with the plan that was kept for it.
  duckdb::unique_ptr<duckdb::QueryResult> run(duckdb::Connection& connection,
                                              const Controlled& controlled,
                                              duckdb::QueryParameters how) const;
  void keep(std::shared_ptr<PlannedFrame> planned) const;
  /// From now on, each run has the partitions that its plan says.
  void note_counted() const { is_counted_ = true; }
  bool is_counted() const { return is_counted_; }

 private:
  void lend(bool own, const std::function<void(duckdb::Connection&)>& work) const;
  void with_catalog(const std::function<void(ClientContext&)>& work) const;

  std::shared_ptr<SharedConnection> session_;
  ConnectionSnapshot snapshot_;
  size_t steps_ = 1;

  mutable std::mutex mutex_;
  mutable Make make_;
  mutable Inputs inputs_;
  mutable std::shared_ptr<const Relation> relation_;
  mutable std::atomic<bool> is_bound_ = false;
  mutable std::atomic<bool> is_counted_ = false;
  mutable std::shared_ptr<PlannedFrame> planned_;
};

Parsed as_statement(duckdb::unique_ptr<duckdb::QueryNode> query);

}  // namespace scoter
