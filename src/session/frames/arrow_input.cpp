// A frame from Arrow's C stream interface.
#include "session/frames/arrow_input.hpp"

#include <duckdb/function/table/arrow.hpp>

#include "base/setting.hpp"
#include "execution/arrow/arrow_check.hpp"
#include "scoter/session.hpp"
#include "session/frames/frame_query.hpp"
#include "session/frames/head_rows.hpp"

namespace scoter {
namespace {

using duckdb::ArrowArrayStreamWrapper;

// Only lent: one of DuckDB's threads may free its scan after the query has ended. If the stream
// were then its database's last owner, that thread would wait for itself.
duckdb::unique_ptr<ArrowArrayStreamWrapper> lend(uintptr_t stream, duckdb::ArrowStreamParameters&) {
  auto taken = make_uniq<ArrowArrayStreamWrapper>();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): DuckDB passes the pointer as a number
  taken->arrow_array_stream = *reinterpret_cast<ArrowArrayStream*>(stream);
  taken->arrow_array_stream.release = [](ArrowArrayStream* own) { own->release = nullptr; };
  return taken;
}

void describe(ArrowArrayStream* stream, ArrowSchema& schema) {
  if (stream->get_schema(stream, &schema) == 0) return;
  const char* reason = stream->get_last_error(stream);
  throw duckdb::InvalidInputException("The Arrow stream has no schema: %s",
                                      reason ? reason : "it gives no reason");
}

template <class Pointer>
Value address(Pointer pointer) {
  return Value::POINTER(reinterpret_cast<uintptr_t>(pointer));
}

}  // namespace

Result copy_rows(duckdb::Connection& connection, ArrowArrayStream stream, const Control& control,
                 duckdb::QueryResultMemoryType memory) {
  ArrowArrayStreamWrapper owner;
  owner.arrow_array_stream = checked_for_duckdb(stream);
  set_for_connection(*connection.context, "preserve_insertion_order", Value::BOOLEAN(true));
  const auto scan = connection.TableFunction(
      "arrow_scan_dumb", {address(&owner.arrow_array_stream), address(lend), address(describe)});
  duckdb::QueryParameters how;
  how.memory_type = memory;
  return materialized(Controlled(control, connection).run(as_statement(scan->GetQueryNode()), how));
}

DataFrame Session::from_arrow(ArrowArrayStream stream, const Control& control) const {
  if (!stream.release)
    throw duckdb::InvalidInputException("The Arrow stream has already been released");
  ConnectionSnapshot snapshot = connection_->now();
  auto sibling = connection_->open_sibling();
  const RestoredConnection at(*sibling.context, snapshot);
  auto rows = copy_rows(sibling, stream, control);
  return DataFrame(std::make_shared<DataFrame::Query>(
      connection_, std::move(snapshot),
      std::shared_ptr<const Relation>(std::make_shared<HeadRows>(std::move(rows)))));
}

}  // namespace scoter
