// What a Scan reads. Files, DuckDB's files, the databases, persisted frames and the datasets of
// dataset.hpp are all tables. Most sources need only that header.
#pragma once

#include "scoter/plan.hpp"

namespace scoter {

struct Snapshot;

/// What one task has read so far.
struct Meter {
  std::atomic<uint64_t> rows_scanned = 0;
  std::atomic<uint64_t> rows_in = 0;
};

/// Stored rows that any process can read a share of, with the filters and columns already chosen.
/// It never changes, and any thread may use it.
class Table {
 public:
  virtual ~Table() = default;

  /// For EXPLAIN. Neither this nor `details` may hold a secret.
  virtual std::string describe() const = 0;
  /// More lines for EXPLAIN, which are never shortened.
  virtual std::string details() const { return {}; }
  virtual std::vector<std::string> column_names() const = 0;
  virtual Types types() const = 0;
  /// Its stored size, by which tasks are counted.
  virtual uint64_t bytes() const = 0;
  /// Whether it drops rows by a condition.
  virtual bool is_filtered() const = 0;
  /// A guess at its rows before any filter.
  virtual std::optional<double> stored_rows() const { return std::nullopt; }
  /// A guess at how many different values of a column pass the filters on that column.
  virtual std::optional<double> likely_values(size_t /*column*/) const { return stored_rows(); }
  /// Whether its rows come in the order of an ORDER BY.
  virtual bool is_sorted() const { return false; }

  /// The head lends its tasks the secrets for these: those of httpfs, and of `secret_type`.
  virtual std::vector<std::string> urls() const { return {}; }
  virtual std::string secret_type() const { return {}; }

  /// Whether each read of a share gives the same rows, or else fails.
  virtual bool repeats() const { return false; }
  virtual bool repeats_in_order() const { return repeats(); }
  /// Into how many pieces the rows can be cut at most, where that is known.
  virtual std::optional<size_t> most_splits() const = 0;
  /// A guess at that, where it isn't.
  virtual size_t likely_splits() const { return most_splits().value_or(SIZE_MAX); }
  /// Whether a user has asked for that many.
  virtual bool keeps_its_splits() const { return false; }

  /// A part of a file can't tell the line of an error. If this is such an error, gives the whole
  /// file, to be read until it fails.
  virtual std::shared_ptr<const Table> whole_for(const duckdb::ErrorData&) const { return nullptr; }

  /// The column by whose ranges the rows are shared out, if they are.
  virtual std::optional<Distribution::Holder> ranged_by() const { return std::nullopt; }
  /// Those by whose hash they are, as after a shuffle.
  virtual std::vector<Distribution::Holder> hashed_by() const { return {}; }

  /// The name by which a worker finds the TableDecoder for the next two.
  virtual std::string format() const = 0;
  /// What all tasks need.
  virtual std::string encode_shared() const = 0;
  /// The share of one task among `tasks`. Shares are contiguous and in order.
  virtual std::string encode_split(size_t task, size_t tasks) const = 0;
  /// Comes before that for each attempt but a task's first, on a thread that may wait.
  virtual void prepare_retry(size_t /*task*/, size_t /*tasks*/) const {}
  /// A digest that is equal for tables with the same rows. By default, that of those two.
  virtual std::string identity() const;

  /// DuckDB's operator for all of its rows, which adds those that it reads to `meter`.
  virtual OwnedOperator lower(ClientContext& context, idx_t table_index,
                              std::shared_ptr<Meter> meter) const = 0;
};

/// Makes the table of one task on a worker.
using TableDecoder =
    std::function<std::shared_ptr<const Table>(std::string_view shared, std::string_view split)>;

/// The values of a column in one piece of a table, such as a row group. NULL counts as the least.
struct Extent {
  size_t file = 0;
  Value least;
  Value most;
  uint64_t bytes = 0;
};

/// Those of all pieces.
struct Extents {
  std::vector<Extent> pieces;  // none if the table isn't laid out by the column
  bool is_hive = false;        // so each piece has one value
};

/// The order of those values.
bool is_less_with_null_first(const Value& a, const Value& b);
/// In which range a value lies. Each bound is the least value of a range, from the second on.
size_t range_of(const Value& value, const std::vector<Value>& bounds);

/// A table that tasks can share in other ways than in order.
class LaidOutTable : public Table {
 public:
  /// Valid only while the query is planned.
  virtual Extents extents(size_t column) const = 0;
  /// The same table, of which each task takes the rows in some neighbouring ranges.
  virtual std::shared_ptr<const Table> in_ranges(size_t column, const Extents& extents,
                                                 std::vector<Value> bounds) const = 0;
  /// The same table, of which tasks take pieces in turn. Null if that would change nothing.
  virtual std::shared_ptr<const Table> in_stripes(size_t tasks) const = 0;
};

/// A scan that stands for more than it did, or else perhaps the reason why there is none.
struct Pushed {
  Plan scan;
  std::string obstacle;
};

/// Only rows are wanted whose `column` compares so with a key of a join's other side.
struct KeyTest {
  size_t column = 0;
  ExpressionType comparison = ExpressionType::COMPARE_EQUAL;
  bool by_day = false;  // the keys are dates, and the column has timestamps
};

/// A table in a system that can compute operators too, as a database does.
class ComputingTable : public Table {
 public:
  /// Equal for tables that one statement of that system can read together.
  virtual const void* system() const = 0;
  /// A scan with the rows of `node`, whose inputs have those of `scans`. The first is a scan of
  /// this table, and another is null where no system computes that input.
  virtual Pushed take_over(const Plan& node, std::span<const Plan> scans) const = 0;
  /// Whether it can read the rows in the order of this column.
  virtual bool is_indexed(size_t /*column*/) const { return false; }
  /// How many tables of its size one union there can have.
  virtual size_t most_in_a_union() const { return SIZE_MAX; }
  /// The same table for a scan whose input has one more column of keys, or null.
  virtual std::shared_ptr<const Table> with_keys(const KeyTest&) const { return nullptr; }
  /// For a scan of it on the head: one that workers read in parts, if that pays.
  virtual Pushed on_workers(const Node& /*scan*/, const Snapshot&) const { return {}; }
};

/// The table that `node` scans, or null unless it is a `Kind`.
template <class Kind>
const Kind* scanned(const Node& node) {
  const auto* scan = node.as<Scan>();
  return scan ? dynamic_cast<const Kind*>(scan->table.get()) : nullptr;
}

/// Replaces each largest subtree that a ComputingTable takes over.
Plan push_subtrees(const Plan& plan);

}  // namespace scoter
