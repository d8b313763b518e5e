# Compiles each kernel family once per instruction set, and sets kernel_objects.

# Write a header whose macro applies X to the base name of each file.
function(write_name_list header signature more_arguments)
  set(entries "")
  foreach(file IN LISTS ARGN)
    get_filename_component(name "${file}" NAME_WE)
    string(APPEND entries " X(${name}${more_arguments})")
  endforeach()
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/${header}"
    CONTENT "#define ${signature}${entries}\n")
endfunction()

find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)
file(STRINGS "${SLEEF_INCLUDE_DIR}/sleef.h" sleef_version REGEX "define SLEEF_VERSION_M")
string(REGEX MATCHALL "[0-9]+" sleef_version "${sleef_version}")
list(JOIN sleef_version . sleef_version)
if(sleef_version VERSION_LESS 3.5 OR sleef_version VERSION_GREATER_EQUAL 4)
  message(FATAL_ERROR "SLEEF ${sleef_version} will not do; use 3.5 or a later 3.x, "
    "whose cinz functions give the same bits on every CPU")
endif()

file(GLOB kernel_families CONFIGURE_DEPENDS src/kernel/*.c)
list(FILTER kernel_families EXCLUDE REGEX "/kernels\\.c$")
write_name_list(kernel/families.h "BL_KERNEL_FAMILIES(X, isa)" ", isa" ${kernel_families})

set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()

add_library(kernel_dispatch OBJECT src/kernel/kernels.c)
set(kernel_objects $<TARGET_OBJECTS:kernel_dispatch>)
foreach(isa IN LISTS instruction_sets)
  string(TOUPPER "${isa}" ISA)
  add_library(kernel_${isa} OBJECT ${kernel_families})
  target_compile_definitions(kernel_${isa} PRIVATE BL_ISA=${isa} BL_ISA_${ISA})
  target_compile_options(kernel_${isa} PRIVATE ${flags_${isa}})
  if(BALLAST_SANITIZE)
    # Checking each pointer as well as each access would make the tests three times as slow.
    target_compile_options(kernel_${isa} PRIVATE -O2
      -fno-sanitize=null,alignment,object-size,pointer-overflow)
  endif()
  target_include_directories(kernel_${isa} SYSTEM PRIVATE "${SLEEF_INCLUDE_DIR}")
  list(APPEND kernel_objects $<TARGET_OBJECTS:kernel_${isa}>)
endforeach()
