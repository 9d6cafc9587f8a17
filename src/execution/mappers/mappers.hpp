// Operators that give one row for each that they take, in order. Some first read a small table.
#pragma once

#include "execution/splitters.hpp"

namespace scoter {

class Mapper {
 public:
  virtual ~Mapper() = default;

  /// Several threads call this at once. `output` already has the count of rows.
  virtual void map(DataChunk& input, DataChunk& output) const = 0;
};

/// `table` has all rows of the second input, if there is one, and outlives the mapper.
using MakeMapper = std::function<std::unique_ptr<Mapper>(ClientContext&, DataChunk& table)>;

OwnedOperator lower_mapper(const Node& node, idx_t table_index, MakeMapper make);

MakeMapper range_assigner(const AssignRanges& ranges, const Types& types,
                          std::span<const Splitter> splitters, size_t task, double position);
MakeMapper carrier(const Carry& carry);
MakeMapper row_appender();
MakeMapper quantile_picker(const PickQuantiles& pick);

/// Lets the first `count` columns of `output` show those of `input`.
void pass_on(DataChunk& input, DataChunk& output, size_t count);

}  // namespace scoter
