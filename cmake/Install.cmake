# The shared library, what `cmake --install` copies, and the packages that CPack makes.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program and the tests link the static library, which also shows its internal names.
add_library(ballast_shared SHARED $<TARGET_OBJECTS:libballast> ${kernel_objects})
set_target_properties(ballast_shared PROPERTIES OUTPUT_NAME ballast EXPORT_NAME ballast
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
get_target_property(dependencies libballast LINK_LIBRARIES)
target_link_libraries(ballast_shared PUBLIC MPI::MPI_C PRIVATE ${dependencies})
target_link_options(ballast_shared PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/exports.map")
set_target_properties(ballast ballast_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/ballast")
install(TARGETS ballast)
install(TARGETS ballast_shared EXPORT ballast INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ballast "${PROJECT_BINARY_DIR}/generated/ballast" TYPE INCLUDE)
install(EXPORT ballast NAMESPACE ballast:: FILE ballast-targets.cmake
  DESTINATION "${package_folder}")
write_basic_package_version_file(ballast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES packaging/ballast-config.cmake "${PROJECT_BINARY_DIR}/ballast-config-version.cmake"
  DESTINATION "${package_folder}")

# Relative to the file itself, so that the tree can move and --prefix can be given late.
file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
  "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(packaging/ballast.pc.in ballast.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/ballast.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

install(FILES packaging/ballast.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES packaging/completion.bash RENAME ballast
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(DIRECTORY jobs examples DESTINATION "${CMAKE_INSTALL_DATADIR}/ballast"
  USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs TYPE DOC PATTERN "*.css" EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ballast maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME "ballast-${PROJECT_VERSION}")
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][+.*?()^$]" "\\\\\\0" root_pattern "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${root_pattern}/(build(-[a-z]+)?|\\.git|\\.venv)/"
  "/(__pycache__|\\.[a-z]+_cache)/" "\\.(h5|hdf5)$")
include(CPack)
