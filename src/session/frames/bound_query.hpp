#pragma once

#include "session/controlled.hpp"
#include "session/frames/foreign_scan.hpp"
#include "session/frames/lookups.hpp"
#include "session/relation.hpp"

namespace scoter {

/// A query's plan with its views and macros expanded, which any connection can run, many times.
class BoundQuery final : public Relation {
 public:
  /// How deep the plan of a chain of frames may be, unless `max_expression_depth` allows more.
  static constexpr uint64_t kMostLevels = 2500;
  /// A step that uses one frame twice doubles the plan, and DuckDB takes minutes to optimize this
  /// many.
  static constexpr uint64_t kMostOperators = 200'000;

  [[noreturn]] static void fail_for_size(uint64_t most_levels);

  /// Binds a statement in the connection's open transaction.
  BoundQuery(ClientContext& context, duckdb::unique_ptr<duckdb::SQLStatement> statement,
             Arguments arguments = {});

  bool reads_tables() const override { return reads_tables_; }

  /// A new copy of the plan, over the tables and files as they are now. Throws if one of them is
  /// gone, or has other columns.
  OwnedOperator instantiate(duckdb::Binder& binder) const override;

  /// Throws if it names a view, macro or type that was made after the catalog gave out this id.
  void require_older_than(idx_t id) const;

 private:
  struct KnownTable {
    std::string catalog;
    std::string schema;
    std::string name;
    idx_t id = 0;  // which changes when the table is replaced
    std::string columns;
  };

  bool note_scan(OwnedOperator& scan, const Lookups& lookups);
  void measure(const LogicalOperator& op, uint64_t level);
  OwnedOperator copy_plan(duckdb::Binder& binder) const;
  OwnedOperator bind_again(duckdb::Binder& binder) const;

  std::string plan_;
  duckdb::unique_ptr<duckdb::SQLStatement> statement_;  // in place of a plan that can't be copied
  Arguments arguments_;
  std::map<std::string, Lookups::Definition> definitions_;
  bool reads_tables_ = false;
  std::vector<std::shared_ptr<const Relation>> frames_;  // that it reads, and keeps alive
  std::vector<KnownTable> tables_;
  std::map<std::string, duckdb::DatabaseModificationType> changes_;  // by database, as of nextval()
  std::map<idx_t, ForeignScan> foreign_scans_;                       // by table index
  std::map<idx_t, duckdb::vector<std::string>> found_columns_;       // by table index
};

}  // namespace scoter
