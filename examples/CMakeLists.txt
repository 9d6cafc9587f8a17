set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(add_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE scoter)
  reuse_precompiled_header(${name})
endfunction()

add_example(custom_operator)
add_example(forced_broadcast)
add_example(own_source)
add_example(tree_reduction)

add_library(checksum_operators MODULE checksum_operators.cpp)
target_link_libraries(checksum_operators PRIVATE scoter)
reuse_precompiled_header(checksum_operators)
