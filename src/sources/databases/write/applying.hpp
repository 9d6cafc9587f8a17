#pragma once

#include "sources/databases/write/inside.hpp"

namespace scoter {

/// Makes one change on a connection that has opened it. Its calls give the count of changed rows.
class Applying {
 public:
  explicit Applying(const Change& change) : change_(change) {}

  uint64_t inside(WritingConnection& source, const Inside& statement);
  /// `columns` are those of the change, in the types that the rows have.
  uint64_t rows(WritingConnection& source, const SourceColumns& columns, const NextRows& next);
  /// Whether the query's rows could still do it, after a call has failed.
  bool may_try_again() const {
    if (change_.kind != Change::Kind::insert) return !change_.table->row_id.empty();
    return !has_defined_ || !change_.replaced;
  }

 private:
  /// Puts the rows into the table that this SQL names, and gives their count.
  using Fill = std::function<uint64_t(const std::string&)>;

  uint64_t apply(WritingConnection& source, bool is_staged, const Fill& fill);
  void prepare(WritingConnection& source);
  uint64_t from_staging(WritingConnection& source, const std::string& staging);

  const Change& change_;
  bool has_defined_ = false;
};

}  // namespace scoter
