import json
import re
import signal
import subprocess
import sys

import pytest

from dreamavoid_gym.cli.main import main

MAIN = "from dreamavoid_gym.cli.main import main; main()"


def test_serve_then_eval_then_interrupt(checkpoint, plug_id, tmp_path, capsys):
    folder = ["--checkpoint", str(checkpoint.folder)]
    # A process started in the background may inherit an ignored SIGINT.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {MAIN}"
    command = [sys.executable, "-c", code, "serve", "--policy", "small", *folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                match[1] for line in server.stderr if (match := re.match(r"Serving dreamavoid .* at (.*)", line))
            )
            evaluate = ["eval", "--env", plug_id, "--policy", url, *folder, "--episodes", "2", "--out"]
            main([*evaluate, str(tmp_path / "run")])
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (0, "")
        finally:
            server.kill()
    results = [json.loads(path.read_text()) for path in (tmp_path / "run").glob("*/**/*.json")]
    assert {(result["method"], result["proposer"]) for result in results} == {("base", None), ("dreamavoid", "sde")}

    with pytest.raises(SystemExit, match="2"):
        main([*evaluate, str(tmp_path / "dead")])
    assert f"error: The policy server at {url} cannot be reached" in capsys.readouterr().err


def test_help_needs_no_torch():
    code = f"import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); {MAIN}"
    shown = subprocess.run([sys.executable, "-c", code, "serve", "--help"], capture_output=True, text=True, timeout=60)
    assert "DREAMAVOID_TOKEN" in shown.stdout
    assert shown.stdout.split()[-1] == "False"
