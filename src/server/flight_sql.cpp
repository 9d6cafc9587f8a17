#include "server/flight_sql.hpp"

#include <condition_variable>

#include "base/clock.hpp"
#include "server/catalog.hpp"
#include "server/errors.hpp"
#include "server/gate.hpp"
#include "server/ingestion.hpp"
#include "server/sql_info.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;
namespace sql = arrow::flight::sql;
using Call = flight::ServerCallContext;
using Descriptor = flight::FlightDescriptor;
using Info = arrow::Result<std::unique_ptr<flight::FlightInfo>>;
using SchemaAnswer = arrow::Result<std::unique_ptr<flight::SchemaResult>>;

// gRPC only answers whether a caller has hung up, and tells nobody when it does.
std::jthread cancel_with(const Call& call, Control control) {
  return std::jthread([&call, control = std::move(control)](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kCheck{50};
    while (next_beat(stop, kCheck)) {
      if (call.is_cancelled()) control.cancel();
    }
  });
}

class WatchedStream final : public flight::RecordBatchStream {
 public:
  WatchedStream(const Call& call, const ClientSession::Rows& rows,
                std::shared_ptr<ClientSession> session)
      : RecordBatchStream(rows.reader),
        session_(std::move(session)),
        watch_(cancel_with(call, rows.control)) {}

 private:
  std::shared_ptr<ClientSession> session_;  // which isn't idle meanwhile
  std::jthread watch_;
};

template <class Step>
auto guarded(const Step& step) -> arrow::Result<decltype(step())> {
  try {
    return step();
  } catch (const std::exception& exception) {
    return status_of(exception);
  }
}

class FlightSql final : public sql::FlightSqlServerBase {
 public:
  FlightSql(duckdb::DuckDB& database, Sessions& sessions, Activity& activity, Stalls& stalls)
      : database_(database), sessions_(sessions), activity_(activity), stalls_(stalls) {
    register_sql_info(*this, /*is_for_jdbc=*/false);
    register_sql_info(jdbc_info_, /*is_for_jdbc=*/true);
  }

  arrow::Result<std::unique_ptr<flight::FlightDataStream>> DoGetSqlInfo(
      const Call& call, const sql::GetSqlInfo& command) override {
    return session_of(call).client().driver().is_jdbc()
               ? jdbc_info_.DoGetSqlInfo(call, command)
               : FlightSqlServerBase::DoGetSqlInfo(call, command);
  }

  Info GetFlightInfoStatement(const Call& call, const sql::StatementQuery& command,
                              const Descriptor& descriptor) override {
    return guarded([&] {
      return query(call, *session_for(call, command.transaction_id),
                   {command.query, command.transaction_id}, descriptor);
    });
  }

  SchemaAnswer GetSchemaStatement(const Call& call, const sql::StatementQuery& command,
                                  const Descriptor&) override {
    return guarded([&] {
      return schema_of(call, *session_for(call, command.transaction_id),
                       {command.query, command.transaction_id});
    });
  }

  arrow::Result<sql::ActionBeginTransactionResult> BeginTransaction(
      const Call& call, const sql::ActionBeginTransactionRequest&) override {
    return guarded([&] { return sql::ActionBeginTransactionResult{session_of(call).begin()}; });
  }

  arrow::Status EndTransaction(const Call& call,
                               const sql::ActionEndTransactionRequest& request) override {
    return guarded([&] {
             const auto session = owner_of(call, request.transaction_id);
             const auto own = activity_.begin_unlisted();
             own->watch([&] {
               session->client().end(request.transaction_id,
                                     request.action == sql::ActionEndTransactionRequest::kCommit,
                                     *own);
             });
             return true;
           })
        .status();
  }

  arrow::Result<std::unique_ptr<flight::FlightDataStream>> DoGetStatement(
      const Call& call, const sql::StatementQueryTicket& ticket) override {
    return guarded([&]() -> std::unique_ptr<flight::FlightDataStream> {
      const auto session = owner_of(call, ticket.statement_handle);
      return std::make_unique<WatchedStream>(call, session->take(ticket.statement_handle), session);
    });
  }

  arrow::Result<int64_t> DoPutCommandStatementUpdate(const Call& call,
                                                     const sql::StatementUpdate& command) override {
    return guarded([&] {
      return update(call, *session_for(call, command.transaction_id),
                    {command.query, command.transaction_id});
    });
  }

  arrow::Result<int64_t> DoPutCommandStatementIngest(const Call& call,
                                                     const sql::StatementIngest& command,
                                                     flight::FlightMessageReader* upload) override {
    return guarded([&] {
      return ingest(call, *session_for(call, command.transaction_id.value_or("")),
                    {command, database_}, *upload);
    });
  }

  arrow::Result<sql::ActionCreatePreparedStatementResult> CreatePreparedStatement(
      const Call& call, const sql::ActionCreatePreparedStatementRequest& request) override {
    return guarded([&] {
      const auto session = session_for(call, request.transaction_id);
      const Command command{request.query, request.transaction_id};
      const auto [columns, parameters] = describe(call, *session, command);
      return sql::ActionCreatePreparedStatementResult{columns, parameters,
                                                      session->prepare(command)};
    });
  }

  arrow::Status ClosePreparedStatement(
      const Call& call, const sql::ActionClosePreparedStatementRequest& request) override {
    const auto& handle = request.prepared_statement_handle;
    return guarded([&] {
             owner_of(call, handle)->unprepare(handle);
             return true;
           })
        .status();
  }

  arrow::Status DoPutPreparedStatementQuery(const Call& call,
                                            const sql::PreparedStatementQuery& command,
                                            flight::FlightMessageReader* upload,
                                            flight::FlightMetadataWriter*) override {
    const auto& handle = command.prepared_statement_handle;
    return guarded([&] {
             owner_of(call, handle)->bind(handle, Parameters::read(*upload, database_));
             return true;
           })
        .status();
  }

  Info GetFlightInfoPreparedStatement(const Call& call, const sql::PreparedStatementQuery& command,
                                      const Descriptor& descriptor) override {
    return guarded([&] {
      const auto session = owner_of(call, command.prepared_statement_handle);
      return query(call, *session, session->prepared(command.prepared_statement_handle),
                   descriptor);
    });
  }

  SchemaAnswer GetSchemaPreparedStatement(const Call& call,
                                          const sql::PreparedStatementQuery& command,
                                          const Descriptor&) override {
    return guarded([&] {
      const auto session = owner_of(call, command.prepared_statement_handle);
      return schema_of(call, *session, session->prepared(command.prepared_statement_handle));
    });
  }

  arrow::Result<int64_t> DoPutPreparedStatementUpdate(
      const Call& call, const sql::PreparedStatementUpdate& command,
      flight::FlightMessageReader* upload) override {
    return guarded([&] {
      const auto session = owner_of(call, command.prepared_statement_handle);
      Command prepared = session->prepared(command.prepared_statement_handle);
      prepared.parameters = std::make_shared<Parameters>(Parameters::read(*upload, database_));
      return update(call, *session, prepared);
    });
  }

  Info GetFlightInfoCatalogs(const Call& call, const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::catalogs);
  }
  Info GetFlightInfoSchemas(const Call& call, const sql::GetDbSchemas& command,
                            const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::schemas, command);
  }
  Info GetFlightInfoTables(const Call& call, const sql::GetTables& command,
                           const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::tables, command);
  }
  Info GetFlightInfoTableTypes(const Call& call, const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::table_types);
  }
  Info GetFlightInfoPrimaryKeys(const Call& call, const sql::GetPrimaryKeys& command,
                                const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::primary_keys, command.table_ref);
  }
  Info GetFlightInfoImportedKeys(const Call& call, const sql::GetImportedKeys& command,
                                 const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::foreign_keys, command.table_ref, std::nullopt);
  }
  Info GetFlightInfoExportedKeys(const Call& call, const sql::GetExportedKeys& command,
                                 const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::foreign_keys, std::nullopt, command.table_ref);
  }
  Info GetFlightInfoCrossReference(const Call& call, const sql::GetCrossReference& command,
                                   const Descriptor& descriptor) override {
    return list(call, descriptor, &CatalogQuestions::foreign_keys, command.fk_table_ref,
                command.pk_table_ref);
  }

  arrow::Result<flight::CancelFlightInfoResult> CancelFlightInfo(
      const Call& call, const flight::CancelFlightInfoRequest& request) override {
    return guarded([&] {
      flight::CancelFlightInfoResult result(flight::CancelStatus::kNotCancellable);
      for (const auto& endpoint : request.info->endpoints()) {
        const auto handle =
            take(sql::StatementQueryTicket::Deserialize(endpoint.ticket.ticket)).statement_handle;
        if (owner_of(call, handle)->cancel(handle))
          result.status = flight::CancelStatus::kCancelled;
      }
      return result;
    });
  }

  arrow::Result<flight::CloseSessionResult> CloseSession(
      const Call& call, const flight::CloseSessionRequest&) override {
    sessions_.close(session_of(call).id());
    return flight::CloseSessionResult{flight::CloseSessionStatus::kClosed};
  }

 private:
  std::shared_ptr<ClientSession> owner_of(const Call& call, const std::string& handle) {
    return sessions_.owner_of(*user_of(call), handle);
  }

  // A transaction's id leads to its session, also for a client that sends none back.
  std::shared_ptr<ClientSession> session_for(const Call& call, const std::string& transaction) {
    return owner_of(call, transaction.empty() ? session_of(call).id() : transaction);
  }

  template <class Step>
  auto run(const Call& call, ClientSession& session, const std::string& sql, const Step& step) {
    const auto transaction = session.client().transaction();
    const auto own =
        activity_.begin(user_of(call), sql, transaction.has_written || transaction.holds_source);
    const std::jthread watch = cancel_with(call, own->control);
    own->await_turn();
    return own->watch([&] { return step(own); });
  }

  Shape describe(const Call& call, ClientSession& session, const Command& command) {
    if (Client::runs_to_describe(command.sql)) {
      return run(call, session, command.sql, [&](const std::shared_ptr<Activity::Run>& own) {
        return session.client().describe(command, *own);
      });
    }
    const auto own = activity_.begin_unlisted();
    const std::jthread watch = cancel_with(call, own->control);
    try {
      return own->watch([&] { return session.client().describe(command, *own); });
    } catch (const std::exception&) {
      activity_.begin(user_of(call), command.sql, false)->error = own->error;  // lists it as failed
      throw;
    }
  }

  std::unique_ptr<flight::SchemaResult> schema_of(const Call& call, ClientSession& session,
                                                  const Command& command) {
    const auto columns = describe(call, session, command).columns;
    if (!columns)
      throw duckdb::InvalidInputException(
          "The columns of this SQL show only as it runs, or once its parameters are bound");
    return take(flight::SchemaResult::Make(*columns));
  }

  static std::unique_ptr<flight::FlightInfo> offer(ClientSession& session, ClientSession::Rows rows,
                                                   const Descriptor& descriptor) {
    const auto schema = rows.reader->schema();
    const flight::Ticket ticket(
        take(sql::CreateStatementQueryTicket(session.offer(std::move(rows)))));
    return std::make_unique<flight::FlightInfo>(take(flight::FlightInfo::Make(
        *schema, descriptor, {{ticket, {}, std::nullopt, ""}}, -1, -1, /*ordered=*/true)));
  }

  std::unique_ptr<flight::FlightInfo> query(const Call& call, ClientSession& session,
                                            const Command& command, const Descriptor& descriptor) {
    return run(call, session, command.sql, [&](const std::shared_ptr<Activity::Run>& own) {
      auto rows = session.client().query(command, own);
      if (call.is_cancelled()) throw duckdb::InterruptException();
      stalls_.watch(rows);
      return offer(session, {std::move(rows), own->control}, descriptor);
    });
  }

  int64_t update(const Call& call, ClientSession& session, const Command& command) {
    return run(call, session, command.sql, [&](const std::shared_ptr<Activity::Run>& own) {
      return session.client().update(command, *own);
    });
  }

  int64_t ingest(const Call& call, ClientSession& session, Ingestion ingestion,
                 flight::FlightMessageReader& upload) {
    return run(call, session, ingestion.describe(), [&](const std::shared_ptr<Activity::Run>& own) {
      activity_.note_upload(*own);
      ingestion.receive(upload, *own, stalls_.longest());
      // An upload that breaks off looks like one that has ended.
      if (call.is_cancelled()) throw duckdb::InterruptException();
      return ingestion.store(session.client(), *own);
    });
  }

  template <class Question, class... Details>
  Info list(const Call& call, const Descriptor& descriptor, Question question,
            const Details&... details) {
    return guarded([&] {
      return run(
          call, session_of(call), "-- a driver's question about the catalog",
          [&](const std::shared_ptr<Activity::Run>& own) {
            ClientSession& session = session_of(call);
            const auto batch = (CatalogQuestions(session.client(), *own).*question)(details...);
            return offer(session, {take(arrow::RecordBatchReader::Make({batch}))}, descriptor);
          });
    });
  }

  duckdb::DuckDB& database_;
  Sessions& sessions_;
  Activity& activity_;
  Stalls& stalls_;
  FlightSqlServerBase jdbc_info_;
};

}  // namespace

std::unique_ptr<flight::FlightServerBase> make_flight_sql(duckdb::DuckDB& database,
                                                          Sessions& sessions, Activity& activity,
                                                          Stalls& stalls) {
  return std::make_unique<FlightSql>(database, sessions, activity, stalls);
}

}  // namespace scoter
