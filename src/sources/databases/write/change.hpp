#pragma once

#include "sources/databases/driver/writing.hpp"
#include "sources/databases/read/remote.hpp"

namespace scoter {

/// What one statement does to a table of a source, with the rows of a query.
struct Change {
  enum class Kind : uint8_t { insert, update, remove };

  Kind kind = Kind::insert;
  Attachment source;
  std::shared_ptr<const SourceTable> table;
  /// What the first columns of the rows fill. For all but an insert, the row's id follows.
  SourceColumns columns;
  SourceColumns to_default;
  /// If the table is made first, its definition, and the one that is dropped for it.
  std::optional<std::string> definition;
  std::shared_ptr<const SourceTable> replaced;

  const WritingDialect& dialect() const {
    return dynamic_cast<const WritingDialect&>(source.dialect());
  }
  /// All that the rows fill. The parts of the id have names of their own.
  SourceColumns all_columns() const;
  /// One line for EXPLAIN.
  std::string describe() const;
};

/// Turns a query's rows into the types in which a change loads them. Its errors name the column.
class Fitting {
 public:
  explicit Fitting(const Change& change);

  /// The columns, in those types.
  const SourceColumns& columns() const { return loaded_; }
  void fit(ClientContext& context, DataChunk& rows, DataChunk& fitted) const;

 private:
  SourceColumns read_;
  SourceColumns loaded_;
  bool must_be_exact_;  // as the user hasn't chosen the types
};

}  // namespace scoter
