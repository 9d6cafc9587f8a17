# A wheel's data lands in the environment's own bin/, lib/ and include/, as a conda package does.
set(prefix "")
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR}/)
  set_target_properties(scoter_python PROPERTIES INSTALL_RPATH "$ORIGIN/../../..")
  install(TARGETS scoter_python DESTINATION scoter)
endif()

# The absolute paths serve a virtual environment, and the copy that DuckDB's INSTALL makes.
get_filename_component(libraries ${OPENSSL_SSL_LIBRARY} DIRECTORY)
set_target_properties(scoter scoter_command scoter_extension PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;${libraries};${mariadb_folder}")
install(TARGETS scoter_command DESTINATION ${prefix}bin)
install(TARGETS scoter scoter_extension DESTINATION ${prefix}lib)
if(EXISTS ${DUCKDB_SOURCE_DIR}/lib)
  install(FILES ${DUCKDB_LIBRARY} DESTINATION ${prefix}lib)
endif()

# The public headers need DuckDB's.
install(DIRECTORY include/scoter DESTINATION ${prefix}include)
set(duckdb_headers include/scoter/duckdb-v${DUCKDB_VERSION})
install(DIRECTORY ${DUCKDB_SOURCE_DIR}/src/include/ DESTINATION ${prefix}${duckdb_headers})
install(FILES ${DUCKDB_SOURCE_DIR}/LICENSE DESTINATION ${prefix}${duckdb_headers})

include(CMakePackageConfigHelpers)
configure_file(cmake/scoter-config.cmake.in scoter-config.cmake @ONLY)
write_basic_package_version_file(scoter-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/scoter-config.cmake ${PROJECT_BINARY_DIR}/scoter-config-version.cmake
  DESTINATION ${prefix}lib/cmake/scoter)
