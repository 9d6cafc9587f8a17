#include "cluster/protocol/written.hpp"

#include "execution/exchange/page_codec.hpp"
#include "plan/plain_keys.hpp"

namespace scoter {
namespace {

// Every page starts with a count above zero.
constexpr std::string_view kKeysHeader{"\1\0\0\0", 4};
constexpr size_t kHashPageBytes = size_t{128} << 10U;

constexpr size_t kMostHeavyPartitions = 8;
constexpr uint64_t kBytesToLabelAPage = 20;

void add_hashes(Vector& keys, idx_t count, std::string& hashes) {
  Vector whole(LogicalTypeId::UBIGINT, count);
  duckdb::VectorOperations::Hash(keys, whole, count);
  std::vector<BloomFilter::Hash> shortened(count);
  std::ranges::transform(std::span(duckdb::FlatVector::GetData<duckdb::hash_t>(whole), count),
                         shortened.begin(),
                         [](duckdb::hash_t hash) { return static_cast<BloomFilter::Hash>(hash); });
  hashes.append(reinterpret_cast<const char*>(shortened.data()), count * sizeof shortened[0]);
}

Size size_of(std::span<const TaskOutput::Entry> pages) {
  Size size;
  for (const auto& page : pages) size = size + Size{page.rows, page.bytes};
  return size;
}

// Those above five quarters of the mean, the heaviest first.
std::vector<HeavyPartition> heavy_ones(const TaskOutput& pages, size_t partitions, uint64_t rows) {
  std::vector<HeavyPartition> heavy;
  for (auto left = pages.pages({0, partitions}); !left.empty();) {
    const size_t partition = left[0].partition;
    const auto end = std::ranges::find_if(
        left, [&](const TaskOutput::Entry& page) { return page.partition != partition; });
    const Size size = size_of({left.begin(), end});
    if (4 * size.rows * partitions > 5 * rows) heavy.push_back({partition, size});
    left = {end, left.end()};
  }
  const auto kept = std::min<ptrdiff_t>(std::ssize(heavy), kMostHeavyPartitions);
  std::ranges::partial_sort(heavy, heavy.begin() + kept, std::greater{},
                            [](const HeavyPartition& own) { return own.size.rows; });
  return {heavy.begin(), heavy.begin() + kept};
}

}  // namespace

IndexRange partition_of_keys(const Output& output, size_t key) {
  const auto place = std::ranges::find(output.summarized, key) - output.summarized.begin();
  const size_t partition = output.partitions + static_cast<size_t>(place);
  return {partition, partition + 1};
}

std::string page_of_keys(std::string_view bytes) { return std::string(kKeysHeader).append(bytes); }

std::string_view keys_in(const Bytes& page) {
  if (!page.view.starts_with(kKeysHeader))
    throw duckdb::IOException("a page from the cluster is damaged");
  return page.view.substr(kKeysHeader.size());
}

std::vector<KeySummary> summarize(TaskOutput& pages, const Types& types, const Output& output,
                                  size_t tasks) {
  if (output.summarized.empty()) return {};
  const std::vector rows(pages.pages().begin(), pages.pages().end());
  // The tasks may differ much, so one that has more than its share still has hashes.
  const bool has_hashes =
      size_of(rows).rows <= std::max(KeySummary::kMostHashes / tasks, KeySummary::kMostHashes / 8);
  std::vector<KeySummary> summaries;
  for (const size_t key : output.summarized) {
    summaries.push_back({.key = key, .has_hashes = has_hashes});
    if (is_integer_key(types[key])) summaries.back().few.emplace();
  }
  std::vector<std::string> hashes(summaries.size());
  const auto close_pages = [&](size_t least_bytes) {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (hashes[i].size() < least_bytes) continue;
      pages.add(partition_of_keys(output, summaries[i].key).first, 0, page_of_keys(hashes[i]));
      hashes[i].clear();
    }
  };
  DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  for (const auto& entry : rows) {
    for (Bytes page = pages.pin(entry); !page.view.empty(); chunk.Reset()) {
      decode_chunk(page, chunk);
      for (size_t i = 0; i < summaries.size(); ++i) {
        summaries[i].add(chunk.data[summaries[i].key], chunk.size());
        if (has_hashes) add_hashes(chunk.data[summaries[i].key], chunk.size(), hashes[i]);
      }
    }
    close_pages(kHashPageBytes);
  }
  close_pages(1);
  pages.seal();
  return summaries;
}

std::vector<Splitter> sample_of(const TaskOutput& pages, const Types& types, const Output& output,
                                double position) {
  std::vector<Splitter> sample;
  if (output.sampled.keys.empty()) return sample;
  const auto entries = pages.pages({0, output.partitions});
  const uint64_t rows = size_of(entries).rows;
  const uint64_t wanted = std::min<uint64_t>(output.sampled.rows, rows);
  // One from each equal stretch, and not in step with rows that repeat a pattern.
  const auto next_row = [&] {
    const auto [first, last] = IndexRange::part(sample.size(), wanted, rows);
    return first + (duckdb::Hash(sample.size() + rows) % (last - first));
  };
  const auto wants_below = [&](uint64_t end) { return sample.size() < wanted && next_row() < end; };
  DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  uint64_t before_page = 0;
  for (const auto& entry : entries) {
    uint64_t before = std::exchange(before_page, before_page + entry.rows);
    for (Bytes page = wants_below(before_page) ? pages.pin(entry) : Bytes();
         wants_below(before_page); before += chunk.size()) {
      chunk.Reset();
      decode_chunk(page, chunk);
      while (wants_below(before + chunk.size()))
        sample.push_back(Splitter::of(chunk, next_row() - before, output.sampled, position));
    }
  }
  return sample;
}

Written describe_output(const TaskOutput& pages, size_t partitions, size_t task,
                        uint64_t carry_bytes) {
  Written written{.size = size_of(pages.pages({0, partitions}))};
  for (const auto& page : pages.pages()) written.occupancy.add(page.partition);
  if (partitions > 1) {
    written.heavy = heavy_ones(pages, partitions, written.size.rows);
  } else {
    for (const auto& page : pages.pages({0, 1})) written.page_rows.push_back(page.rows);
  }
  if (pages.bytes() + (pages.pages().size() * kBytesToLabelAPage) > carry_bytes) return written;
  auto& carried = written.carried.emplace();
  for (const auto& page : pages.pages()) {
    carried.push_back({static_cast<uint32_t>(task), page.partition, page.rows,
                       own_bytes(std::string(pages.pin(page).view))});
  }
  return written;
}

}  // namespace scoter
