#include "extension/listing.hpp"

namespace scoter {
namespace {

struct Listing final : duckdb::TableFunctionInfo {
  std::vector<std::pair<std::string, LogicalType>> columns;
  Lister rows;
};

struct BoundListing final : duckdb::TableFunctionData {
  BoundListing(const Listing& own, Row given) : listing(own), arguments(std::move(given)) {}
  // Each execution must be bound, to be seen as one that only reads these functions.
  bool SupportStatementCache() const override { return false; }

  const Listing& listing;
  Row arguments;
};

struct Cursor final : duckdb::GlobalTableFunctionState {
  std::vector<Row> rows;
  size_t next = 0;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_listing(ClientContext&,
                                                      duckdb::TableFunctionBindInput& input,
                                                      Types& types,
                                                      duckdb::vector<std::string>& names) {
  const auto& listing = input.info->Cast<Listing>();
  for (const auto& [name, type] : listing.columns) {
    names.push_back(name);
    types.emplace_back(type);
  }
  return make_uniq<BoundListing>(listing, input.inputs);
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  auto cursor = make_uniq<Cursor>();
  const auto& bound = input.bind_data->Cast<BoundListing>();
  cursor->rows = bound.listing.rows(context, bound.arguments);
  return cursor;
}

void scan(ClientContext&, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  auto& cursor = input.global_state->Cast<Cursor>();
  const size_t count = std::min<size_t>(cursor.rows.size() - cursor.next, STANDARD_VECTOR_SIZE);
  for (size_t row = 0; row < count; ++row) {
    const Row& values = cursor.rows[cursor.next++];
    for (size_t i = 0; i < values.size(); ++i) chunk.SetValue(i, row, values[i]);
  }
  chunk.SetCardinality(count);
}

// Adds, for each table that a plan reads, whether it is one of these functions.
void collect_scans(const LogicalOperator& op, std::set<bool>& are_ours) {
  if (op.type == LogicalOperatorType::LOGICAL_GET && op.children.empty()) {
    are_ours.insert(op.Cast<duckdb::LogicalGet>().function.function == scan);
  }
  for (const auto& child : op.children) collect_scans(*child, are_ours);
}

}  // namespace

void add_listing(duckdb::ExtensionLoader& loader, const std::string& name, Lister rows,
                 std::vector<std::pair<std::string, LogicalType>> columns, const Types& arguments) {
  auto listing = duckdb::make_shared_ptr<Listing>();
  listing->columns = std::move(columns);
  listing->rows = std::move(rows);
  duckdb::TableFunction function(name, arguments, scan, bind_listing, start);
  function.function_info = std::move(listing);
  loader.RegisterFunction(std::move(function));
}

bool reads_only_listings(const LogicalOperator& plan) {
  std::set<bool> are_ours;
  collect_scans(plan, are_ours);
  return are_ours == std::set{true};
}

}  // namespace scoter
