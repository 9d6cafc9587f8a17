#pragma once

#include "sources/databases/connections/transaction.hpp"

namespace scoter {

/// The transactions that one of DuckDB's connections has in sources. They end with its own.
class SourceTransactions final : public duckdb::ClientContextState {
 public:
  static SourceTransactions& of(ClientContext& context);

  explicit SourceTransactions(const ClientContext& context) : context_(context) {}
  ~SourceTransactions() override { end_all(); }

  /// For a nested query, which must see what the one that it serves does.
  void borrow(SourceTransactions& outer) { outer_ = &outer; }

  /// Notes that the query being planned reads this source.
  void expect(const Attachment& source);
  /// The same for one that changes it.
  void expect_changes(const Attachment& source);
  /// For one who is going to read the source.
  SourceTransaction::Claim claim(const Attachment& source);
  /// Says that all who will read have their claims. A result that nobody fetches to its end then
  /// holds nothing in a source once they are done.
  void end_with_the_claims();

  /// Begins in all sources that the query reads, and gives the transaction in this one, which
  /// must have been claimed.
  std::shared_ptr<SourceTransaction> begin(const Attachment& source, const Condition& is_cancelled);
  /// Asks about schemas and tables, until the statement's interrupt or its timeout. That happens in
  /// the transaction if there is one, but begins none.
  static void look_up(ClientContext& context, const Attachment& source, const Act& act);

  /// Changes the source from the statement's own thread, until its interrupt or its timeout.
  static void change(ClientContext& context, const Attachment& source,
                     const std::function<void(WritingConnection&)>& act);
  /// Throws unless the source has taken all of this transaction's changes.
  void commit(const Pool& pool);
  /// Whether it may hold a connection or a lock in some source.
  bool has_begun_any();

  void QueryBegin(ClientContext&) override;
  void TransactionCommit(duckdb::MetaTransaction&, ClientContext&) override { end_all(); }
  using ClientContextState::TransactionRollback;
  void TransactionRollback(duckdb::MetaTransaction&, ClientContext&) override { end_all(); }

 private:
  struct Entry {
    std::shared_ptr<SourceTransaction> transaction;
    SourceTransaction::Claim claim;
  };

  Entry& entry_for(const Attachment& source);
  void end_all();

  const ClientContext& context_;
  SourceTransactions* outer_ = nullptr;
  std::timed_mutex beginning_;
  std::mutex mutex_;
  std::map<const Pool*, Entry> entries_;
};

}  // namespace scoter
