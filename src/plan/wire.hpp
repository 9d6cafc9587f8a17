// The form in which a stage's fragment travels to a worker.
#pragma once

#include "plan/table.hpp"
#include "scoter/plan.hpp"

namespace scoter {

/// What all tasks of a stage have in common.
std::string encode_fragment(const Plan& fragment);

/// One task's share of each scan of a fragment.
using Splits = std::vector<std::string>;
Splits encode_splits(const Plan& fragment, size_t task, size_t tasks);

using TableDecoder =
    std::function<std::shared_ptr<const Table>(std::string_view shared, std::string_view split)>;

/// Refuses a fragment that holds an Exchange or comes from another version.
Plan decode_fragment(std::string_view bytes, std::span<const std::string> splits,
                     ClientContext& context, const TableDecoder& tables);

}  // namespace scoter
