// MySQL commits with each CREATE TABLE and DROP TABLE. So until its own commit, a transaction's new
// tables are temporary ones of the same names, and those that it has dropped are only hidden.
#pragma once

#include "sources/databases/mysql/client.hpp"

namespace scoter {

class MySqlDrafts {
 public:
  explicit MySqlDrafts(const MySqlClient& client) : client_(client) {}

  void create(const NewTable& table);
  void drop(const SourceTable& table);
  /// Throws if the rows of that table, or of any, couldn't commit together with the drafts.
  void will_change(const SourceTable* table);
  /// Makes the tables of a schema those that the transaction sees.
  void adjust(const std::string& schema, std::vector<SourceTable>& tables) const;

  /// Makes all of it real at once, after the transaction's COMMIT.
  void publish();
  void forget();

 private:
  using Name = std::pair<std::string, std::string>;  // of the schema, and of the table

  void will_define() const;
  void copy(const Name& from, const Name& to) const;
  void swap_in(const std::string& mark);
  void remove_leftovers(const std::string& schema, const std::string& own_mark) const;

  const MySqlClient& client_;
  std::map<Name, NewTable> created_;
  std::set<Name> dropped_;
  bool has_changed_rows_ = false;
};

}  // namespace scoter
