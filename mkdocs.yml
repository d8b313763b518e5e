# scripts/build-manual.sh builds the site.
site_name: ballast
site_dir: build/manual
use_directory_urls: false  # so that the pages also open straight from the disk
hooks:
  - scripts/manual_links.py

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network; Pygments does the work instead
  navigation_depth: 3
extra_css: [site.css]

markdown_extensions:
  - codehilite:
      guess_lang: false
      noclasses: true
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - start/install.md
      - start/tutorial.md
      - start/choosing.md
      - start/from-other-tools.md
  - Guides:
      - guides/python.md
      - guides/python-from-other-tools.md
      - guides/reading.md
      - guides/parquet.md
      - guides/real-rows.md
      - guides/diagnose.md
      - guides/covariate-shift.md
      - guides/label-shift.md
      - guides/class-and-volume-weights.md
      - guides/rare-labels.md
      - guides/errors.md
      - guides/margins.md
      - guides/compare.md
      - guides/resampling.md
      - guides/select-and-dedup.md
      - guides/matching.md
      - guides/models.md
      - guides/regression.md
      - guides/images.md
      - guides/energy.md
      - guides/neighbors.md
      - guides/report.md
      - guides/using-output.md
      - guides/verify.md
      - guides/dry-run.md
      - guides/memory.md
      - guides/slurm.md
      - guides/checkpoints.md
  - Help:
      - troubleshooting.md
      - glossary.md
  - Reference:
      - reference/commands.md
      - reference/c-api.md
      - reference/samplers.md
      - reference/learners.md
      - reference/input.md
      - reference/import.md
      - reference/python-inputs.md
      - reference/output.md
      - reference/json.md
      - reference/model-format.md
      - reference/performance.md
      - repository/CHANGELOG.md
  - Internals:
      - architecture.md
      - internals/statistics.md
      - internals/fitting.md
      - internals/kernel-methods.md
      - internals/neighbor-search.md
      - internals/approximate-search.md
      - internals/energy.md
      - internals/files.md
      - internals/scale.md
      - repository/CONTRIBUTING.md
