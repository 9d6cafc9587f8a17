#include "session/frames/frame_scan.hpp"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "execution/exchange/page_codec.hpp"
#include "session/connection_state.hpp"
#include "session/frames/expansion.hpp"
#include "session/persisted_rows.hpp"

namespace scoter {
namespace {

constexpr const char* kName = "scoter_frame";

struct Bound final : duckdb::TableFunctionData {
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<const Relation> relation;
};

struct AllRows final : duckdb::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return threads; }

  duckdb::ColumnDataParallelScanState scan;
  idx_t threads = 1;
  duckdb::vector<duckdb::column_t> columns;
  std::atomic<size_t> next_partition = 0;
};

struct OwnRows final : duckdb::LocalTableFunctionState {
  duckdb::ColumnDataLocalScanState scan;
  idx_t batch = 0;
  std::unique_ptr<PageStream> pages;
  Bytes page;
  DataChunk whole;
};

const Relation& scanned(const duckdb::FunctionData& bound) { return *bound.Cast<Bound>().relation; }

uint64_t row_count(const Relation& stored) {
  return stored.rows() ? stored.rows()->Count()
                       : dynamic_cast<const PersistedRows&>(stored).row_count();
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext& context,
                                              duckdb::TableFunctionBindInput& input, Types& types,
                                              duckdb::vector<std::string>& names) {
  auto bound = make_uniq<Bound>();
  bound->relation = ConnectionState::of(context).session()->relation(input.inputs[0].ToString());
  if (!bound->relation)
    throw duckdb::CatalogException(
        "This DataFrame belongs to another session, or its view was replaced");
  types = bound->relation->types();
  names.assign(bound->relation->names().begin(), bound->relation->names().end());
  duckdb::QueryResult::DeduplicateColumns(names);
  return bound;
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext&,
                                                           duckdb::TableFunctionInitInput& input) {
  const Relation& stored = scanned(*input.bind_data);
  auto state = make_uniq<AllRows>();
  state->columns = input.column_ids;
  if (stored.rows()) stored.rows()->InitializeScan(state->scan, input.column_ids);
  state->threads += row_count(stored) / DEFAULT_ROW_GROUP_SIZE;
  return state;
}

// For a query that the workers have no part in.
void scan_partitions(ClientContext& context, const PersistedRows& rows, AllRows& all, OwnRows& own,
                     DataChunk& chunk) {
  while (own.page.view.empty()) {
    if (auto page = own.pages ? own.pages->next() : std::nullopt) {
      own.page = std::move(*page);
      continue;
    }
    const size_t partition = all.next_partition++;
    own.pages = rows.read(partition, context);
    if (!own.pages) return;
    own.batch = partition;
  }
  if (own.whole.data.empty()) own.whole.Initialize(context, rows.types());
  own.whole.Reset();
  decode_chunk(own.page, own.whole);
  chunk.ReferenceColumns(own.whole, all.columns);
}

void scan(ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  const Relation& stored = scanned(*input.bind_data);
  auto& all = input.global_state->Cast<AllRows>();
  auto& own = input.local_state->Cast<OwnRows>();
  if (stored.rows()) {
    stored.rows()->Scan(all.scan, own.scan, chunk);
    own.batch = own.scan.current_row_index;
  } else {
    scan_partitions(context, dynamic_cast<const PersistedRows&>(stored), all, own, chunk);
  }
}

}  // namespace

duckdb::unique_ptr<duckdb::TableRef> frame_scan(const std::string& key) {
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
  arguments.push_back(make_uniq<duckdb::ConstantExpression>(Value(key)));
  auto call = make_uniq<duckdb::TableFunctionRef>();
  call->function = make_uniq<duckdb::FunctionExpression>(SYSTEM_CATALOG, DEFAULT_SCHEMA, kName,
                                                         std::move(arguments));
  return call;
}

std::shared_ptr<const Relation> relation_of(const duckdb::LogicalGet& get) {
  return get.function.function == scan ? get.bind_data->Cast<Bound>().relation : nullptr;
}

// The argument counts too, as DuckDB copies a scan by binding it again.
void read_persisted_rows(duckdb::LogicalGet& get) {
  auto& relation = get.bind_data->Cast<Bound>().relation;
  if (auto rows = relation->persisted()) {
    get.parameters[0] = Value(rows->key());
    get.function.order_preservation_type =
        duckdb::OrderPreservationType::FIXED_ORDER;  // they may be sorted
    relation = std::move(rows);
  }
}

void register_frame_scan(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function(kName, {LogicalTypeId::VARCHAR}, scan, bind, start);
  function.init_local =
      [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
         duckdb::GlobalTableFunctionState*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return make_uniq<OwnRows>();
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<OwnRows>().batch);
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* bound) {
    const uint64_t rows = row_count(scanned(*bound));
    return make_uniq<duckdb::NodeStatistics>(rows, rows);
  };
  function.projection_pushdown = true;
  loader.RegisterFunction(std::move(function));

  duckdb::PlannerExtension extension;
  extension.post_bind_function = expand_frames;
  duckdb::PlannerExtension::Register(loader.GetDatabaseInstance().config, std::move(extension));
}

}  // namespace scoter
