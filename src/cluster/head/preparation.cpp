#include "cluster/head/preparation.hpp"

#include "cluster/head/persisted.hpp"
#include "cluster/head/persisted_table.hpp"
#include "execution/exchange/partitioner.hpp"
#include "sources/databases/read/reader.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

constexpr uint64_t kBytesOfAStore = uint64_t{4} << 20U;

// As copies: the network lets go of bytes late and on its own thread, and a page owns its database.
void hand_over(const TaskOutput& pages, const AttemptId& id, const Preparation::OnStore& store) {
  std::vector<SentPage> unsent;
  uint64_t bytes = 0;
  for (const auto& page : pages.pages()) {
    if (bytes >= kBytesOfAStore) {
      store({id, std::exchange(unsent, {})});
      bytes = 0;
    }
    unsent.push_back({0, page.partition, page.rows, own_bytes(std::string(pages.pin(page).view))});
    bytes += page.bytes;
  }
  store({id, std::move(unsent), true});
}

}  // namespace

Preparation::Preparation(ClientContext& head, const Stages& stages)
    : credentials_(head, stages), split_reads_(std::make_shared<SplitReads>(head)) {
  for (const Stage& stage : stages) {
    split_reads_->expect(stage.fragment);
    for (auto& rows : persisted_in(stage.fragment)) persisted_.insert(std::move(rows));
  }
  begin(head);
}

void Preparation::begin(ClientContext& head) {
  head_ = &head;
  for (const auto& rows : persisted_) holds_.push_back(rows->hold());
}

void Preparation::end() {
  split_reads_->end();
  holds_.clear();
}

void Preparation::make_frames_whole(const Stages& stages, const Condition& is_stopped) {
  for (const Stage& stage : stages) {
    if (stage.on_head) continue;
    for (const auto& rows : persisted_in(stage.fragment)) rows->make_whole(*head_, is_stopped);
  }
}

bool Preparation::is_needed_for(const AttemptId& id, const Stage& stage) const {
  return id.attempt > 0 || credentials_.are_needed_by(stage.origins) ||
         SplitReads::reads_a_source(stage.fragment) ||
         (!std::ranges::all_of(persisted_, &Persisted::is_whole) &&
          !std::ranges::all_of(persisted_in(stage.fragment), &Persisted::is_whole));
}

std::vector<std::shared_ptr<void>> Preparation::prepare(Unprepared& attempt, const OnStore& store) {
  TaskOrder& order = attempt.order;
  if (attempt.own_pages) {
    hand_over(*attempt.own_pages, order.id, store);
    return {};
  }
  // No pages, so that a worker which is gone by now doesn't count as one that the task has ended.
  if (order.id.attempt > 0) store({order.id});
  const Condition is_stopped = [&] { return attempt.stop.stop_requested(); };
  for (const auto& rows : persisted_in(attempt.fragment)) rows->make_whole(*head_, is_stopped);
  SplitReads::Admission admission{attempt.fragment};
  if (SplitReads::reads_a_source(attempt.fragment)) {
    admission = split_reads_->admit(attempt.fragment, order.id.task, attempt.tasks, is_stopped);
    order.fragment = encode_fragment(admission.fragment);
  }
  for_each_node(admission.fragment, [&](const Plan& node) {
    if (const auto* scan = order.id.attempt > 0 ? node->as<Scan>() : nullptr)
      scan->table->prepare_retry(order.id.task, attempt.tasks);
  });
  order.splits = encode_splits(admission.fragment, order.id.task, attempt.tasks);
  order.access = credentials_.for_attempt(attempt.origins);
  // Ranges that a worker can't read become one more input each.
  for (const auto& [read, query] : admission.for_the_head) {
    const Output whole;
    Partitioner packer(*head_, read.types, whole, {});
    uint64_t rows = 0;
    read_remote(*head_, query, is_stopped, [&](auto chunk) {
      rows += chunk->size();
      packer.add(*chunk);
    });
    const TaskOutput pages = packer.take();
    const uint32_t number = ranges_brought_++;
    hand_over(pages, {read.stage, 0, number}, store);
    order.inputs.push_back(
        {.from = {read.stage},
         .kind = read.kind,
         .slices = {{{0, 1}, {0, 1}}},
         .size = {rows, pages.bytes()},
         .directory = Directory{read.stage, {attempt.worker}, {{0, number, 0}}}});
  }
  return std::move(admission.places);
}

}  // namespace scoter
