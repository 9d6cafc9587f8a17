#include "cluster/head/head_input.hpp"

#include "cluster/head/page_buffer.hpp"

namespace scoter {
namespace {

// Most results are smaller, and are held whole.
constexpr int64_t kMostHeldBytes = int64_t{64} << 20U;

// Tries `read` until the pages that it finds stay.
template <class Read>
auto despite_losses(Coordinator& coordinator, const Read& read) {
  while (true) {
    try {
      return read();
    } catch (const PagesGone&) {
      coordinator.check();
    } catch (const duckdb::InterruptException&) {
      coordinator.check();
      throw;
    }
  }
}

// Passes pages on as they come. After a loss it goes on where it was, in the task's next attempt.
class Resuming final : public PageStream {
 public:
  Resuming(Coordinator& coordinator, const Read& read, size_t task)
      : coordinator_(coordinator), read_(read), task_{read.stage, task} {}

  std::optional<Bytes> next() override {
    return despite_losses(coordinator_, [&] {
      // A stream that throws is dropped.
      auto pages = pages_ ? std::move(pages_) : open();
      auto page = pages->next();
      pages_ = std::move(pages);
      if (page && next_page_ < page_rows_.size()) given_ += page_rows_[next_page_++];
      if (!page) coordinator_.note_read(task_);
      return page;
    });
  }

 private:
  std::unique_ptr<PageStream> open() {
    const Located rows = coordinator_.await(task_);
    page_rows_ = rows.page_rows;
    next_page_ = 0;
    if (given_ == 0) return coordinator_.open(rows);
    const auto range = RowRange::of(page_rows_, given_, std::max(given_, rows.size.rows));
    next_page_ = range.first_page;
    if (range.pages > 0) page_rows_[next_page_] -= static_cast<uint32_t>(range.begin);
    return trimmed(coordinator_.open(rows, {range.first_page, range.first_page + range.pages}),
                   range, read_.types);
  }

  Coordinator& coordinator_;
  const Read& read_;
  TaskId task_;
  std::unique_ptr<PageStream> pages_;
  std::vector<uint32_t> page_rows_;
  size_t next_page_ = 0;
  uint64_t given_ = 0;
};

// Gives no rows. They stay where they are.
class Awaited final : public Input {
 public:
  Awaited(std::shared_ptr<Coordinator> coordinator, size_t stage, size_t tasks)
      : coordinator_(std::move(coordinator)), stage_(stage), tasks_(tasks) {}

  size_t slices() const override { return 1; }
  bool is_limited() const override { return false; }
  bool is_ready(size_t, const duckdb::InterruptState& waker) override {
    return coordinator_->is_ready(stage_, {0, tasks_}, waker);
  }

  // One task may have been lost, or undone, while a later one ran.
  std::unique_ptr<PageStream> open(size_t) override {
    do {
      for (size_t task = 0; task < tasks_; ++task) coordinator_->await({stage_, task});
    } while (!coordinator_->has_all_pages(stage_));
    return coordinator_->open({{stage_, 0}});
  }

 private:
  std::shared_ptr<Coordinator> coordinator_;
  size_t stage_;
  size_t tasks_;
};

class HeadInput;

}  // namespace

// Inputs that may all have to be redone for one loss. They are taken together, or one of them could
// be final by the time that another is lost.
struct HeadInputs::Group {
  std::mutex mutex;
  std::vector<std::weak_ptr<HeadInput>> members;
  bool was_ready = false;
  bool is_taken = false;

  std::vector<std::shared_ptr<HeadInput>> alive() const {
    std::vector<std::shared_ptr<HeadInput>> all;
    for (const auto& member : members) {
      if (auto own = member.lock()) all.push_back(std::move(own));
    }
    return all;
  }
};

namespace {

class HeadInput final : public Input {
 public:
  HeadInput(std::shared_ptr<Coordinator> coordinator, const Read& read, const Stage& producer,
            std::shared_ptr<HeadInputs::Group> group, duckdb::DatabaseInstance& head)
      : coordinator_(std::move(coordinator)),
        head_(head),
        read_(read),
        slices_(producer.tasks),
        is_limited_(producer.is_limited()),
        resumes_(coordinator_->shape(read.stage).repeats == Repeats::order),
        group_(std::move(group)) {}

  size_t slices() const override { return slices_; }
  bool is_limited() const override { return is_limited_; }

  bool is_ready(size_t slice, const duckdb::InterruptState& waker) override {
    const std::scoped_lock lock(group_->mutex);
    if (held_.contains(slice)) return true;
    if (group_->is_taken || group_->was_ready)
      return coordinator_->is_ready(read_.stage, {slice, slice + 1}, waker);
    return group_->was_ready = std::ranges::all_of(group_->alive(), [&](const auto& member) {
             return coordinator_->is_ready(member->read_.stage, {0, member->slices()}, waker);
           });
  }

  // Another attempt may give its rows in another order, and then no half of them is of any use.
  std::unique_ptr<PageStream> open(size_t slice) override {
    if (resumes_) return std::make_unique<Resuming>(*coordinator_, read_, slice);
    const std::scoped_lock lock(group_->mutex);
    if (!std::exchange(group_->is_taken, true)) hold_group();
    if (!held_.contains(slice)) hold({{this, slice}});
    return std::move(held_.extract(slice).mapped());
  }

 private:
  using Wanted = std::vector<std::pair<HeadInput*, size_t>>;

  // Once the head has them all, no loss can matter. A merge needs all of its own in any case.
  void hold_group() {
    const auto members = group_->alive();
    Wanted all;
    uint64_t bytes = 0;
    for (const auto& member : members) {
      for (size_t slice = 0; slice < member->slices(); ++slice) {
        all.emplace_back(member.get(), slice);
        bytes += coordinator_->await({member->read_.stage, slice}).size.bytes;
      }
    }
    if (bytes > kMostHeldBytes)
      std::erase_if(all, [](const auto& one) { return !one.first->read_.merges; });
    hold(all);
  }

  // Fetching one may have had others redone, so it begins again until all fit together.
  void hold(const Wanted& wanted) {
    std::vector<AttemptId> writers;
    do {
      writers.clear();
      for (const auto& [input, slice] : wanted) {
        if (const auto writer = input->fetch(slice)) writers.push_back(*writer);
      }
    } while (!coordinator_->give(writers));
    for (const AttemptId& writer : writers) coordinator_->note_read({writer.stage, writer.task});
  }

  // Nothing for a task that was skipped for a limit.
  std::optional<AttemptId> fetch(size_t slice) {
    return despite_losses(*coordinator_, [&] {
      const Located rows = coordinator_->await({read_.stage, slice});
      held_[slice] = std::make_unique<PageBuffer>(*coordinator_->open(rows), head_);
      return rows.writer;
    });
  }

  std::shared_ptr<Coordinator> coordinator_;
  duckdb::DatabaseInstance& head_;
  Read read_;
  size_t slices_;  // one for each task
  bool is_limited_;
  bool resumes_;
  std::shared_ptr<HeadInputs::Group> group_;
  std::map<size_t, std::unique_ptr<PageStream>> held_;
};

}  // namespace

HeadInputs::HeadInputs(std::shared_ptr<Coordinator> coordinator, duckdb::DatabaseInstance& head)
    : coordinator_(std::move(coordinator)),
      head_(head),
      retried_together_(std::make_shared<Group>()) {}

// Workers may wait for the head's other stages, so each input of those is a group by itself.
std::shared_ptr<Input> HeadInputs::add(const Read& read, const Stage& producer,
                                       bool is_for_the_top) {
  if (producer.is_persisted)
    return std::make_shared<Awaited>(coordinator_, read.stage, producer.tasks);
  const bool retries_together =
      coordinator_->shape(read.stage).retries_together && !producer.is_limited();
  const auto group =
      retries_together && is_for_the_top ? retried_together_ : std::make_shared<Group>();
  group->is_taken = !retries_together && !read.merges;
  auto input = std::make_shared<HeadInput>(coordinator_, read, producer, group, head_);
  group->members.push_back(input);
  return input;
}

}  // namespace scoter
