#include "cluster/worker/task_input.hpp"

#include "cluster/protocol/task_error.hpp"

namespace scoter {
namespace {

class NextPages final : public PageStream {
 public:
  NextPages(PageStream& all, uint64_t count) : all_(all), left_(count) {}

  std::optional<Bytes> next() override {
    if (left_ == 0) return std::nullopt;
    --left_;
    return all_.next();
  }

 private:
  PageStream& all_;
  uint64_t left_;
};

// A task starts only once all that it reads is finished, so it never waits for a slice.
class FinishedInput final : public Input {
 public:
  FinishedInput(const TaskInput& input, Types types, const Opener& open, bool prefetches)
      : input_(input), types_(std::move(types)), open_(open), prefetches_(prefetches) {}

  size_t slices() const override { return input_.locations.size(); }
  bool is_ready(size_t, const duckdb::InterruptState&) override { return true; }
  bool is_limited() const override { return input_.limited; }

  std::unique_ptr<PageStream> open(size_t slice) override {
    const Location& location = input_.locations[slice];
    if (!location.error.empty()) throw_packed(location.error);
    if (prefetches_ && slice == 0) call_all_workers();
    auto pages = prefetches_
                     ? std::make_unique<NextPages>(*streams_.at(location.worker), location.pages())
                     : open_({location});
    return location.range ? trimmed(std::move(pages), *location.range, types_) : std::move(pages);
  }

 private:
  // One stream from each worker has all its slices. The others send ahead while one is read.
  void call_all_workers() {
    std::map<std::string, std::vector<Location>> by_worker;
    for (const Location& location : input_.locations)
      by_worker[location.worker].push_back(location);
    for (auto& [worker, locations] : by_worker) streams_[worker] = open_(std::move(locations));
  }

  const TaskInput& input_;
  Types types_;
  const Opener& open_;
  bool prefetches_;
  std::map<std::string, std::unique_ptr<PageStream>> streams_;
};

}  // namespace

const TaskInput& input_for(const Read& read, const TaskOrder& order) {
  for (const auto& input : order.inputs) {
    if (input.stage == read.stage && input.kind == read.kind) return input;
  }
  throw duckdb::InvalidInputException("refused a task that lacks the pages of stage %d",
                                      read.stage);
}

// A merge reads all slices at once, and a limit may never want the later ones.
std::shared_ptr<Input> task_input(const Read& read, const TaskOrder& order, const Opener& open) {
  const TaskInput& input = input_for(read, order);
  return std::make_shared<FinishedInput>(input, read.types, open,
                                         order.features.prefetch && !read.merges && !input.limited);
}

}  // namespace scoter
