// DuckDB's package uses the system's C++ library, and the wheel its own. Each would count a thread's
// exceptions in flight by itself, so one that the other catches would stay in flight for good, and
// DuckDB would skip its clean-up. This comes before the wheel's library, and hands it the system's
// record.
#include <dlfcn.h>

static void* (*record_of_the_system)(void);

__attribute__((constructor)) static void find_it(void) {
  record_of_the_system = dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "__cxa_get_globals");
}

void* __cxa_get_globals(void) { return record_of_the_system(); }
void* __cxa_get_globals_fast(void) { return record_of_the_system(); }
