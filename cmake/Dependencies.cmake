find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

if(BALLAST_WITH_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
  # Debian's CMake config for ScaLAPACK is broken, and the others have none.
  find_library(SCALAPACK_LIBRARY NAMES scalapack scalapack-openmpi scalapack-mpich REQUIRED)
endif()

if(BALLAST_WITH_HDF5)
  set(HDF5_PREFER_PARALLEL ${BALLAST_WITH_MPI})
  find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
  if(HDF5_VERSION MATCHES "^1\\.(11\\.|12\\.0)")
    message(FATAL_ERROR "HDF5 ${HDF5_VERSION} cannot turn off file locks; "
      "use 1.10.7 or a later 1.10, or 1.12.1 or later")
  endif()
  # The headers of a parallel HDF5 include MPI's.
  if(HDF5_IS_PARALLEL AND NOT BALLAST_WITH_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
  endif()
  find_package(ZLIB REQUIRED)
  pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
  pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
  find_library(CSV_LIBRARY csv REQUIRED)
  find_library(LZF_LIBRARY lzf REQUIRED)
  find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
  find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
  # glibc has iconv, but a conda or Spack prefix brings a header that needs its own library.
  find_library(ICONV_LIBRARY iconv)
endif()

if(BALLAST_WITH_MPI AND BALLAST_WITH_HDF5)
  pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
endif()
