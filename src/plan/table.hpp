#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// What one task has read so far.
struct Meter {
  std::atomic<uint64_t> rows_scanned = 0;
  std::atomic<uint64_t> rows_in = 0;
};

/// Stored rows that any process can read a share of, with the filters and columns already chosen.
class Table {
 public:
  virtual ~Table() = default;

  virtual std::string describe() const = 0;
  /// More lines for EXPLAIN, which are never shortened.
  virtual std::string details() const { return {}; }
  virtual std::vector<std::string> column_names() const = 0;
  virtual Types types() const = 0;
  virtual uint64_t bytes() const = 0;
  virtual bool is_filtered() const = 0;

  virtual bool is_sorted() const { return false; }
  /// Those of its files that need credentials.
  virtual std::vector<std::string> urls() const { return {}; }
  /// Whether each read of a share gives the same rows, or else fails.
  virtual bool repeats() const { return false; }
  virtual bool repeats_in_order() const { return repeats(); }
  /// Into how many pieces the rows can be cut at most, where that is known.
  virtual std::optional<size_t> most_splits() const = 0;
  /// Whether a user has asked for that many.
  virtual bool keeps_its_splits() const { return false; }

  /// A part of a file can't tell the line of an error. If this is such an error, gives the whole
  /// file, to be read until it fails.
  virtual std::shared_ptr<const Table> whole_for(const duckdb::ErrorData&) const { return nullptr; }

  /// The column by whose ranges the rows are shared out, if they are.
  virtual std::optional<Distribution::Holder> ranged_by() const { return std::nullopt; }
  /// Those by whose hash they are, as after a shuffle.
  virtual std::vector<Distribution::Holder> hashed_by() const { return {}; }

  /// The wire form of what all tasks need, which starts with its format's name.
  virtual std::string encode_shared() const = 0;
  /// That of the share of one task among `tasks`. Shares are contiguous and in order.
  virtual std::string encode_split(size_t task, size_t tasks) const = 0;

  virtual OwnedOperator lower(ClientContext& context, idx_t table_index,
                              std::shared_ptr<Meter> meter) const = 0;
};

}  // namespace scoter
