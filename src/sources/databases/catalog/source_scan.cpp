#include "sources/databases/catalog/source_scan.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>

#include "base/background_call.hpp"
#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/read/reader.hpp"

namespace scoter {
namespace {

using duckdb::FunctionData;
using duckdb::optional_ptr;

constexpr const char* kName = "source_scan";

bool has_row_id(const duckdb::vector<duckdb::ColumnIndex>& columns) {
  return std::ranges::any_of(columns, &duckdb::ColumnIndex::IsRowIdColumn);
}

std::shared_ptr<const Remote> whole_table(const BoundTable& bound,
                                          const duckdb::vector<duckdb::ColumnIndex>& columns) {
  Columns positions;
  for (const auto& column : columns) positions.push_back(column.GetPrimaryIndex());
  return std::make_shared<Remote>(select_from(bound.source, bound.table, positions));
}

struct Scanning final : duckdb::GlobalTableFunctionState {
  std::shared_ptr<const Remote> remote;
  std::optional<duckdb::ColumnDataCollection> rows;
  duckdb::ColumnDataScanState position;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext&,
                                                           duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundTable>();
  if (has_row_id(input.column_indexes)) {
    throw duckdb::BinderException("The tables of the source \"%s\" have no rowid",
                                  bound.source.name);
  }
  auto scanning = make_uniq<Scanning>();
  scanning->remote = whole_table(bound, input.column_indexes);
  return scanning;
}

// A table function can't step aside while it waits, so it must not hold a connection between calls.
void scan(ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  auto& scanning = input.global_state->Cast<Scanning>();
  if (!scanning.rows) {
    auto& rows = scanning.rows.emplace(context, scanning.remote->types());
    const RemoteQuery query = scanning.remote->query();
    const auto claim = SourceTransactions::of(context).claim(query.source);
    read_remote(context, query, interruption_of(context), [&](auto part) { rows.Append(*part); });
    rows.InitializeScan(scanning.position);
  }
  scanning.rows->Scan(scanning.position, chunk);
}

duckdb::unique_ptr<duckdb::BaseStatistics> statistics(ClientContext&, const FunctionData* bound,
                                                      duckdb::column_t column) {
  const auto& columns = bound->Cast<BoundTable>().table->columns;
  if (column >= columns.size() || columns[column].distinct < 1) return nullptr;
  auto known = duckdb::BaseStatistics::CreateUnknown(columns[column].type);
  known.SetDistinctCount(static_cast<idx_t>(columns[column].distinct));
  return known.ToUnique();
}

void serialize(duckdb::Serializer& out, const optional_ptr<FunctionData> data,
               const duckdb::TableFunction&) {
  const auto& bound = data->Cast<BoundTable>();
  out.WriteProperty(
      100, "name",
      duckdb::vector<std::string>{bound.source.name, bound.table->schema, bound.table->name});
}

duckdb::unique_ptr<FunctionData> deserialize(duckdb::Deserializer& in, duckdb::TableFunction&) {
  const auto name = in.ReadProperty<duckdb::vector<std::string>>(100, "name");
  auto& context = in.Get<ClientContext&>();
  duckdb::unique_ptr<FunctionData> bound;
  duckdb::Catalog::GetEntry<duckdb::TableCatalogEntry>(context, name[0], name[1], name[2])
      .GetScanFunction(context, bound);
  return bound;
}

bool may_read_unclaimed(const LogicalOperator& root) {
  return root.type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE || source_read_by(root) ||
         std::ranges::any_of(root.children,
                             [](const auto& child) { return may_read_unclaimed(*child); });
}

}  // namespace

duckdb::TableFunction source_scan() {
  duckdb::TableFunction function(kName, {}, scan, nullptr, start);
  function.projection_pushdown = true;
  function.statistics = statistics;
  function.serialize = serialize;
  function.deserialize = deserialize;
  function.bind = [](auto&, auto&, auto&, auto&) -> duckdb::unique_ptr<FunctionData> {
    throw duckdb::BinderException("%s is internal. Name the source's table instead", kName);
  };
  function.cardinality = [](ClientContext&, const FunctionData* bound) {
    return make_uniq<duckdb::NodeStatistics>(
        static_cast<idx_t>(std::max(1.0, bound->Cast<BoundTable>().table->rows)));
  };
  function.get_bind_info = [](const optional_ptr<FunctionData> bound) {
    return duckdb::BindInfo(bound->Cast<BoundTable>().entry);
  };
  function.get_virtual_columns = [](ClientContext&, optional_ptr<FunctionData> bound) {
    return bound->Cast<BoundTable>().entry.GetVirtualColumns();
  };
  return function;
}

const SourceTable* source_table_of(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = op.Cast<duckdb::LogicalGet>();
  return get.function.name == kName ? get.bind_data->Cast<BoundTable>().table.get() : nullptr;
}

const Attachment* source_read_by(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto* bound =
      dynamic_cast<const BoundToSource*>(op.Cast<duckdb::LogicalGet>().bind_data.get());
  return bound ? &bound->source : nullptr;
}

bool reads_sources(const LogicalOperator& root) {
  return source_table_of(root) || std::ranges::any_of(root.children, [](const auto& child) {
           return reads_sources(*child);
         });
}

ScanVerdicts examine_sources(ClientContext& context, LogicalOperator& root) {
  ScanVerdicts verdicts;
  for (const auto& child : root.children) verdicts.merge(examine_sources(context, *child));
  if (!source_table_of(root)) return verdicts;
  const auto& get = root.Cast<duckdb::LogicalGet>();
  if (has_row_id(get.GetColumnIds())) return verdicts;
  const auto& bound = get.bind_data->Cast<BoundTable>();
  SourceTransactions::of(context).expect(bound.source);
  verdicts[&root] = {
      .table = [&](const std::set<idx_t>&) { return whole_table(bound, get.GetColumnIds()); },
      .bytes = splittable_bytes(*bound.table),
      .head_reason = why_on_the_head(bound.table.get())};
  return verdicts;
}

void end_sources_early(ClientContext& context, const LogicalOperator& root) {
  if (context.transaction.IsAutoCommit() && !may_read_unclaimed(root))
    SourceTransactions::of(context).end_with_the_claims();
}

}  // namespace scoter
