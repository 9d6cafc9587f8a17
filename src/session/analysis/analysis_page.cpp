// Draws an analysis as HTML.
#include <boost/property_tree/xml_parser.hpp>

#include "base/passwords.hpp"
#include "base/text.hpp"
#include "session/analysis/analysis.hpp"

namespace scoter {
namespace {

// All are dark enough for white text.
constexpr std::array kColors{"#44505f", "#1f6fb2", "#2b7d5b", "#a85a12",
                             "#7a4fb0", "#0f7b87", "#a3406f", "#6b6f1d"};

constexpr double kWidth = 1000;
constexpr double kBoxWidth = 150;
constexpr double kBoxHeight = 58;
constexpr double kColumn = 224;
constexpr double kRow = 74;
constexpr double kLabelWidth = 140;
constexpr double kLane = 24;
constexpr size_t kMostErrorBytes = 2000;

const char* color_of(size_t stage) {
  return kColors.at(stage == 0 ? 0 : 1 + ((stage - 1) % (kColors.size() - 1)));
}

// Rows flow from left to right. Each stage stands one column before the first of its readers.
std::string stage_graph(const Analysis& analysis) {
  constexpr std::array kKinds{"gather", "broadcast", "shuffle", "spread", "split"};
  std::map<size_t, double> distance;
  double columns = 0;
  for (const auto& stage : analysis.stages) {
    columns = std::max(columns, distance[stage.number]);
    for (const Read& read : stage.reads)
      distance[read.stage] = std::max(distance[read.stage], distance[stage.number] + 1);
  }
  std::map<double, double> filled;
  std::map<size_t, std::pair<double, double>> corners;
  double height = 0;
  for (const auto& stage : analysis.stages) {
    const double column = columns - distance[stage.number];
    corners[stage.number] = {column * kColumn, kRow * filled[column]++};
    height = std::max(height, kRow * filled[column]);
  }
  std::string edges;
  std::string boxes;
  for (const auto& stage : analysis.stages) {
    const auto [x, y] = corners[stage.number];
    for (const Read& read : stage.reads) {
      const auto [from_x, from_y] = corners[read.stage];
      edges += std::format(
          R"(<path d="M{0} {1}C{2} {1} {2} {4} {3} {4}" fill="none" stroke="#8793a3" stroke-width="1.5"/><text x="{5}" y="{6}" fill="#5b6675">{7}</text>)",
          from_x + kBoxWidth, from_y + (kBoxHeight / 2), x - 12, x, y + (kBoxHeight / 2),
          from_x + kBoxWidth + 4, from_y + (kBoxHeight / 2) - 5,
          kKinds.at(static_cast<size_t>(read.kind)));
    }
    boxes += std::format(
        R"svg(<a href="#stage{0}"><g transform="translate({1} {2})" fill="#fff"><rect width="{3}" height="{4}" rx="6" fill="{5}" class="{9}"/><text x="9" y="18" font-weight="600">Stage {0} · {6}</text><text x="9" y="34">{7} rows</text><text x="9" y="49">{8}</text></g></a>)svg",
        stage.number, x, y, kBoxWidth, kBoxHeight, color_of(stage.number), stage.place,
        show_count(stage.rows),
        show_seconds(stage.seconds) + (stage.number == analysis.slowest ? " · slowest" : ""),
        stage.number == analysis.slowest ? "slowest" : "");
  }
  const double width = (columns * kColumn) + kBoxWidth;
  const double scale = std::clamp(kWidth / width, 0.7, 1.0);
  return std::format(
      R"(<svg role="img" aria-label="The stages" viewBox="-3 -3 {} {}" width="{:.0f}">{}{}</svg>)",
      width + 6, height, width * scale, edges, boxes);
}

const AttemptRecord* longest_of_slowest_stage(const Analysis& analysis) {
  const AttemptRecord* longest = nullptr;
  for (const auto& attempt : analysis.attempts) {
    if (attempt.id.stage == analysis.slowest &&
        (!longest || attempt.report.seconds > longest->report.seconds))
      longest = &attempt;
  }
  return longest;
}

// A worker gets as many lanes as it ran attempts at once.
std::string timeline(const Analysis& analysis) {
  std::map<std::string, std::vector<const AttemptRecord*>> by_worker;
  for (const auto& attempt : analysis.attempts) by_worker[attempt.worker].push_back(&attempt);
  const AttemptRecord* longest = longest_of_slowest_stage(analysis);
  const auto x_of = [&](double seconds) {
    return kLabelWidth + ((kWidth - kLabelWidth) * seconds / analysis.seconds);
  };
  std::string shapes;
  double top = kLane;
  for (auto& [worker, attempts] : by_worker) {
    shapes += std::format(R"(<text y="{}">{}</text>)", top + 15, escaped(worker));
    std::ranges::sort(attempts, {}, &AttemptRecord::started);
    std::vector<double> lane_ends;
    for (const auto* attempt : attempts) {
      const auto& [id, name, report, started] = *attempt;
      auto lane = std::ranges::find_if(lane_ends, [&](double end) { return end <= started; });
      if (lane == lane_ends.end()) lane = lane_ends.emplace(lane_ends.end());
      *lane = started + report.seconds;
      const double y = top + (kLane * static_cast<double>(lane - lane_ends.begin()));
      const double width = std::max(1.0, x_of(*lane) - x_of(started) - 1);
      const bool has_failed = !report.error.empty();
      const auto marks =
          std::format("{} {} {}", has_failed ? "failed" : "", attempt == longest ? "slowest" : "",
                      analysis.running.contains(id) ? "running" : "");
      shapes += std::format(
          R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" rx="3" fill="{}" class="{}"><title>stage {}, task {}, attempt {}: {}</title></rect>)",
          x_of(started), y, width, kLane - 3, color_of(id.stage), marks, id.stage, id.task,
          id.attempt,
          has_failed ? escaped(without_passwords(
                           cut_to(duckdb::ErrorData(report.error).Message(), kMostErrorBytes)))
                     : show_seconds(report.seconds));
      if (width > 30) {
        shapes += std::format(
            R"(<text x="{:.1f}" y="{}" fill="{}" pointer-events="none">{}.{}</text>)",
            x_of(started) + 5, y + 15, has_failed ? "#c62828" : "#fff", id.stage, id.task);
      }
    }
    top += (kLane * static_cast<double>(lane_ends.size())) + 4;
  }
  std::string axis;
  for (int tick = 0; tick <= 4; ++tick) {
    const double seconds = analysis.seconds * tick / 4;
    axis += std::format(
        R"(<path d="M{0:.1f} 16V{1}" stroke="#e3e7ec"/><text x="{0:.1f}" y="11" fill="#5b6675" text-anchor="{2}">{3}</text>)",
        x_of(seconds), top, tick == 4 ? "end" : "middle", show_seconds(seconds));
  }
  return std::format(
      R"(<svg role="img" aria-label="The attempts over time" width="{}" height="{}">{}{}</svg>)",
      kWidth, top, axis, shapes);
}

std::string operator_table(const StageAnalysis& stage) {
  std::string rows;
  for (const auto& op : stage.operators) {
    rows +=
        std::format(R"(<tr><td style="padding-left:{}px">{} <small>{}</small><td>{}<td>{}<td>{})",
                    8 + (14 * op.depth), escaped(op.name), escaped(op.detail), show_count(op.rows),
                    show_bytes(op.bytes), show_seconds(op.seconds));
  }
  if (!rows.empty())
    rows = "<table><thead><tr><th>Operator<th>Rows<th>Bytes<th>Time<tbody>" + rows + "</table>";
  return std::format(
      R"(<h3 id="stage{0}" style="color:{1}">Stage {0} · {2} <span>{3}</span></h3>{4})",
      stage.number, color_of(stage.number), stage.place, stage.summary(), rows);
}

}  // namespace

const std::string_view kDrawingStyle = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1040px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 20px; margin: 0 } h2 { font-size: 16px; margin: 24px 0 8px } h3 { font-size: 14px; margin: 18px 0 4px }
small, .note, h3 span { color: #5b6675; font-weight: 400 } .wide { overflow-x: auto } svg { font-size: 12px; display: block }
table { border-collapse: collapse; width: 100% } th, td { padding: 2px 8px; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; width: 100% }
tbody tr { border-top: 1px solid #e3e7ec } pre { overflow-x: auto }
.failed { fill: #fff; stroke: #c62828; stroke-width: 2; stroke-dasharray: 4 2 }
.slowest { stroke: #f59e0b; stroke-width: 4; paint-order: stroke } .running { fill-opacity: .7 }
)";

std::string escaped(const std::string& text) {
  return boost::property_tree::xml_parser::encode_char_entities(text);
}

std::string Analysis::drawings() const {
  return std::format(R"({}
<h2>Stages <small>the slowest has a yellow edge</small></h2><div class="wide">{}</div>
<h2>Tasks <small>as stage.task; yellow for the longest of that stage, dashed if the attempt failed</small></h2><div class="wide">{}</div>)",
                     bottleneck.empty() ? "" : "<p>" + escaped(bottleneck) + "</p>",
                     stage_graph(*this), timeline(*this));
}

std::string Analysis::html() const {
  std::string tables;
  for (const StageAnalysis& stage : stages) tables += operator_table(stage);
  return std::format(R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Scoter query {0}</title><style>{1}</style>
<h1>{2} in {3} stages</h1><div class="note">Query {0}</div>{4}
<h2>Operators <small>added up over a stage's tasks</small></h2>{5}
<h2>Plan</h2><pre>{6}</pre></html>
)",
                     query, kDrawingStyle, show_seconds(seconds), stages.size(), drawings(), tables,
                     escaped(plan));
}

}  // namespace scoter
