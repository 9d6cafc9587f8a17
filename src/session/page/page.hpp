// The live page. Its script keeps the token, and asks for each section anew. The sections are HTML
// that is made here, so one function escapes all text.
#pragma once

#include "service/http_server.hpp"
#include "session/shared_connection.hpp"

namespace scoter {

class LivePage {
 public:
  /// Finds whose token a request has brought.
  using Login = std::function<std::optional<Viewer>(const HttpRequest&)>;

  LivePage(ClientContext& like, Login login);

  /// Shows the workers that this connection has now.
  void follow(ClientContext& like);
  HttpResponse answer(const HttpRequest& request);

 private:
  HttpResponse answer_for(const Viewer& viewer, const HttpRequest& request);

  duckdb::DuckDB database_;
  SharedConnection connection_{database_};
  Login login_;
  std::mutex mutex_;
  duckdb::LocalUserSettings settings_;
};

/// Starts one on loopback, with a new token, for the queries of a connection's database.
std::shared_ptr<OwnPage> open_own_page(ClientContext& context);

}  // namespace scoter
