// Reads a list of scenarios as JSON, and prints the seconds that each takes in the simulation.
#include <iostream>
#include <nlohmann/json.hpp>

#include "harness/simulation.hpp"

namespace {

namespace simulation = scoter::simulation;

simulation::Scenario scenario_of(const nlohmann::json& given) {
  simulation::Scenario scenario{.latency = given.at("latency"),
                                .link_bytes_per_second = given.at("link_bytes_per_second"),
                                .head_seconds_per_task = given.at("head_seconds_per_task")};
  for (const double slowness : given.at("slowness")) scenario.machines.push_back({1, slowness});
  for (const auto& stage : given.at("stages")) {
    simulation::StageWork work{.seconds = stage.at("seconds"), .bytes = stage.at("bytes")};
    work.shape.on_head = scenario.stages.empty();
    work.shape.tasks = work.seconds.size();
    for (const auto& input : stage.at("inputs")) work.shape.inputs.push_back({input[0], input[1]});
    scenario.stages.push_back(std::move(work));
  }
  return scenario;
}

}  // namespace

int main() try {
  for (const auto& given : nlohmann::json::parse(std::cin)) {
    const auto result = simulation::run(scenario_of(given));
    if (!result.error.empty()) throw std::runtime_error(result.error);
    std::cout << result.seconds << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
