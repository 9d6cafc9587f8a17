#include "scoter/table.hpp"

#include "base/archive.hpp"
#include "base/digest.hpp"

namespace scoter {

std::string Table::identity() const {
  return digest_of(encode(format(), encode_shared(), encode_split(0, 1)));
}

bool is_less_with_null_first(const Value& a, const Value& b) {
  return !b.IsNull() && (a.IsNull() || a < b);
}

size_t range_of(const Value& value, const std::vector<Value>& bounds) {
  return static_cast<size_t>(std::ranges::upper_bound(bounds, value, is_less_with_null_first) -
                             bounds.begin());
}

}  // namespace scoter
