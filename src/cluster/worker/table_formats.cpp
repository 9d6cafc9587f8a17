#include "cluster/worker/table_formats.hpp"

#include "cluster/protocol/persisted_split.hpp"
#include "cluster/worker/persisted_scan.hpp"
#include "cluster/worker/task_input.hpp"
#include "sources/databases/read/split_table.hpp"
#include "sources/datasets/dataset_table.hpp"
#include "sources/files/read/database_table.hpp"
#include "sources/files/read/file_table.hpp"

namespace scoter {

void add_built_in_formats(Registry& registry) {
  registry.add_format(kFilesFormat, decode_files_split);
  registry.add_format(kDatabaseFormat, decode_database_split);
  registry.add_format(kSourceFormat, decode_source_split);
}

FindDecoder decoders_for_task(const Registry& registry, const Fetching& fetching,
                              ClientContext& context) {
  return [&](const std::string& format) -> TableDecoder {
    if (format == kPersistedFormat) {
      return [&](std::string_view shared, std::string_view split) {
        return decode_persisted_split(shared, split, fetching, ahead_bytes_for(*context.db));
      };
    }
    if (format != kDatasetFormat) return registry.decoder(format);
    return [&](std::string_view shared, std::string_view split) {
      return decode_dataset_split(shared, split, registry);
    };
  };
}

}  // namespace scoter
