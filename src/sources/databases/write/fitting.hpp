#pragma once

#include "sources/databases/write/change.hpp"

namespace scoter {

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
  std::set<size_t> exact_;
};

/// A cast that throws where it would round a number, and that takes the text `true` for 1.
void cast_exactly(ClientContext& context, Vector& values, Vector& fitted, idx_t count);

}  // namespace scoter
