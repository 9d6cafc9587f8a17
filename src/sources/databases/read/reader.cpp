#include "sources/databases/read/reader.hpp"

#include <duckdb/parser/statement/logical_plan_statement.hpp>

#include "base/connection.hpp"
#include "base/warning.hpp"
#include "execution/lower/lower.hpp"
#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/read/remote_log.hpp"

namespace scoter {
namespace {

std::unique_ptr<DataChunk> empty_chunk(ClientContext& context, const Types& types) {
  auto chunk = std::make_unique<DataChunk>();
  chunk->Initialize(context, types);
  return chunk;
}

void read_statement(ClientContext& context, SourceConnection& source, const RemoteQuery& query,
                    const Deliver& deliver) {
  auto sent = query.columns;
  for (const size_t column : query.sent_as_text) sent[column].type = LogicalTypeId::VARCHAR;
  const Types types = types_of(sent);
  if (auto* own = dynamic_cast<SnapshotConnection*>(&source)) own->check(query.sql, query.tables);
  source.start(query.sql, sent);
  while (true) {
    auto chunk = empty_chunk(context, types);
    source.fetch(*chunk);
    if (chunk->size() == 0) return;
    if (!query.sent_as_text.empty()) {
      const auto texts = std::exchange(chunk, empty_chunk(context, query.types()));
      for (size_t i = 0; i < sent.size(); ++i)
        parse_texts(query.columns[i], texts->data[i], chunk->data[i], texts->size());
      chunk->SetCardinality(*texts);
    }
    deliver(std::move(chunk));
  }
}

// A query of its own, because the one that wanted the rows is already running.
void read_simpler(ClientContext& context, const RemoteQuery& query,
                  const std::function<bool()>& is_cancelled, const Deliver& deliver) {
  duckdb::Connection connection(*context.db);
  ClientContext& own = *connection.context;
  own.config.user_settings = context.config.user_settings;
  RemoteLog::of(own)->pass_on_to(RemoteLog::of(context));
  SourceTransactions::of(own).borrow(SourceTransactions::of(context));
  own.transaction.SetAutoCommit(false);
  const auto binder = duckdb::Binder::CreateBinder(own);
  const Registry none;
  Lowering lowering{*binder, none, std::make_shared<Meter>()};
  duckdb::QueryParameters spilling;
  spilling.memory_type = duckdb::QueryResultMemoryType::BUFFER_MANAGED;
  const auto pending = connection.PendingQuery(
      make_uniq<duckdb::LogicalPlanStatement>(as_optimized(lower(query.simpler(), lowering))),
      spilling);
  while (!pending->HasError()) {
    if (is_cancelled()) {
      stop_query(own);
      throw duckdb::InterruptException();
    }
    const auto progress = pending->ExecuteTask();
    if (duckdb::PendingQueryResult::IsResultReady(progress)) break;
    if (progress != duckdb::PendingExecutionResult::RESULT_NOT_READY) pending->WaitForTask();
  }
  if (pending->HasError()) pending->ThrowError();
  const auto result = pending->Execute();
  if (result->HasError()) result->ThrowError();
  for (const auto& rows : result->Cast<duckdb::MaterializedQueryResult>().Collection().Chunks()) {
    auto chunk = empty_chunk(context, query.types());
    chunk->Append(rows);
    deliver(std::move(chunk));
  }
}

}  // namespace

void read_remote(ClientContext& context, const RemoteQuery& query,
                 const std::function<bool()>& is_cancelled, const Deliver& deliver) {
  uint64_t rows = 0;
  const auto record = [&] { RemoteLog::of(context)->add({query.source.name, query.sql, rows}); };
  try {
    const auto transaction = SourceTransactions::of(context).begin(query.source, is_cancelled);
    transaction->run(is_cancelled, [&](SourceConnection& source) {
      read_statement(context, source, query, [&](std::unique_ptr<DataChunk> chunk) {
        rows += chunk->size();
        deliver(std::move(chunk));
      });
    });
  } catch (const Rejection& rejection) {
    if (rows > 0 || !query.simpler) throw duckdb::IOException(rejection.what());
    log_warning(context, std::format("{}. Trying a simpler statement than: {}", rejection.what(),
                                     query.sql));
    read_simpler(context, query, is_cancelled, deliver);
    return;
  } catch (const std::exception&) {
    if (rows > 0) record();
    throw;
  }
  record();
}

}  // namespace scoter
