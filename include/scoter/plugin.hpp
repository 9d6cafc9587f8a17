// A shared library that adds to Scoter, in every head and worker that loads it.
#pragma once

#include "scoter/custom_operators.hpp"
#include "scoter/dataset.hpp"
#include "scoter/rules.hpp"
#include "scoter/sink.hpp"
#include "scoter/table.hpp"
#include "scoter/version.hpp"

namespace scoter {

class Registry;

/// What a plug-in adds its parts to. Each call throws if a name is taken. That of a table or a sink
/// consists of lower-case letters, digits and underscores.
class Plugin {
 public:
  Rules& rules() { return rules_; }
  Operators& operators();
  /// Makes `FROM name('location')` work.
  void add_table(const std::string& name, TableType type);
  /// Makes `COPY … TO 'location' (FORMAT name)` work.
  void add_sink(const std::string& name, SinkType type);
  /// Lets workers read a Table of your own class, which your rule puts into a Scan.
  void add_format(const std::string& format, TableDecoder decoder);

 private:
  friend class Registry;
  Plugin(Registry& registry, Rules& rules) : registry_(registry), rules_(rules) {}

  Registry& registry_;
  Rules& rules_;
};

}  // namespace scoter

/// Begins the entry point: `SCOTER_PLUGIN(plugin) { … }`. It is called for each connection and each
/// query of a local worker, on any thread, so it should only register.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a parameter's name
#define SCOTER_PLUGIN(plugin)                                                     \
  extern "C" [[gnu::visibility("default")]] const char* scoter_plugin_version() { \
    return scoter::kVersion;                                                      \
  }                                                                               \
  extern "C" [[gnu::visibility("default")]] void scoter_plugin(scoter::Plugin& plugin)
// NOLINTEND(bugprone-macro-parentheses)
