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
  /// The places of the columns whose types the user hasn't chosen, so that no cast may round.
  std::set<size_t> exact;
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

}  // namespace scoter
