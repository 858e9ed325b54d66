import pytest
import soundfile

from tests.support import RATE, assert_refused, encode_wav, make_noise, run_cli


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_diff_finds_the_first_and_the_largest_difference(directory):
    samples = make_noise(100_000)
    soundfile.write("a.flac", samples, RATE)
    (directory / "same.wav").write_bytes(encode_wav(samples))
    (directory / "short.wav").write_bytes(encode_wav(samples[:-1]))
    samples[72_000, 1] += 2
    samples[90_000, 0] -= 7
    (directory / "b.wav").write_bytes(encode_wav(samples))
    result = run_cli("diff", "a.flac", "b.wav")
    assert result.returncode == 1
    assert "frame 72,000 (1.500000 s), channel 2" in result.stdout and "by 7, at frame 90,000" in result.stdout
    assert "first at frame 90,000" in run_cli("diff", "a.flac", "b.wav", "--tolerance", 2).stdout
    assert run_cli("diff", "a.flac", "b.wav", "--tolerance", 7).returncode == 0
    assert run_cli("diff", "a.flac", "same.wav").returncode == 0
    assert "99,999" in run_cli("diff", "a.flac", "short.wav").stdout
    assert_refused(run_cli("diff", "a.flac", "none.wav"), "none.wav")


def test_diff_ignores_the_bom_delimiter_and_line_ends_of_traces(directory):
    (directory / "a.csv").write_text("tick,register,value\n0,NR52,128\n7,NR12,240\n")
    (directory / "same.CSV").write_bytes(b"\xef\xbb\xbftick;register;value\r\n0;NR52;128.0\r\n;;\r\n7;NR12;240\r\n")
    (directory / "b.csv").write_text("tick,register,value\n0,NR52,128\n7,NR12,243\n")
    assert run_cli("diff", "a.csv", "same.CSV").returncode == 0
    result = run_cli("diff", "a.csv", "b.csv")
    assert result.returncode == 1 and "line 3 (tick 7): value is 240 against 243" in result.stdout
    assert run_cli("diff", "a.csv", "b.csv", "--tolerance", 3).returncode == 0


def test_a_trace_that_a_spreadsheet_saved_is_the_same(tmp_path):
    (tmp_path / "a.csv").write_text("frame,end_hz\n0,440.5\n")
    (tmp_path / "b.csv").write_text("sep=;\nTitle;\nEnd Hz;Frame\n440,5;0\n", "utf-16")
    (tmp_path / "c.csv").write_text("frame\n0\n")
    assert run_cli("diff", "a.csv", "b.csv", cwd=tmp_path).stdout == "the same\n"
    assert run_cli("diff", "a.csv", "c.csv", cwd=tmp_path).stdout == "only a.csv has the column end_hz\n"
