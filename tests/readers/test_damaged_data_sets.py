import json
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_damaged_data_set_is_read_or_refused_in_few_words():
    command = [sys.executable, "-m", "tests.readers.damage_data_sets", "50"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert len(outcomes) == 20
    assert all(counts.get("refused") for counts in outcomes.values()), outcomes
