// Decides whether a worker would compute an expression exactly as the head does.
#pragma once

#include "plan/capabilities.hpp"

namespace scoter {

class Portability {
 public:
  /// Without `workers`, everything runs on the head and nothing is an obstacle.
  Portability(ClientContext& head, const Capabilities* workers) : head_(head), workers_(workers) {}

  /// Why this must be computed on the head, or nothing if it needn't.
  std::string obstacle(const Expression& expression) const;
  std::string obstacle(const duckdb::TableFilter& filter) const;
  /// The same for casting or writing values of a type.
  std::string obstacle(const LogicalType& type) const;
  /// The same for reading and writing URLs.
  std::string obstacle_for_urls() const;
  std::string obstacle_for_python() const;

 private:
  std::string missing_on_workers(const Expression& expression) const;
  template <class Entry, class Function>
  std::string missing_function(const Function& function) const;

  ClientContext& head_;
  const Capabilities* workers_;
};

}  // namespace scoter
