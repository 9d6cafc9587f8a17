#pragma once

#include <duckdb/execution/expression_executor.hpp>

#include "execution/exchange/page.hpp"
#include "plan/plain_keys.hpp"
#include "plan/stages.hpp"

namespace scoter {

struct Packing {
  bool is_compact = true;
  size_t staying = SIZE_MAX;  // a partition that is likely read here, and so is left as it is
};

/// Divides one thread's chunks among the partitions of an output, and packs them into pages.
class Partitioner {
 public:
  Partitioner(ClientContext& context, Types types, const Output& output, Packing packing);

  void add(DataChunk& chunk);

  /// Everything added since the last call, for each partition.
  std::vector<Partition> take();

 private:
  struct Open {
    std::unique_ptr<DataChunk> rows;  // made for the first row, since partitions can be many
    std::string page;
    uint32_t page_rows = 0;
    Partition written;
  };

  void choose_partitions(DataChunk& chunk);
  void scatter(DataChunk& chunk);
  void append(Open& partition, DataChunk& chunk, duckdb::SelectionVector* rows, idx_t count);
  void close_chunk(Open& partition);
  void close_page(Open& partition) const;

  ClientContext& context_;
  Types types_;
  const Output& output_;
  Packing packing_;
  std::optional<Ranges> ranges_;
  std::vector<uint32_t> targets_;  // for each row of the chunk at hand
  std::vector<Open> partitions_;
  duckdb::vector<OwnedExpression> key_expressions_;
  duckdb::ExpressionExecutor key_executor_;
  DataChunk keys_;
};

}  // namespace scoter
