#include "sources/files/formats/csv_records.hpp"

namespace scoter {
namespace {

using duckdb::CSVState;

// For the state of each run, the bytes since its record began, or since the search did.
using Runs = std::map<CSVState, uint64_t>;

CSVState state_after(const duckdb::StateMachine& machine, CSVState state, size_t byte) {
  return machine[byte][static_cast<uint8_t>(state)];
}

Runs from_every_state(const duckdb::StateMachine& machine) {
  Runs runs;
  for (std::vector left{CSVState::NOT_SET}; !left.empty();) {
    const CSVState state = left.back();
    left.pop_back();
    for (size_t byte = 0; byte < duckdb::StateMachine::NUM_TRANSITIONS; ++byte) {
      const CSVState next = state_after(machine, state, byte);
      if (runs.emplace(next, 0).second) left.push_back(next);
    }
  }
  return runs;
}

}  // namespace

EndsRecord csv_record_ends(const duckdb::StateMachine& machine, uint64_t most_record_bytes) {
  return [&machine, most_record_bytes,
          runs = from_every_state(machine)](std::string_view piece) mutable {
    for (auto [state, bytes] : std::exchange(runs, {})) {
      CSVState own = state;
      for (const char byte : piece) own = state_after(machine, own, static_cast<uint8_t>(byte));
      bytes = own == CSVState::RECORD_SEPARATOR ? 0 : bytes + piece.size();
      uint64_t& shortest = runs.emplace(own, bytes).first->second;
      shortest = std::min(shortest, bytes);
    }
    if (!runs.contains(CSVState::RECORD_SEPARATOR)) return false;
    std::erase_if(runs, [&](const auto& run) { return run.second > most_record_bytes; });
    return runs.size() == 1;
  };
}

}  // namespace scoter
