#include "sources/databases/read/split_reads.hpp"

#include "base/background_call.hpp"
#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/postgres/postgres.hpp"
#include "sources/databases/read/split_table.hpp"

namespace scoter {
namespace {

// Above the number of any real stage.
constexpr size_t kFirstBroughtInput = size_t{1} << 30U;

const SplitTable* split_table_of(const Node& node) {
  const auto* scan = node.as<Scan>();
  return scan ? dynamic_cast<const SplitTable*>(scan->table.get()) : nullptr;
}

}  // namespace

bool SplitReads::reads_a_source(const Plan& fragment) {
  bool reads = false;
  for_each_node(fragment, [&](const Plan& node) { reads = reads || split_table_of(*node); });
  return reads;
}

void SplitReads::expect(const Plan& fragment) {
  for_each_node(fragment, [&](const Plan& node) {
    if (const auto* table = split_table_of(*node)) {
      const Attachment& source = table->remote()->select().source;
      pools_[source.name] = source.pool;
      held_[source.pool.get()].claim = SourceTransactions::of(head_).claim(source);
    }
  });
}

SplitReads::Admission SplitReads::admit(const Plan& fragment, size_t task, size_t tasks,
                                        const Condition& is_cancelled) {
  Admission admission;
  admission.fragment = transform_up(fragment, [&](const Plan& node) {
    const auto* table = split_table_of(*node);
    if (!table) return node;
    const Attachment& source = table->remote()->select().source;
    auto view = std::make_shared<PostgresView>(view_of(source.pool->source()));
    view->snapshot = SourceTransactions::of(head_).begin(source, is_cancelled)->snapshot();
    if (auto place = view->snapshot.empty()
                         ? nullptr
                         : place_for_a_worker(source, admission.places.empty(), is_cancelled)) {
      admission.places.push_back(std::move(place));
      return make_node(Scan{std::make_shared<SplitTable>(table->remote(), view), true}, {},
                       node->rows);
    }
    const Read read{.stage = kFirstBroughtInput + admission.for_the_head.size(),
                    .types = node->types};
    admission.for_the_head.emplace_back(read, table->range(task, tasks)->query());
    return make_node(read, {}, node->rows);
  });
  return admission;
}

// It waits only for its own readers. Other queries may hold all places, and wait as well.
std::shared_ptr<void> SplitReads::place_for_a_worker(const Attachment& source, bool may_wait,
                                                     const Condition& is_cancelled) {
  std::unique_lock lock(mutex_);
  Held& held = held_.at(source.pool.get());
  while (!held.is_unshared) {
    if (std::shared_ptr place = source.pool->try_to_enter(source.name, Pool::Purpose::elsewhere)) {
      ++held.readers;
      return {&held, [this, place](Held* own) mutable {
                place = nullptr;
                const std::scoped_lock counting(mutex_);
                --own->readers;
                freed_.notify_all();
              }};
    }
    if (!may_wait || held.readers == 0) break;
    freed_.wait_for(lock, kCancelCheck);
    if (is_cancelled()) throw duckdb::InterruptException();
  }
  return nullptr;
}

bool SplitReads::takes_over(const duckdb::ErrorData& error) {
  const auto named = error.ExtraInfo().find(kUnsharedSource);
  if (named == error.ExtraInfo().end() || !pools_.contains(named->second)) return false;
  Pool& pool = *pools_.at(named->second);
  pool.note_unshared(error.RawMessage());
  const std::scoped_lock lock(mutex_);
  held_.at(&pool).is_unshared = true;
  return true;
}

void SplitReads::end() {
  std::vector<SourceTransaction::Claim> claims;  // ending takes time, so they outlive the lock
  const std::scoped_lock lock(mutex_);
  for (Held& held : std::views::values(held_)) claims.push_back(std::move(held.claim));
}

}  // namespace scoter
