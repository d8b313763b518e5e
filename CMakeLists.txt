cmake_minimum_required(VERSION 3.21)
project(ballast VERSION 0.2.0 LANGUAGES C
  DESCRIPTION "Corrects distribution shift and class imbalance in HDF5 data, on MPI")

option(BALLAST_WERROR "Treat warnings as errors" OFF)
option(BALLAST_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BALLAST_KERNELS_ONLY "Build only the kernels and their tests, as when cross-compiling" OFF)
option(BALLAST_FUZZ "Link the fuzz targets, which needs Clang" OFF)
option(BUILD_TESTING "Build the tests" ON)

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

set(BALLAST_HAS_MPI ON)
set(BALLAST_HAS_HDF5 ON)
configure_file(cmake/config.h.in generated/ballast/config.h)

include(cmake/Kernels.cmake)

if(NOT BALLAST_KERNELS_ONLY)
  include(cmake/Dependencies.cmake)

  file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
  list(FILTER library_sources EXCLUDE REGEX "/src/(kernel|io|report|cli)/[^/]*$")
  add_library(libballast STATIC ${library_sources} ${kernel_objects})
  set_target_properties(libballast PROPERTIES OUTPUT_NAME ballast_internal)
  target_include_directories(libballast PUBLIC include)
  target_include_directories(libballast SYSTEM PRIVATE "${RANDOM123_INCLUDE_DIR}"
    "${SLEEF_INCLUDE_DIR}")
  target_compile_definitions(libballast PUBLIC BL_VERSION="${PROJECT_VERSION}")
  target_link_libraries(libballast PUBLIC MPI::MPI_C PkgConfig::JANSSON PkgConfig::XXHASH
    "${SLEEF_LIBRARY}" "${SCALAPACK_LIBRARY}" "${OPENBLAS_LIBRARY}" m)

  # Files are the program's business, so a program that embeds the library needs no HDF5.
  file(GLOB file_sources CONFIGURE_DEPENDS src/io/*/*.c src/report/*.c)
  add_library(ballast_files STATIC ${file_sources})
  target_link_libraries(ballast_files PUBLIC libballast HDF5::HDF5 PkgConfig::DEFLATE ZLIB::ZLIB
    PkgConfig::UTF8PROC "${LZF_LIBRARY}" "${CSV_LIBRARY}"
    $<$<BOOL:${ICONV_LIBRARY}>:${ICONV_LIBRARY}>)
  target_include_directories(ballast_files SYSTEM PUBLIC "${CSV_INCLUDE_DIR}" "${LZF_INCLUDE_DIR}")

  if(BALLAST_FUZZ)
    target_compile_options(ballast_files PRIVATE -fsanitize=fuzzer-no-link)
  endif()

  file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
  file(GLOB command_sources CONFIGURE_DEPENDS src/cli/commands/*.c)
  write_name_list(cli/commands.h "BL_COMMANDS(X)" "" ${command_sources})
  add_executable(ballast ${program_sources} ${command_sources})
  target_link_libraries(ballast PRIVATE ballast_files PkgConfig::POPT)

  include(cmake/Install.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
