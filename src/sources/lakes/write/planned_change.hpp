// A change to a lake's table as its extension plans it, before anyone knows where its rows come
// from.
#pragma once

#include <duckdb/execution/operator/persistent/physical_copy_to_file.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

using duckdb::PhysicalOperator;

struct PlannedChange {
  /// `change` has no input yet, and names the columns of the one that it will get by `input`. An
  /// extension learns of a table's files from its scan, which is `target` or null.
  PlannedChange(ClientContext& context, OwnedOperator change, const Bindings& input,
                const Types& types, duckdb::LogicalGet* target);

  std::vector<std::shared_ptr<void>> held;  // all that its operators refer to
  PhysicalOperator* top = nullptr;          // gives the count of changed rows
  PhysicalOperator* bottom = nullptr;       // passes on its input, which is still to be put there
};

/// The operators by which a change makes new files.
struct NewFiles {
  duckdb::PhysicalCopyToFile* copy = nullptr;
  std::vector<const PhysicalOperator*> below;  // projections and sorts, from the lowest up
  PhysicalOperator* update = nullptr;          // below those, it deletes the old rows
  bool has_a_folder = true;                    // not if its table is yet to be made

  /// Nothing unless other processes can make them. If the statement `runs`, this creates a new
  /// Iceberg table, whose catalog only then tells its folder.
  static std::optional<NewFiles> of(ClientContext& context, const PlannedChange& change, bool runs);

  /// The same as logical operators over `rows`, with a folder that any process finds. Only once.
  OwnedOperator over(OwnedOperator rows, duckdb::Binder& binder) const;
};

}  // namespace scoter
