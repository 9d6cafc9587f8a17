// A statement for a source, in parts to which operators can still add.
#pragma once

#include "scoter/operators.hpp"
#include "sources/databases/connections/pool.hpp"
#include "sources/databases/driver/spelling.hpp"

namespace scoter {

/// One column of a statement that is being built.
struct Term {
  std::string sql;
  LogicalType type;
  std::string label;  // its name for people
  SourceColumn::Use use = SourceColumn::Use::compute;
  Wrapper make_exact;
  bool is_plain = true;  // a column of FROM, which may be repeated and sorted by
  bool is_constant = false;
  Wrapper read;  // still to be applied, so that `lookup` has the stored value
  Lookup lookup;
  bool is_indexed = false;
  bool nullable = true;
  std::optional<double> distinct;  // in its table, where the source has counted
  bool is_sent_as_text = false;
  std::string origin;                  // the table's column that errors name
  std::shared_ptr<const Term> day_of;  // the timestamp whose date it is

  /// The SQL to pass on.
  Sql value() const;
  /// The SQL to compute with. Throws if there is none.
  Sql exact() const;
  bool is_text() const;
  /// Whether `sql` itself compares rightly with others for which this holds.
  bool stands_bare(bool in_equality) const;
  /// That, or else the exact form.
  Sql comparable(bool in_equality) const;
};

/// Why a source can't compute something.
class Unpushable : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// One SELECT of a source.
struct Select {
  struct Order {
    Term term;
    std::string direction;
  };

  Attachment source;
  std::vector<Term> columns;
  std::string from;
  std::vector<std::string> where;
  std::optional<size_t> groups;  // how many leading columns it groups by, if it aggregates
  std::vector<Order> order;
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  /// Set while it reads one table, under the name `t`, and treats each row on its own.
  std::shared_ptr<const SourceTable> table;
  SourceTables tables;   // all that it reads
  double most_rows = 0;  // whatever its conditions keep
  size_t tables_joined = 1;
  size_t depth = 0;
  size_t joins = 0;  // at any depth; numbers the names of their sides

  bool is_limited() const { return limit || offset > 0; }
  /// Whether conditions and columns can still be added without a subquery.
  bool is_open() const;
  /// Whether the source does more than give a table's columns.
  bool computes() const;
  /// Throws unless the dialect has an exact form.
  std::string spell(const std::string& operation, const std::vector<Sql>& arguments,
                    const LogicalType& result) const;
  /// A term for what the source computed.
  Term computed(std::string sql, const LogicalType& type, std::string label) const;

  /// A term to group by, which is exact as it stands.
  Term key_of(const Term& term) const;
  /// Notes the tables of a subquery.
  void add_input(const Select& input);
  /// Notes that a column of a subquery lies in a temporary table, and no longer in an indexed one.
  void materialize(Term& term) const;

  /// As a subquery, whose columns are the prefix and a number from 0.
  std::string inner_text(std::string_view prefix = "c") const;
  /// The same in its order, for INSERT.
  std::string ordered_text() const;
  /// As a statement, in the types that the source sends.
  std::string text() const;
  /// The same rows and order, selected from this as a subquery with that name.
  Select nested(const std::string& alias = "s", std::string_view prefix = "c") const;
  Select opened() const { return is_open() ? *this : nested(); }
  /// The same rows, from a statement whose WHERE applies to them.
  Select filterable() const { return groups || is_limited() ? nested() : *this; }
  /// Throws if the source's limits forbid it.
  void check_limits() const;
};

/// The position of the first part of a table's row id. DuckDB takes it for a virtual column.
constexpr size_t kFirstRowId = (size_t{1} << 63U) + 1000;
/// From here on, a table's columns of shapes stand once more, as bytes.
constexpr size_t kFirstBytes = kFirstRowId + 1000;

/// A column of shapes as MySQL stores it, with its SRIDs.
SourceColumn as_bytes(const SourceColumn& shapes);

/// Reads these columns of a table. A position that names none gives a NULL.
Select select_from(Attachment source, const std::shared_ptr<const SourceTable>& table,
                   const Columns& columns);

}  // namespace scoter
