# Clang from environment-lint.yml, with the C++ library of environment.yml. It builds with sanitizers
# in a third of GCC's time.
file(GLOB gcc_folder $ENV{CONDA_PREFIX}/lib/gcc/*/*)
file(GLOB sysroot $ENV{CONDA_PREFIX}/*/sysroot)
set(clang $ENV{SCOTER_LINTERS}/bin/clang --no-default-config --gcc-install-dir=${gcc_folder}
  --sysroot=${sysroot} -idirafter$ENV{CONDA_PREFIX}/include)
set(CMAKE_C_COMPILER ${clang})
set(CMAKE_CXX_COMPILER ${clang} --driver-mode=g++)
add_link_options(-shared-libsan "LINKER:-rpath,$ENV{CONDA_PREFIX}/lib,-rpath,$ENV{SCOTER_LINTERS}/lib")
