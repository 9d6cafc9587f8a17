// What a source needs to be changed, and to take statements in its own SQL.
#pragma once

#include "scoter/source.hpp"

namespace scoter {

using SourceColumns = std::vector<SourceColumn>;
/// Gives the next rows, or null after the last. It may wait, and throw.
using NextRows = std::function<std::unique_ptr<DataChunk>()>;
using TakeRows = std::function<void(DataChunk&)>;

/// A table that is yet to be made. Its columns have the types in which they are loaded.
struct NewTable {
  SourceTable table;
  std::string definition;        // what CREATE TABLE has in parentheses
  std::vector<std::string> key;  // the columns of its primary key
};

/// Rows in a temporary table `s`, each of which names a row of the table `t`.
struct Match {
  std::string table;
  std::string staging;
  std::vector<std::string> ids;   // of a row of `t`
  std::vector<std::string> keys;  // the columns of `s` that hold those
  bool finds_all_first = false;   // before any row changes

  std::string condition() const;
};

/// The quoted names of columns, with the SQL of their new values.
using Assignments = std::vector<std::pair<std::string, std::string>>;

/// How a source spells changes. This base class knows what PostgreSQL and SQLite share.
class WritingDialect : public Dialect {
 public:
  std::string path(const SourceTable& table) const;
  /// A new column for values of a plain type. Nothing if the source has none.
  virtual std::optional<SourceColumn> column_for(const std::string& name, const LogicalType& type,
                                                 bool is_key) const = 0;
  /// The type in which values of another reach a column, if a cast to its own would change them.
  virtual std::optional<LogicalType> type_to_send(const SourceColumn& column,
                                                  const LogicalType& values) const;
  /// Throws if the source would shorten the name.
  virtual void check_name(const std::string& /*name*/) const {}
  /// The DEFAULT of a new column of text.
  virtual std::optional<std::string> default_text(const Value& text) const { return literal(text); }
  /// Whether a value in SET sees the columns that were set before it.
  virtual bool assigns_in_turn() const { return false; }

  /// What an UPDATE assigns for a staged value, if that keeps something of the old one in `t`.
  virtual std::optional<std::string> merged(const SourceColumn& /*column*/,
                                            const std::string& /*value*/) const {
    return std::nullopt;
  }

  virtual std::string insert_defaults(const std::string& table) const;
  virtual std::string remove(const SourceTable& table) const;
  virtual std::string remove_matches(const SourceTable& table, const Match& match) const;
  virtual std::string update_matches(const Match& match, const Assignments& values) const;
};

/// A connection whose transaction can hold changes.
class WritingConnection : public SnapshotConnection {
 public:
  /// As `begin`, for a transaction that may change something, or that is about to.
  virtual std::string begin_for_changes(bool is_certain) = 0;
  /// The calls that change something lie between these two. `recover` undoes what wasn't kept.
  virtual void open_change() = 0;
  virtual void keep_change() = 0;
  /// As `end`, but for good.
  virtual void commit() = 0;

  /// Comes before rows of a table change. Null stands for any.
  virtual void will_change(const SourceTable* /*table*/) {}
  /// Whether a change finds the same rows in this query as a read does. It has `columns`, from c0
  /// on.
  virtual bool sees_snapshot(const std::string& /*query*/, size_t /*columns*/) { return true; }
  /// Whether deleting a row may change others of the table that a DELETE has yet to test.
  virtual bool deletes_affect_its_rows(const SourceTable& /*table*/) { return false; }
  /// Gives the count of changed rows.
  virtual uint64_t execute(const std::string& statement) = 0;
  /// Takes all rows by the source's bulk path, and gives the count of those that it has stored.
  /// `table` is SQL.
  virtual uint64_t load(const std::string& table, const SourceColumns& columns,
                        const NextRows& next) = 0;
  virtual void create(const NewTable& table) = 0;
  virtual void drop(const SourceTable& table, bool cascades) = 0;

  /// Makes the one temporary table for rows on their way into a schema, and gives its SQL.
  /// Rows are looked up in it by `key`, unless that is empty.
  virtual std::string make_staging(const std::string& schema, const std::string& definition,
                                   const std::string& key) = 0;
  /// Follows the filling of that table. Throws if its ids no longer find the rows that were read.
  virtual void check_match(const SourceTables& /*table*/, const Match& /*match*/) {}
  virtual void drop_staging() = 0;

  /// What a statement in the source's own SQL gives, without running one that changes something.
  /// `word` is its first, in lower case.
  virtual std::vector<Sql> describe(const std::string& statement, const std::string& word) = 0;
  /// Runs such a statement, in the transaction or without one. Gives the count of changed rows.
  virtual uint64_t pass(const std::string& statement, const std::vector<Sql>& columns,
                        const TakeRows& take) = 0;
  /// Whether a transaction can hold CREATE, ALTER and the like.
  virtual bool defines_in_transactions() const { return true; }
};

/// The nearest type that databases usually have, such as TIMESTAMP for TIMESTAMP_NS.
LogicalType plainer(const LogicalType& type);
/// An unsigned integer's next wider type with a sign, or else the type itself.
LogicalType with_a_sign(const LogicalType& type);
inline bool has_shapes(const SourceColumn& column) {
  return column.stored.also == SourceColumn::Stored::Also::srids;
}
/// The quoted names, with commas.
std::string names_of(const SourceColumns& columns, const Dialect& dialect);
/// What `stored.write` makes of a value.
std::string stored_form(const SourceColumn& column, const std::string& value);
[[noreturn]] void refuse_to_orphan(const std::string& child, const std::string& parent);
/// Throws the error for a value that a source's column can't hold.
[[noreturn]] void refuse_to_store(const std::string& column, const std::string& reason);

}  // namespace scoter
