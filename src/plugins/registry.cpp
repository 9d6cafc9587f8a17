#include "plugins/registry.hpp"

#include "plugins/library.hpp"
#include "plugins/sink_writer.hpp"

namespace scoter {
namespace {

using duckdb::InvalidInputException;

std::string part_named(const char* kind, const std::string& name) {
  return std::format("{} '{}'", kind, name);
}

template <class Parts, class Part>
void add_part(Parts& all, const char* kind, const std::string& name, Part part, bool is_whole) {
  if (!is_whole) throw InvalidInputException("The %s lacks a function", part_named(kind, name));
  if (!all.emplace(name, std::move(part)).second)
    throw InvalidInputException("The %s is there already", part_named(kind, name));
}

template <class Type>
std::shared_ptr<const Type> checked_for_sql(const std::string& name, Type type) {
  auto names = type.secret_fields;
  std::ranges::copy(std::views::keys(type.options), std::back_inserter(names));
  names.push_back(name);
  for (const std::string& own : names) {
    if (!own.empty() &&
        own.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos)
      continue;
    throw InvalidInputException(
        "A name for SQL takes lower-case letters, digits and underscores, unlike '%s'", own);
  }
  return std::make_shared<const Type>(std::move(type));
}

bool has_a_copy(std::span<const LoadedLibrary> loaded, const LoadedLibrary& wanted) {
  return !wanted.checksum.empty() &&
         std::ranges::count(loaded, wanted.checksum, &LoadedLibrary::checksum) > 0;
}

}  // namespace

void Operators::add(const std::string& name, ProcessorFactory factory) {
  if (!factory) throw InvalidInputException("The operator '%s' has no factory", name);
  if (!factories_.emplace(name, std::move(factory)).second)
    throw InvalidInputException("There is already an operator '%s'", name);
}

Operators& Plugin::operators() { return registry_.operators_; }

void Plugin::add_table(const std::string& name, TableType type) {
  const auto own = checked_for_sql(name, std::move(type));
  add_part(registry_.tables_, "table", name, own, own->open && own->read);
}

void Plugin::add_sink(const std::string& name, SinkType type) {
  const auto own = checked_for_sql(name, std::move(type));
  add_part(registry_.sinks_, "sink", name, own, own->open && own->write);
  operators().add(name_of_writer(name), writer_factory(own));
}

void Plugin::add_format(const std::string& format, TableDecoder decoder) {
  registry_.add_format(format, std::move(decoder));
}

void Registry::add_format(const std::string& format, TableDecoder decoder) {
  const bool is_whole = decoder != nullptr;
  add_part(decoders_, "format", format, std::move(decoder), is_whole);
}

std::set<std::string> Registry::parts() const {
  std::set<std::string> all;
  const auto add = [&](const char* kind, const auto& parts) {
    for (const std::string& name : std::views::keys(parts)) all.insert(part_named(kind, name));
  };
  add("operator", operators_.factories_);
  add("format", decoders_);
  add("table", tables_);
  return all;
}

void Registry::load(const std::filesystem::path& file, Rules& rules) {
  LoadedLibrary loaded{full_path(file)};
  if (std::ranges::count(libraries_, loaded.path, &LoadedLibrary::path) > 0) return;
  const auto& [add_parts, checksum] = open_library(loaded.path);
  Registry more = *this;
  Plugin plugin(more, rules);
  try {
    add_parts(plugin);
  } catch (const std::exception& error) {
    throw InvalidInputException("The plug-in \"%s\" failed to register its parts: %s", loaded.path,
                                duckdb::ErrorData(error).RawMessage());
  }
  loaded.checksum = checksum;
  std::ranges::set_difference(more.parts(), parts(),
                              std::inserter(loaded.parts, loaded.parts.end()));
  more.libraries_.push_back(std::move(loaded));
  *this = std::move(more);
}

void Registry::load_like(const LoadedLibrary& wanted, Rules& rules) {
  if (has_a_copy(libraries_, wanted)) return;
  if (wanted.checksum.empty() || checksum_to_open(wanted.path) == wanted.checksum) {
    load(wanted.path, rules);
    return;
  }
  for (const std::string& part : wanted.parts) {
    obstacles_[part] = std::format(
        "the plug-in \"{}\", which has changed since the head loaded it. Start the head again",
        wanted.path);
  }
}

void Registry::expect(const LoadedLibrary& wanted) {
  if (wanted.checksum.empty() || has_a_copy(libraries_, wanted)) return;
  const std::set<std::string> own = parts();
  const std::string name = std::filesystem::path(wanted.path).filename();
  for (const std::string& part : wanted.parts) {
    obstacles_.try_emplace(
        part,
        std::format("the plug-in {}, {}. Give the head's file to `scoter worker --plugin`", name,
                    own.contains(part) ? "of which this worker has another build"
                                       : "which this worker hasn't loaded"));
  }
}

template <class Parts>
const Parts::mapped_type& Registry::find(const Parts& all, const char* kind,
                                         const std::string& name) const {
  const std::string part = part_named(kind, name);
  if (const auto obstacle = obstacles_.find(part); obstacle != obstacles_.end())
    throw duckdb::IOException("The %s is part of %s", part, obstacle->second);
  const auto found = all.find(name);
  if (found != all.end()) return found->second;
  throw duckdb::IOException(
      "The %s isn't registered. Load its library in the head, and in each worker that you start",
      part);
}

const ProcessorFactory& Registry::processor(const std::string& name) const {
  return find(operators_.factories_, "operator", name);
}

const TableDecoder& Registry::decoder(const std::string& format) const {
  return find(decoders_, "format", format);
}

const std::shared_ptr<const TableType>& Registry::table(const std::string& name) const {
  return find(tables_, "table", name);
}

}  // namespace scoter
