#include "server/ingestion.hpp"

#include <arrow/c/bridge.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/star_expression.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/column_data_ref.hpp>

#include "base/clock.hpp"
#include "server/appended_values.hpp"
#include "server/errors.hpp"
#include "session/frames/arrow_input.hpp"
#include "session/frames/frame_tables.hpp"

namespace scoter {
namespace {

using IfAbsent = arrow::flight::sql::TableDefinitionOptionsTableNotExistOption;
using IfThere = arrow::flight::sql::TableDefinitionOptionsTableExistsOption;

// Each conversion is a query, so small batches wait for others.
constexpr int64_t kConvertedBytes = int64_t{8} << 20U;
constexpr size_t kConvertedBatches = 1000;

WriteOptions::Mode mode_for(IfThere choice) {
  using enum WriteOptions::Mode;
  if (choice == IfThere::kAppend) return append;
  return choice == IfThere::kReplace ? overwrite : error;
}

// DuckDB would rename them, and an append goes by name.
void require_names(const arrow::Schema& schema) {
  if (schema.num_fields() == 0) throw duckdb::InvalidInputException("An ingestion needs a column");
  duckdb::case_insensitive_set_t names{""};
  for (const auto& name : schema.field_names()) {
    if (names.insert(name).second) continue;
    throw duckdb::InvalidInputException(
        "Each ingested column needs a name of its own, and not \"%s\"", name);
  }
}

void refuse_periods(const arrow::Field& column) {
  if (!column.HasMetadata() ||
      column.metadata()->Get("ARROW:extension:name").ValueOr("") != "pandas.period")
    return;
  throw duckdb::InvalidInputException("The column \"%s\" has periods, which would become numbers",
                                      column.name());
}

// DuckDB would make integers of a column that has no type, and later rows rarely are.
duckdb::unique_ptr<duckdb::ParsedExpression> all_columns(const std::vector<std::string>& untyped) {
  auto all = make_uniq<duckdb::StarExpression>();
  for (const std::string& name : untyped)
    all->replace_list[name] = make_uniq<duckdb::ConstantExpression>(Value(LogicalTypeId::VARCHAR));
  return all;
}

// In SQL, a temporary table of that name would hide it.
void pass_over_temporary(ClientContext& context, duckdb::QualifiedName& table) {
  if (!table.catalog.empty() || !find_table(context, {TEMP_CATALOG, table.schema, table.name}))
    return;
  table.catalog = duckdb::DatabaseManager::GetDefaultDatabase(context);
  if (table.schema.empty())
    table.schema = duckdb::ClientData::Get(context).catalog_search_path->GetDefault().schema;
}

}  // namespace

Ingestion::Ingestion(const arrow::flight::sql::StatementIngest& command, duckdb::DuckDB& database)
    : command_(command), database_(database) {
  table_.catalog = command.catalog.value_or("");
  table_.schema = command.schema.value_or("");
  table_.name = command.table;
  if (table_.name.empty())
    throw duckdb::InvalidInputException("An ingestion needs the name of a table");
  if (!command.options.empty()) {
    throw duckdb::InvalidInputException("An ingestion takes no options, such as \"%s\"",
                                        command.options.begin()->first);
  }
  if (!command.temporary) return;
  if (!table_.catalog.empty() || !table_.schema.empty())
    throw duckdb::InvalidInputException("A temporary table has no catalog or schema");
  table_.catalog = TEMP_CATALOG;
  table_.schema = DEFAULT_SCHEMA;
}

std::string Ingestion::describe() const {
  return "-- an ingestion into " +
         duckdb::ParseInfo::QualifierToString(table_.catalog, table_.schema, table_.name);
}

void Ingestion::receive(arrow::flight::MetadataRecordBatchReader& upload, Activity::Run& run,
                        std::chrono::seconds patience) {
  // Nothing ends a wait for the client, but all else can end without it.
  const std::jthread watcher([&](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kLook{100};
    while (next_beat(stop, kLook)) {
      if (run.stall() > patience) run.control.cancel();
      if (!run.control.is_cancelled()) continue;
      const duckdb::ErrorData error{duckdb::InterruptException()};
      run.record->end(&error);
      const std::scoped_lock lock(mutex_);
      rows_ = nullptr;
    }
  });
  const auto from_client = [&](const auto& ask) {
    run.turn(true);
    auto answer = take(ask());
    run.await_turn();
    if (run.control.is_cancelled()) throw duckdb::InterruptException();
    return answer;
  };
  const auto schema = from_client([&] { return upload.GetSchema(); });
  require_names(*schema);
  for (const auto& column : schema->fields()) {
    refuse_periods(*column);
    if (column->type()->id() == arrow::Type::NA) untyped_.push_back(column->name());
  }
  arrow::RecordBatchVector batches;
  int64_t bytes = 0;
  while (true) {
    const auto [batch, note] = from_client([&] { return upload.Next(); });
    if (!batch && !note) break;
    if (!batch) continue;
    batches.push_back(checked_batch(batch));
    bytes += arrow::util::TotalBufferSize(*batch);
    if (bytes < kConvertedBytes && batches.size() < kConvertedBatches) continue;
    keep(std::exchange(batches, {}), schema, run.control);
    bytes = 0;
  }
  keep(batches, schema, run.control);
}

void Ingestion::keep(const arrow::RecordBatchVector& batches,
                     const std::shared_ptr<arrow::Schema>& schema, const Control& control) {
  ArrowArrayStream stream{};
  require(arrow::ExportRecordBatchReader(take(arrow::RecordBatchReader::Make(batches, schema)),
                                         &stream));
  duckdb::Connection connection(database_);
  const Result part =
      copy_rows(connection, stream, control, duckdb::QueryResultMemoryType::BUFFER_MANAGED);
  const std::scoped_lock lock(mutex_);
  if (!rows_) {
    names_ = part->names;
    rows_ = duckdb::make_shared_ptr<duckdb::ColumnDataCollection>(
        duckdb::BufferManager::GetBufferManager(*database_.instance), part->types);
  }
  for (auto& chunk : part->Collection().Chunks()) rows_->Append(chunk);
}

int64_t Ingestion::store(Client& client, Activity::Run& run) {
  if (run.control.is_cancelled()) throw duckdb::InterruptException();  // its rows may be gone
  const auto& [if_absent, if_there] = command_.table_definition_options;
  const auto make = [&](ClientContext& context) {
    pass_over_temporary(context, table_);
    const auto old = find_table(context, table_);
    if (if_absent != IfAbsent::kCreate && !old)
      throw duckdb::CatalogException("Table with name %s does not exist!", table_.name);
    if (old && if_there == IfThere::kAppend) require_whole_values(context, *rows_, names_, *old);
    auto all = make_uniq<duckdb::SelectNode>();
    all->select_list.push_back(all_columns(untyped_));
    all->from_table = make_uniq<duckdb::ColumnDataRef>(rows_, names_);
    all->from_table->alias = "ingested";
    return filling(context, table_, mode_for(if_there), std::move(all));
  };
  // ADBC names no transaction here, but expects its open one.
  return client.update(command_.transaction_id.value_or(client.transaction().id), make, run);
}

}  // namespace scoter
