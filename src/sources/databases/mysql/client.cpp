#include "sources/databases/mysql/client.hpp"

#include <dlfcn.h>
#include <errmsg.h>
#include <mysqld_error.h>

#include <filesystem>

namespace scoter {
namespace {

// Those for a server's ways to log in. The library itself knows only where it was first installed.
std::string folder_of_client_plugins() {
  Dl_info library{};
  dladdr(mysql_get_client_info(), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("plugin");
}

}  // namespace

MySqlClient::MySqlClient(const MySqlOptions& options, bool is_brief) {
  constexpr unsigned kPatienceSeconds = 10;
  static const int initialized = mysql_library_init(0, nullptr, nullptr);  // before any thread
  if (initialized == 0) handle_.reset(mysql_init(nullptr));
  if (!handle_) throw duckdb::IOException("the MySQL client library can't start");
  const auto text = [&](const char* key) {
    return options.contains(key) ? options.at(key).c_str() : nullptr;
  };
  const std::string& mode = options.at("ssl_mode");
  const auto encrypts = static_cast<my_bool>(mode != "disabled");
  const auto verifies = static_cast<my_bool>(mode.starts_with("verify"));
  const unsigned off = 0;
  mysql_options(handle(), MYSQL_OPT_CONNECT_TIMEOUT, &kPatienceSeconds);
  if (is_brief) mysql_options(handle(), MYSQL_OPT_READ_TIMEOUT, &kPatienceSeconds);
  mysql_options(handle(), MYSQL_OPT_LOCAL_INFILE, &off);  // or the server could ask for our files
  mysql_options(handle(), MYSQL_PLUGIN_DIR, folder_of_client_plugins().c_str());
  mysql_options(handle(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle(), MYSQL_OPT_SSL_ENFORCE, &encrypts);
  mysql_options(handle(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  if (encrypts) {
    mysql_ssl_set(handle(), text("ssl_key"), text("ssl_cert"), text("ssl_ca"), text("ssl_capath"),
                  text("ssl_cipher"));
    if (text("ssl_crl")) mysql_options(handle(), MYSQL_OPT_SSL_CRL, text("ssl_crl"));
  }
  const auto port = static_cast<unsigned>(text("port") ? std::stoi(text("port")) : 0);
  if (!mysql_real_connect(handle(), text("host"), text("user"), text("password"), text("database"),
                          port, text("socket"), 0)) {
    throw duckdb::IOException(mysql_error(handle()));
  }
  if (encrypts && mode != "preferred" && !mysql_get_ssl_cipher(handle()))
    throw duckdb::IOException("ssl_mode is %s, but the server offers no TLS", mode);
  require_version();
}

// Older ones lack the collations and casts that make results exact, or MySQL's hash joins.
void MySqlClient::require_version() const {
  const unsigned long least = is_mariadb() ? 100'500 : 80'020;
  if (mysql_get_server_version(handle()) >= least) return;
  throw duckdb::IOException("it is %s %s, and Scoter needs %s or later",
                            is_mariadb() ? "MariaDB" : "MySQL", mysql_get_server_info(handle()),
                            is_mariadb() ? "10.5" : "8.0.20");
}

MySqlRows MySqlClient::ask(const std::string& statement) const {
  const bool ran = mysql_real_query(handle(), statement.data(), statement.size()) == 0;
  const MySqlResult result(ran ? mysql_store_result(handle()) : nullptr, mysql_free_result);
  if (mysql_errno(handle()) != 0) throw duckdb::IOException(mysql_error(handle()));
  MySqlRows rows;
  while (MYSQL_ROW values = result ? mysql_fetch_row(result.get()) : nullptr) {
    const auto* lengths = mysql_fetch_lengths(result.get());
    auto& row = rows.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
      row.emplace_back(std::string_view(values[i], lengths[i]));
  }
  return rows;
}

// A lost connection, a timeout or an operator's order would hit a simpler statement too.
void MySqlClient::fail() const {
  constexpr unsigned kStatementTimeout = 3024;  // MySQL's, which this library doesn't name
  constexpr std::array<unsigned, 6> kFinal{ER_SERVER_SHUTDOWN,   ER_LOCK_WAIT_TIMEOUT,
                                           ER_QUERY_INTERRUPTED, ER_STATEMENT_TIMEOUT,
                                           ER_TABLE_DEF_CHANGED, kStatementTimeout};
  const unsigned code = mysql_errno(handle());
  const std::string message = mysql_error(handle());
  if ((code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || std::ranges::count(kFinal, code) > 0)
    throw duckdb::IOException(message);
  throw Rejection(message);
}

}  // namespace scoter
