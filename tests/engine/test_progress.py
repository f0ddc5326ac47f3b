"""The progress bar."""

from jdss.engine.progress import progress_bar


def test_a_label_is_shown_as_written(monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "120"}.items():
        monkeypatch.setenv(name, value)
    with progress_bar(True) as report:
        report("nmig [wide] [/2]", 1, 2)
    assert "nmig [wide] [/2]" in capsys.readouterr().err
