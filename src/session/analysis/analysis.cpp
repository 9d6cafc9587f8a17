#include "session/analysis/analysis.hpp"

#include <utf8proc_wrapper.hpp>

#include "base/text.hpp"
#include "plan/print.hpp"
#include "session/analysis/bottleneck.hpp"

namespace scoter {
namespace {

constexpr size_t kOperatorWidth = 64;

// Tasks may choose different operators, by the true sizes of their inputs. Each shape adds up
// apart.
void add_operators(std::vector<std::vector<OperatorProfile>>& shapes,
                   const std::vector<OperatorProfile>& task) {
  const auto shape = std::ranges::find_if(shapes, [&](const auto& known) {
    return std::ranges::equal(known, task, {}, &OperatorProfile::name, &OperatorProfile::name);
  });
  if (shape == shapes.end()) {
    shapes.push_back(task);
    return;
  }
  for (size_t i = 0; i < task.size(); ++i) {
    (*shape)[i].rows += task[i].rows;
    (*shape)[i].bytes += task[i].bytes;
    (*shape)[i].seconds += task[i].seconds;
  }
}

void add_attempts(StageAnalysis& stage, const std::vector<AttemptRecord>& all) {
  const auto attempts = std::ranges::equal_range(
      all, stage.number, {}, [](const AttemptRecord& attempt) { return attempt.id.stage; });
  std::map<size_t, const TaskReport*> last;
  double first_start = std::numeric_limits<double>::max();
  for (const auto& [id, worker, report, started] : attempts) {
    first_start = std::min(first_start, started);
    stage.retries += id.attempt > 0;
    if (report.error.empty()) last[id.task] = &report;
  }
  for (const auto& [id, worker, report, started] : attempts)
    stage.seconds = std::max(stage.seconds, started + report.seconds - first_start);
  std::vector<std::vector<OperatorProfile>> shapes;
  double longest = 0;
  double total = 0;
  for (const auto* report : std::views::values(last)) {
    stage.rows += report->written.size.rows;
    stage.bytes += report->written.size.bytes;
    stage.spill_bytes += report->spill_bytes;
    longest = std::max(longest, report->seconds);
    total += report->seconds;
    add_operators(shapes, report->operators);
  }
  if (total > 0) stage.skew = longest * static_cast<double>(last.size()) / total;
  for (auto& shape : shapes) std::ranges::move(shape, std::back_inserter(stage.operators));
}

// Leaves the operators below those that only carry out the EXPLAIN.
std::vector<OperatorProfile> without_frame(std::vector<OperatorProfile> operators) {
  const auto top = std::ranges::find(operators, "SCOTER", &OperatorProfile::name);
  if (top == operators.end()) return operators;
  const size_t depth = top->depth + 1;
  const auto is_bar = [](const OperatorProfile& op) { return op.name == "SCOTER_PROGRESS"; };
  operators.erase(operators.begin(), top + 1);
  std::erase_if(operators, is_bar);
  for (auto& op : operators) op.depth -= std::min(depth, op.depth);
  return operators;
}

}  // namespace

std::string show_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string show_bytes(uint64_t bytes) {
  return duckdb::StringUtil::BytesToHumanReadableString(bytes, 1000);
}

std::string show_seconds(double seconds) {
  return seconds < 1 ? std::format("{:.1f} ms", seconds * 1000) : std::format("{:.2f} s", seconds);
}

std::string StageAnalysis::summary() const {
  if (number == 0) return std::format("{} · {} rows", show_seconds(seconds), show_count(rows));
  return std::format("{} · {} rows · {} · spill {} · skew {:.2f} · retries {}",
                     show_seconds(seconds), show_count(rows), show_bytes(bytes),
                     show_bytes(spill_bytes), skew, retries);
}

Analysis Analysis::of(Coordinator& coordinator, std::vector<OperatorProfile> own) {
  const Stages stages = coordinator.stages();
  Analysis analysis{coordinator.query(), coordinator.seconds(), {}, {}, coordinator.attempts()};
  for (AttemptRecord& attempt : coordinator.running_attempts()) {
    analysis.running.insert(attempt.id);
    analysis.attempts.push_back(std::move(attempt));
  }
  std::ranges::sort(analysis.attempts, {}, &AttemptRecord::id);
  const auto order = producers_first(stages);
  for (const size_t number : std::views::reverse(order)) {
    const Stage& stage = stages[number];
    add_attempts(analysis.stages.emplace_back(StageAnalysis{number, place_of(stage), stage.reads,
                                                            reasons_in(stage.fragment)}),
                 analysis.attempts);
  }
  StageAnalysis& top = analysis.stages[0];
  top.operators = without_frame(std::move(own));
  // The head waits while tasks run, so only its time after them counts.
  double last_end = 0;
  for (const AttemptRecord& attempt : analysis.attempts)
    last_end = std::max(last_end, attempt.started + attempt.report.seconds);
  top.seconds = analysis.seconds - last_end;
  analysis.slowest = std::ranges::max_element(analysis.stages, {}, &StageAnalysis::seconds)->number;
  top.seconds = analysis.seconds;
  if (!top.operators.empty()) top.rows = top.operators[0].rows;
  return analysis;
}

void Analysis::explain(Coordinator& coordinator) {
  const Stages planned = coordinator.stages();
  plan = draw(planned);
  if (coordinator.worker_count() > 1) bottleneck = bottleneck_of(planned, *this);
}

std::string Analysis::text() const {
  std::string text = std::format("{}Query {}\n", bottleneck, query);
  for (const StageAnalysis& stage : stages) {
    text += std::format("┌─ Stage {} · {} · {}\n", stage.number, stage.place, stage.summary());
    for (const std::string& reason : stage.reasons) text += std::format("│ [{}]\n", reason);
    for (const auto& op : stage.operators) {
      const auto line =
          shorten(std::format("{}{} {}", std::string(2 * op.depth, ' '), op.name, op.detail),
                  kOperatorWidth - 2);
      text += std::format(
          "│ {}{}{:>14} rows{:>11}{:>10}\n", line,
          std::string(
              kOperatorWidth - std::min(kOperatorWidth, duckdb::Utf8Proc::RenderWidth(line)), ' '),
          show_count(op.rows), show_bytes(op.bytes), show_seconds(op.seconds));
    }
    for (const auto& [id, worker, report, started] : attempts) {
      if (id.stage != stage.number || report.error.empty()) continue;
      text += std::format("│ task {}, attempt {}: {}\n", id.task, id.attempt,
                          shorten(duckdb::ErrorData(report.error).Message(), 2 * kOperatorWidth));
    }
    text += "└─\n";
  }
  return text;
}

}  // namespace scoter
