// Statements in PostgreSQL's own SQL. Their values come as text, which any type has.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

LogicalType type_of_field(const PGresult* result, int field) {
  using enum LogicalTypeId;
  constexpr Oid kNumeric = 1700;
  constexpr int kScaleOfQuotients = 20;
  static const std::map<Oid, LogicalTypeId> types{
      {16, BOOLEAN}, {17, BLOB},      {20, BIGINT},      {21, SMALLINT},       {23, INTEGER},
      {26, BIGINT},  {700, FLOAT},    {701, DOUBLE},     {1082, DATE},         {1083, TIME},
      {2950, UUID},  {1266, TIME_TZ}, {1114, TIMESTAMP}, {1184, TIMESTAMP_TZ}, {1186, INTERVAL}};
  const Oid type = PQftype(result, field);
  if (type != kNumeric) return types.contains(type) ? types.at(type) : VARCHAR;
  return postgres_column(
             {.type = "numeric", .modifier = PQfmod(result, field), .scale = kScaleOfQuotients}, {})
      .type;
}

void take_field_texts(const PGresult* result, int field, const Sql& column, Vector& values) {
  const bool is_bytes = column.type.id() == LogicalTypeId::BLOB;
  const auto rows = static_cast<idx_t>(PQntuples(result));
  Vector texts(is_bytes ? LogicalTypeId::BLOB : LogicalTypeId::VARCHAR);
  for (idx_t row = 0; row < rows; ++row) {
    const char* text = PQgetvalue(result, static_cast<int>(row), field);
    if (PQgetisnull(result, static_cast<int>(row), field) != 0) {
      duckdb::FlatVector::SetNull(texts, row, true);
    } else if (is_bytes) {
      size_t size = 0;
      const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
          PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
      store_text(column, texts, row, {reinterpret_cast<const char*>(bytes.get()), size});
    } else {
      store_text(column, texts, row, within_scale(column, text));
    }
  }
  parse_texts(column, texts, values, rows);
}

}  // namespace

std::vector<Sql> PostgresConnection::describe(const std::string& statement,
                                              const std::string& /*word*/) {
  // Outside a transaction, a pooler may send the two calls to different servers.
  const bool is_idle = PQtransactionStatus(connection_.get()) == PQTRANS_IDLE;
  if (is_idle) ask("BEGIN READ ONLY");
  require(Result(PQprepare(connection_.get(), "", statement.c_str(), 0, nullptr), PQclear).get(),
          PGRES_COMMAND_OK);
  const Result result(PQdescribePrepared(connection_.get(), ""), PQclear);
  require(result.get(), PGRES_COMMAND_OK);
  if (is_idle) end();
  std::vector<Sql> columns;
  columns.reserve(static_cast<size_t>(PQnfields(result.get())));
  for (int i = 0; i < PQnfields(result.get()); ++i)
    columns.push_back({PQfname(result.get(), i), type_of_field(result.get(), i)});
  return columns;
}

uint64_t PostgresConnection::pass(const std::string& statement, const std::vector<Sql>& columns,
                                  const TakeRows& take) {
  PGconn* server = connection_.get();
  if (PQsendQueryParams(server, statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 0)
    require(nullptr, PGRES_COMMAND_OK);
  PQsetChunkedRowsMode(server, STANDARD_VECTOR_SIZE);
  uint64_t changed = 0;
  while (const Result result{PQgetResult(server), PQclear}) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
      is_copying_ = status == PGRES_COPY_OUT;
      if (!is_copying_) PQputCopyEnd(server, "there are no rows");
      throw Rejection("a COPY with STDIN or STDOUT can't be passed through");
    }
    if (status != PGRES_TUPLES_CHUNK && status != PGRES_TUPLES_OK) require_done(result.get());
    changed = std::strtoull(PQcmdTuples(result.get()), nullptr, 10);
    if (PQntuples(result.get()) == 0 || columns.empty()) continue;
    if (std::cmp_not_equal(PQnfields(result.get()), columns.size())) refuse_other_columns();
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types_of(columns));
    for (size_t i = 0; i < columns.size(); ++i)
      take_field_texts(result.get(), static_cast<int>(i), columns[i], chunk.data[i]);
    chunk.SetCardinality(static_cast<idx_t>(PQntuples(result.get())));
    take(chunk);
  }
  return changed;
}

}  // namespace scoter
