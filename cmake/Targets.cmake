# The static libraries, which the program and the tests link, and the program.

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/neighbor/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(kernel|io|cli)/[^/]*$|/src/comm/mpi\\.c$")
add_library(libballast STATIC ${library_sources} ${kernel_objects})
set_target_properties(libballast PROPERTIES OUTPUT_NAME ballast_internal)
target_include_directories(libballast PUBLIC include)
target_include_directories(libballast SYSTEM PRIVATE "${RANDOM123_INCLUDE_DIR}"
  "${SLEEF_INCLUDE_DIR}")
target_compile_definitions(libballast PUBLIC BL_VERSION="${PROJECT_VERSION}")
if(BALLAST_SANITIZE)
  # Optimising checked code triples the time to compile it, which pays only where the tests loop.
  list(FILTER library_sources INCLUDE REGEX "/src/(base|neighbor|stats)/[^/]*$")
  set_source_files_properties(${library_sources} PROPERTIES COMPILE_OPTIONS -O1)
endif()
if(BALLAST_WITH_MPI)
  target_sources(libballast PRIVATE src/comm/mpi.c)
  target_link_libraries(libballast PUBLIC MPI::MPI_C)
endif()
if(BALLAST_WITH_SCALAPACK)
  target_link_libraries(libballast PUBLIC "${SCALAPACK_LIBRARY}")
endif()
target_link_libraries(libballast PUBLIC PkgConfig::JANSSON PkgConfig::XXHASH "${SLEEF_LIBRARY}"
  "${OPENBLAS_LIBRARY}" Threads::Threads rt m)

# Files have a library of their own, so a program that embeds libballast needs no HDF5.
if(BALLAST_WITH_HDF5)
  file(GLOB file_sources CONFIGURE_DEPENDS src/io/*/*.c)
  add_library(ballast_files STATIC ${file_sources})
  set(file_dependencies HDF5::HDF5 PkgConfig::DEFLATE ZLIB::ZLIB PkgConfig::UTF8PROC
    "${LZF_LIBRARY}" "${CSV_LIBRARY}" $<$<BOOL:${ICONV_LIBRARY}>:${ICONV_LIBRARY}>
    $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)
  target_link_libraries(ballast_files PUBLIC libballast ${file_dependencies})
  target_include_directories(ballast_files SYSTEM PUBLIC "${CSV_INCLUDE_DIR}" "${LZF_INCLUDE_DIR}")
  if(BALLAST_FUZZ)
    target_compile_options(ballast_files PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endif()

if(BALLAST_WITH_MPI AND BALLAST_WITH_HDF5)
  file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
  file(GLOB command_sources CONFIGURE_DEPENDS src/cli/commands/*.c)
  write_name_list(cli/commands.h "BL_COMMANDS(X)" "" ${command_sources})
  add_executable(ballast ${program_sources} ${command_sources})
  target_link_libraries(ballast PRIVATE ballast_files PkgConfig::POPT)
endif()
