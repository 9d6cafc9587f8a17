#include "sources/databases/connections/transactions.hpp"

#include "base/background_call.hpp"
#include "base/timeout.hpp"

namespace scoter {

SourceTransactions& SourceTransactions::of(ClientContext& context) {
  auto& own = *context.registered_state->GetOrCreate<SourceTransactions>("scoter_sources", context);
  return own.outer_ ? *own.outer_ : own;
}

SourceTransactions::Entry& SourceTransactions::entry_for(const Attachment& source) {
  Entry& entry = entries_[source.pool.get()];
  if (!entry.transaction) {
    using enum SourceTransaction::Changes;
    entry.transaction = std::make_shared<SourceTransaction>(
        source,
        context_.transaction.IsAutoCommit() || source.pool->is_read_only() ? never : perhaps,
        context_.interrupted);
    entry.claim = entry.transaction->claim();
  }
  return entry;
}

void SourceTransactions::expect(const Attachment& source) {
  const std::scoped_lock lock(mutex_);
  if (entry_for(source).transaction->has_ended()) entries_.erase(source.pool.get());
  entry_for(source);
}

void SourceTransactions::expect_changes(const Attachment& source) {
  expect(source);
  const std::scoped_lock lock(mutex_);
  entry_for(source).transaction->expect_changes();
}

SourceTransaction::Claim SourceTransactions::claim(const Attachment& source) {
  const std::scoped_lock lock(mutex_);
  return entry_for(source).transaction->claim();
}

void SourceTransactions::end_with_the_claims() {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : std::views::values(entries_)) entry.claim = nullptr;
}

// All at once and in one order, so that no two queries each hold what the other waits for.
std::shared_ptr<SourceTransaction> SourceTransactions::begin(const Attachment& source,
                                                             const Condition& is_cancelled) {
  std::unique_lock beginning(beginning_, std::defer_lock);
  while (!beginning.try_lock_until(std::chrono::system_clock::now() + kCancelCheck)) {
    if (is_cancelled()) throw duckdb::InterruptException();
  }
  std::unique_lock lock(mutex_);
  if (!entries_.contains(source.pool.get())) throw duckdb::InterruptException();  // it has ended
  auto wanted = entries_.at(source.pool.get()).transaction;
  std::vector<std::shared_ptr<SourceTransaction>> all;
  for (const Entry& entry : std::views::values(entries_)) all.push_back(entry.transaction);
  lock.unlock();
  for (const auto& transaction : all) transaction->begin(is_cancelled);
  return wanted;
}

void SourceTransactions::look_up(ClientContext& context, const Attachment& source, const Act& act) {
  auto& own = of(context);
  std::unique_lock lock(own.mutex_);
  const auto found = own.entries_.find(source.pool.get());
  const auto open = found == own.entries_.end() ? nullptr : found->second.transaction;
  lock.unlock();
  const auto claim = open && open->has_begun() ? open->claim() : nullptr;
  within_timeout(context, [&] {
    if (claim && !open->has_ended()) {
      open->run(interruption_of(context), act);
    } else {
      source.use(interruption_of(context), act);
    }
  });
}

void SourceTransactions::change(ClientContext& context, const Attachment& source,
                                const std::function<void(WritingConnection&)>& act) try {
  auto& own = of(context);
  own.expect_changes(source);
  const auto claim = own.claim(source);
  within_timeout(context, [&] {
    own.begin(source, interruption_of(context))->change(interruption_of(context), act);
  });
} catch (const Rejection& rejection) {
  throw duckdb::IOException(rejection.what());
}

void SourceTransactions::commit(const Pool& pool) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(&pool);
  lock.unlock();
  end_all();  // one that has read the same file of SQLite would be in the way
  if (entry) entry.mapped().transaction->commit();
}

bool SourceTransactions::has_begun_any() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(std::views::values(entries_),
                             [](const Entry& entry) { return entry.transaction->has_begun(); });
}

// What was planned and never ran needs no transaction.
void SourceTransactions::QueryBegin(ClientContext&) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return !entry.second.transaction->has_begun(); });
}

void SourceTransactions::end_all() {
  std::unique_lock lock(mutex_);
  const auto all = std::exchange(entries_, {});
  lock.unlock();
  for (const Entry& entry : std::views::values(all)) entry.transaction->end();
}

}  // namespace scoter
