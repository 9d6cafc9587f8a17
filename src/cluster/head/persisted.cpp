#include "cluster/head/persisted.hpp"

#include "base/background_call.hpp"
#include "cluster/head/page_buffer.hpp"
#include "cluster/protocol/fetching.hpp"

namespace scoter {
namespace {

constexpr std::chrono::milliseconds kStopCheck{50};
constexpr uint64_t kPersistedBytesAhead = uint64_t{4} << 20U;

}  // namespace

Persisted::Persisted(std::shared_ptr<Coordinator> coordinator, Layout layout, Connect connect)
    : coordinator_(std::move(coordinator)),
      layout_(std::move(layout)),
      connect_(std::move(connect)),
      stage_(coordinator_->stages()[0].reads.at(0).stage) {}

void Persisted::note_made() {
  coordinator_->check();
  shape_ = coordinator_->shape(stage_);
  size_ = coordinator_->written_by(stage_);
  note_directory();
}

void Persisted::note_directory() {
  auto found = coordinator_->directory_if_whole(stage_);
  const std::scoped_lock lock(mutex_);
  is_current_ = found.has_value();
  if (found) directory_ = std::move(*found);
}

std::shared_ptr<void> Persisted::hold() {
  const std::scoped_lock lock(mutex_);
  auto own = holders_.lock();
  if (!own)
    holders_ = own = {this, [self = shared_from_this()](void*) mutable {
                        std::exchange(self, nullptr)->free_unless_held();
                      }};
  return own;
}

bool Persisted::is_held() const {
  const std::scoped_lock lock(mutex_);
  return !holders_.expired();
}

void Persisted::free_unless_held() {
  if (is_held()) return;
  const std::scoped_lock asleep(waking_);
  {
    const std::scoped_lock lock(mutex_);
    if (!holders_.expired()) return;
    is_current_ = false;
    directory_ = {};
  }
  coordinator_->free_pages();
}

bool Persisted::is_whole() const {
  const bool has_all = coordinator_->has_all_pages(stage_);
  const std::scoped_lock lock(mutex_);
  return has_all && is_current_;
}

void Persisted::make_whole(ClientContext& reader, const std::function<bool()>& is_stopped) {
  std::unique_lock awake(waking_, std::defer_lock);
  while (!is_whole()) {
    if (is_stopped()) throw duckdb::InterruptException();
    if (!awake.owns_lock()) {
      std::ignore = awake.try_lock_for(kStopCheck);
      continue;
    }
    if (!can_be_made_again()) {
      throw duckdb::IOException(
          "Partitions of a persisted DataFrame were lost with a worker, and would come out "
          "differently a second time. Call unpersist() and then persist() to compute it anew");
    }
    {
      const std::scoped_lock lock(mutex_);
      is_current_ = false;
    }
    try {
      coordinator_->make_again(stage_, [&] { return connect_(reader); }, reader, is_stopped);
    } catch (const std::exception& exception) {
      const duckdb::ErrorData error(exception);
      if (error.Type() == duckdb::ExceptionType::INTERRUPT) throw;
      constexpr std::string_view kFailed = "Lost partitions of a persisted DataFrame";
      if (error.RawMessage().starts_with(kFailed)) throw;
      throw duckdb::InvalidInputException("%s couldn't be made again: %s", std::string(kFailed),
                                          error.Message());
    }
    note_directory();
  }
}

Directory Persisted::directory(IndexRange partitions) const {
  const std::scoped_lock lock(mutex_);
  const auto carried = entries_of(directory_.carried, partitions);
  Directory own{.stage = stage_, .carried = {carried.begin(), carried.end()}};
  for (Directory::Writer writer : entries_of(directory_.writers, partitions)) {
    const std::string& name = directory_.holders[writer.holder];
    writer.holder =
        static_cast<uint32_t>(std::ranges::find(own.holders, name) - own.holders.begin());
    if (writer.holder == own.holders.size()) own.holders.push_back(name);
    own.writers.push_back(writer);
  }
  return own;
}

std::unique_ptr<PageStream> Persisted::read(size_t partition, ClientContext& reader) {
  const Slice slice{{partition, partition + 1}, {0, 1}};
  while (true) {
    make_whole(reader, interruption_of(reader));
    const Directory found = directory(slice.tasks);
    const Fetching fetching{
        .query = query(),
        .worker_named = [&](const std::string& name) { return coordinator_->worker_named(name); },
        .on_wait =
            [&](const std::string&, double) {
              if (reader.interrupted) throw duckdb::InterruptException();
            }};
    try {
      return std::make_unique<PageBuffer>(
          *fetch_pages(found, {.slices = {&slice, 1}, .ahead_bytes = kPersistedBytesAhead},
                       fetching),
          *reader.db);
    } catch (const Unreachable& error) {
      const auto& writer = found.writers.at(0);
      coordinator_->note_gone({stage_, writer.task, writer.attempt}, error);
    }
  }
}

}  // namespace scoter
