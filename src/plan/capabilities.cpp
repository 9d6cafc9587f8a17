#include "plan/capabilities.hpp"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/main/extension_manager.hpp>

namespace scoter {
namespace {

template <class Entry>
void add_signatures(ClientContext& context, std::set<uint64_t>& signatures) {
  auto& schema = duckdb::Catalog::GetSystemCatalog(context).GetSchema(context, DEFAULT_SCHEMA);
  schema.Scan(Entry::Type, [&](duckdb::CatalogEntry& entry) {
    if (entry.type != Entry::Type) return;
    for (const auto& overload : entry.Cast<Entry>().functions.functions) {
      signatures.insert(signature(overload));
    }
  });
}

}  // namespace

uint64_t signature(const duckdb::AggregateFunction& overload) {
  return duckdb::Hash(overload.ToString().c_str());
}

// A client may put its own function in the place of a built-in one. Its code has another C++ type,
// or comes with data.
uint64_t signature(const duckdb::ScalarFunction& overload) {
  const auto text =
      std::format("{} {} {}", overload.ToString(), overload.function.target_type().name(),
                  overload.function_info != nullptr);
  return duckdb::Hash(text.c_str());
}

std::set<std::string> loaded_extensions(ClientContext& context) {
  auto& extensions = duckdb::ExtensionManager::Get(context);
  std::set<std::string> loaded;
  for (const auto& name : extensions.GetExtensions()) {
    if (extensions.ExtensionIsLoaded(name)) loaded.insert(name);
  }
  return loaded;
}

Capabilities Capabilities::of(ClientContext& context) {
  Capabilities capabilities{.extensions = loaded_extensions(context)};
  add_signatures<duckdb::ScalarFunctionCatalogEntry>(context, capabilities.signatures);
  add_signatures<duckdb::AggregateFunctionCatalogEntry>(context, capabilities.signatures);
  return capabilities;
}

void Capabilities::intersect(const Capabilities& other) {
  runs_python &= other.runs_python;
  std::erase_if(signatures, [&](uint64_t own) { return !other.signatures.contains(own); });
  std::erase_if(extensions, [&](const auto& own) { return !other.extensions.contains(own); });
}

}  // namespace scoter
