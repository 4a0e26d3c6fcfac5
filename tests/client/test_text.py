import random

import pytest

from planlang_client.files.text import decode, path_name, read_text
from planlang_client.sdk import InputError

CODE = 'def greet(name):\n    # {}\n    return "hello " + name\n'
WESTERN = CODE.format("naïve café, “déjà vu” für 5 €")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_in_every_form(encoding, mark, end):
    assert decode((mark + WESTERN.replace("\n", end)).encode(encoding)) == WESTERN


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("cp1252", "café"),
        ("cp1252", "Größe prüfen"),
        ("cp1252", "© 2020 José Muñoz — não há ação"),
        ("cp1252", "naïve café, “déjà vu” für 5 €"),
        ("cp1251", "Проверяет, что имя пользователя не пустое, и возвращает приветствие"),
        ("cp932", "ユーザーの名前が空でないことを確認して、挨拶を返します"),
        ("gb18030", "检查用户的名字是不是空的，然后返回一个问候语，这是我们的主要方法"),  # noqa: RUF001
        ("cp949", "사용자의 이름이 비어 있지 않은지 확인하고 인사말을 반환합니다"),
    ],
)
def test_legacy_encodings(encoding, comment):
    text = CODE.format(comment)
    assert decode(text.encode(encoding)) == text


def test_a_cookie_settles_the_encoding():
    text = "# -*- coding: iso-8859-2 -*-\nx = 'č'\n"
    assert decode(text.encode("iso-8859-2")) == text


@pytest.mark.parametrize("cookie", ["rot13", "utf-16", "unicode_escape", "nonsense", "utf-8"])
def test_a_wrong_cookie_is_passed_over(cookie):
    text = f"# coding: {cookie}\nx = 'café\\n'\n"
    assert decode(text.encode("cp1252")) == text


def test_a_stray_byte_spoils_no_other_character():
    assert decode("# 日本語のコメント\n".encode() + b"# caf\xe9\n") == "# 日本語のコメント\n# café\n"


def test_only_line_feeds_and_returns_end_lines():
    assert decode("a\fb\u2028c\x85d\r\ne\rf".encode()).split("\n") == ["a\fb\u2028c\x85d", "e", "f"]


def test_binary_data_is_no_text():
    chance = random.Random(1)
    samples = [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0" * 64, b"%PDF-1.4\n1 0 obj", b"\1\0\2\0\3\0"]
    assert [decode(data) for data in samples + [chance.randbytes(500) for _ in range(100)]] == [None] * 104


def test_any_bytes_give_valid_text_or_none():
    chance = random.Random(2)
    for _ in range(100):
        start = chance.choice([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"# coding: utf-7\n+2AA-"])
        text = decode(start + bytes(chance.choices(range(32, 256), k=chance.randrange(20)))) or ""
        assert "\r" not in text.encode().decode()


def test_a_named_file_that_is_no_text_is_an_error(tmp_path):
    (tmp_path / "a.plan").write_bytes(b"\0\1\2")
    for name, message in [("a.plan", "not a text file"), ("b.plan", "does not exist"), ("", "directory")]:
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name)


def test_a_name_is_one_line_of_valid_text():
    assert path_name("caf\udce9\n/é.py") == "caf\\xe9\\x0a/é.py"
