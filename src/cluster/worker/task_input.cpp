#include "cluster/worker/task_input.hpp"

#include "cluster/protocol/task_error.hpp"
#include "cluster/protocol/written.hpp"
#include "execution/lower/join_tuning.hpp"

namespace scoter {
namespace {

constexpr uint64_t kMostAheadBytes = uint64_t{16} << 20U;
constexpr uint64_t kAheadShareOfMemory = 32;
// Up to here a shuffle keeps the order of its writers, as DuckDB keeps that of a small input.
constexpr uint64_t kMostBytesInOrder = uint64_t{4} << 20U;
constexpr uint64_t kMostLookedAtBytes = uint64_t{128} << 20U;

class CountedPages final : public PageStream {
 public:
  CountedPages(std::unique_ptr<PageStream> pages, std::atomic<uint64_t>& bytes)
      : pages_(std::move(pages)), bytes_(bytes) {}

  std::optional<Bytes> next() override {
    auto page = pages_->next();
    if (page) bytes_ += page->view.size();
    return page;
  }

 private:
  std::unique_ptr<PageStream> pages_;
  std::atomic<uint64_t>& bytes_;
};

}  // namespace

// A task starts only once all that it reads is finished, so neither of these waits for a slice.
class TaskInputs::Together final : public Input {
 public:
  Together(TaskInputs& inputs, const TaskInput& input) : inputs_(inputs), input_(input) {}

  size_t slices() const override { return 1; }
  bool is_ready(size_t, const duckdb::InterruptState&) override { return true; }
  bool is_limited() const override { return false; }

  std::unique_ptr<PageStream> open(size_t) override {
    const bool is_kept =
        input_.kind == Exchange::Kind::broadcast &&
        (inputs_.stage_.has_more_tasks_than_workers || inputs_.kept_.contains(input_.from.stage));
    return is_kept ? inputs_.kept_pages(input_)
                   : with_small_pages_joined(inputs_.all_pages(input_));
  }

 private:
  TaskInputs& inputs_;
  const TaskInput& input_;
};

class TaskInputs::OneByOne final : public Input {
 public:
  OneByOne(TaskInputs& inputs, const TaskInput& input, const Read& read)
      : inputs_(inputs), input_(input), types_(read.types), merges_(read.merges) {
    for (const auto& [tasks, partitions] : input.slices) {
      for (size_t task = tasks.first; task < std::min(tasks.last, Tasks::kMost); ++task)
        of_writers_.push_back({{task, task + 1}, partitions});
    }
  }

  size_t slices() const override { return of_writers_.size(); }
  bool is_ready(size_t, const duckdb::InterruptState&) override { return true; }
  bool is_limited() const override { return input_.limited; }

  std::unique_ptr<PageStream> open(size_t slice) override {
    const Directory& directory = inputs_.directory_of(input_);
    const auto error = directory.errors.find(of_writers_[slice].tasks.first);
    if (error != directory.errors.end()) throw_packed(error->second);
    Wanted wanted{.slices = {&of_writers_[slice], 1},
                  .ahead_bytes = inputs_.ahead_bytes_ / (merges_ ? slices() : 1)};
    if (input_.ranges.empty())
      return inputs_.counted(fetch_pages(directory, wanted, inputs_.fetching_));
    const RowRange& range = input_.ranges.at(slice);
    wanted.pages = {range.first_page, range.first_page + range.pages};
    return trimmed(inputs_.counted(fetch_pages(directory, wanted, inputs_.fetching_)), range,
                   types_);
  }

 private:
  TaskInputs& inputs_;
  const TaskInput& input_;
  Types types_;
  bool merges_;
  std::vector<Slice> of_writers_;
};

uint64_t ahead_bytes_for(duckdb::DatabaseInstance& database) {
  return std::min<uint64_t>(
      kMostAheadBytes,
      duckdb::BufferManager::GetBufferManager(database).GetMaxMemory() / kAheadShareOfMemory);
}

const TaskInput& input_for(const Read& read, const TaskOrder& order) {
  const auto* input = input_for({read.stage}, read.kind, order);
  if (!input)
    throw duckdb::InvalidInputException("refused a task that lacks the pages of stage %d",
                                        read.stage);
  return *input;
}

TaskInputs::TaskInputs(duckdb::DatabaseInstance& database, HeldStage& stage, const TaskOrder& order,
                       const Fetching& fetching)
    : database_(database),
      held_(stage),
      stage_(stage.order()),
      order_(order),
      fetching_(fetching),
      ahead_bytes_(ahead_bytes_for(database)) {}

// A merge reads all writers at once, and a limit may never want the later ones.
std::shared_ptr<Input> TaskInputs::rows_for(const Read& read) {
  const TaskInput& input = input_for(read, order_);
  if (stage_.features.prefetch && !read.merges && !input.limited && input.ranges.empty())
    return std::make_shared<Together>(*this, input);
  return std::make_shared<OneByOne>(*this, input, read);
}

const FilterKeys& TaskInputs::keys_for(const KeyFilter& filter) {
  const Broadcast from{filter.stage, filter.key};
  if (const auto own = looked_at_.find(from); own != looked_at_.end() && own->second->exact)
    return *own->second;
  return held_.keys_of(from).get([&] {
    const auto* hashes = input_for(from, Exchange::Kind::broadcast, order_);
    return FilterKeys{summary_of(from),
                      hashes ? std::make_shared<BloomFilter>(bloom_filter_of(*hashes)) : nullptr};
  });
}

const FilterKeys& TaskInputs::broadcast_keys(const Read& broadcast, size_t column) {
  static const FilterKeys none;
  const TaskInput& input = input_for(broadcast, order_);
  if (!stage_.features.prefetch || broadcast.merges || input.limited || !input.ranges.empty() ||
      input.size.rows > KeySummary::kMostHashes || input.size.bytes > kMostLookedAtBytes)
    return none;
  const Broadcast from{broadcast.stage, column};
  kept_.insert(broadcast.stage);
  return *(looked_at_[from] = &held_.keys_in_rows_of(from).get(
               [&] { return keys_in_pages(*kept_pages(input), broadcast.types, column); }));
}

TaskOutput TaskInputs::relayed() {
  TaskOutput output(database_);
  for (const TaskInput& input : order_.inputs) {
    if (!input.from.key) return copy_of(input);
    output.add(0, 0, page_of_keys(bloom_filter_of(input).bytes()));
  }
  output.seal();
  return output;
}

const Directory& TaskInputs::directory_of(const TaskInput& input) const {
  if (input.directory) return *input.directory;
  const auto found = stage_.directories.find(input.from);
  if (found == stage_.directories.end())
    throw duckdb::InvalidInputException("refused a task that can't find the pages of stage %d",
                                        input.from.stage);
  return found->second;
}

std::unique_ptr<PageStream> TaskInputs::counted(std::unique_ptr<PageStream> pages) {
  return std::make_unique<CountedPages>(std::move(pages), bytes_);
}

std::unique_ptr<PageStream> TaskInputs::all_pages(const TaskInput& input) {
  const bool in_order = input.kind == Exchange::Kind::gather ||
                        (!input.from.key && input.size.bytes <= kMostBytesInOrder);
  return counted(fetch_pages(
      directory_of(input),
      {.slices = input.slices, .in_order = in_order, .ahead_bytes = ahead_bytes_}, fetching_));
}

std::unique_ptr<PageStream> TaskInputs::kept_pages(const TaskInput& input) {
  const auto& copy = held_.rows_of(input.from).get([&] {
    return std::make_shared<const TaskOutput>(copy_of(input));
  });
  return stream_of(copy, {0, 1});
}

// Nothing takes a range of a copy's rows, so its pages needn't count them.
TaskOutput TaskInputs::copy_of(const TaskInput& input) {
  TaskOutput copy(database_);
  const auto pages = with_small_pages_joined(all_pages(input));
  while (const auto page = pages->next()) copy.add(0, 0, page->view);
  copy.seal();
  return copy;
}

BloomFilter TaskInputs::bloom_filter_of(const TaskInput& input) {
  BloomFilter filter(input.is_relayed ? 0 : summary_of(input.from).rows);
  const auto pages = all_pages(input);
  while (const auto page = pages->next())
    input.is_relayed ? filter.assign(keys_in(*page)) : filter.add(keys_in(*page));
  filter.shrink();
  return filter;
}

const KeySummary& TaskInputs::summary_of(Broadcast from) const {
  for (const KeySummary& summary : stage_.summaries) {
    if (from == Broadcast{summary.stage, summary.key}) return summary;
  }
  throw duckdb::InvalidInputException("refused a task that lacks the keys of stage %d", from.stage);
}

}  // namespace scoter
