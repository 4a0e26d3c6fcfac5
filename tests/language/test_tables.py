import io

import lark

from planlang.syntax.tables import saved_parser

load = saved_parser.__wrapped__


def test_a_damaged_cache_is_rebuilt_and_then_used(tmp_path, monkeypatch):
    (tmp_path / "plan.lalr").write_bytes(b"0123\nnot a pickle")
    built = load(tmp_path)
    assert lark.Lark.load(io.BytesIO(built)).rules
    monkeypatch.delattr(lark, "Lark")
    assert load(tmp_path) == built
    assert [path.name for path in tmp_path.iterdir()] == ["plan.lalr"]


def test_an_unwritable_cache_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert lark.Lark.load(io.BytesIO(load(tmp_path / "file" / "cache"))).rules
