#include "session/page/page.hpp"

#include <charconv>

#include "base/random_name.hpp"
#include "session/analysis/analysis.hpp"
#include "session/connection_state.hpp"
#include "session/page/sections.hpp"

namespace scoter {
namespace {

constexpr const char* kHtml = "text/html; charset=utf-8";

constexpr std::string_view kFrame =
#include "page.html.inc"
    ;
constexpr std::string_view kLooks =
#include "page.css.inc"
    ;
constexpr std::string_view kScript =
#include "page.js.inc"
    ;

uint64_t id_in(const HttpRequest& request) {
  const auto given = request.parameters.find("id");
  const std::string text = given == request.parameters.end() ? "" : given->second;
  uint64_t id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return id;
}

class LocalPage final : public OwnPage {
 public:
  explicit LocalPage(ClientContext& context)
      : page_(context, [this](const HttpRequest& request) {
          return is_same_secret(request.token, token_) ? std::optional(Viewer()) : std::nullopt;
        }) {}

  std::string url() const override {
    return std::format("http://{}/#{}", server_.address(), token_);
  }
  void follow(ClientContext& context) override { page_.follow(context); }

 private:
  const std::string token_ = random_name();
  LivePage page_;
  HttpServer server_{"127.0.0.1:0", {}, /*with_tls=*/false, [this](const HttpRequest& request) {
                       return page_.answer(request);
                     }};
};

}  // namespace

LivePage::LivePage(ClientContext& like, Login login)
    : database_(*like.db), login_(std::move(login)) {
  connection_.state()->serve_with(*ConnectionState::of(like).session(), {});
  follow(like);
}

void LivePage::follow(ClientContext& like) {
  const std::scoped_lock lock(mutex_);
  settings_ = like.config.user_settings;
}

HttpResponse LivePage::answer(const HttpRequest& request) try {
  if (!request.is_private) {
    return {
        403,
        "A login mustn't cross the network in plain HTTP. Open this page at the server's --https "
        "address, or through a tunnel to its machine.\n"};
  }
  if (request.path == "/") return {200, std::string(kFrame), kHtml};
  if (request.path == "/page.js") return {200, std::string(kScript), "text/javascript"};
  if (request.path == "/page.css")
    return {200, std::format("{}{}", kDrawingStyle, kLooks), "text/css"};
  if (!request.path.starts_with("/live/")) return {404};
  const auto viewer = login_(request);
  return viewer ? answer_for(*viewer, request) : HttpResponse{401, "That token is wrong."};
} catch (const std::exception& error) {
  return {400, duckdb::ErrorData(error).RawMessage()};
}

HttpResponse LivePage::answer_for(const Viewer& viewer, const HttpRequest& request) {
  const auto log = QueryLog::of(*database_.instance);
  if (request.path == "/live/cancel" && request.method == "POST") {
    log->find(id_in(request), viewer)->cancel();
    return {204};
  }
  if (request.path == "/live/queries")
    return {200, queries_section(log->list(viewer), viewer), kHtml};
  if (request.path == "/live/query")
    return {200, query_section(*log->find(id_in(request), viewer)), kHtml};
  if (request.path != "/live/workers") return {404};
  std::string workers;
  connection_.take_turn([&](duckdb::Connection& own) {
    std::unique_lock lock(mutex_);
    own.context->config.user_settings = settings_;
    own.context->config.enable_progress_bar = false;
    lock.unlock();
    workers = workers_section(own);
  });
  return {200, std::move(workers), kHtml};
}

std::shared_ptr<OwnPage> open_own_page(ClientContext& context) {
  return std::make_shared<LocalPage>(context);
}

}  // namespace scoter
