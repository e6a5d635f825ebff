import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bridge.channels.text import next_part, without_markdown, without_tags

TEXT = st.text("ab .\n*_`[]()<#>\\é冰😀", max_size=400)


def parts(message, limit, max_parts=1000, escape=str):
    found, sent = [], 0
    while sent is not None:
        text, sent = next_part(message, sent, limit=limit, max_parts=max_parts, escape=escape)
        found.append(text)
    return found


@given(TEXT, st.integers(8, 100))
def test_parts_fit_and_lose_nothing_but_white_space(message, limit):
    found = parts(message, limit)
    assert all(len(part.encode()) <= limit for part in found)
    assert "".join("".join(found).split()) == "".join(message.split())
    assert all(part.strip() for part in found) or not message.strip()


@given(TEXT, st.integers(8, 100))
def test_escapes_count_against_the_limit(message, limit):
    assert all(len(part.encode()) <= limit for part in parts(message, limit, escape=without_markdown))


def test_it_cuts_between_paragraphs_before_words():
    assert parts("One two three.\n\nFour five six seven", 24) == ["One two three.", "Four five six seven"]


def test_it_keeps_an_accent_with_its_letter():
    assert parts("e\u0301" * 6, 10) == ["e\u0301" * 3] * 2


def test_past_the_most_parts_it_says_how_much_is_missing():
    assert parts("x" * 500, 50, max_parts=2) == ["x" * 50, "x" * 23 + "\n[cut: 427 more characters]"]


@given(TEXT)
def test_escaped_markdown_has_no_emphasis_link_heading_or_quote(text):
    html = MarkdownIt().disable("code").render(without_markdown(text))
    assert not any(tag in html for tag in ("<em", "<strong", "<a ", "<h", "<code", "<blockquote", "<img"))


@pytest.mark.parametrize("text", ["It is -18.5 °C (fine)!", "https://example.org/a_b?c=1#d", "ann@here.example"])
def test_ordinary_text_is_left_alone(text):
    assert without_markdown(text) == without_tags(text) == text
