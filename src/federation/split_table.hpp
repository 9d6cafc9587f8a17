// A source's table that several workers read, each a range of its pages.
#pragma once

#include "federation/remote.hpp"

namespace scoter {

constexpr std::string_view kSourceFormat = "source";

/// Whether workers can read the table of this statement, which has one.
bool can_be_split(const Select& select, bool workers_are_local);

/// Makes the tables of one query. Those of one source share a snapshot while they are being read.
class Splitter {
 public:
  struct SharedView;

  std::shared_ptr<const Table> split(std::shared_ptr<const Remote> remote);

 private:
  std::map<const Pool*, std::shared_ptr<SharedView>> views_;
};

/// One task's share of such a table, from the bytes of Table::encode_split.
std::shared_ptr<const Table> decode_source_split(std::string_view bytes);

}  // namespace scoter
