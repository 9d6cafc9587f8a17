#pragma once

#include <filesystem>

#include "plugins/loaded_library.hpp"
#include "scoter/plugin.hpp"

namespace scoter {

/// The operators, tables and sinks that a head or a worker can run.
class Registry {
 public:
  template <class Type>
  using ByName = std::map<std::string, std::shared_ptr<const Type>>;

  /// Adds the parts of a library, unless it has them.
  void load(const std::filesystem::path& file, Rules& rules);
  /// On a worker that a head has started: loads that very library.
  void load_like(const LoadedLibrary& wanted, Rules& rules);
  /// On any worker: makes the parts of the head's library fail, unless this has the same.
  void expect(const LoadedLibrary& wanted);

  Operators& operators() { return operators_; }
  void add_format(const std::string& format, TableDecoder decoder);

  // These throw if there is no such part.
  const ProcessorFactory& processor(const std::string& name) const;
  const TableDecoder& decoder(const std::string& format) const;
  const std::shared_ptr<const TableType>& table(const std::string& name) const;

  const std::vector<LoadedLibrary>& libraries() const { return libraries_; }
  const ByName<TableType>& tables() const { return tables_; }
  const ByName<SinkType>& sinks() const { return sinks_; }

 private:
  friend class Plugin;

  std::set<std::string> parts() const;
  template <class Parts>
  const Parts::mapped_type& find(const Parts& all, const char* kind, const std::string& name) const;

  Operators operators_;
  std::map<std::string, TableDecoder> decoders_;
  ByName<TableType> tables_;
  ByName<SinkType> sinks_;
  std::vector<LoadedLibrary> libraries_;
  std::map<std::string, std::string> obstacles_;  // by part
};

}  // namespace scoter
