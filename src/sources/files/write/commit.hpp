// Runs a sink's steps inside DuckDB's query.
#pragma once

#include "scoter/sink.hpp"

namespace scoter {

/// Puts an operator over `writer` that takes its rows as the sink's fragments, and gives rows of
/// `types`. Only if it `spreads` may workers do the writer's work.
OwnedOperator with_commit(ClientContext& context, OwnedOperator writer, std::shared_ptr<Sink> sink,
                          Types types, bool spreads);

/// Ends the sink of the connection's query, if it has one. No task may be running.
void end_write(ClientContext& context);

/// Makes the connection plan each run of a prepared COPY anew, so that each has its own sink.
void replan_prepared_writes(ClientContext& context);

}  // namespace scoter
