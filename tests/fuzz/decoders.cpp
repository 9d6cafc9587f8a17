// A libFuzzer target. The first byte picks a task's order, or the type of a page's one column.
#include <fstream>

#include "base/archive.hpp"
#include "cluster/transport/compression.hpp"
#include "cluster/worker/table_formats.hpp"
#include "cluster/worker/task.hpp"
#include "execution/exchange/page_codec.hpp"
#include "plan/wire.hpp"
#include "scoter/scoter.hpp"
#include "session/connection_state.hpp"

namespace scoter {
namespace {

constexpr char kOrder = '\xff';
constexpr std::array kQueries{
    "SELECT k, sum(i), avg(i), count(DISTINCT s) FROM t WHERE s LIKE '1%' GROUP BY ROLLUP (k)",
    "SELECT * FROM t a FULL JOIN t b ON a.i = b.k WHERE a.k NOT IN (SELECT k + 1 FROM t) LIMIT 3",
    "SELECT rank() OVER (PARTITION BY k ORDER BY s), unnest([i, k]) FROM t ORDER BY 1, 2",
    "(SELECT DISTINCT ON (k) i FROM t ORDER BY s LIMIT 5) UNION ALL (FROM 't.csv' EXCEPT FROM "
    "'t.json')",
    "SELECT * FROM t a ASOF JOIN t b ON a.k = b.k AND a.i > b.i USING SAMPLE 10%"};

class Target {
 public:
  Target() : rows_(connection_.Query("FROM test_all_types()")->Fetch()) {}

  void write_seeds(const std::filesystem::path& folder) {
    size_t count = 0;
    const auto write = [&](const std::string& bytes) {
      std::ofstream(folder / std::to_string(count++), std::ios::binary) << bytes;
    };
    for (idx_t column = 0; column < rows_->ColumnCount(); ++column) {
      DataChunk chunk;
      chunk.Initialize(duckdb::Allocator::DefaultAllocator(), {rows_->data[column].GetType()});
      duckdb::VectorOperations::Copy(rows_->data[column], chunk.data[0], rows_->size(), 0, 0);
      chunk.SetCardinality(*rows_);
      std::string page;
      encode_chunk(chunk, page);
      page.insert(0, 1, static_cast<char>(column));
      write(page);
      write(page[0] + std::string(Compressor(Compression::always)
                                      .pack({std::string_view(page).substr(1), nullptr})
                                      .view));
    }
    for (const std::string& order : orders()) write(kOrder + order);
  }

  void decode_either(char kind, std::string_view bytes) {
    if (kind == kOrder) {
      Decoder in(bytes);
      const auto stage = in.read<StageOrder>();
      const auto task = in.read<TaskOrder>();
      connection_.context->RunFunctionInTransaction([&] {
        Registry formats;
        add_built_in_formats(formats);
        fragment_of(stage, task, *connection_.context, {}, formats);
      });
      return;
    }
    const Types types{rows_->data[static_cast<uint8_t>(kind) % rows_->ColumnCount()].GetType()};
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types);
    Bytes page = unpack({bytes, nullptr});
    decode_chunk(page, chunk);
    std::string again;
    encode_chunk(chunk, again, /*is_compact=*/false);  // reads all that the vectors point to
  }

 private:
  void run(const std::string& sql) {
    if (const auto result = connection_.Query(sql); result->HasError()) result->ThrowError();
  }

  std::vector<std::string> orders() {
    run("COPY (SELECT i, i % 7 AS k, i::TEXT AS s FROM range(99) r(i)) TO 't.parquet';"
        "COPY (SELECT 1 AS i) TO 't.csv'; COPY (SELECT 1 AS i) TO 't.json';"
        "CREATE VIEW t AS FROM 't.parquet'; SET scoter_workers = 'in-process:2';"
        "SET scoter_min_task_bytes = 0; SET scoter_stage_tasks = 2");
    std::vector<std::string> all;
    for (const std::string query : kQueries) {
      const auto planned = std::make_shared<PlannedFrame>();
      ConnectionState::of(*connection_.context).planned = planned;
      run("EXPLAIN " + query);
      for (const Stage& stage : planned->stages.value_or(Stages())) {
        if (stage.on_head) continue;
        TaskOrder task{.splits = encode_splits(stage.fragment, 0, stage.tasks)};
        for (const Read& read : stage.reads) task.inputs.push_back({{read.stage}, read.kind});
        all.push_back(encode(
            StageOrder{.fragment = encode_fragment(stage.fragment), .output = stage.output}, task));
      }
    }
    return all;
  }

  duckdb::DuckDB database_ = open();
  duckdb::Connection connection_{database_};
  duckdb::unique_ptr<DataChunk> rows_;
};

Target& target() {
  static Target only;
  return only;
}

}  // namespace
}  // namespace scoter

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  scoter::target().write_seeds((*arguments)[*count - 1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0) return 0;
  try {
    scoter::target().decode_either(data[0], {data + 1, size - 1});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
