#include "sources/databases/write/change.hpp"

namespace scoter {

SourceColumns Change::all_columns() const {
  SourceColumns all = columns;
  if (kind == Kind::insert) return all;
  for (const SourceColumn& part : table->row_id) {
    const size_t number = all.size() - columns.size();
    all.emplace_back(part).name = std::format("scoter_id_{}", number);
  }
  return all;
}

std::string Change::describe() const {
  constexpr std::array kVerbs{"Insert into", "Update", "Delete from"};
  return std::format("{} {} of source {}",
                     definition ? "Create" : kVerbs.at(static_cast<size_t>(kind)),
                     dialect().path(*table), source.name);
}

}  // namespace scoter
