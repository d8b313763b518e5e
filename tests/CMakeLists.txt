# tests/DIR/test_NAME.c or .py becomes the test test_DIR_NAME, labelled DIR and c or python.

function(test_name file variable)
  file(RELATIVE_PATH relative "${CMAKE_CURRENT_SOURCE_DIR}" "${file}")
  string(REGEX REPLACE "^(.*)/test_(.*)\\.(c|py)$" "test_\\1_\\2" name "${relative}")
  set(${variable} "${name}" PARENT_SCOPE)
endfunction()

include_directories(.)
add_custom_target(c_tests)

file(GLOB kernel_tests CONFIGURE_DEPENDS kernel/test_*.c)
foreach(file IN LISTS kernel_tests)
  test_name("${file}" name)
  add_executable(${name} "${file}" ${kernel_objects})
  target_link_libraries(${name} PRIVATE "${SLEEF_LIBRARY}" m)
  add_dependencies(c_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "kernel;c")
endforeach()
add_executable(kernel-peak EXCLUDE_FROM_ALL kernel/peak.c ${kernel_objects})
target_link_libraries(kernel-peak PRIVATE "${SLEEF_LIBRARY}" m)

# The other tests need both MPI and HDF5, as the program does.
if(NOT TARGET ballast)
  return()
endif()

# MPI keeps memory until the process ends, which LeakSanitizer would report.
file(STRINGS "${PROJECT_SOURCE_DIR}/scripts/one-machine.env" environment REGEX "^[A-Z]")
list(APPEND environment ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
  "BALLAST=$<TARGET_FILE:ballast>" "MPIEXEC=${MPIEXEC_EXECUTABLE}"
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/scripts")
# Otherwise each test would compile pandas and scikit-learn again.
list(APPEND environment PYTHONDONTWRITEBYTECODE= "PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache")

set(on_one_core "${CMAKE_CURRENT_SOURCE_DIR}/support/on-one-core.sh" "${CMAKE_CURRENT_BINARY_DIR}")

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_library(test_harness STATIC support/harness.c)
target_link_libraries(test_harness PUBLIC libballast PkgConfig::CMOCKA)

file(GLOB folders RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS */test_*.c)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders kernel)
foreach(folder IN LISTS folders)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  if(BALLAST_SANITIZE AND folder STREQUAL neighbor)
    # These search by brute force.
    set_source_files_properties(${tests} ${helpers} PROPERTIES COMPILE_OPTIONS -O1)
  endif()
  set(libraries test_harness)
  if(folder MATCHES "^(api|io)$")
    list(APPEND libraries ballast_files)
  endif()
  if(helpers)
    add_library(helpers_${folder} STATIC ${helpers})
    target_link_libraries(helpers_${folder} PUBLIC ${libraries})
    set(libraries helpers_${folder})
  endif()
  foreach(file IN LISTS tests)
    test_name("${file}" name)
    add_executable(${name} "${file}")
    target_link_libraries(${name} PRIVATE ${libraries})
    add_dependencies(c_tests ${name})
    add_test(NAME ${name} COMMAND ${on_one_core}
      "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 7 $<TARGET_FILE:${name}>)
    set_tests_properties(${name} PROPERTIES LABELS "${folder};c" ENVIRONMENT "${environment}")
  endforeach()
endforeach()

# Without libFuzzer these are only compiled, so that warnings and clang-tidy reach them.
add_custom_target(fuzzers)
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(file IN LISTS fuzz_targets)
  get_filename_component(name "${file}" NAME_WE)
  if(BALLAST_FUZZ)
    add_executable(${name} "${file}")
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  else()
    add_library(${name} OBJECT "${file}")
  endif()
  target_link_libraries(${name} PRIVATE ballast_files)
endforeach()

# Compiled here for the warnings; the tests that use them build their own.
add_library(fault_injection OBJECT support/faults.c)
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*/*.c")
add_library(examples OBJECT ${examples})
target_link_libraries(examples PRIVATE libballast)

add_executable(on-threads support/on_threads.c)
target_link_libraries(on-threads PRIVATE ballast_files)

add_library(nfs_model MODULE support/nfs_model.c)
target_link_libraries(nfs_model PRIVATE MPI::MPI_C)

set(venv "${PROJECT_SOURCE_DIR}/.venv")
if(DEFINED ENV{BALLAST_VENV})
  set(venv "$ENV{BALLAST_VENV}")
endif()
function(add_python_test name)
  add_test(NAME ${name} COMMAND ${on_one_core} "${venv}/bin/python" -m pytest -q -rs ${ARGN}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS python ENVIRONMENT "${environment}")
endfunction()

file(GLOB python_tests CONFIGURE_DEPENDS */test_*.py)
# Importing the libraries takes most files longer than their tests. test_host.py keeps its own process,
# since it forks, which is not safe once those libraries have started threads.
if(BALLAST_BATCH_TESTS)
  file(GLOB batched python/test_*.py)
  list(FILTER batched EXCLUDE REGEX "/test_host\\.py$")
  list(REMOVE_ITEM python_tests ${batched})
  add_python_test(test_python_batch ${batched})
  set_tests_properties(test_python_batch PROPERTIES COST 100)

  file(GLOB batched cli/test_*.py)
  list(REMOVE_ITEM python_tests ${batched})
  list(LENGTH batched count)
  math(EXPR last "${count} - 1")
  foreach(batch 0 1)
    set(files "")
    foreach(index RANGE ${batch} ${last} 2)
      list(GET batched ${index} file)
      list(APPEND files "${file}")
    endforeach()
    add_python_test(test_cli_batch_${batch} ${files})
    set_tests_properties(test_cli_batch_${batch} PROPERTIES COST 1000 TIMEOUT 800)
  endforeach()
endif()
foreach(file IN LISTS python_tests)
  test_name("${file}" name)
  add_python_test(${name} "${file}")
endforeach()
