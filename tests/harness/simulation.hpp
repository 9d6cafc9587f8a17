// Drives the real Schedule through a query on workers that exist only as numbers.
#pragma once

#include "cluster/head/schedule.hpp"

namespace scoter::simulation {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Machine {
  size_t threads = 1;
  double slowness = 1;  // of its work, and of its answers to readers
  double joins_at = 0;
  double ends_at = kNever;
  bool freezes = false;  // so that the head hears of its end only after a heartbeat
};

struct StageWork {
  StageShape shape;
  std::vector<double> seconds;  // of each task, on one core
  double bytes = 0;             // that each task writes; with none, its report carries its rows
};

struct Scenario {
  std::vector<StageWork> stages;  // the first is the head's
  std::vector<Machine> machines;
  double latency = 0.0002;
  double link_bytes_per_second = 10e9 / 8;
  double head_seconds_per_task = 0.0001;
  double heartbeat = 10;
  double jitter = 0;  // each attempt takes up to this share longer
  uint64_t seed = 0;
};

struct Result {
  double seconds = 0;
  std::string error;                // of the query, as its user would get it
  std::vector<std::string> faults;  // of the schedule
  size_t attempts = 0;
  size_t steps = 0;
  std::vector<double> work;  // on each machine, of the attempts that counted
};

Result run(const Scenario& scenario);

}  // namespace scoter::simulation
