#pragma once

#include "scoter/data_frame.hpp"
#include "session/relation.hpp"

namespace scoter {

/// Rows that the head holds.
class HeadRows final : public Relation {
 public:
  explicit HeadRows(Result result) : rows_(result->TakeCollection()) {
    names_ = result->names;
    types_ = result->types;
  }

  const duckdb::ColumnDataCollection* rows() const override { return rows_.get(); }

 private:
  std::unique_ptr<duckdb::ColumnDataCollection> rows_;
};

}  // namespace scoter
