// The form in which a stage's fragment travels to a worker.
#pragma once

#include "plan/table.hpp"
#include "scoter/plan.hpp"

namespace scoter {

/// The fragment as one task among `tasks` runs it: its scans hold only that task's share.
std::string encode_fragment(const Plan& fragment, size_t task, size_t tasks);

using TableDecoder = std::function<std::shared_ptr<const Table>(std::string_view)>;

/// Refuses a fragment that holds an Exchange or comes from another version.
Plan decode_fragment(std::string_view bytes, ClientContext& context, const TableDecoder& tables);

}  // namespace scoter
