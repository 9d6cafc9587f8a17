#pragma once

#include "scoter/table.hpp"

namespace scoter {

/// All that a plan's value has of a table.
struct TableFacts {
  std::string format;
  std::string identity;
  std::string description;
  std::string details;
  std::vector<std::string> column_names;
  Types types;
  uint64_t bytes = 0;
  bool is_filtered = false;
  bool is_sorted = false;
  bool repeats = false;
  bool repeats_in_order = false;
  std::optional<size_t> most_splits;
  size_t likely_splits = 0;
  bool keeps_its_splits = false;
  std::optional<Distribution::Holder> ranged_by;
  std::vector<Distribution::Holder> hashed_by;

  static TableFacts of(const Table& table);
  /// A table that tells these, and can't be read.
  std::shared_ptr<const Table> as_table() const;
};

bool are_the_same(const TableFacts& left, const TableFacts& right);

}  // namespace scoter
