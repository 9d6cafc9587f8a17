// A query that has ended, and keeps the pages of its persisted stage. It has no thread then, but
// still hears of workers that are lost.
#include "cluster/head/coordinator.hpp"

namespace scoter {

void Coordinator::rest(size_t kept) {
  watcher_ = {};
  gate_->handle([&](Coordinator&) {
    readers_.clear();
    dispatcher_.rest(kept);
  });
  helpers_.join();
}

bool Coordinator::is_whole(size_t stage) {
  return dispatcher_.error().empty() && tasks().is_complete(stage);
}

bool Coordinator::has_all_pages(size_t stage) {
  const std::scoped_lock lock(gate_->mutex);
  return is_whole(stage);
}

std::optional<Directory> Coordinator::directory_if_whole(size_t stage) {
  const std::scoped_lock lock(gate_->mutex);
  if (!is_whole(stage)) return std::nullopt;
  return dispatcher_.orders().directory_of(stage, {{0, tasks().shape(stage).tasks}, {0, 1}});
}

Size Coordinator::written_by(size_t stage) {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.written_by(stage);
}

std::shared_ptr<Worker> Coordinator::worker_named(const std::string& name) {
  const std::scoped_lock lock(gate_->mutex);
  const auto found = dispatcher_.workers().find(name);
  if (!found) throw Unreachable("worker %s is lost", name);
  return dispatcher_.workers()[*found].worker;
}

void Coordinator::note_gone(const AttemptId& pages, const std::exception& error) {
  gate_->handle([&](Coordinator&) {
    const auto* outcome = tasks().outcome({pages.stage, pages.task});
    if (outcome && outcome->id == pages) dispatcher_.lose(outcome->worker, Failure::of(error));
  });
}

void Coordinator::free_pages() {
  gate_->handle([&](Coordinator&) { dispatcher_.rest(std::nullopt); });
}

void Coordinator::await_all(size_t stage, const std::function<bool()>& is_stopped) {
  std::unique_lock lock(gate_->mutex);
  while (!is_whole(stage)) {
    throw_error();
    if (is_stopped()) throw duckdb::InterruptException();
    if (dispatcher_.schedule().workers().are_all_lost())
      throw duckdb::IOException("All workers were lost meanwhile");
    tasks().want(stage, {0, tasks().shape(stage).tasks});
    advance();
    dispatcher_.catch_up();
    changed_.wait_for(lock, kBeat, [&] { return is_whole(stage); });
  }
}

// Earlier frames come first, so that a long chain has one query on the workers at a time.
void Coordinator::make_again(size_t stage, const std::function<Cluster()>& connect,
                             ClientContext& reader, const std::function<bool()>& is_stopped) {
  std::exception_ptr failure;
  preparation_.begin(reader);
  try {
    preparation_.make_frames_whole(stages(), is_stopped);
    Cluster cluster = connect();
    gate_->handle([&](Coordinator&) {
      for (Member& member : cluster.members) dispatcher_.add(std::move(member));
    });
    await_all(stage, is_stopped);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  rest(stage);
  preparation_.end();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace scoter
