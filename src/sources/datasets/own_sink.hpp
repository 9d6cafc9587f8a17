// `COPY … (FORMAT name)` for the sink of a plug-in.
#pragma once

#include <duckdb/function/copy_function.hpp>

#include "scoter/sink.hpp"

namespace scoter {

/// It only binds. `write_to_own_sink` gives it its operators.
duckdb::CopyFunction sink_function(const std::string& name, std::shared_ptr<const SinkType> type);

/// If `op` is such a COPY, makes it a commit over the sink's writers.
void write_to_own_sink(duckdb::Binder& binder, OwnedOperator& op);

}  // namespace scoter
