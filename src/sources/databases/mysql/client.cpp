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

// The library's own functions would send any file that the server names.
void offer_only(MYSQL* handle, std::string_view& upload) {
  mysql_set_local_infile_handler(
      handle,
      [](void** state, const char*, void* given) {
        *state = given;
        return static_cast<std::string_view*>(given)->empty() ? 1 : 0;
      },
      [](void* state, char* buffer, unsigned room) {
        auto& rest = *static_cast<std::string_view*>(state);
        const size_t size = rest.copy(buffer, room);
        rest.remove_prefix(size);
        return static_cast<int>(size);
      },
      [](void*) {},
      [](void*, char* message, unsigned room) {
        message[std::string_view("Scoter sends no files").copy(message, room - 1)] = '\0';
        return CR_UNKNOWN_ERROR;
      },
      &upload);
}

}  // namespace

bool is_mysql_constraint(unsigned code) {
  constexpr unsigned kCheckViolated = 3819;  // MySQL's, which this library doesn't name
  constexpr std::array<unsigned, 8> kCodes{ER_DUP_ENTRY,
                                           ER_BAD_NULL_ERROR,
                                           ER_WARN_NULL_TO_NOTNULL,
                                           kCheckViolated,
                                           ER_ROW_IS_REFERENCED_2,
                                           ER_NO_REFERENCED_ROW_2,
                                           ER_NO_DEFAULT_FOR_FIELD,
                                           ER_CONSTRAINT_FAILED};
  return std::ranges::count(kCodes, code) > 0;
}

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
  const unsigned on = 1;
  mysql_options(handle(), MYSQL_OPT_CONNECT_TIMEOUT, &kPatienceSeconds);
  if (is_brief) mysql_options(handle(), MYSQL_OPT_READ_TIMEOUT, &kPatienceSeconds);
  mysql_options(handle(), MYSQL_OPT_LOCAL_INFILE, &on);
  offer_only(handle(), upload_);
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
                          port, text("socket"), CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS)) {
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

uint64_t MySqlClient::execute(const std::string& statement, std::string_view upload) const {
  upload_ = upload;
  const int status = mysql_real_query(handle(), statement.data(), statement.size());
  upload_ = {};
  if (status != 0) fail_to_change();
  return mysql_affected_rows(handle());
}

void MySqlClient::fail_to_change() const {
  const unsigned code = mysql_errno(handle());
  const std::string message = mysql_error(handle());
  if (is_mysql_constraint(code)) throw duckdb::ConstraintException(message);
  if (code == ER_LOCK_DEADLOCK || code == ER_CHECKREAD) throw duckdb::TransactionException(message);
  fail();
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
