// The MySQL source, over MariaDB's connector.
#pragma once

#include "scoter/source.hpp"

namespace scoter {

/// host, port, socket, user, password, database, ssl_mode and the other ssl_ options.
using MySqlOptions = std::map<std::string, std::string>;
using MySqlRows = std::vector<std::vector<std::string>>;

/// Reads `key=value` pairs or a mysql:// URI, over the fields of a secret.
MySqlOptions parse_mysql_options(const std::string& text, const Credentials& secret);
/// MariaDB has another name for the collation that compares as DuckDB does.
const Dialect& mysql_dialect(bool is_mariadb);
/// The tables of a schema, from a function that runs a query.
std::vector<SourceTable> mysql_tables(const Dialect& dialect,
                                      const std::function<MySqlRows(const std::string&)>& ask,
                                      const std::string& schema,
                                      const std::optional<std::string>& name);

}  // namespace scoter
