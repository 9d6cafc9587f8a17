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

  /// Shows the workers that this connection has now.
  LivePage(ClientContext& like, Login login);

  HttpResponse answer(const HttpRequest& request);

 private:
  HttpResponse answer_for(const Viewer& viewer, const HttpRequest& request);

  duckdb::DuckDB database_;
  SharedConnection connection_{database_};
  Login login_;
};

/// Starts one on loopback for the queries of a connection's database. It lasts as long as the
/// result, which is its address with a new token.
std::shared_ptr<const std::string> open_own_page(ClientContext& context);

}  // namespace scoter
