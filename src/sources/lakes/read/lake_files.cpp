#include "sources/lakes/read/lake_files.hpp"

#include "base/archive.hpp"
#include "base/parallel_for.hpp"
#include "sources/files/read/recipe.hpp"
#include "sources/lakes/read/bound_lake.hpp"

namespace scoter {
namespace {

// Two rounds of requests. A table with no more files needs no guess.
constexpr size_t kSampledFiles = 2 * kRequestsAtOnce;

std::set<size_t> places_in(const std::map<size_t, std::string>& files) {
  const auto places = std::views::keys(files);
  return {places.begin(), places.end()};
}

}  // namespace

std::vector<Split> LakeFiles::resolve(const duckdb::LogicalGet& get) {
  resolve_files(Resolver(context_, get));
  forget_inlined_if_empty(get);
  std::vector<Split> splits = listing_.shared();
  for (Split& split : splits) places_.push_back(std::exchange(split.index, places_.size()));
  scan_ = copy_scan(get);
  if (!std::ranges::all_of(splits,
                           [&](const Split& own) { return resolved(own).schema != nullptr; }))
    resolver_.emplace(context_, *scan_);
  return splits;
}

void LakeFiles::resolve_files(const Resolver& resolver) {
  const std::vector<Split> splits = listing_.shared();
  resolved_.resize(listing_.files.size());
  const auto open = [&](const Split& split) {
    if (context_.interrupted) throw duckdb::InterruptException();
    try {
      resolved_[split.index] = resolver.open(listing_.files[split.index], split.index, split);
    } catch (const std::exception&) {
      if (context_.interrupted) throw duckdb::InterruptException();
      // DuckDB may not need that one, or gives its own error.
      resolved_[split.index].head_reason = "files that can't be opened";
    }
  };
  const auto sample = sample_of(splits.size(), kSampledFiles);
  parallel_for(sample.size(), [&](size_t i) { open(splits[sample[i]]); });
  parallel_for(splits.size() > sample.size() ? splits.size() : 0, [&](size_t i) {
    const auto next = std::ranges::lower_bound(sample, i);
    if (*next == i || context_.interrupted) return;
    std::vector<const FileSchema*> schemas;
    for (const size_t neighbour : {next[-1], next[0]}) {
      const FileSchema* schema = resolved_[splits[neighbour].index].schema.get();
      if (schema && std::ranges::count(schemas, schema) == 0) schemas.push_back(schema);
    }
    const size_t place = splits[i].index;
    if (auto guessed = resolver.guess(listing_.files[place], place, schemas)) {
      resolved_[place] = std::move(*guessed);
    } else {
      open(splits[i]);
    }
  });
  if (context_.interrupted) throw duckdb::InterruptException();
  for (const Split& split : splits) {
    if (const auto& reason = resolved_[split.index].head_reason; !reason.empty())
      listing_.on_head[split.index] = reason;
  }
}

// DuckLake lists the places for such rows in nearly every table.
void LakeFiles::forget_inlined_if_empty(const duckdb::LogicalGet& get) {
  auto inlined = listing_.on_head;
  std::erase_if(inlined, [](const auto& file) { return file.second != kInlined; });
  if (inlined.empty() || has_rows(context_, *scan_of_files(get, places_in(inlined)))) return;
  std::erase_if(listing_.splits, [&](const Split& split) { return inlined.contains(split.index); });
  std::erase_if(listing_.on_head, [&](const auto& file) { return inlined.contains(file.first); });
}

duckdb::unique_ptr<duckdb::LogicalGet> LakeFiles::scan_on_head() const {
  if (!scan_) throw duckdb::InvalidInputException("the query that read this lake has ended");
  return scan_of_files(*scan_, places_in(listing_.on_head));
}

std::string LakeFiles::of(const Split& split) const {
  const std::scoped_lock lock(resolved_mutex_);
  const Resolved& file = resolved(split);
  LakeDetail reading{file.recipes};
  uint64_t total = 0;
  for (const RowGroup& group : file.groups) total += group.rows;
  uint64_t before = 0;
  for (size_t i = 0; i < file.groups.size(); before += file.groups[i++].rows) {
    const RowGroup& group = file.groups[i];
    if (!group.deleted.empty() && split.holds(i, before, group.rows, total))
      reading.deleted.push_back(group.deleted);
  }
  return encode(reading);
}

void LakeFiles::make_sure(std::span<const Split> splits) {
  const std::shared_lock open(scan_mutex_);
  parallel_for(resolver_ ? splits.size() : 0, [&](size_t i) {
    if (is_closing_ || context_.interrupted) throw duckdb::InterruptException();
    std::unique_lock lock(resolved_mutex_);
    if (resolved(splits[i]).schema) return;
    lock.unlock();
    const size_t place = places_[splits[i].index];
    Resolved exact = resolver_->open(listing_.files[place], place, splits[i]);
    if (!exact.head_reason.empty()) {
      throw duckdb::NotImplementedException(
          "Workers can't read \"%s\", one of the %s. Run the query without workers",
          last_part(splits[i].name), exact.head_reason);
    }
    lock.lock();
    resolved_[place] = std::move(exact);
  });
}

void LakeFiles::close() {
  is_closing_ = true;
  const std::scoped_lock lock(scan_mutex_);
  resolver_.reset();
  scan_.reset();
}

}  // namespace scoter
