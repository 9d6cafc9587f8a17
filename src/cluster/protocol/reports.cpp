#include "cluster/protocol/reports.hpp"

#include "execution/exchange/page_codec.hpp"

namespace scoter {

TaskReport report_on(const TaskOutput& written, const Types& types, const Output& output,
                     size_t tasks) {
  TaskReport report;
  uint64_t rows = 0;
  for (const auto& partition : written) {
    report.partitions.push_back({partition->pages.size(), partition->rows, partition->bytes()});
    rows += partition->rows;
  }
  if (written.size() == 1) report.page_rows = written[0]->page_rows;
  if (output.summarized.empty()) return report;
  for (const size_t key : output.summarized)
    report.summaries.emplace_back(KeySummary::sized_for(types[key], rows, tasks)).key = key;
  DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  for (const auto& partition : written) {
    for (const Page& stored : partition->pages) {
      for (Bytes page = stored.pin(); !page.view.empty(); chunk.Reset()) {
        decode_chunk(page, chunk);
        for (KeySummary& summary : report.summaries)
          summary.add(chunk.data[summary.key], chunk.size());
      }
    }
  }
  return report;
}

}  // namespace scoter
