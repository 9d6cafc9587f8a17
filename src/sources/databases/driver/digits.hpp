// Numbers in text, for a source that has only integers and doubles.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace scoter {

/// Each gives nothing if the text is no number, or has a digit that the type would lose.
std::optional<int64_t> exact_integer(std::string_view text);
std::optional<double> exact_double(std::string_view text);

}  // namespace scoter
