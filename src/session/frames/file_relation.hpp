#pragma once

#include <duckdb/common/open_file_info.hpp>

#include "scoter/data_frame.hpp"
#include "session/relation.hpp"

namespace scoter {

/// A scan by one of DuckDB's readers, whose files are listed again only if some were replaced.
class FileRelation final : public Relation {
 public:
  FileRelation(ClientContext& context, const std::string& function, Texts paths,
               const Options& options);

  /// Throws if the files have other columns now.
  OwnedOperator instantiate(duckdb::Binder& binder) const override;

 private:
  duckdb::unique_ptr<duckdb::LogicalGet> bind(duckdb::Binder& binder) const;

  duckdb::TableFunction function_;
  Texts paths_;
  duckdb::named_parameter_map_t options_;
  mutable std::mutex mutex_;
  mutable duckdb::vector<duckdb::OpenFileInfo> files_;
};

}  // namespace scoter
