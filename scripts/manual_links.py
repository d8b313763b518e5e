"""MkDocs hooks that give a page of the site to each file that the manual links to outside docs/.

Pages link to such files by relative paths, which work on a git host. On the site those links lead
to repository/PATH instead. A link to no file is left alone, for MkDocs to report.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
OUTSIDE = "repository/"
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")
LANGUAGES = {".c": "c", ".h": "c", ".py": "python", ".sh": "sh", ".sbatch": "sh"}

origins: dict[str, Path] = {}  # the file behind each Markdown page, by its place on the site


def linked_file(page: Path, link: str) -> Path | None:
    path = (page.parent / link).resolve()
    return path if path.is_file() and path.is_relative_to(ROOT) else None


def place_on_site(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    # MkDocs leaves out names that start with a dot.
    name = f"{OUTSIDE}{path.relative_to(ROOT).as_posix()}".replace("/.", "/")
    return name if path.suffix == ".md" else f"{name}.md"


def as_markdown(path: Path) -> str:
    if path.suffix == ".md":
        return path.read_text()
    language = LANGUAGES.get(path.suffix, "text")
    return f"# {path.relative_to(ROOT)}\n\n````{language}\n{path.read_text()}````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = list(DOCS.rglob("*.md"))
    while waiting:
        page = waiting.pop()
        origins[place_on_site(page)] = page
        for link in LINK.findall(page.read_text()):
            path = linked_file(page, link)
            if not path or files.get_file_from_path(place := place_on_site(path)):
                continue
            content, inclusion = as_markdown(path), InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, place, content=content, inclusion=inclusion))
            if path.suffix == ".md":
                waiting.append(path)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    place = page.file.src_uri
    if place not in origins:
        return markdown

    def moved(link: re.Match[str]) -> str:
        path = linked_file(origins[place], link[0])
        return os.path.relpath(place_on_site(path), Path(place).parent) if path else link[0]

    return LINK.sub(moved, markdown)
