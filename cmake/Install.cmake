# The shared libraries, what `cmake --install` copies, and the packages that CPack makes.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Relative to the file itself, so that the tree can move and --prefix can be given late.
file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
  "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
get_target_property(dependencies libballast LINK_LIBRARIES)

# libNAME.so, the target ballast::EXPORTED and the pkg-config file PACKAGE, from the objects given.
function(add_shared_library name exported package)
  add_library(${name}_shared SHARED ${ARGN})
  configure_file(packaging/${package}.map.in ${package}.map @ONLY)
  set(exports "${PROJECT_BINARY_DIR}/${package}.map")
  set_target_properties(${name}_shared PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${exported}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON
    LINK_DEPENDS "${exports}")
  target_link_libraries(${name}_shared PRIVATE ${dependencies})
  target_link_options(${name}_shared PRIVATE "LINKER:--version-script=${exports},-Bsymbolic")
  install(TARGETS ${name}_shared EXPORT ballast INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  configure_file(packaging/${package}.pc.in ${package}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${package}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

if(BALLAST_WITH_MPI)
  set(pkgconfig_advice " Compile with mpicc.")
endif()
add_shared_library(ballast ballast ballast $<TARGET_OBJECTS:libballast> ${kernel_objects})
if(BALLAST_WITH_MPI)
  target_link_libraries(ballast_shared PUBLIC MPI::MPI_C)
endif()
install(FILES include/ballast/ballast.h "${PROJECT_BINARY_DIR}/generated/ballast/config.h"
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/ballast")

if(BALLAST_WITH_HDF5)
  add_shared_library(ballast_io io ballast-io $<TARGET_OBJECTS:ballast_files>)
  target_link_libraries(ballast_io_shared PUBLIC ballast_shared PRIVATE ${file_dependencies})
  set_property(TARGET ballast_io_shared APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  install(DIRECTORY include/ballast TYPE INCLUDE)
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/ballast")
install(EXPORT ballast NAMESPACE ballast:: FILE ballast-targets.cmake
  DESTINATION "${package_folder}")
configure_file(packaging/ballast-config.cmake.in ballast-config.cmake @ONLY)
write_basic_package_version_file(ballast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/ballast-config.cmake"
  "${PROJECT_BINARY_DIR}/ballast-config-version.cmake" DESTINATION "${package_folder}")

if(TARGET ballast)
  set_target_properties(ballast PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ballast)
  install(FILES packaging/ballast.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES packaging/completion.bash RENAME ballast
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
  install(DIRECTORY jobs DESTINATION "${CMAKE_INSTALL_DATADIR}/ballast" USE_SOURCE_PERMISSIONS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
endif()
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/ballast" USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs TYPE DOC PATTERN "*.css" EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ballast maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME "ballast-${PROJECT_VERSION}")
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][+.*?()^$]" "\\\\\\0" root_pattern "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${root_pattern}/(build(-[a-z]+)?|\\.git|\\.venv)/"
  "/(__pycache__|\\.[a-z]+_cache)/" "\\.(h5|hdf5)$")
include(CPack)
