"""ballast report: a page for every kind of output, and the numbers stored for it."""

import json
import re
import shlex
import shutil
import subprocess
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from support import ballast, contents, load, refused, save

HOSTILE = ["<script>alert(1)</script>", "a&b \"q\" 'p' $(id)", "</svg><img src=x>", "größe " * 40]
SHIFT = "-i s.h5 --target t.h5"
# A job, and the titles that its page must have.
JOBS = {
    f"weigh covariate --method logistic {SHIFT}": ["Balance of the means", "before clipping"],
    f"weigh label {SHIFT}": ["Class shares", "Confusion matrix"],
    "weigh class -i s.h5 --per-shard": ["Shares"],
    "weigh volume -i s.h5 -i t.h5": ["Shares"],
    "resample smote,enn -i s.h5 --shards 2": ["Class counts", "Kept", "Dropped", "New"],
    "resample under -i s.h5": ["Class counts", "Kept", "Dropped"],
    f"diagnose --learner logistic {SHIFT}": ["Class shares", "Why the loss changes"],
    "compare -i s.h5 --learner logistic --remedies none,over": ["Remedies"],
    "evaluate -m model.h5 -i t.h5": ["ROC curve", "Precision and recall", "Calibration"],
    "train --learner energy --iterations 25 -i s.h5": ["density and its samples", "Energies"],
    "predict -m model.h5 -i t.h5": [],
    "neighbors -i s.h5": [],
}

# Appended to a copy of a page, whose own policy allows no script.
MEASURE = """<script>
const faults = [];
for (const svg of document.querySelectorAll('svg')) {
  const frame = svg.getBoundingClientRect();
  for (const text of svg.querySelectorAll('text')) {
    const box = text.getBoundingClientRect();
    if (frame.width && (box.left < frame.left - 2 || box.right > frame.right + 2 ||
                        box.top < frame.top - 2 || box.bottom > frame.bottom + 2))
      faults.push('cut off: ' + text.textContent);
  }
}
if (document.documentElement.scrollWidth > innerWidth) faults.push('wider than the window');
document.body.textContent = JSON.stringify({faults,
  figures: document.querySelectorAll('figure svg').length,
  foreign: document.querySelectorAll('img, script').length - 1});
</script>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    for name, shares, shift in (("s.h5", [0.7, 0.2, 0.1], 0), ("t.h5", [0.4, 0.3, 0.3], 0.4)):
        y = rng.choice(3, 1500, p=shares)
        x = rng.normal(size=(1500, 4)) + 2 * np.eye(4)[y] + [0, 0, 0, shift]
        with h5py.File(save(folder / name, X=x, y=np.array(HOSTILE[:3], "S")[y]), "r+") as file:
            file["X"].attrs["feature_names"] = HOSTILE
    ballast("train", "--learner", "logistic", "-i", "s.h5", "-o", "model.h5", cwd=folder)
    return folder


def page_of(folder, job):
    ballast(*job.split(), "-o", "out", "--force", cwd=folder)
    ballast("report", "out", "-o", "page.html", "--force", cwd=folder)
    return (folder / "page.html").read_text()


def figures_of(page):
    return [ElementTree.fromstring(svg) for svg in re.findall(r"(?s)<svg view.*?</svg>", page)]


@pytest.mark.parametrize("job", JOBS)
def test_every_output_has_a_whole_page_in_which_names_stay_text(folder, job):
    page = page_of(folder, job)
    titles = " | ".join(figure.findtext("title") for figure in figures_of(page))
    assert all(title in titles for title in JOBS[job]), titles
    assert page.index("<h1>") < page.rindex("<h2>") == page.index("<h2>To reproduce it")
    assert not re.search(r"<script|<img|<link|https?://|\b(nan|inf)\b", page)
    for saved in re.findall(r'href="data:image/svg\+xml,(.*?)"', page):
        assert ElementTree.fromstring(unquote(saved)).tag.endswith("svg")


def test_the_command_on_the_page_gives_the_same_file(folder):
    shutil.copy(folder / "s.h5", folder / "it's;$(odd).h5")
    page = page_of(folder, "resample smote -k 3 --seed 7 -i it's;$(odd).h5")
    words = shlex.split(unescape(re.search(r"<pre id='command'>(.*?)</pre>", page)[1]))
    ballast(*words[1:], cwd=folder)
    assert contents(folder / "OUT") == contents(folder / "out")


def test_warnings_come_before_any_plot(folder):
    page = page_of(folder, f"weigh covariate --method logistic --clip 1.1 {SHIFT}")
    assert page.index("<h1>") < page.index("Warning: ") < page.index("<svg")


def test_stored_histograms_equal_numpys(folder):
    page_of(folder, f"weigh covariate --method logistic {SHIFT}")
    plots = json.loads(load(folder / "out", "ballast/summary"))["plots"]
    assert len(plots["features"]) == len(HOSTILE)
    weight = load(folder / "out", "weight")
    series = {"source": ("s.h5", None), "weighted": ("s.h5", weight), "target": ("t.h5", None)}
    for stored in plots["features"]:
        for name, (file, weights) in series.items():
            values = load(folder / file, "X")[:, stored["index"]].clip(*stored["range"])
            counts = np.histogram(values, 32, stored["range"], weights=weights)[0]
            assert stored[name]["share"] == pytest.approx(1e6 * counts / counts.sum(), abs=1)


def test_pages_stay_small_with_500_features_or_1000_classes(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(4000, 500)).astype("f4"), np.r_[:1000, :1000, :1000, [0] * 1000]
    save(tmp_path / "s.h5", X=x[:1000])
    save(tmp_path / "t.h5", X=x[1000:2000] + np.eye(500)[321])
    save(tmp_path / "many.h5", X=x[:, :2], y=y, guess=np.where(x[:, 0] > 1, (y + 7) % 1000, y))
    page = page_of(tmp_path, f"weigh covariate --method logistic --folds 2 {SHIFT}")
    assert "321" in figures_of(page)[0].findtext("title")
    assert len(page) < 3e6
    for job in ("evaluate --predictions /guess", "weigh class", "resample under"):
        page = page_of(tmp_path, f"{job} -i many.h5")
        assert figures_of(page) and len(page) < 1e6


def test_refuses_a_foreign_file_and_spares_what_exists(folder):
    assert "did not write it" in refused("report", "s.h5", "-o", "new.html", cwd=folder)
    assert "exists" in refused("report", "model.h5", "-o", "t.h5", cwd=folder)
    assert "input" in refused("report", "model.h5", "-o", "model.h5", "--force", cwd=folder)


def test_in_a_browser_no_label_is_cut_off_and_no_name_becomes_markup(folder, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    pages = [page_of(folder, job) for job in list(JOBS)[:2]]
    joined = re.sub(r"<meta http-equiv.*", "", "".join(pages)) + MEASURE
    (tmp_path / "page.html").write_text(joined)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", tmp_path / "page.html"]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search(r"<body>(\{.*\})", shown)[1]))
    assert seen == {"faults": [], "figures": len(figures_of(joined)), "foreign": 0}
