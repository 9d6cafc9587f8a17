#pragma once

#include <scoter/plugin.hpp>

namespace clicks {

scoter::TableType paged_table();

std::unique_ptr<scoter::Processor> previous_value(const scoter::Custom& node,
                                                  const scoter::Types& input);
scoter::Plan lag_in_one_pass(const scoter::Plan& plan, const scoter::Snapshot& snapshot);

scoter::Plan smaller_side(const scoter::Plan& fragment, const scoter::Snapshot& snapshot);

}  // namespace clicks
