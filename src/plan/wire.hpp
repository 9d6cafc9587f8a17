// The form in which a stage's fragment travels to a worker.
#pragma once

#include "scoter/plan.hpp"
#include "scoter/table.hpp"

namespace scoter {

/// What all tasks of a stage have in common.
std::string encode_fragment(const Plan& fragment);

/// One task's share of each scan of a fragment.
using Splits = std::vector<std::string>;
Splits encode_splits(const Plan& fragment, size_t task, size_t tasks);

/// Throws if it knows no such format.
using FindDecoder = std::function<TableDecoder(const std::string& format)>;

/// Refuses a fragment that holds an Exchange or comes from another version.
Plan decode_fragment(std::string_view bytes, std::span<const std::string> splits,
                     ClientContext& context, const FindDecoder& decoders);

}  // namespace scoter
