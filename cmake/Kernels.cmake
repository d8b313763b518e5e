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

add_library(kernel_dispatch OBJECT src/kernel/kernels.c)
set(kernel_objects $<TARGET_OBJECTS:kernel_dispatch>)

function(add_kernel_set isa sources)
  add_library(kernel_${isa} OBJECT ${sources})
  target_compile_definitions(kernel_${isa} PRIVATE BL_ISA=${isa})
  target_compile_options(kernel_${isa} PRIVATE ${ARGN})
  if(BALLAST_SANITIZE)
    # Checking each pointer as well as each access would make the tests three times as slow,
    # and unrolling would do that to the compiler.
    target_compile_options(kernel_${isa} PRIVATE -O2 -fno-unroll-loops
      -fno-sanitize=null,alignment,object-size,pointer-overflow)
  endif()
  target_include_directories(kernel_${isa} SYSTEM PRIVATE "${SLEEF_INCLUDE_DIR}")
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:kernel_${isa}> PARENT_SCOPE)
endfunction()

# A set that differs from another only in its integer products. It is left out if the compiler or
# the assembler is too old for them.
include(CheckCSourceCompiles)
macro(add_tile_set isa instruction)
  string(JOIN " " CMAKE_REQUIRED_FLAGS ${ARGN})
  check_c_source_compiles("int main(void) { __asm__(\"${instruction}\"); }" BALLAST_HAS_${isa})
  unset(CMAKE_REQUIRED_FLAGS)
  if(BALLAST_HAS_${isa})
    add_kernel_set(${isa} "src/kernel/gaps.c;src/kernel/tile.c" -DBL_ISA_DOT ${ARGN})
    target_compile_definitions(kernel_dispatch PRIVATE BL_HAS_${isa})
  endif()
endmacro()

add_kernel_set(portable "${kernel_families}" -DBL_ISA_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -DBL_ISA_AVX2 -mavx2 -mfma)
  set(avx512 -DBL_ISA_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma
    -mprefer-vector-width=512)
  add_kernel_set(avx2 "${kernel_families}" ${avx2})
  add_kernel_set(avx512 "${kernel_families}" ${avx512})
  add_tile_set(avxvnni "{vex} vpdpbusd %ymm0, %ymm1, %ymm2" ${avx2} -mavxvnni)
  add_tile_set(avx512vnni "vpdpbusd %zmm0, %zmm1, %zmm2" ${avx512} -mavx512vnni)
  add_tile_set(amx tilerelease ${avx512} -DBL_ISA_AMX -mavx512vnni -mamx-tile -mamx-int8)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernel_set(neon "${kernel_families}" -DBL_ISA_NEON)
  add_tile_set(neondot "sdot v0.4s, v1.16b, v2.16b" -DBL_ISA_NEON -march=armv8.2-a+dotprod)
endif()
