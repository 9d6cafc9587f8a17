// The last step of a task: what its report says of its output.
#pragma once

#include "cluster/protocol/reports.hpp"
#include "execution/exchange/task_output.hpp"

namespace scoter {

/// The hashes of a summarized key lie in a partition behind those of the rows.
IndexRange partition_of_keys(const Output& output, size_t key);

/// A page that holds these bytes in place of rows, and those bytes again.
std::string page_of_keys(std::string_view bytes);
std::string_view keys_in(const Bytes& page);

/// Summarizes the keys that one of `tasks` has written, and adds their hashes to its pages.
std::vector<KeySummary> summarize(TaskOutput& pages, const Types& types, const Output& output,
                                  size_t tasks);

/// It carries a copy of the pages if they take no more than `carry_bytes`.
Written describe_output(const TaskOutput& pages, size_t partitions, size_t task,
                        uint64_t carry_bytes);

/// `position` is the task's among those of its stage, from 0 to 1.
std::vector<Splitter> sample_of(const TaskOutput& pages, const Types& types, const Output& output,
                                double position);

}  // namespace scoter
