#include "cluster/head/progress.hpp"

#include "scoter/table.hpp"

namespace scoter {
namespace {

// In the time of scanning one number. A shuffled row is mostly joined or grouped next.
constexpr double kNumbersPerText = 3;
constexpr double kPerWrittenByte = 0.3;
constexpr double kPerReadByte = 0.5;
constexpr double kBytesPerNumber = 8;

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

}  // namespace

double Progress::now(const Stages& stages, const Schedule& schedule, AdaptiveExecution& sizes,
                     double read) {
  std::vector<double> done = schedule.shares_done();
  done.resize(stages.size());
  done_.resize(stages.size());
  done[0] = read;
  std::vector<double> bytes(stages.size());
  std::vector<double> corrections(stages.size(), 1);  // of the planner's guess at those
  double gained = 0;
  double left = 0;
  for (const size_t number : producers_first(stages)) {
    const Stage& stage = stages[number];
    if (stage.tasks == 0 || stage.relays) continue;
    double work = scanned_by(stage);
    double correction = 1;
    for (const Read& input : stage.reads) {
      work += kPerReadByte * bytes[input.stage];
      correction = std::min(correction, corrections[input.stage]);
    }
    const double guess =
        std::max(1.0, stage.fragment->rows * kBytesPerNumber * numbers_in(stage.fragment->types));
    const auto finished = static_cast<double>(number == 0 ? 0 : schedule.tasks().finished(number));
    bytes[number] = finished > 0 ? static_cast<double>(sizes.written_by(number).bytes) *
                                       static_cast<double>(stage.tasks) / finished
                                 : guess * correction;
    corrections[number] = bytes[number] / guess;
    if (number > 0) work += (kPerWrittenByte * bytes[number]) + 1;
    gained += work * std::max(0.0, done[number] - done_[number]);
    left += work * (1 - done_[number]);
    done_[number] = std::clamp(done[number], done_[number], 1.0);
  }
  constexpr double kNearlyAll = 0.995;
  if (left > 0) shown_ += (kNearlyAll - shown_) * std::min(gained / left, 1.0);
  return shown_;
}

}  // namespace scoter
