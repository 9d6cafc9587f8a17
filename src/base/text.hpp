#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Joins what `show` makes of each item.
template <class Range, class Show = std::identity>
std::string join(const Range& items, std::string_view separator, const Show& show = {}) {
  std::string text;
  for (bool first = true; const auto& item : items) {
    if (!std::exchange(first, false)) text += separator;
    text += std::invoke(show, item);
  }
  return text;
}

inline bool is_url(std::string_view path) { return path.find("://") != std::string_view::npos; }

/// A server may take `allowed/../other` for `other`.
inline bool climbs(const std::string& url) {
  std::string plain = duckdb::StringUtil::Lower(url) + "/";
  for (const auto& [code, letter] :
       {std::pair("%2e", "."), {"%2f", "/"}, {"%5c", "/"}, {"\\", "/"}})
    plain = duckdb::StringUtil::Replace(plain, code, letter);
  return plain.find("/../") != std::string::npos;
}

/// Ends in … if it was cut, which is never inside a character.
inline std::string cut_to(std::string text, size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && (static_cast<uint8_t>(text[most_bytes]) & 0xC0U) == 0x80U) --most_bytes;
  return text.substr(0, most_bytes) + "…";
}

/// The same, as one line.
inline std::string shorten(std::string text, size_t most_bytes) {
  std::ranges::replace(text, '\n', ' ');
  return cut_to(std::move(text), most_bytes);
}

}  // namespace scoter
