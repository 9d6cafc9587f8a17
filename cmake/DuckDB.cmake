# The `duckdb` target: DuckDB's library, with the headers of its source package.
if(NOT DUCKDB_VERSION)
  file(READ ${PROJECT_SOURCE_DIR}/pyproject.toml pyproject)
  string(REGEX MATCH "duckdb==([0-9.]+)" found "${pyproject}")
  set(DUCKDB_VERSION ${CMAKE_MATCH_1})
endif()
set(DUCKDB_SOURCE_DIR "$ENV{DUCKDB_SOURCE_DIR}" CACHE PATH
  "What scripts/duckdb_source.py has unpacked for ${DUCKDB_VERSION}; downloaded if empty")
if(NOT DUCKDB_SOURCE_DIR)
  set(DUCKDB_SOURCE_DIR ${PROJECT_BINARY_DIR}/duckdb-${DUCKDB_VERSION})
  if(NOT EXISTS ${DUCKDB_SOURCE_DIR})
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${Python_EXECUTABLE}
      ${PROJECT_SOURCE_DIR}/scripts/duckdb_source.py ${DUCKDB_VERSION} ${DUCKDB_SOURCE_DIR})
  endif()
endif()
if(NOT EXISTS "${DUCKDB_SOURCE_DIR}/src/include/duckdb.hpp")
  message(FATAL_ERROR "DUCKDB_SOURCE_DIR doesn't hold DuckDB's source: ${DUCKDB_SOURCE_DIR}")
endif()
find_library(DUCKDB_LIBRARY duckdb PATHS ${DUCKDB_SOURCE_DIR}/lib NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)  # conda-forge's

add_library(duckdb SHARED IMPORTED)
set_target_properties(duckdb PROPERTIES IMPORTED_LOCATION ${DUCKDB_LIBRARY})
foreach(folder src/include extension/core_functions/include extension/parquet/include third_party/parquet third_party/thrift
        third_party/fastpforlib third_party/tdigest third_party/utf8proc/include third_party/mbedtls/include)
  target_include_directories(duckdb SYSTEM INTERFACE ${DUCKDB_SOURCE_DIR}/${folder})
endforeach()

# Builds NAME.duckdb_extension, a module that ends in the footer which LOAD looks for.
function(add_duckdb_extension target)
  cmake_parse_arguments(PARSE_ARGV 1 extension "" NAME SOURCES)
  add_library(${target} MODULE ${extension_SOURCES})
  target_link_libraries(${target} PRIVATE duckdb)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${extension_NAME} PREFIX "" SUFFIX .duckdb_extension)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/scripts/extension_footer.py
            $<TARGET_FILE:${target}> v${DUCKDB_VERSION} ${PROJECT_VERSION})
endfunction()

# Headers of DuckDB's JSON reader. They want DuckDB's own copy of fmt, which spdlog mustn't find,
# and which must come before the environment's.
set(DUCKDB_JSON_FLAGS -I${DUCKDB_SOURCE_DIR}/third_party/fmt/include)
foreach(folder extension/json/include third_party/yyjson/include)
  list(APPEND DUCKDB_JSON_FLAGS -isystem${DUCKDB_SOURCE_DIR}/${folder})
endforeach()
