// The source for MySQL and MariaDB, over MariaDB's connector.
#pragma once

#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// host, port, socket, user, password, database, ssl_mode and the other ssl_ options.
using MySqlOptions = std::map<std::string, std::string>;
using MySqlRows = std::vector<std::vector<std::string>>;

/// Reads `key=value` pairs or a mysql:// URI, over the fields of a secret.
MySqlOptions parse_mysql_options(const std::string& text, const Credentials& secret);
/// In it, a TIMESTAMP WITH TIME ZONE is its seconds since 1970, so that no time zone matters.
const WritingDialect& mysql_dialect(bool is_mariadb);
/// Text as a constant.
std::string mysql_text(const std::string& text);

/// A row of information_schema.columns.
struct MySqlColumn {
  std::string type;
  std::string whole_type;
  std::string precision;
  std::string scale;
  std::string character_set;
  std::string collation;
  bool is_in_view = false;
  bool takes_null = true;
};

/// Its type, and how to read and compare it.
SourceColumn mysql_column(const MySqlColumn& column, const Dialect& dialect);
/// A new column, in the type in which it is loaded.
std::optional<SourceColumn> new_mysql_column(const LogicalType& type, bool is_key,
                                             const std::string& collation);
/// Such a column as it is read.
SourceColumn as_created(const SourceColumn& column, const Dialect& dialect);
/// The key's columns, and a digest of all values. That finds a row which has no key, and tells
/// whether another transaction has changed one.
void add_mysql_row_id(SourceTable& table, const std::vector<std::string>& key);
/// The tables of a schema, from a function that runs a query.
std::vector<SourceTable> mysql_tables(bool is_mariadb,
                                      const std::function<MySqlRows(const std::string&)>& ask,
                                      const std::string& schema,
                                      const std::optional<std::string>& name);

/// Turns rows of the text protocol into a chunk.
class MySqlDecoder {
 public:
  MySqlDecoder(const std::vector<Sql>& columns, DataChunk& chunk);

  /// Whether the chunk takes another row.
  bool has_room() const;
  void add(char* const* values, const unsigned long* lengths);
  void finish();

 private:
  const std::vector<Sql>& columns_;
  DataChunk& chunk_;
  std::vector<Vector> texts_;
  idx_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace scoter
