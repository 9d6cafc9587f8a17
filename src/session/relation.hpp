#pragma once

#include "base/random_name.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {

/// The rows of a frame once its columns are known. It knows no connection, and changes only in
/// whether it is persisted.
class Relation {
 public:
  static constexpr uint64_t kStepsOfPersist = 10;

  virtual ~Relation() = default;

  /// By which SQL finds it.
  const std::string& key() const { return key_; }
  const std::vector<std::string>& names() const { return names_; }
  const Types& types() const { return types_; }

  /// Whether a transaction's own writes could change its rows.
  virtual bool reads_tables() const { return false; }

  /// Whether reading it writes to the session's tables of rejected rows.
  bool stores_rejects() const { return stores_rejects_; }

  /// At most how deep and how large its plan is, with those of the frames that it reads.
  uint64_t levels() const { return persisted() ? 1 : levels_; }
  uint64_t operators() const { return persisted() ? 1 : operators_; }
  /// The longest chain of frames below it, through those that are persisted too.
  uint64_t ancestors() const { return ancestors_ + (persisted() ? kStepsOfPersist : 0); }

  /// A new plan, which takes its table indexes from `binder`. Null for stored rows.
  virtual OwnedOperator instantiate(duckdb::Binder& /*binder*/) const { return nullptr; }

  /// Those rows if the head has them, or null.
  virtual const duckdb::ColumnDataCollection* rows() const { return nullptr; }

  /// The stored rows that are read in its place, or null.
  std::shared_ptr<const Relation> persisted() const { return persisted_.load(); }
  /// Does nothing if it has some by now.
  void persist_as(std::shared_ptr<const Relation> rows) const {
    std::shared_ptr<const Relation> none;
    persisted_.compare_exchange_strong(none, std::move(rows));
  }
  void unpersist() const { persisted_.exchange(nullptr); }

 protected:
  std::vector<std::string> names_;
  Types types_;
  bool stores_rejects_ = false;
  uint64_t levels_ = 1;
  uint64_t operators_ = 1;
  uint64_t ancestors_ = 0;

 private:
  std::string key_ = random_name();
  mutable std::atomic<std::shared_ptr<const Relation>> persisted_;
};

/// Of the options of a reader.
inline bool asks_for_rejects(const duckdb::named_parameter_map_t& options) {
  return options.contains("store_rejects") || options.contains("rejects_table") ||
         options.contains("rejects_scan");
}

[[noreturn]] inline void fail_for_lost_table(const std::string& catalog, const std::string& schema,
                                             const std::string& name, const char* how) {
  throw duckdb::CatalogException(
      "The table %s.%s.%s under this DataFrame is gone: it was %s after the frame was made",
      catalog, schema, name, how);
}

[[noreturn]] inline void fail_for_other_columns(const std::string& detail) {
  throw duckdb::InvalidInputException(
      "The input of this DataFrame has other columns than when the frame was made: %s", detail);
}

}  // namespace scoter
