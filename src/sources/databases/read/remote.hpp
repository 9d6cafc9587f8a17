#pragma once

#include "scoter/plan.hpp"
#include "scoter/table.hpp"
#include "sources/databases/sql/select.hpp"

namespace scoter {

constexpr const char* kSourceFormat = "source";

/// A statement that is ready to be sent.
struct RemoteQuery {
  Attachment source;
  std::string sql;
  std::vector<Sql> columns;  // their names for errors, and their types
  Columns sent_as_text;
  SourceTables tables;
  /// Makes a plan with the same rows that asks less of the source. Null if there is none.
  std::function<Plan()> simpler;

  Types types() const { return types_of(columns); }
};

/// All different keys for one test, or only the least and the greatest.
struct Keys {
  std::set<Value> values;
  bool is_range = false;
};

/// The rows of a statement, as a table that the head reads.
class Remote final : public ComputingTable, public std::enable_shared_from_this<Remote> {
 public:
  /// `replaced` is the subtree that the statement stands for, if it is more than a table. With
  /// `tests`, the scan has an input with a column of keys for each.
  explicit Remote(Select select, Plan replaced = nullptr, std::vector<KeyTest> tests = {})
      : select_(std::move(select)), replaced_(std::move(replaced)), tests_(std::move(tests)) {}

  const Select& select() const { return select_; }
  const Plan& replaced() const { return replaced_; }
  const std::vector<KeyTest>& key_tests() const { return tests_; }
  RemoteQuery query() const;
  /// The same, without most of the rows that match none of these keys.
  RemoteQuery query_for(ClientContext& context, const std::vector<Keys>& keys) const;

  std::string describe() const override { return "source " + select_.source.name; }
  std::string details() const override;
  std::vector<std::string> column_names() const override;
  Types types() const override;
  uint64_t bytes() const override { return 0; }
  bool is_filtered() const override { return !select_.table || !select_.where.empty(); }
  std::optional<double> stored_rows() const override { return select_.most_rows; }
  std::optional<double> likely_values(size_t column) const override {
    return select_.columns[column].distinct;
  }
  bool is_sorted() const override { return !select_.order.empty(); }
  std::optional<size_t> most_splits() const override { return 1; }
  std::string format() const override { return kSourceFormat; }
  std::string identity() const override;
  std::string encode_shared() const override;
  std::string encode_split(size_t, size_t) const override { return encode_shared(); }
  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override;

  const void* system() const override { return select_.source.pool.get(); }
  /// In translate/translator.cpp.
  Pushed take_over(const Plan& node, std::span<const Plan> scans) const override;
  bool is_indexed(size_t column) const override { return select_.columns[column].is_indexed; }
  size_t most_in_a_union() const override;
  std::shared_ptr<const Table> with_keys(const KeyTest& test) const override;
  /// In split_table.cpp.
  Pushed on_workers(const Node& scan, const Snapshot& snapshot) const override;

 private:
  Select select_;
  Plan replaced_;
  std::vector<KeyTest> tests_;
};

/// The statement that a node reads, or null if it is no such scan.
std::shared_ptr<const Remote> remote_of(const Node& node);
/// A node for the statement that stands for `replaced`.
Plan remote_scan(Select select, const Plan& replaced);
/// Why only the head runs a statement over this table, or over several if it is null.
std::string why_on_the_head(const SourceTable* table);
/// The size of a table that workers can read in parts, or else 0.
uint64_t splittable_bytes(const SourceTable& table);

}  // namespace scoter
