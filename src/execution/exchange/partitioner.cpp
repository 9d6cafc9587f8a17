#include "execution/exchange/partitioner.hpp"

#include "base/short_copy.hpp"
#include "execution/exchange/hash_share.hpp"
#include "execution/exchange/page_codec.hpp"
#include "plan/recoding.hpp"
#include "plan/sort_keys.hpp"

namespace scoter {
namespace {

// Large enough that a message's fixed cost doesn't show, small enough to stay in the CPU's cache.
constexpr size_t kPageBytes = size_t{256} << 10U;

// Chunks and pages that are still open can't spill, so with many partitions they close earlier.
constexpr size_t kMostOpenBytes = size_t{2} << 20U;
constexpr idx_t kMostOpenRows = 65'536;
constexpr idx_t kLeastChunkRows = 32;

void append_sort_key(DataChunk& chunk, const std::vector<SortKey>& order, DataChunk& keyed) {
  for (auto& column : chunk.data) keyed.data.emplace_back(column);
  keyed.data.push_back(sort_keys_of(chunk, order));
  keyed.SetCardinality(chunk);
}

// DuckDB would allocate for each text by itself. Gives false if they are too long to lie together.
bool copy_texts(const duckdb::UnifiedVectorFormat& source, const duckdb::SelectionVector& rows,
                idx_t first, idx_t count, Vector& to, idx_t place) {
  using duckdb::string_t;
  const auto* texts = duckdb::UnifiedVectorFormat::GetData<string_t>(source);
  const std::span copies(duckdb::FlatVector::GetData<string_t>(to) + place, count);
  size_t bytes = 0;
  for (idx_t i = 0; i < count; ++i) {
    const idx_t row = source.sel->get_index(rows.get_index(first + i));
    if (source.validity.RowIsValid(row)) {
      std::memcpy(&copies[i], &texts[row], sizeof(string_t));
      bytes += texts[row].IsInlined() ? 0 : texts[row].GetSize();
    } else {
      duckdb::FlatVector::Validity(to).SetInvalid(place + i);
      copies[i] = string_t(0U);
    }
  }
  if (bytes == 0 || bytes > kMostOpenBytes) return bytes == 0;
  char* next = duckdb::StringVector::EmptyString(to, bytes).GetPointer();
  for (string_t& copy : copies) {
    if (copy.IsInlined()) continue;
    copy.SetPointer(std::exchange(next, copy_bytes(next, copy.GetPointer(), copy.GetSize())));
  }
  return true;
}

}  // namespace

Partitioner::Partitioner(ClientContext& context, Types types, const Output& output, Packing packing)
    : context_(context),
      types_(std::move(types)),
      output_(output),
      packing_(packing),
      chunk_rows_(std::clamp<idx_t>(kMostOpenRows / output.partitions, kLeastChunkRows,
                                    STANDARD_VECTOR_SIZE)),
      written_(*context.db),
      partitions_(output.partitions),
      key_executor_(context) {
  if (!output.merge_order.empty()) types_.emplace_back(LogicalTypeId::BLOB);
  Types key_types;
  for (size_t i = 0; i < output.hash_keys.size(); ++i) {
    auto key = reference(types_, output.hash_keys[i]);
    if (!output.recodings.empty()) key = recode(std::move(key), output.recodings.at(i));
    if (!output.recodings.empty() && has_bounds(output.recodings[i]))
      ranges_.emplace(output.recodings[i].back().bounds);
    key_types.push_back(type_of(*key));
    key_executor_.AddExpression(*key_expressions_.emplace_back(std::move(key)));
  }
  if (!key_types.empty()) keys_.Initialize(context, key_types);
}

void Partitioner::add(DataChunk& chunk) {
  if (partitions_.size() > 1) {
    scatter(chunk);
  } else if (output_.merge_order.empty()) {
    append(partitions_[0], chunk, nullptr, chunk.size());
  } else {
    DataChunk keyed;
    append_sort_key(chunk, output_.merge_order, keyed);
    append(partitions_[0], keyed, nullptr, keyed.size());
  }
}

void Partitioner::choose_partitions(DataChunk& chunk) {
  const idx_t count = chunk.size();
  keys_.Reset();
  key_executor_.Execute(chunk, keys_);
  targets_.resize(count);
  if (ranges_) {
    keys_.Flatten();
    ranges_->assign(keys_.data[0], partitions_.size(), targets_);
    return;
  }
  Vector hash_vector(LogicalTypeId::UBIGINT);
  keys_.Hash(hash_vector);
  hash_vector.Flatten(count);
  const auto* hashes = duckdb::FlatVector::GetData<duckdb::hash_t>(hash_vector);
  for (idx_t row = 0; row < count; ++row)
    targets_[row] = partition_of(hashes[row], partitions_.size());
}

// A counting sort of the row numbers by partition, which keeps each partition's rows in order.
void Partitioner::scatter(DataChunk& chunk) {
  choose_partitions(chunk);
  const size_t partitions = partitions_.size();
  std::vector<uint32_t> ends(partitions + 1);
  for (const uint32_t target : targets_) ++ends[target + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  duckdb::SelectionVector sorted(chunk.size());
  for (idx_t row = 0; row < chunk.size(); ++row) sorted.set_index(ends[targets_[row]]++, row);
  for (size_t i = 0, first = 0; i < partitions; first = ends[i++]) {
    duckdb::SelectionVector rows(sorted.data() + first);
    if (ends[i] > first) append(partitions_[i], chunk, &rows, ends[i] - first);
  }
}

void Partitioner::append(Open& partition, DataChunk& chunk, duckdb::SelectionVector* rows,
                         idx_t count) {
  if (!partition.rows) {
    partition.rows = std::make_unique<DataChunk>();
    partition.rows->Initialize(duckdb::BufferAllocator::Get(context_), types_, chunk_rows_);
  }
  const auto& selection = rows ? *rows : *duckdb::FlatVector::IncrementalSelectionVector();
  DataChunk& open = *partition.rows;
  for (idx_t done = 0; done < count;) {
    const idx_t part = std::min<idx_t>(count - done, chunk_rows_ - open.size());
    // For an array, DuckDB copies up to the end that it is given, whatever the count.
    for (size_t column = 0; column < types_.size(); ++column) {
      if (types_[column].InternalType() == duckdb::PhysicalType::VARCHAR) {
        duckdb::UnifiedVectorFormat texts;
        chunk.data[column].ToUnifiedFormat(chunk.size(), texts);
        if (copy_texts(texts, selection, done, part, open.data[column], open.size())) continue;
      }
      duckdb::VectorOperations::Copy(chunk.data[column], open.data[column], selection, done + part,
                                     done, open.size());
    }
    open.SetCardinality(open.size() + part);
    done += part;
    if (open.size() == chunk_rows_) close_chunk(partition);
  }
}

void Partitioner::close_chunk(Open& partition) {
  if (!partition.rows || partition.rows->size() == 0) return;
  const bool stays = packing_.staying.contains(number_of(partition));
  encode_chunk(*partition.rows, partition.page, packing_.is_compact && !stays);
  partition.page_rows += static_cast<uint32_t>(partition.rows->size());
  partition.rows->Reset();
  if (partition.page.size() >= std::min(kPageBytes, kMostOpenBytes / partitions_.size()))
    close_page(partition);
}

void Partitioner::close_page(Open& partition) {
  if (partition.page.empty()) return;
  written_.add(number_of(partition), std::exchange(partition.page_rows, 0), partition.page);
  partition.page.clear();
}

size_t Partitioner::number_of(const Open& partition) const {
  return static_cast<size_t>(&partition - partitions_.data());
}

TaskOutput Partitioner::take() {
  for (auto& partition : partitions_) {
    close_chunk(partition);
    close_page(partition);
  }
  written_.seal();
  return std::exchange(written_, TaskOutput(*context_.db));
}

}  // namespace scoter
