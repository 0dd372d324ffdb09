"""A small comparison spends most of its time on imports, so it must not load what it never uses."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import fair_judge

# Each of these takes from a tenth of a second to several seconds.
HEAVY = {
    *("litellm", "openai", "anthropic", "instructor", "httpx", "ray", "mistralrs", "gepa"),
    *("scipy.stats", "scipy.optimize", "scipy.linalg", "scipy.sparse", "scipy.fft", "scipy.signal"),
    *("scipy.integrate", "scipy.interpolate", "statsmodels", "duckdb", "openpyxl", "jsonschema"),
    *("onnxruntime", "tokenizers", "huggingface_hub", "bm25s", "detect_secrets", "tree_sitter"),
}
RUN_AND_LIST_MODULES = """
import atexit, pathlib, sys
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
from judge.cli.main import main
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/gpt-5-mini", "anthropic/claude-sonnet-5"])
def test_a_comparison_loads_nothing_heavy(provider, monkeypatch, tmp_path, model):
    monkeypatch.chdir(tmp_path)
    vendor, _, name = model.partition("/")
    provider.models[name] = fair_judge
    monkeypatch.setenv(f"{vendor.upper()}_BASE_URL", provider.url)
    monkeypatch.setenv(f"{vendor.upper()}_API_KEY", "a-key-of-no-use-0123456789")
    for arm, best in (("old", 2), ("new", 3)):
        rows = (
            {"id": n, "question": f"Why {n}?", "answer": f"{arm} {n} quality={best - n % 3}"}
            for n in range(20)
        )
        Path(f"{arm}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ["compare", "old.jsonl", "new.jsonl", "--judge", model, "--out", "out"]
    subprocess.run([sys.executable, "-c", RUN_AND_LIST_MODULES, *command], check=True)
    assert Path("out/report.html").exists()
    assert provider.calls_to(name)
    assert HEAVY & set(Path("modules").read_text().split()) == set()
