#include "execution/exchange/merger.hpp"

#include "execution/exchange/page_codec.hpp"

namespace scoter {
namespace {

using duckdb::string_t;

// Merges neighbouring sorted ranges of `rows` until one is left. `bounds` starts with 0.
void merge_ranges(std::vector<duckdb::sel_t>& rows, const std::vector<ptrdiff_t>& bounds,
                  const std::vector<string_t>& keys) {
  const size_t ranges = bounds.size() - 1;
  for (size_t width = 1; width < ranges; width *= 2) {
    for (size_t i = 0; i + width < ranges; i += 2 * width) {
      std::inplace_merge(rows.begin() + bounds[i], rows.begin() + bounds[i + width],
                         rows.begin() + bounds[std::min(i + (2 * width), ranges)],
                         [&](auto a, auto b) { return keys[a] < keys[b]; });
    }
  }
}

}  // namespace

Merger::Merger(ClientContext& context, Types types, std::vector<std::unique_ptr<PageStream>> runs)
    : allocator_(duckdb::BufferAllocator::Get(context)), types_(std::move(types)) {
  Types keyed = types_;
  keyed.emplace_back(LogicalTypeId::BLOB);
  for (auto& pages : runs) {
    auto first = pages->next();
    if (!first) continue;
    auto& run = *runs_.emplace_back(std::make_unique<Run>());
    run.page = std::move(*first);
    run.pages = std::move(pages);
    run.chunk.Initialize(allocator_, keyed);
  }
}

bool Merger::Run::refill() {
  if (position < chunk.size()) return true;
  if (page.view.empty()) {
    auto next = pages->next();
    if (!next) return false;
    page = std::move(*next);
  }
  chunk.Reset();
  decode_chunk(page, chunk);
  position = 0;
  return true;
}

std::span<const string_t> Merger::Run::keys() {
  return {duckdb::FlatVector::GetData<string_t>(chunk.data.back()) + position,
          chunk.size() - position};
}

// No run can still bring a key below the smallest of the chunks' last keys, so all rows up to that
// one are copied, a run at a time, and only their numbers are merged.
void Merger::merge_batch() {
  order_.clear();
  given_ = 0;
  std::erase_if(runs_, [](const auto& run) { return !run->refill(); });
  if (runs_.empty()) return;
  const auto last_key = [](const auto& run) { return run->keys().back(); };
  const string_t bound = last_key(*std::ranges::min_element(runs_, std::less{}, last_key));

  std::vector<string_t> keys;
  std::vector<ptrdiff_t> bounds{0};
  for (const auto& run : runs_) {
    const auto own = run->keys();
    keys.insert(keys.end(), own.begin(), std::ranges::upper_bound(own, bound, std::less{}));
    bounds.push_back(std::ssize(keys));
  }
  batch_.Destroy();
  batch_.Initialize(allocator_, types_, std::max<idx_t>(keys.size(), STANDARD_VECTOR_SIZE));
  for (size_t i = 0; i < runs_.size(); ++i) {
    Run& run = *runs_[i];
    const idx_t end = run.position + static_cast<idx_t>(bounds[i + 1] - bounds[i]);
    for (size_t column = 0; column < types_.size(); ++column) {
      duckdb::VectorOperations::Copy(run.chunk.data[column], batch_.data[column], end, run.position,
                                     static_cast<idx_t>(bounds[i]));
    }
    run.position = end;
  }
  order_.resize(keys.size());
  std::iota(order_.begin(), order_.end(), 0);
  merge_ranges(order_, bounds, keys);
}

void Merger::next(DataChunk& chunk) {
  if (given_ == order_.size()) merge_batch();
  const idx_t count = std::min<idx_t>(order_.size() - given_, STANDARD_VECTOR_SIZE);
  if (count == 0) return;
  duckdb::SelectionVector rows(count);
  std::copy_n(&order_[given_], count, rows.data());
  chunk.Slice(batch_, rows, count);
  given_ += count;
}

}  // namespace scoter
