"""ballast needs libcsv, which Spack's own repository lacks."""

from spack.package import depends_on, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Libcsv(AutotoolsPackage):
    """A small CSV parser and writer in C."""

    git = "https://github.com/rgamble/libcsv.git"
    force_autoreconf = True

    version("master", branch="master")

    depends_on("c", type="build")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")
