"""Built from a checkout with `spack dev-build`; see docs/start/install.md."""

from spack.package import depends_on, license, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Ballast(CMakePackage):
    """Corrects distribution shift and class imbalance in HDF5 data, on MPI."""

    license("BSD-3-Clause")

    version("0.2.0")

    depends_on("c", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("random123", type="build")

    depends_on("mpi@3:")
    depends_on("hdf5@1.10.7:1.10,1.12.1: +mpi")
    depends_on("netlib-scalapack")
    depends_on("openblas")
    depends_on("jansson")
    depends_on("libcsv")
    depends_on("libdeflate")
    depends_on("liblzf")
    depends_on("popt")
    depends_on("sleef@3.5:3")
    depends_on("utf8proc")
    depends_on("xxhash")
    depends_on("zlib-api")

    def cmake_args(self) -> list[str]:
        return [self.define("BUILD_TESTING", False)]
