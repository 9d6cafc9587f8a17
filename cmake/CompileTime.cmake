# A small source that uses DuckDB's planner takes seconds to compile, nearly all of them for
# templates that the next source needs again. So DuckDB's headers are compiled once, and the sources
# of a folder together.
file(GENERATE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE duckdb)
target_precompile_headers(precompiled PRIVATE include/scoter/duckdb.hpp)

function(reuse_precompiled_header target)
  # It fits only code that is compiled as for a library.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF DEFINE_SYMBOL "")
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM precompiled)
endfunction()

# Names in unnamed namespaces must then differ within a folder. A source with flags of its own is
# still compiled alone.
function(compile_by_folder target)
  reuse_precompiled_header(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE -Wno-subobject-linkage)  # takes a source for a header
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
