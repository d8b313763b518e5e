cmake_minimum_required(VERSION 3.21)
project(ballast VERSION 0.2.0 LANGUAGES C
  DESCRIPTION "Corrects distribution shift and class imbalance in HDF5 data, on MPI")

option(BALLAST_WITH_MPI "Let ranks be MPI processes" ON)
include(CMakeDependentOption)
cmake_dependent_option(BALLAST_WITH_SCALAPACK "Share large solves among MPI's ranks" ON
  BALLAST_WITH_MPI OFF)
option(BALLAST_WITH_HDF5 "Build libballast_io, which reads and writes files" ON)
option(BALLAST_PYTHON "Build the Python package" ON)
option(BALLAST_WERROR "Treat warnings as errors" OFF)
option(BALLAST_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BALLAST_KERNELS_ONLY "Build only the kernels and their tests, as when cross-compiling" OFF)
option(BALLAST_FUZZ "Link the fuzz targets, which needs Clang" OFF)
option(BUILD_TESTING "Build the tests" ON)
option(BALLAST_BATCH_TESTS "Run the Python tests in a few processes, not one for each file" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Equal bits need every rounding where the source puts it, so nothing may be contracted. Ignoring
# errno and traps changes no value and lets loops vectorise.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math
  -fno-semantic-interposition -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wno-missing-field-initializers)
# src/kernel/kernels.c refuses fast math from any source. But a later -O3 hides -Ofast from it,
# while the linker still sets the CPU to flush tiny numbers to zero.
if("${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}" MATCHES "-Ofast|-ffast-math")
  message(FATAL_ERROR "${CMAKE_MATCH_0} would lose the same bits and the checks for NaN; "
    "take it out of CFLAGS and LDFLAGS")
endif()
add_compile_definitions(_GNU_SOURCE)
if(BALLAST_WERROR)
  add_compile_options(-Werror)
endif()
if(BALLAST_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(BL_SANITIZE)
endif()
include_directories(src "${PROJECT_BINARY_DIR}/generated")

set(BALLAST_HAS_MPI ${BALLAST_WITH_MPI})
set(BALLAST_HAS_SCALAPACK ${BALLAST_WITH_SCALAPACK})
set(BALLAST_HAS_HDF5 ${BALLAST_WITH_HDF5})
configure_file(cmake/config.h.in generated/ballast/config.h)

include(cmake/Kernels.cmake)

if(NOT BALLAST_KERNELS_ONLY)
  include(cmake/Dependencies.cmake)
  include(cmake/Targets.cmake)
  if(BALLAST_PYTHON)
    include(cmake/Python.cmake)
  endif()
  if(NOT SKBUILD)
    include(cmake/Install.cmake)
  endif()
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
