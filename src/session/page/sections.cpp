#include "session/page/sections.hpp"

#include "base/text.hpp"
#include "session/analysis/analysis.hpp"

namespace scoter {
namespace {

constexpr size_t kMostEnded = 50;
constexpr size_t kLineBytes = 200;

std::string progress_of(const QueryFacts& facts) {
  if (facts.state != QueryFacts::State::running) return "";
  if (!facts.progress) return R"(<progress aria-label="progress"></progress>)";
  return std::format(R"(<progress aria-label="progress" value="{:.3f}"></progress> {:.0f}%)",
                     *facts.progress, 100 * *facts.progress);
}

std::string cancel_button(const QueryFacts& facts, std::string_view place) {
  if (facts.has_ended()) return "";
  return std::format(
      R"(<button id="{0}{1}" value="{1}" aria-label="Cancel query {1}">Cancel</button>)", place,
      facts.id);
}

std::string query_row(const QueryFacts& facts) {
  const bool waits = facts.state == QueryFacts::State::waiting;
  return std::format(
      R"(<tr><td><a id="open{0}" href="?id={0}">{0}</a><td class="text">{1}<td class="text {2}">{2} {3})"
      R"(<td class="sql"><code>{4}</code><td>{5}<td>{6}<td>{7}<td>{8})",
      facts.id, escaped(facts.user), facts.state_name(), progress_of(facts),
      escaped(shorten(facts.sql, kLineBytes)),
      show_seconds(waits ? facts.waited_seconds : facts.seconds),
      facts.rows ? show_count(*facts.rows) : "", show_seconds(facts.cpu_seconds),
      cancel_button(facts, "row"));
}

}  // namespace

std::string workers_section(duckdb::Connection& connection) {
  const auto result = connection.Query(
      "SELECT worker, coalesce(error, state), threads, running_tasks, waiting_tasks, queries, "
      "memory_bytes, memory_limit, spill_bytes FROM system.main.scoter_workers()");
  if (result->HasError()) result->ThrowError();
  if (result->RowCount() == 0) return "<h2>Workers <small>none</small></h2>";
  std::string rows;
  for (idx_t row = 0; row < result->RowCount(); ++row) {
    const auto text = [&](idx_t column) {
      return escaped(result->GetValue(column, row).ToString());
    };
    const auto count = [&](idx_t column) {
      return result->GetValue(column, row).GetValue<uint64_t>();
    };
    rows += std::format(R"(<tr><td>{}<td class="text")", text(0));
    if (result->GetValue(2, row).IsNull()) {
      rows += std::format(R"( colspan="6"><span class="failed">{}</span>)", text(1));
      continue;
    }
    rows += std::format(R"(>{}<td>{} on {} threads <meter value="{}" max="{}"></meter><td>{}<td>{})"
                        R"(<td>{} of {} <meter value="{}" max="{}"></meter><td>{})",
                        text(1), count(3), count(2), count(3), count(2), count(4), count(5),
                        show_bytes(count(6)), show_bytes(count(7)), count(6), count(7),
                        show_bytes(count(8)));
  }
  return R"(<h2>Workers</h2><table><thead><tr><th>Address<th class="text">State<th>Running tasks)"
         "<th>Waiting tasks<th>Queries<th>Memory<th>Spill<tbody>" +
         rows + "</table>";
}

std::string queries_section(const std::vector<std::shared_ptr<QueryRecord>>& records,
                            const Viewer& viewer) {
  std::string going;
  std::string ended;
  for (size_t count = 0; const auto& record : records) {
    if (!record->has_ended()) {
      going += query_row(record->facts());
    } else if (count++ < kMostEnded) {
      ended += query_row(record->facts());
    }
  }
  return std::format(
      R"(<h2>Queries <small>{}</small></h2><table><thead><tr><th>Id<th class="text">User<th class="text">State)"
      R"(<th class="sql">SQL<th>Time<th>Rows<th>CPU<th><tbody>{}{}</table>)",
      viewer.sees_all ? "of all users" : "of " + escaped(viewer.user), going, ended);
}

std::string query_section(QueryRecord& record) {
  const QueryFacts facts = record.facts();
  const auto analysis = record.analysis();
  const char* why_none =
      facts.query.empty() ? "No part of it has run on workers." : "Its stages aren't kept.";
  return std::format(
      R"(<h2 data-state="{1}">Query {0} <span class="{1}">{1}</span> {2} {3}</h2>)"
      R"(<div class="note">{4}{5} UTC · waited {6} · ran {7} · {8} of CPU</div><pre class="sql">{9}</pre>{10}{11})",
      facts.id, facts.state_name(), progress_of(facts), cancel_button(facts, "head"),
      facts.user.empty() ? "" : escaped(facts.user) + " · ",
      duckdb::Timestamp::ToString(facts.arrived).substr(0, std::size("2000-01-01 00:00:0")),
      show_seconds(facts.waited_seconds), show_seconds(facts.seconds),
      show_seconds(facts.cpu_seconds), escaped(facts.sql),
      facts.error.empty() ? "" : R"(<pre class="failed">)" + escaped(facts.error) + "</pre>",
      analysis ? analysis->drawings() + "<details><summary>Plan at the start</summary><pre>" +
                     escaped(analysis->plan) + "</pre></details>"
               : std::format(R"(<p class="note">{}</p>)", why_none));
}

}  // namespace scoter
