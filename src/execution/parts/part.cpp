#include <duckdb/function/table/read_csv.hpp>
#include <filesystem>

#include "base/random_name.hpp"
#include "execution/own_operator.hpp"
#include "execution/parts/parts.hpp"

namespace scoter {
namespace {

// A chunk of such rows is a page of 2 MB.
constexpr idx_t kBytesOfARow = 1024;

// In the worker's spill folder, for as long as its task runs.
struct Draft {
  Draft(std::string own_path, bool parquet, bool first)
      : path(std::move(own_path)), is_parquet(parquet), is_first(first) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { remove(); }

  void remove() const {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  std::string path;
  bool is_parquet;
  bool is_first;
};

struct Encoded final : duckdb::GlobalSinkState {
  int64_t rows = 0;
  duckdb::unique_ptr<duckdb::FileHandle> file;
  uint64_t position = 0;
  uint64_t end = 0;
  std::string bytes;  // which the last chunk shows
};

class PhysicalPart final : public duckdb::PhysicalOperator {
 public:
  PhysicalPart(duckdb::PhysicalPlan& plan, std::shared_ptr<const Draft> draft)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, PartColumns::types(), 1),
        draft_(std::move(draft)) {}

  std::string GetName() const override { return "SCOTER_PART"; }
  bool IsSink() const override { return true; }
  bool IsSource() const override { return true; }
  duckdb::OrderPreservationType SourceOrder() const override {
    return duckdb::OrderPreservationType::FIXED_ORDER;
  }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(ClientContext&) const override {
    return make_uniq<Encoded>();
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& count,
                              duckdb::OperatorSinkInput& input) const override {
    input.global_state.Cast<Encoded>().rows = count.GetValue(0, 0).GetValue<int64_t>();
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext& context, DataChunk& chunk,
                                           duckdb::OperatorSourceInput&) const override {
    auto& part = sink_state->Cast<Encoded>();
    if (part.rows == 0 && !draft_->is_first) return duckdb::SourceResultType::FINISHED;
    part.file ? give_bytes(part, chunk) : begin(context.client, part, chunk);
    return part.position < part.end ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                    : duckdb::SourceResultType::FINISHED;
  }

 private:
  static std::string read(Encoded& part, uint64_t from, uint64_t to) {
    std::string bytes(to - from, '\0');
    part.file->Read(bytes.data(), bytes.size(), from);
    return bytes;
  }

  // A Parquet file ends with its footer, the footer's length, and the mark with which it begins.
  void begin(ClientContext& context, Encoded& part, DataChunk& chunk) const {
    part.file = duckdb::FileSystem::GetFileSystem(context).OpenFile(
        draft_->path, duckdb::FileFlags::FILE_FLAGS_READ);
    draft_->remove();
    part.end = part.file->GetFileSize();
    std::string footer;
    if (draft_->is_parquet) {
      uint32_t length = 0;
      const uint64_t footer_end = part.end - kParquetMark.size() - sizeof length;
      part.file->Read(&length, sizeof length, footer_end);
      part.position = kParquetMark.size();
      part.end = footer_end - length;
      footer = read(part, part.end, footer_end);
    }
    chunk.SetValue(PartColumns::kRows, 0, Value::BIGINT(part.rows));
    chunk.SetValue(PartColumns::kBytes, 0, Value::BLOB_RAW(footer));
    chunk.SetCardinality(1);
  }

  static void give_bytes(Encoded& part, DataChunk& chunk) {
    const uint64_t to = std::min(part.end, part.position + (kBytesOfARow * STANDARD_VECTOR_SIZE));
    part.bytes = read(part, part.position, to);
    part.position = to;
    auto* rows = duckdb::FlatVector::GetData<duckdb::string_t>(chunk.data[PartColumns::kBytes]);
    idx_t count = 0;
    for (size_t from = 0; from < part.bytes.size(); from += kBytesOfARow)
      rows[count++] = {&part.bytes[from],
                       static_cast<uint32_t>(std::min(kBytesOfARow, part.bytes.size() - from))};
    chunk.data[PartColumns::kRows].Reference(Value(LogicalTypeId::BIGINT));
    chunk.SetCardinality(count);
  }

  std::shared_ptr<const Draft> draft_;
};

}  // namespace

OwnedOperator lower_part(ClientContext& context, OwnedOperator copy, bool is_first,
                         idx_t table_index) {
  auto& writer = copy->Cast<duckdb::LogicalCopyToFile>();
  const bool is_parquet = writer.function.name == "parquet";
  writer.file_path =
      std::format("{}/{}-{}", context.db->config.options.temporary_directory, random_name(),
                  std::filesystem::path(writer.file_path).filename().string());
  writer.return_type = duckdb::CopyFunctionReturnType::CHANGED_ROWS;
  if (writer.function.name == "csv" && !is_first) {
    writer.bind_data->Cast<duckdb::WriteCSVData>().options.dialect_options.header =
        duckdb::CSVOption<bool>(false, true);
  }
  auto op =
      own_operator("SCOTER_PART", PartColumns::types(), table_index,
                   [draft = std::make_shared<const Draft>(writer.file_path, is_parquet, is_first)](
                       duckdb::PhysicalPlanGenerator& planner) -> auto& {
                     return planner.Make<PhysicalPart>(draft);
                   });
  op->AddChild(std::move(copy));
  return op;
}

}  // namespace scoter
