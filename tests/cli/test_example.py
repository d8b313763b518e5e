import re
import subprocess

from launch import PROGRAM, ROOT, environment


def test_the_example_comes_close_to_its_known_truth(tmp_path):
    done = subprocess.run(
        [ROOT / "scripts" / "run-example.sh", tmp_path],
        env=environment(BALLAST=PROGRAM),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"weight error (\S+)", done.stdout)[1]) < 0.003
    classes = re.findall(r"^ +\d +(\S+) +(\S+)$", done.stdout.split("true weight\n")[1], re.M)
    assert all(abs(float(found) - float(true)) < 0.12 for found, true in classes[:10])
    assert len(classes) >= 10
    shares = re.search(r"in each new shard (.*)\.", done.stdout)[1].split()
    assert [round(float(share), 1) for share in shares] == [0.5] * 4
