#include "cluster/head/progress.hpp"

#include "scoter/table.hpp"

namespace scoter {
namespace {

// In the time of scanning one number. A shuffled row is mostly joined or grouped next.
constexpr double kNumbersPerText = 3;
constexpr double kPerWrittenByte = 0.3;
constexpr double kPerReadByte = 0.5;
constexpr double kBytesPerNumber = 8;
// That time, until tasks of about this many numbers have told better.
constexpr double kUsualSeconds = 1e-8;
constexpr double kNumbersOfTheGuess = 2e7;

double numbers_in(const Types& types) {
  double numbers = 0;
  for (const LogicalType& type : types)
    numbers += duckdb::TypeIsConstantSize(type.InternalType()) ? 1 : kNumbersPerText;
  return numbers;
}

// One more column stands for those that only its filters read.
double scanned_by(const Stage& stage) {
  double numbers = 0;
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (const auto* scan = node->as<Scan>())
      numbers += scan->table->stored_rows().value_or(node->rows) * (numbers_in(node->types) + 1);
  });
  return numbers;
}

// The planner's guess at a stage's rows is mostly far too high, so its input bounds that.
std::vector<double> work_of(const Stages& stages, const TaskGraph& tasks,
                            AdaptiveExecution& sizes) {
  constexpr double kMostBytesPerWork = 0.25;
  std::vector<double> work(stages.size());
  std::vector<double> bytes(stages.size());
  for (const size_t number : producers_first(stages)) {
    const Stage& stage = stages[number];
    if (stage.tasks == 0 || stage.relays) continue;
    work[number] = scanned_by(stage);
    for (const Read& input : stage.reads) work[number] += kPerReadByte * bytes[input.stage];
    if (number == 0) continue;
    const auto finished = static_cast<double>(tasks.finished(number));
    bytes[number] =
        finished > 0
            ? static_cast<double>(sizes.written_by(number).bytes * stage.tasks) / finished
            : std::min(stage.fragment->rows * kBytesPerNumber * numbers_in(stage.fragment->types),
                       kMostBytesPerWork * work[number]);
    work[number] += kPerWrittenByte * bytes[number];
  }
  return work;
}

// What an attempt tells is rough, so it counts only once the attempt is late, or where it proves
// a guess wrong that no finished task will mend.
double seconds_left(double seconds, double told, double expected, bool is_unaided) {
  constexpr double kLeastShare = 0.15;
  const double all = is_unaided && told > 0 ? seconds / told : seconds;
  if (all < 2 * expected) return std::max(expected - seconds, kLeastShare * seconds);
  return told > 0 ? seconds * std::max((1 - told) / told, kLeastShare) : seconds;
}

}  // namespace

double Progress::at(double now, const Stages& stages, const Schedule& schedule,
                    AdaptiveExecution& sizes, double read) {
  const TaskGraph& graph = schedule.tasks();
  const std::vector<double> work = work_of(stages, graph, sizes);
  std::vector<Schedule::Times> times;
  double spent = 0;
  double worked = 0;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const auto& own = times.emplace_back(schedule.times(stage, now));
    spent += own.finished_seconds;
    worked += work[stage] * static_cast<double>(own.finished) /
              static_cast<double>(std::max<size_t>(stages[stage].tasks, 1));
  }
  const double pace =
      (spent + (kUsualSeconds * kNumbersOfTheGuess)) / (worked + kNumbersOfTheGuess);
  // The head reads alone, in the time in which all workers would do as much each.
  const double reading = work[0] * pace * static_cast<double>(schedule.workers().shares());
  double left = reading * (1 - std::min(read, 1.0));
  for (size_t stage = 1; stage < stages.size(); ++stage) {
    const size_t tasks = stages[stage].tasks;
    if (tasks == 0 || graph.is_over(stage)) continue;
    const auto& [finished, finished_seconds, running] = times[stage];
    const double expected = finished > 0 ? finished_seconds / static_cast<double>(finished)
                                         : work[stage] * pace / static_cast<double>(tasks);
    double unstarted = expected;
    const bool is_unaided = finished == 0 && running.size() >= tasks;
    for (const auto& [seconds, told] : running) {
      // The bar can't go back, so it waits a while for a first word before it moves on a guess.
      constexpr double kFirstWordSeconds = 1;
      const double own = seconds_left(seconds, told, expected, is_unaided);
      spent += !is_unaided || told > 0 ? seconds : std::max(0.0, seconds - kFirstWordSeconds);
      left += own;
      if (finished == 0) unstarted = std::max(unstarted, seconds + own);
    }
    left += unstarted *
            static_cast<double>(tasks - std::min(tasks, graph.finished(stage) + running.size()));
  }
  const double gained = std::max(0.0, spent - spent_) + (reading * (read - read_));
  spent_ = spent;
  read_ = read;
  constexpr double kNearlyAll = 0.995;
  if (gained > 0) shown_ += (kNearlyAll - shown_) * gained / (gained + left);
  return shown_;
}

}  // namespace scoter
