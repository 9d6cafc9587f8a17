#include "sources/lakes/read/iceberg_positions.hpp"

#include <duckdb/main/extension_manager.hpp>

namespace scoter {
namespace {

// The commit from which the extension was built, and where that keeps the set: behind a pointer
// after the filter's table of methods.
constexpr std::string_view kKnownBuild = "45163a28";
constexpr std::string_view kFilterOfPositions = "N6duckdb29IcebergPositionalDeleteFilterE";
constexpr size_t kPlaceOfSet = 7 * sizeof(void*);

bool is_the_known_build(ClientContext& context) {
  const auto info = duckdb::ExtensionManager::Get(context).GetExtensionInfo("iceberg");
  return info && info->is_loaded && info->install_info &&
         info->install_info->version == kKnownBuild;
}

}  // namespace

std::optional<std::vector<uint64_t>> iceberg_positions(ClientContext& context,
                                                       const duckdb::DeleteFilter& filter,
                                                       uint64_t rows) {
  if (typeid(filter).name() != kFilterOfPositions || !is_the_known_build(context))
    return std::nullopt;
  const auto* data = reinterpret_cast<const char* const*>(&filter)[1];
  constexpr uint64_t kBits = 64;
  std::vector<uint64_t> marks((rows / kBits) + 1);
  for (const int64_t position :
       *reinterpret_cast<const std::unordered_set<int64_t>*>(data + kPlaceOfSet)) {
    const auto row = static_cast<uint64_t>(position);
    if (row < rows) marks[row / kBits] |= uint64_t{1} << (row % kBits);
  }
  return marks;
}

}  // namespace scoter
