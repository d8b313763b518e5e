# The library that the Python package loads. It is called through ctypes, so no Python is needed to
# build it. In a build tree, python/ in that tree can go on PYTHONPATH.
get_target_property(dependencies libballast LINK_LIBRARIES)
set(package "${PROJECT_BINARY_DIR}/python/ballast")
set(exports "${PROJECT_SOURCE_DIR}/python/exports.map")

add_library(ballast_python MODULE python/hooks.c $<TARGET_OBJECTS:libballast> ${kernel_objects})
set_target_properties(ballast_python PROPERTIES OUTPUT_NAME ballast_python
  LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS "${exports}")
target_include_directories(ballast_python PRIVATE include)
target_link_libraries(ballast_python PRIVATE ${dependencies})
target_link_options(ballast_python PRIVATE "LINKER:--version-script=${exports},-Bsymbolic")

if(SKBUILD)
  install(TARGETS ballast_python LIBRARY DESTINATION ballast)
else()
  file(GLOB modules CONFIGURE_DEPENDS python/ballast/[!.]*)
  list(FILTER modules EXCLUDE REGEX "__pycache__")
  file(GLOB earlier "${package}/*.py")
  file(REMOVE "${package}/py.typed" ${earlier})
  file(MAKE_DIRECTORY "${package}")
  foreach(module IN LISTS modules)
    get_filename_component(name "${module}" NAME)
    file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
