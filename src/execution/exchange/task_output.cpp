#include "execution/exchange/task_output.hpp"

namespace scoter {
namespace {

constexpr size_t kSharedBlockBytes = size_t{240} << 10U;

class StoredPages final : public PageStream {
 public:
  StoredPages(std::shared_ptr<const TaskOutput> output, IndexRange partitions)
      : output_(std::move(output)), left_(output_->pages(partitions)) {}

  std::optional<Bytes> next() override {
    if (left_.empty()) return std::nullopt;
    return output_->pin(std::exchange(left_, left_.subspan(1)).front());
  }

 private:
  std::shared_ptr<const TaskOutput> output_;
  std::span<const TaskOutput::Entry> left_;
};

class JoinedPages final : public PageStream {
 public:
  explicit JoinedPages(std::unique_ptr<PageStream> pages) : pages_(std::move(pages)) {}

  std::optional<Bytes> next() override {
    if (large_) return std::exchange(large_, std::nullopt);
    std::string joined;
    while (joined.size() < kSharedBlockBytes / 4) {
      auto page = pages_->next();
      if (!page || page->view.size() >= TaskOutput::kSmallPageBytes) {
        if (joined.empty()) return page;
        large_ = std::move(page);
        break;
      }
      joined += page->view;
    }
    return own_bytes(std::move(joined));
  }

 private:
  std::unique_ptr<PageStream> pages_;
  std::optional<Bytes> large_;
};

}  // namespace

void TaskOutput::add(size_t partition, uint32_t rows, std::string_view page) {
  Entry entry{.partition = static_cast<uint32_t>(partition), .rows = rows, .bytes = page.size()};
  if (page.size() >= kSmallPageBytes) {
    entry.block = static_cast<uint32_t>(blocks_.size());
    blocks_.emplace_back(*database_, page);
  } else {
    if (open_block_.size() + page.size() > kSharedBlockBytes) close_block();
    entry.offset = static_cast<uint32_t>(open_block_.size());
    open_block_ += page;
    open_block_.resize(duckdb::AlignValue(open_block_.size()));
    in_open_block_.push_back(index_.size());
  }
  index_.push_back(entry);
  bytes_ += page.size();
}

void TaskOutput::close_block() {
  if (in_open_block_.empty()) return;
  blocks_.emplace_back(*database_, open_block_);
  for (const size_t place : std::exchange(in_open_block_, {}))
    index_[place].block = static_cast<uint32_t>(blocks_.size() - 1);
  open_block_.clear();
}

void TaskOutput::append(TaskOutput more) {
  for (Entry entry : more.index_) {
    entry.block += static_cast<uint32_t>(blocks_.size());
    index_.push_back(entry);
  }
  std::ranges::move(more.blocks_, std::back_inserter(blocks_));
  bytes_ += more.bytes_;
}

void TaskOutput::seal() {
  close_block();
  open_block_.shrink_to_fit();
  if (!std::ranges::is_sorted(index_, {}, &Entry::partition))
    std::ranges::stable_sort(index_, {}, &Entry::partition);
}

std::span<const TaskOutput::Entry> TaskOutput::pages(IndexRange partitions) const {
  const auto from = [&](size_t partition) {
    return std::ranges::lower_bound(index_, partition, {}, &Entry::partition);
  };
  return {from(partitions.first), from(std::max(partitions.first, partitions.last))};
}

Bytes TaskOutput::pin(const Entry& entry) const {
  Bytes block = blocks_[entry.block].pin();
  block.view = block.view.substr(entry.offset, entry.bytes);
  return block;
}

std::unique_ptr<PageStream> stream_of(std::shared_ptr<const TaskOutput> output,
                                      IndexRange partitions) {
  return std::make_unique<StoredPages>(std::move(output), partitions);
}

std::unique_ptr<PageStream> with_small_pages_joined(std::unique_ptr<PageStream> pages) {
  return std::make_unique<JoinedPages>(std::move(pages));
}

}  // namespace scoter
