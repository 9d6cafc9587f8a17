// Rows through Arrow's C stream interface.
#include <cerrno>
#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>

#include "execution/arrow/arrow_values.hpp"
#include "session/frames/frame_query.hpp"

namespace scoter {
namespace {

// Few enough that the first rows come soon, and enough that a batch's fixed cost doesn't show.
constexpr idx_t kBatchRows = DEFAULT_ROW_GROUP_SIZE;

// Leaves `batch` released after the last. Takes whole chunks, because DuckDB writes past its buffer
// when it appends a part of a UNION.
void next_batch(duckdb::QueryResult& result, duckdb::ClientProperties properties,
                ArrowArray& batch) {
  batch.release = nullptr;
  const auto extension_types =
      duckdb::ArrowTypeExtensionData::GetExtensionTypes(*properties.client_context, result.types);
  duckdb::ArrowAppender rows(result.types, STANDARD_VECTOR_SIZE, properties, extension_types);
  while (rows.RowCount() < kBatchRows) {
    const bool is_over = result.type == duckdb::QueryResultType::STREAM_RESULT &&
                         !result.Cast<duckdb::StreamQueryResult>().IsOpen();
    const auto chunk = is_over ? nullptr : result.Fetch();
    if (result.HasError()) result.ThrowError();
    if (!chunk || chunk->size() == 0) break;
    require_arrow_keeps(*chunk, result.names, properties);
    rows.Append(*chunk, 0, chunk->size(), chunk->size());
  }
  if (rows.RowCount() > 0) batch = rows.Finalize();
}

class Batches {
 public:
  virtual ~Batches() = default;

  virtual void describe(ArrowSchema& schema) = 0;
  virtual void fetch(ArrowArray& batch) = 0;

  std::string error;
};

template <class Out, void (Batches::*Method)(Out&)>
int call(ArrowArrayStream* stream, Out* out) {
  auto& self = *static_cast<Batches*>(stream->private_data);
  try {
    if (self.error.empty()) (self.*Method)(*out);
  } catch (const std::exception& exception) {
    self.error = duckdb::ErrorData(exception).Message();
  }
  return self.error.empty() ? 0 : EIO;
}

ArrowArrayStream stream_of(std::unique_ptr<Batches> batches) {
  return {.get_schema = call<ArrowSchema, &Batches::describe>,
          .get_next = call<ArrowArray, &Batches::fetch>,
          .get_last_error =
              [](ArrowArrayStream* stream) {
                return static_cast<Batches*>(stream->private_data)->error.c_str();
              },
          .release =
              [](ArrowArrayStream* stream) {
                const std::unique_ptr<Batches> owner(static_cast<Batches*>(stream->private_data));
                stream->release = nullptr;
              },
          .private_data = batches.release()};
}

class OfResult final : public Batches {
 public:
  explicit OfResult(Result rows) : rows_(std::move(rows)) {}

  void describe(ArrowSchema& schema) override {
    describe_for_arrow(rows_->types, rows_->names, rows_->client_properties, schema);
  }
  void fetch(ArrowArray& batch) override { next_batch(*rows_, rows_->client_properties, batch); }

 private:
  Result rows_;
};

class OfFrame final : public Batches {
 public:
  OfFrame(DataFrame frame, std::shared_ptr<const DataFrame::Query> query, const Control& control)
      : frame_(std::move(frame)),
        query_(std::move(query)),
        control_(control),
        connection_(query_->session()->open_sibling()),
        at_(*connection_.context, query_->snapshot()),
        controlled_(control, connection_) {}
  OfFrame(const OfFrame&) = delete;
  OfFrame& operator=(const OfFrame&) = delete;
  // A query that is still running must end before its transaction does.
  // NOLINTNEXTLINE(bugprone-exception-escape): DuckDB keeps the errors of a query that it ends
  ~OfFrame() override { connection_.context->CancelTransaction(); }

  void describe(ArrowSchema& schema) override {
    const Texts names = query_->columns();
    describe_for_arrow(frame_.types(), {names.begin(), names.end()},
                       connection_.context->GetClientProperties(), schema);
  }

  // The session's own connection can't wait for a reader, so there all rows come at once.
  void fetch(ArrowArray& batch) override {
    if (!result_ && query_->takes_turns()) result_ = frame_.collect(control_);
    if (!result_)
      result_ =
          query_->run(connection_, controlled_, duckdb::QueryResultOutputType::ALLOW_STREAMING);
    next_batch(*result_, connection_.context->GetClientProperties(), batch);
    if (!batch.release) at_.commit();
  }

 private:
  DataFrame frame_;
  std::shared_ptr<const DataFrame::Query> query_;
  Control control_;
  duckdb::Connection connection_;
  RestoredConnection at_;
  Controlled controlled_;
  duckdb::unique_ptr<duckdb::QueryResult> result_;
};

}  // namespace

ArrowArrayStream to_arrow(Result rows) {
  return stream_of(std::make_unique<OfResult>(std::move(rows)));
}

ArrowArrayStream DataFrame::to_arrow(const Control& control) const {
  query_->relation();
  return stream_of(std::make_unique<OfFrame>(*this, query_, control));
}

}  // namespace scoter
