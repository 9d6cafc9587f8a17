#pragma once

#include <duckdb/execution/expression_executor.hpp>

#include "execution/exchange/task_output.hpp"
#include "plan/plain_keys.hpp"
#include "plan/stages.hpp"

namespace scoter {

struct Packing {
  bool is_compact = true;
  IndexRange staying;  // partitions that are likely read here, and so are left as they are
};

/// Divides one thread's chunks among the partitions of an output, and packs them into pages.
class Partitioner {
 public:
  Partitioner(ClientContext& context, Types types, const Output& output, Packing packing);

  void add(DataChunk& chunk);

  /// Everything added since the last call.
  TaskOutput take();

 private:
  struct Open {
    std::unique_ptr<DataChunk> rows;  // made for the first row, since partitions can be many
    std::string page;
    uint32_t page_rows = 0;
  };

  void choose_partitions(DataChunk& chunk);
  void scatter(DataChunk& chunk);
  void append(Open& partition, DataChunk& chunk, duckdb::SelectionVector* rows, idx_t count);
  void close_chunk(Open& partition);
  void close_page(Open& partition);
  size_t number_of(const Open& partition) const;

  ClientContext& context_;
  Types types_;
  const Output& output_;
  Packing packing_;
  idx_t chunk_rows_;
  TaskOutput written_;
  std::optional<Ranges> ranges_;
  std::vector<uint32_t> targets_;  // for each row of the chunk at hand
  std::vector<Open> partitions_;
  duckdb::vector<OwnedExpression> key_expressions_;
  duckdb::ExpressionExecutor key_executor_;
  DataChunk keys_;
};

}  // namespace scoter
