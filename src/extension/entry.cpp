// All of the loadable extension. The rest is in libscoter, so that a process has one copy of it.
#include "extension/load.hpp"

extern "C" void scoter_duckdb_cpp_init(duckdb::ExtensionLoader& loader) {
  scoter::register_extension(loader);
}
