#include "cluster/head/source_ranges.hpp"

#include "execution/exchange/partitioner.hpp"
#include "sources/databases/read/reader.hpp"

namespace scoter {

void bring_range(ClientContext& head, const Read& read, const RemoteQuery& query, TaskOrder& order,
                 const std::string& worker, Lease& lease, const Condition& is_cancelled) {
  const Output whole;
  Partitioner packer(head, read.types, whole, {});
  read_remote(head, query, is_cancelled, [&](auto chunk) { packer.add(*chunk); });
  const auto rows = std::make_shared<const Partition>(std::move(packer.take()[0]));
  const PartitionKey key{order.id, order.output.partitions + order.inputs.size()};
  TaskInput& input = order.inputs.emplace_back(read.stage, read.kind);
  if (rows->rows == 0) return;
  lease.store(key, rows->pages.size(), *stream_of(rows));
  input.locations.push_back({worker, key, {rows->pages.size(), rows->rows, rows->bytes()}});
}

}  // namespace scoter
