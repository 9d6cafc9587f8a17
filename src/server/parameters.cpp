#include "server/parameters.hpp"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/align_util.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/ree_util.h>
#include <arrow/visit_array_inline.h>

#include "server/errors.hpp"
#include "session/frames/arrow_input.hpp"

namespace scoter {
namespace {

// Each row is a statement of its own. More than this belongs in a file.
constexpr int64_t kMostBytes = int64_t{256} << 20U;
constexpr int64_t kMostValues = 10'000'000;

template <class Use>
struct Visitor {
  // NOLINTNEXTLINE(readability-identifier-naming): Arrow's name
  arrow::Status Visit(const auto& array) {
    use(array);
    return arrow::Status::OK();
  }

  Use use;
};

// Weighs an upload as it will be once each row has its own values. Dictionaries, runs and views can
// repeat a large one for next to nothing.
class Scales {
 public:
  void add_bytes(int64_t bytes) {
    bytes_ += bytes;
    if (bytes_ > kMostBytes) refuse();
  }

  void add(const arrow::Array& array, int64_t first, int64_t count) {
    if (count > kMostValues - values_) refuse();
    values_ += count;
    for (int64_t row = first; row < first + count; ++row) add_content(array, row);
  }

 private:
  [[noreturn]] static void refuse() {
    throw duckdb::InvalidInputException(
        "One call takes at most 256 MB of parameters once they are unpacked, and %d values",
        kMostValues);
  }

  void add_content(const arrow::Array& array, int64_t row) {
    const auto weigh = [&]<class Array>(const Array& own) {
      if constexpr (std::is_same_v<Array, arrow::DictionaryArray>) {
        if (own.IsValid(row)) add_content(*own.dictionary(), own.GetValueIndex(row));
      } else if constexpr (std::is_same_v<Array, arrow::RunEndEncodedArray>) {
        const arrow::ArraySpan span(*own.data());
        add_content(*own.values(), arrow::ree_util::FindPhysicalIndex(span, row, own.offset()));
      } else if constexpr (std::is_same_v<Array, arrow::ExtensionArray>) {
        add_content(*own.storage(), row);
      } else if constexpr (std::is_same_v<Array, arrow::DenseUnionArray>) {
        add(*own.field(own.child_id(row)), own.value_offset(row), 1);
      } else if constexpr (requires { own.field(0); }) {
        for (int i = 0; i < own.num_fields(); ++i) add(*own.field(i), row, 1);
      } else if constexpr (requires { own.value_slice(row); }) {
        add(*own.values(), own.value_offset(row), own.value_length(row));
      } else if constexpr (requires { own.GetView(row).size(); }) {
        if (own.IsValid(row)) add_bytes(std::ssize(own.GetView(row)));
      }
    };
    Visitor visitor{weigh};
    require(arrow::VisitArrayInline(array, &visitor));
  }

  int64_t bytes_ = 0;
  int64_t values_ = 0;
};

}  // namespace

// Its buffers lie wherever gRPC put the message.
std::shared_ptr<arrow::RecordBatch> checked_batch(
    const std::shared_ptr<arrow::RecordBatch>& received) {
  auto batch = take(arrow::util::EnsureAlignment(received, arrow::util::kValueAlignment,
                                                 arrow::default_memory_pool()));
  require(batch->ValidateFull());
  return batch;
}

Parameters Parameters::read(arrow::flight::MetadataRecordBatchReader& upload,
                            duckdb::DuckDB& database) {
  arrow::RecordBatchVector batches;
  Scales packed;
  Scales unpacked;
  while (const auto received = take(upload.Next()).data) {
    packed.add_bytes(arrow::util::TotalBufferSize(*received));
    const auto batch = checked_batch(received);
    for (const auto& column : batch->columns()) unpacked.add(*column, 0, batch->num_rows());
    if (batch->num_columns() > 0) batches.push_back(batch);
  }
  if (batches.empty()) return {};
  ArrowArrayStream stream{};
  require(arrow::ExportRecordBatchReader(take(arrow::RecordBatchReader::Make(batches)), &stream));
  duckdb::Connection connection(database);
  return {batches[0]->schema()->field_names(), rows_of(*copy_rows(connection, stream, {}))};
}

std::vector<std::vector<Value>> rows_of(duckdb::MaterializedQueryResult& result) {
  std::vector<std::vector<Value>> rows;
  for (const auto& chunk : result.Collection().Chunks()) {
    for (idx_t row = 0; row < chunk.size(); ++row) {
      auto& own = rows.emplace_back();
      for (const auto& column : chunk.data) own.push_back(column.GetValue(row));
    }
  }
  return rows;
}

Arguments Parameters::arguments(const duckdb::SQLStatement& statement, size_t row) const {
  auto wanted = parameters_of(statement);
  if (wanted.size() != names.size()) {
    throw duckdb::InvalidInputException("The statement has %d parameters, but %d were bound",
                                        wanted.size(), names.size());
  }
  if (std::ranges::is_permutation(wanted, names)) wanted = names;
  Arguments arguments;
  for (size_t i = 0; i < wanted.size(); ++i)
    arguments.emplace(wanted[i], duckdb::BoundParameterData(rows.at(row)[i]));
  return arguments;
}

std::vector<std::string> parameters_of(const duckdb::SQLStatement& statement) {
  std::vector<std::string> names;
  for (const auto& [name, position] : statement.named_param_map) names.push_back(name);
  std::ranges::sort(names, {},
                    [&](const std::string& name) { return statement.named_param_map.at(name); });
  return names;
}

}  // namespace scoter
