#pragma once

#include "scoter/table.hpp"

namespace scoter {

class Persisted;

/// All columns of a persisted frame. If it `keeps_keys`, each task gets the rows that a shuffle on
/// the frame's hash keys would bring it, for any count of tasks.
std::shared_ptr<const Table> table_of(std::shared_ptr<Persisted> rows,
                                      std::vector<std::string> names, bool keeps_keys);

/// Those that a fragment scans.
std::vector<std::shared_ptr<Persisted>> persisted_in(const Plan& fragment);

}  // namespace scoter
