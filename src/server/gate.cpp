#include "server/gate.hpp"

#include <arrow/util/base64.h>

#include "server/errors.hpp"
#include "server/flight_listener.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;

constexpr std::string_view kTail = ".scoter-session-";
constexpr std::string_view kCookie = "scoter_session=";

struct Presented {
  std::string token;
  std::string session;
};

Presented credentials_of(const flight::CallHeaders& headers) {
  Presented given;
  for (const auto& [name, value] : headers) {
    const auto start = value.find(kCookie);
    if (name != "cookie" || start == std::string_view::npos) continue;
    const auto rest = value.substr(start + kCookie.size());
    given.session = rest.substr(0, rest.find(';'));
  }
  const auto header = headers.find("authorization");
  if (header == headers.end()) return given;
  const size_t space = std::min(header->second.find(' '), header->second.size());
  const auto scheme = duckdb::StringUtil::Lower(std::string(header->second.substr(0, space)));
  const auto value = header->second.substr(std::min(space + 1, header->second.size()));
  if (scheme == "basic") {  // for drivers that know only a user and a password
    const auto pair = arrow::util::base64_decode(value);
    given.token = pair.substr(pair.find(':') + 1);
  } else if (scheme == "bearer") {
    const auto tail = value.rfind(kTail);
    given.token = value.substr(0, tail);
    if (tail != std::string_view::npos) given.session = value.substr(tail + kTail.size());
  }
  return given;
}

class Pass final : public flight::ServerMiddleware {
 public:
  Pass(std::shared_ptr<ClientSession> session, std::shared_ptr<const User> user)
      : session_(std::move(session)), user_(std::move(user)) {}

  const std::shared_ptr<const User>& user() const { return user_; }
  ClientSession& session() const { return *session_; }

  std::string name() const override { return kGate; }
  void CallCompleted(const arrow::Status&) override {}
  void SendingHeaders(flight::AddCallHeaders* headers) override {
    headers->AddHeader("authorization",
                       std::format("Bearer {}{}{}", user_->token, kTail, session_->id()));
    headers->AddHeader("set-cookie", std::format("{}{}", kCookie, session_->id()));
  }

 private:
  std::shared_ptr<ClientSession> session_;
  std::shared_ptr<const User> user_;
};

class Gate final : public flight::ServerMiddlewareFactory {
 public:
  Gate(const Accounts& accounts, Sessions& sessions, Log& log)
      : accounts_(accounts), sessions_(sessions), log_(log) {}

  arrow::Status StartCall(const flight::CallInfo&, const flight::ServerCallContext& call,
                          std::shared_ptr<flight::ServerMiddleware>* pass) override {
    const auto [token, session] = credentials_of(call.incoming_headers());
    const auto user = accounts_.find(token);
    if (!user) {
      log_.warn("wrong_token", {{"peer", call.peer()}});
      return flight::MakeFlightError(
          flight::FlightStatusCode::Unauthenticated,
          "Wrong token. Send your own or the server's as `authorization: Bearer ...`. That is in "
          "its "
          "SCOTER_CLIENT_TOKEN, or else in its user's ~/.config/scoter/client-token");
    }
    try {
      const auto agent = call.incoming_headers().find("user-agent");
      const Driver driver(agent == call.incoming_headers().end() ? "" : agent->second);
      *pass =
          std::make_shared<Pass>(session.empty() ? sessions_.open(user, call.peer(), driver)
                                                 : sessions_.resume(*user, session, call.peer()),
                                 user);
      return arrow::Status::OK();
    } catch (const std::exception& exception) {
      return status_of(exception);
    }
  }

 private:
  const Accounts& accounts_;
  Sessions& sessions_;
  Log& log_;
};

}  // namespace

std::shared_ptr<flight::ServerMiddlewareFactory> make_gate(const Accounts& accounts,
                                                           Sessions& sessions, Log& log) {
  return std::make_shared<Gate>(accounts, sessions, log);
}

ClientSession& session_of(const flight::ServerCallContext& call) {
  return dynamic_cast<Pass&>(*call.GetMiddleware(kGate)).session();
}

const std::shared_ptr<const User>& user_of(const flight::ServerCallContext& call) {
  return dynamic_cast<Pass&>(*call.GetMiddleware(kGate)).user();
}

}  // namespace scoter
