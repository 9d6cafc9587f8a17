#include "execution/own_operator.hpp"
#include "execution/parts/parquet_footer.hpp"
#include "execution/parts/parts.hpp"

namespace scoter {
namespace {

struct Joined final : duckdb::GlobalSinkState {
  Joined() = default;
  Joined(const Joined&) = delete;
  Joined& operator=(const Joined&) = delete;
  // httpfs completes an upload as its handle goes, unless an exception is under way.
  ~Joined() override {
    if (!file) return;
    try {
      const auto abandoned = std::move(file);
      throw duckdb::InterruptException();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  duckdb::unique_ptr<duckdb::FileHandle> file;
  std::string unwritten;
  uint64_t written = 0;
  int64_t rows = 0;
  JoinedFooter footer;
};

class PhysicalJoinParts final : public duckdb::PhysicalOperator {
 public:
  PhysicalJoinParts(duckdb::PhysicalPlan& plan, JoinParts parts)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, parts.types, 1),
        parts_(std::move(parts)) {}

  std::string GetName() const override { return "SCOTER_JOIN_PARTS"; }
  bool IsSink() const override { return true; }
  bool IsSource() const override { return true; }
  bool SinkOrderDependent() const override { return true; }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    using duckdb::FileFlags;
    auto joined = make_uniq<Joined>();
    auto& files = duckdb::FileSystem::GetFileSystem(context);
    joined->file =
        files.OpenFile(files.ExpandPath(parts_.path),
                       FileFlags::FILE_FLAGS_WRITE | FileFlags::FILE_FLAGS_FILE_CREATE_NEW);
    if (is_parquet()) joined->unwritten = kParquetMark;
    return joined;
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    auto& joined = input.global_state.Cast<Joined>();
    chunk.Flatten();
    Vector& counts = chunk.data[PartColumns::kRows];
    const auto* blobs =
        duckdb::FlatVector::GetData<duckdb::string_t>(chunk.data[PartColumns::kBytes]);
    for (idx_t row = 0; row < chunk.size(); ++row) {
      const std::string_view bytes(blobs[row].GetData(), blobs[row].GetSize());
      if (duckdb::FlatVector::IsNull(counts, row)) {
        joined.unwritten += bytes;
        continue;
      }
      joined.rows += duckdb::FlatVector::GetValue<int64_t>(counts, row);
      const uint64_t start = joined.written + joined.unwritten.size();
      if (is_parquet()) joined.footer.add(bytes, static_cast<int64_t>(start - kParquetMark.size()));
    }
    write(joined);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext&,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    auto& joined = input.global_state.Cast<Joined>();
    if (is_parquet()) joined.unwritten.append(joined.footer.bytes()).append(kParquetMark);
    write(joined);
    joined.file->Close();
    joined.file.reset();
    return duckdb::SinkFinalizeType::READY;
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk& chunk,
                                           duckdb::OperatorSourceInput&) const override {
    chunk.SetValue(0, 0, Value::BIGINT(sink_state->Cast<Joined>().rows));
    if (types.size() > 1) chunk.SetValue(1, 0, Value::LIST(LogicalTypeId::VARCHAR, {parts_.path}));
    chunk.SetCardinality(1);
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  bool is_parquet() const { return parts_.format == "parquet"; }

  static void write(Joined& joined) {
    if (!joined.unwritten.empty())
      joined.file->Write(joined.unwritten.data(), joined.unwritten.size());
    joined.written += joined.unwritten.size();
    joined.unwritten.clear();
  }

  JoinParts parts_;
};

}  // namespace

OwnedOperator lower_join_parts(const JoinParts& parts, idx_t table_index) {
  return own_operator("SCOTER_JOIN_PARTS", parts.types, table_index,
                      [parts](duckdb::PhysicalPlanGenerator& planner) -> auto& {
                        return planner.Make<PhysicalJoinParts>(parts);
                      });
}

}  // namespace scoter
