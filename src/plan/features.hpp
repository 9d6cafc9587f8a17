#pragma once

#include <cstdint>

namespace scoter {

enum class Compression : uint8_t { where_it_pays, always, never };

/// The ways of saving work that aren't rules. None changes an answer, and each can be switched off.
struct Features {
  bool key_filters = true;
  bool replan_joins = true;
  bool resize_stages = true;
  bool split_skew = true;
  bool bypass_aggregate = true;
  bool compact_pages = true;
  bool prefetch = true;
  bool cache_footers = true;
  bool finer_tasks = true;
  bool second_attempts = true;
  bool keep_hash_tables = true;
  bool relay_broadcasts = true;
  bool whole_groups = true;
  bool decode_pages = true;
  bool broadcast_keys = true;
  bool swap_builds = true;
  Compression compression = Compression::where_it_pays;
};

}  // namespace scoter
