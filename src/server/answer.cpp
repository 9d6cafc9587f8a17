#include "server/answer.hpp"

#include <arrow/c/bridge.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/database_manager.hpp>

#include "base/connection.hpp"
#include "execution/arrow/arrow_values.hpp"
#include "server/errors.hpp"
#include "session/connection_state.hpp"

namespace scoter {
namespace {

// Below the 4 MB past which gRPC's clients refuse a message, unless they are told otherwise.
constexpr int64_t kMostBatchBytes = 3 << 20U;
// What a query may run ahead of a client that has stalled. It counts as memory, and spills.
constexpr size_t kMostKeptBytes = size_t{256} << 20U;

bool reads_source(ClientContext& context, const duckdb::StatementProperties& properties) {
  return std::ranges::any_of(std::views::keys(properties.read_databases), [&](const auto& name) {
    const auto database = duckdb::DatabaseManager::Get(context).GetDatabase(name);
    return database && !database->GetCatalog().IsDuckCatalog();
  });
}

void convert(DataChunk& chunk, const Types& types) {
  if (chunk.GetTypes() == types) return;
  DataChunk converted;
  converted.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  for (size_t i = 0; i < types.size(); ++i)
    duckdb::VectorOperations::DefaultCast(chunk.data[i], converted.data[i], chunk.size());
  converted.SetCardinality(chunk);
  chunk.Move(converted);
}

}  // namespace

Answer::Answer(std::shared_ptr<Activity::Run> run, Driver driver, ClientContext& context,
               duckdb::unique_ptr<duckdb::QueryResult> result)
    : run_(std::move(run)),
      context_(context.shared_from_this()),
      properties_(context.GetClientProperties()),
      result_(std::move(result)),
      types_(driver.columns(result_->types)),
      schema_(arrow_schema(context, types_, result_->names)),
      counts_rows_(!changed_rows(result_->Cast<duckdb::MaterializedQueryResult>())) {}

Answer::Answer(std::shared_ptr<Activity::Run> run, Driver driver, duckdb::Connection connection,
               duckdb::unique_ptr<duckdb::SQLStatement> query, Arguments arguments)
    : run_(std::move(run)),
      context_(connection.context),
      properties_(context_->GetClientProperties()),
      connection_(std::move(connection)),
      controlled_(std::in_place, control_, *connection_),
      pending_(controlled_->plan(std::move(query), std::move(arguments), /*how=*/true)) {
  try {
    types_ = driver.columns(pending_->types);
    schema_ = arrow_schema(*context_, types_, pending_->names);
    reads_source_ = reads_source(*context_, pending_->properties);
    run_->query = ConnectionState::of(*context_).query_id();
    is_distributed_ = !run_->query.empty();
  } catch (const std::exception&) {
    close();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): DuckDB keeps the errors of a query that it ends
Answer::~Answer() {
  if (run_ && !run_->error && connection_ && !has_ended_)
    run_->error.emplace(duckdb::ExceptionType::INTERRUPT,
                        "The client has left before the last row");
  if (connection_) control_.cancel();
  runner_ = {};
  close();
}

void Answer::close() {
  has_ended_ = true;
  if (connection_) stop_query(*context_);
}

arrow::Status Answer::ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) {
  try {
    // Either ends the running ahead.
    if (const auto run = watched_.lock())
      connection_ && !has_ended_ ? run->await_turn() : run->turn(false);
    const std::scoped_lock lock(mutex_);
    if (!run_) std::rethrow_exception(error_);
    *batch = run_->watch([&] { return next(); });
    return arrow::Status::OK();
  } catch (const std::exception& exception) {
    return status_of(exception);
  }
}

Activity::Clock::duration Answer::stall() const {
  const auto run = watched_.lock();
  return run ? run->stall() : Activity::Clock::duration();
}

bool Answer::run_ahead() {
  if (is_running_ahead_ || has_ended_) return true;
  if (kept_bytes_ >= kMostKeptBytes) return false;
  is_running_ahead_ = true;
  runner_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested() && stall() >= Activity::kStall && keep_a_chunk()) {
    }
    is_running_ahead_ = false;
  });
  return true;
}

bool Answer::keep_a_chunk() {
  const std::scoped_lock lock(mutex_);
  try {
    const auto chunk = fetch();
    if (!chunk) return false;
    if (kept_.empty() || kept_.back().position) {
      kept_.push_back({std::make_unique<duckdb::ColumnDataCollection>(
          duckdb::BufferManager::GetBufferManager(*context_->db), chunk->GetTypes())});
    }
    auto& rows = *kept_.back().rows;
    const size_t before = rows.SizeInBytes();
    rows.Append(*chunk);
    kept_bytes_ += rows.SizeInBytes() - before;
    return kept_bytes_ < kMostKeptBytes;
  } catch (const std::exception&) {
    error_ = std::current_exception();
    close();
    return false;
  }
}

void Answer::abandon(const std::string& reason) {
  if (is_running_ahead_) control_.cancel();
  const std::unique_lock lock(mutex_, Activity::kStall);
  if (!lock || stall() < Activity::kStall) return;  // the client is back
  close();
  error_ = std::make_exception_ptr(duckdb::IOException("These rows are gone: " + reason));
  run_->error.emplace(duckdb::ExceptionType::INTERRUPT, reason);
  kept_.clear();
  batches_.clear();
  result_.reset();
  run_.reset();
}

// Null after the last.
duckdb::unique_ptr<DataChunk> Answer::fetch() {
  if (has_ended_) return nullptr;
  if (!result_) {
    ConnectionState::of(*context_).start_tasks();
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it lasts as long as `pending_`
    result_ = controlled_->finish(*pending_);
  }
  auto chunk = result_->Fetch();
  if (result_->HasError()) result_->ThrowError();
  has_ended_ = !chunk || chunk->size() == 0;
  return has_ended_ ? nullptr : std::move(chunk);
}

duckdb::unique_ptr<DataChunk> Answer::next_chunk() {
  for (; !kept_.empty(); kept_.pop_front()) {
    auto& [rows, position] = kept_.front();
    if (!position) rows->InitializeScan(position.emplace());
    auto chunk = make_uniq<DataChunk>();
    rows->InitializeScanChunk(*chunk);
    if (rows->Scan(*position, *chunk)) return chunk;
    kept_bytes_ -= std::min<size_t>(kept_bytes_, rows->SizeInBytes());
  }
  if (error_) std::rethrow_exception(error_);
  return fetch();
}

std::shared_ptr<arrow::RecordBatch> Answer::next() {
  if (batches_.empty()) {
    const auto chunk = next_chunk();
    if (!chunk) return nullptr;
    if (counts_rows_) run_->add_rows(chunk->size());
    convert(*chunk, types_);
    const auto names = schema_->field_names();
    require_arrow_keeps(*chunk, {names.begin(), names.end()}, properties_);
    ArrowArray array{};
    duckdb::ArrowConverter::ToArrowArray(
        *chunk, &array, properties_,
        duckdb::ArrowTypeExtensionData::GetExtensionTypes(*context_, types_));
    add(take(arrow::ImportRecordBatch(&array, schema_)));
  }
  auto batch = std::move(batches_.front());
  batches_.pop_front();
  return batch;
}

void Answer::add(const std::shared_ptr<arrow::RecordBatch>& batch) {
  const int64_t half = batch->num_rows() / 2;
  if (half == 0 || arrow::util::ReferencedBufferSize(*batch).ValueOr(0) <= kMostBatchBytes) {
    batches_.push_back(batch);
    return;
  }
  add(batch->Slice(0, half));
  add(batch->Slice(half));
}

}  // namespace scoter
