#include "sources/files/read/row_group_scan.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/function/table/table_scan.hpp>
#include <duckdb/storage/data_table.hpp>
#include <duckdb/storage/table/row_group.hpp>
#include <duckdb/storage/table/scan_state.hpp>
#include <duckdb/transaction/duck_transaction.hpp>

namespace scoter {
namespace {

struct SomeGroups final : duckdb::TableScanBindData {
  using TableScanBindData::TableScanBindData;

  IndexRange rows;
  Types types;  // of all columns that it reads
};

struct GroupsLeft final : duckdb::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return count; }

  duckdb::ParallelTableScanState state;
  idx_t count = 1;
};

struct GroupCursor final : duckdb::LocalTableFunctionState {
  duckdb::TableScanState state;
  bool has_a_group = false;
  DataChunk read;
  duckdb::vector<idx_t> shown;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> find_groups(
    ClientContext& context, duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<SomeGroups>();
  auto left = make_uniq<GroupsLeft>();
  bound.table.GetStorage().InitializeParallelScan(context, left->state, input.column_indexes);
  auto& groups = left->state.scan_state;
  auto& group = groups.current_row_group;
  while (group && group->GetRowStart() < bound.rows.first)
    group = groups.GetNextRowGroup(*groups.row_groups, *group);
  auto end = group;
  for (; end && end->GetRowStart() < bound.rows.last; ++left->count)
    end = groups.GetNextRowGroup(*groups.row_groups, *end);
  if (end) groups.max_row = end->GetRowStart();
  return left;
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> make_cursor(
    duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput& input,
    duckdb::GlobalTableFunctionState*) {
  const auto& bound = input.bind_data->Cast<SomeGroups>();
  auto cursor = make_uniq<GroupCursor>();
  duckdb::vector<duckdb::StorageIndex> columns;
  for (const auto& own : input.column_indexes) columns.push_back(bound.table.GetStorageIndex(own));
  cursor->state.Initialize(std::move(columns), context.client, input.filters);
  cursor->read.Initialize(context.client, bound.types);
  cursor->shown = input.projection_ids;
  if (cursor->shown.empty())
    std::ranges::copy(column_range(0, bound.types.size()), std::back_inserter(cursor->shown));
  return cursor;
}

void scan_groups(ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& output) {
  auto& table = input.bind_data->Cast<SomeGroups>().table;
  auto& cursor = input.local_state->Cast<GroupCursor>();
  cursor.read.Reset();
  while (!context.interrupted) {
    if (cursor.has_a_group)
      table.GetStorage().Scan(duckdb::DuckTransaction::Get(context, table.catalog), cursor.read,
                              cursor.state);
    if (cursor.read.size() > 0) {
      output.ReferenceColumns(cursor.read, cursor.shown);
      return;
    }
    cursor.has_a_group =
        table.GetStorage().NextParallelScan(context, input.global_state->Cast<GroupsLeft>().state,
                                            cursor.state) > 0;
    if (!cursor.has_a_group) return;
  }
  throw duckdb::InterruptException();
}

duckdb::OperatorPartitionData batch_of(ClientContext&,
                                       duckdb::TableFunctionGetPartitionInput& input) {
  return duckdb::OperatorPartitionData(
      input.local_state->Cast<GroupCursor>().state.table_state.batch_index);
}

}  // namespace

void keep_row_groups(duckdb::LogicalGet& get, IndexRange rows) {
  auto bound = make_uniq<SomeGroups>(*get.GetTable());
  bound->rows = rows;
  for (const auto& own : get.GetColumnIds()) bound->types.push_back(get.GetColumnType(own));
  get.bind_data = std::move(bound);
  duckdb::TableFunction own(get.function.name, {}, scan_groups, nullptr, find_groups, make_cursor);
  own.projection_pushdown = own.filter_pushdown = own.filter_prune = true;
  own.get_partition_data = batch_of;
  own.verify_serialization = false;
  get.function = std::move(own);
}

}  // namespace scoter
