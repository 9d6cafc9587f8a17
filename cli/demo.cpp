// `scoter demo` needs nothing but an installation.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "commands.hpp"

namespace scoter::cli {
namespace {

// A shop in the shape of TPC-H.
constexpr const char* kMakeDemoData = R"(
CREATE TEMP MACRO pick(i, salt, n) AS (hash(i, salt) % n)::INTEGER;
SET VARIABLE nations = ['Brazil', 'Canada', 'China', 'Egypt', 'France', 'India', 'Japan', 'Kenya'];
COPY (SELECT i - 1 AS n_nationkey, getvariable('nations')[i] AS n_name FROM range(1, 9) t(i))
  TO 'nation.parquet';
COPY (SELECT i AS c_custkey, pick(i, 1, 8) AS c_nationkey FROM range(150000) t(i))
  TO 'customer.parquet';
COPY (SELECT i AS o_orderkey, pick(i, 2, 150000) AS o_custkey,
        DATE '1992-01-01' + pick(i, 3, 2400) AS o_orderdate FROM range(1500000) t(i))
  TO 'orders.parquet';
COPY (SELECT i // 4 AS l_orderkey, (pick(i, 4, 10000000) / 100)::DECIMAL(15, 2) AS l_extendedprice,
        (pick(i, 5, 11) / 100)::DECIMAL(15, 2) AS l_discount FROM range(6000000) t(i))
  TO 'lineitem.parquet';
)";

constexpr const char* kDemoQueries =
#include "demo.sql.inc"
    ;

// The current folder, for as long as this lives.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (!mkdtemp(path_.data()))
      throw std::system_error(errno, std::generic_category(), "Can't make " + path_);
    std::filesystem::current_path(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  std::string path_ = absolute(std::filesystem::temp_directory_path()) / "scoter-demo-XXXXXX";
};

}  // namespace

void add_demo_command(CLI::App& app) {
  app.add_subcommand("demo", "Make sample data, and run a join on four local workers")
      ->footer("Example:\n  scoter demo")
      ->callback([] {
        Stopping stopping;
        const bool has_ended = [&] {
          const ScratchFolder folder;
          return run_on_workers("4", kMakeDemoData, kDemoQueries, stopping);
        }();
        if (!has_ended) stopping.obey();
      });
}

}  // namespace scoter::cli
