#include "sources/datasets/dataset_scan.hpp"

#include <duckdb/execution/expression_executor.hpp>

#include "plugins/locations.hpp"
#include "sources/datasets/scan_filters.hpp"

namespace scoter {
namespace {

struct NamedType final : duckdb::TableFunctionInfo {
  std::string name;
  std::shared_ptr<const TableType> type;
};

struct DatasetScan final : duckdb::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return std::max<idx_t>(splits.size(), 1); }

  Location location;
  ScanRequest request;
  ScanFilters filters;
  Types types;                   // of the columns that are read
  duckdb::vector<idx_t> output;  // those of them that it gives
  std::vector<std::string> splits;
  std::atomic<size_t> next = 0;
};

struct SplitScan final : duckdb::LocalTableFunctionState {
  explicit SplitScan(ClientContext& context) : task(context) {}

  TaskContext task;
  size_t split = 0;
  OwnedExpression condition;
  std::unique_ptr<duckdb::ExpressionExecutor> filter;
  DataChunk rows;
  std::unique_ptr<DatasetReader> reader;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_dataset(ClientContext& context,
                                                      duckdb::TableFunctionBindInput& input,
                                                      Types& types,
                                                      duckdb::vector<std::string>& names) {
  auto bound = make_uniq<BoundDataset>();
  bound->name = input.info->Cast<NamedType>().name;
  bound->type = input.info->Cast<NamedType>().type;
  if (input.inputs[0].IsNull())
    throw duckdb::BinderException("The location for %s can't be NULL", bound->name);
  bound->location.name = duckdb::StringValue::Get(input.inputs[0]);
  for (const auto& [name, value] : input.named_parameters)
    bound->location.options[duckdb::StringUtil::Lower(name)] = value;
  Location location = bound->location;
  location.secret = enter_location(context, bound->name, location.name);
  bound->dataset = bound->type->open(location, TaskContext(context));
  if (bound->dataset) bound->columns = bound->dataset->columns();
  if (bound->columns.empty())
    throw duckdb::BinderException("The table '%s' gave no columns", bound->name);
  for (const DatasetColumn& column : bound->columns) {
    names.push_back(column.name);
    types.push_back(column.type);
  }
  return bound;
}

ScanRequest request_for(const BoundDataset& bound, Columns columns, const ScanFilters& filters) {
  return {std::move(columns), filters.tests(),
          filters.are_all_tests() ? bound.limit : std::nullopt};
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_dataset(
    ClientContext& context, duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundDataset>();
  auto scan = make_uniq<DatasetScan>();
  scan->location = bound.location;
  scan->location.secret = enter_location(context, bound.name, bound.location.name);
  for (const idx_t column : input.column_ids) scan->types.push_back(bound.columns.at(column).type);
  if (input.filters) {
    for (const auto& [place, filter] : input.filters->filters)
      scan->filters.add(*filter, input.column_ids[place], place, scan->types[place]);
  }
  scan->request = request_for(bound, input.column_ids, scan->filters);
  scan->output = input.projection_ids;
  for (idx_t i = 0; input.projection_ids.empty() && i < scan->types.size(); ++i)
    scan->output.push_back(i);
  scan->splits = bound.dataset ? bound.dataset->splits(scan->request) : bound.splits;
  return scan;
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> start_thread(
    duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput&,
    duckdb::GlobalTableFunctionState* all) {
  auto own = make_uniq<SplitScan>(context.client);
  own->rows.Initialize(context.client, all->Cast<DatasetScan>().types);
  return own;
}

bool open_next_split(const BoundDataset& bound, DatasetScan& all, SplitScan& own) {
  const size_t split = all.next++;
  if (split >= all.splits.size()) return false;
  own.split = split;
  own.reader = bound.type->read(all.location, all.splits[split], all.request, own.task);
  if (!own.reader) throw duckdb::InvalidInputException("The table '%s' gave no reader", bound.name);
  own.filter.reset();
  own.condition = all.filters.left_by(*own.reader);
  if (own.condition)
    own.filter = std::make_unique<duckdb::ExpressionExecutor>(own.task.client(), *own.condition);
  return true;
}

void scan_dataset(ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& output) {
  const auto& bound = input.bind_data->Cast<BoundDataset>();
  auto& all = input.global_state->Cast<DatasetScan>();
  auto& own = input.local_state->Cast<SplitScan>();
  while (output.size() == 0 && (own.reader || open_next_split(bound, all, own))) {
    if (context.interrupted) throw duckdb::InterruptException();
    own.rows.Reset();
    own.reader->fetch(own.rows);
    if (own.rows.size() == 0) {
      own.reader.reset();
      continue;
    }
    if (bound.meter) bound.meter->rows_scanned += own.rows.size();
    if (own.filter) {
      duckdb::SelectionVector kept(own.rows.size());
      own.rows.Slice(kept, own.filter->SelectExpression(own.rows, kept));
    }
    if (own.rows.size() > 0) output.ReferenceColumns(own.rows, all.output);
  }
}

duckdb::unique_ptr<duckdb::NodeStatistics> estimate_rows(ClientContext&,
                                                         const duckdb::FunctionData* bound) {
  const auto& dataset = bound->Cast<BoundDataset>().dataset;
  return dataset ? make_uniq<duckdb::NodeStatistics>(dataset->size().rows) : nullptr;
}

duckdb::unique_ptr<duckdb::BaseStatistics> estimate_values(ClientContext&,
                                                           const duckdb::FunctionData* bound,
                                                           duckdb::column_t column) {
  const auto& columns = bound->Cast<BoundDataset>().columns;
  if (column >= columns.size() || columns[column].distinct == 0) return nullptr;
  auto known = duckdb::BaseStatistics::CreateUnknown(columns[column].type).ToUnique();
  known->SetDistinctCount(columns[column].distinct);
  return known;
}

}  // namespace

duckdb::TableFunction dataset_function(const std::string& name,
                                       std::shared_ptr<const TableType> type) {
  duckdb::TableFunction function(name, {LogicalTypeId::VARCHAR}, scan_dataset, bind_dataset,
                                 start_dataset, start_thread);
  function.named_parameters.insert(type->options.begin(), type->options.end());
  function.projection_pushdown = function.filter_pushdown = function.filter_prune = true;
  function.cardinality = estimate_rows;
  function.statistics = estimate_values;
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<SplitScan>().split);
  };
  auto named = duckdb::make_shared_ptr<NamedType>();
  named->name = name;
  named->type = std::move(type);
  function.function_info = std::move(named);
  return function;
}

bool reads_a_dataset(const duckdb::TableFunction& function) {
  return function.function == scan_dataset;
}

BoundDataset* dataset_of(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = op.Cast<duckdb::LogicalGet>();
  return reads_a_dataset(get.function) ? &get.bind_data->Cast<BoundDataset>() : nullptr;
}

ScanRequest request_of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered) {
  Columns columns;
  ScanFilters filters;
  for (const auto& index : get.GetColumnIds()) {
    const idx_t column = columns.emplace_back(index.GetPrimaryIndex());
    const auto filter = get.table_filters.filters.find(column);
    if (filter != get.table_filters.filters.end() && !unfiltered.contains(column))
      filters.add(*filter->second, column, columns.size() - 1, get.returned_types[column]);
  }
  ScanRequest request = request_for(*dataset_of(get), std::move(columns), filters);
  if (!unfiltered.empty()) request.limit.reset();
  return request;
}

void pass_limits_to_datasets(LogicalOperator& root) {
  using Bound = duckdb::LimitNodeType;
  for (const auto& child : root.children) pass_limits_to_datasets(*child);
  if (root.type != LogicalOperatorType::LOGICAL_LIMIT) return;
  const auto& rows = root.Cast<duckdb::LogicalLimit>().limit_val;
  const auto& offset = root.Cast<duckdb::LogicalLimit>().offset_val;
  const bool has_offset = offset.Type() == Bound::CONSTANT_VALUE;
  if (rows.Type() != Bound::CONSTANT_VALUE || (!has_offset && offset.Type() != Bound::UNSET))
    return;
  const LogicalOperator* below = root.children[0].get();
  while (below->type == LogicalOperatorType::LOGICAL_PROJECTION) below = below->children[0].get();
  auto* bound = dataset_of(*below);
  if (bound && !below->Cast<duckdb::LogicalGet>().dynamic_filters)
    bound->limit = rows.GetConstantValue() + (has_offset ? offset.GetConstantValue() : 0);
}

}  // namespace scoter
