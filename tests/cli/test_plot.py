from tests.support import assert_refused, encode_wav, run_cli


def test_plot_writes_a_png_and_counts_clicks_and_clipping(tmp_path, monkeypatch, nightmode):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(encode_wav([0] * 24_000 + [32767] * 4800 + [0] * 4800))
    assert "2 clicks, the first at 0.5000 s\n4,799 clipped" in run_cli("plot", "a.wav", "-o", "a.png").stdout
    assert run_cli("plot", nightmode, "--seconds", 2, "-o", "b.png").returncode == 0
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")
    assert_refused(run_cli("plot", "a.wav", "-o", "a.wav"), "is an input")
