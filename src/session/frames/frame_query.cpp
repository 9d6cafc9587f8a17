#include "session/frames/frame_query.hpp"

#include <duckdb/main/database_manager.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/expression/star_expression.hpp>

#include "session/frames/bound_query.hpp"
#include "session/frames/frame_scan.hpp"

namespace scoter {
namespace {

// A step adds two levels to a plan, or five with a subquery, and DuckDB walks plans by recursion.
constexpr size_t kMostSteps = 450;

}  // namespace

Parsed as_statement(duckdb::unique_ptr<duckdb::QueryNode> query) {
  auto statement = make_uniq<duckdb::SelectStatement>();
  statement->node = std::move(query);
  return statement;
}

DataFrame::Query::Query(std::shared_ptr<SharedConnection> session, ConnectionSnapshot snapshot,
                        Make make, Inputs inputs)
    : session_(std::move(session)),
      snapshot_(std::move(snapshot)),
      make_(std::move(make)),
      inputs_(std::move(inputs)) {
  for (const auto& input : inputs_) {
    if (input->session_ != session_)
      throw duckdb::InvalidInputException("These DataFrames belong to different sessions");
    if (!input->is_bound() || !input->relation()->persisted())
      steps_ = std::max(steps_, input->steps_ + 1);
  }
  if (steps_ > kMostSteps) {
    throw duckdb::InvalidInputException(
        "A DataFrame can be at most %d steps deep. Do more in each step, or persist() it",
        kMostSteps);
  }
}

DataFrame::Query::Query(std::shared_ptr<SharedConnection> session, ConnectionSnapshot snapshot,
                        std::shared_ptr<const Relation> relation)
    : session_(std::move(session)),
      snapshot_(std::move(snapshot)),
      relation_(std::move(relation)),
      is_bound_(true) {
  session_->state()->add_relation(relation_);
}

DataFrame DataFrame::Query::derive(const std::vector<DataFrame>& frames, const Texts& texts,
                                   Compose compose) {
  Inputs inputs;
  for (const DataFrame& frame : frames) inputs.push_back(frame.query_);
  bool binds_now = std::ranges::all_of(inputs, &Query::is_bound);
  std::optional<idx_t> next_id;
  if (!binds_now && !texts.empty()) {
    inputs[0]->with_catalog([&](ClientContext& context) {
      binds_now = depends_on_catalog(context, texts);
      if (!binds_now) next_id = duckdb::DatabaseManager::Get(context).NextOid();
    });
  }
  const Make make = [inputs, next_id, compose = std::move(compose)](ClientContext& context) {
    const FrameText text(inputs[0]->columns(), context, /*knew_no_macros=*/next_id.has_value());
    auto bound = std::make_shared<BoundQuery>(context, as_statement(compose(inputs, text)));
    if (next_id) bound->require_older_than(*next_id);
    return bound;
  };
  auto query = std::make_shared<Query>(inputs[0]->session_, inputs[0]->snapshot_, make, inputs);
  if (binds_now) query->relation();
  return DataFrame(std::move(query));
}

DataFrame DataFrame::Query::followed_by(std::shared_ptr<const Relation> relation) const {
  auto query = std::make_shared<Query>(session_, snapshot_, std::move(relation));
  query->steps_ = steps_ + 1;
  return DataFrame(std::move(query));
}

// Each step was bound within the session's limit on depth, which their chain may well pass.
ConnectionSnapshot DataFrame::Query::snapshot() const {
  constexpr uint64_t kLevelsOfRun = 100;  // for what a run adds, such as a COPY
  ConnectionSnapshot snapshot = snapshot_;
  const uint64_t levels = std::max(relation()->levels(), BoundQuery::kMostLevels) + kLevelsOfRun;
  snapshot.settings.config.user_settings.SetUserSetting(
      duckdb::MaxExpressionDepthSetting::SettingIndex, Value::UBIGINT(levels));
  return snapshot;
}

// Two transactions can't both make the tables of rejected rows.
bool DataFrame::Query::takes_turns() const {
  return relation()->stores_rejects() ||
         (session_->is_in_transaction() && relation()->reads_tables());
}

void DataFrame::Query::with_catalog(const std::function<void(ClientContext&)>& work) const {
  const auto restored = [&](duckdb::Connection& connection) {
    const RestoredConnection at(*connection.context, snapshot_);
    connection.context->ClearInterrupt();
    work(*connection.context);
  };
  if (session_->is_in_transaction()) {
    session_->take_turn(restored);
  } else {
    auto sibling = session_->open_sibling();
    restored(sibling);
  }
}

const std::shared_ptr<const Relation>& DataFrame::Query::relation() const {
  const std::scoped_lock lock(mutex_);
  if (relation_) return relation_;
  for (const auto& input : inputs_) input->relation();
  with_catalog([&](ClientContext& context) { relation_ = make_(context); });
  session_->state()->add_relation(relation_);
  is_bound_ = true;
  make_ = nullptr;
  inputs_.clear();
  return relation_;
}

Texts DataFrame::Query::columns() const {
  duckdb::vector<std::string> names(relation()->names().begin(), relation()->names().end());
  duckdb::QueryResult::DeduplicateColumns(names);
  return {names.begin(), names.end()};
}

duckdb::unique_ptr<duckdb::TableRef> DataFrame::Query::table(std::string alias) const {
  auto scan = frame_scan(relation()->key());
  scan->alias = std::move(alias);
  return scan;
}

duckdb::unique_ptr<duckdb::SelectNode> DataFrame::Query::select_all() const {
  auto select = make_uniq<duckdb::SelectNode>();
  select->select_list.push_back(make_uniq<duckdb::StarExpression>());
  select->from_table = table();
  return select;
}

void DataFrame::Query::use(const std::function<void(duckdb::Connection&)>& work) const {
  lend(takes_turns(), work);
}

void DataFrame::Query::use_to_change(const std::function<void(duckdb::Connection&)>& work) const {
  lend(takes_turns() || session_->is_in_transaction(), work);
}

void DataFrame::Query::lend(bool own, const std::function<void(duckdb::Connection&)>& work) const {
  const auto restored = [&, frozen = snapshot()](duckdb::Connection& connection) {
    RestoredConnection at(*connection.context, frozen);
    work(connection);
    at.commit();
  };
  if (own) {
    session_->take_turn(restored);
  } else {
    auto sibling = session_->open_sibling();
    restored(sibling);
  }
}

void DataFrame::Query::keep(std::shared_ptr<PlannedFrame> planned) const {
  const std::scoped_lock lock(mutex_);
  planned_ = std::move(planned);
}

duckdb::unique_ptr<duckdb::QueryResult> DataFrame::Query::run(duckdb::Connection& connection,
                                                              const Controlled& controlled,
                                                              duckdb::QueryParameters how) const {
  {
    const std::scoped_lock lock(mutex_);
    ConnectionState::of(*connection.context).planned = std::exchange(planned_, nullptr);
  }
  ConnectionState::of(*connection.context).keeps_partitions = is_counted_;
  auto result = controlled.run(as_statement(select_all()), how);
  result->names.assign(relation_->names().begin(), relation_->names().end());
  return result;
}

}  // namespace scoter
