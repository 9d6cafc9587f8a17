#include "cluster/worker/freed_memory.hpp"

#include <gtest/gtest.h>

#include "execution/exchange/page.hpp"

namespace scoter {
namespace {

TEST(FreedBlocks, ForgettingThemSpillsNothingThatLives) {
  const duckdb::DuckDB database(nullptr);
  auto& buffers = database.instance->GetBufferManager();
  const Page page(*database.instance, "rows");
  duckdb::shared_ptr<duckdb::BlockHandle> partition;
  {
    const auto pinned = buffers.Allocate(duckdb::MemoryTag::HASH_TABLE, 1000, false);
    partition = pinned.GetBlockHandle();
    partition->GetMemory().SetEvictionQueueIndex(1);
  }
  forget_freed_blocks(*database.instance);
  EXPECT_EQ(buffers.GetUsedSwap(), 0);
  partition.reset();
  forget_freed_blocks(*database.instance);
  EXPECT_EQ(buffers.GetUsedSwap(), 0);
}

}  // namespace
}  // namespace scoter
