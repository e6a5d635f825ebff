from hypothesis import given
from hypothesis import strategies as st

from bridge.agent.web.readable import readable_text


def test_keeps_what_a_reader_sees():
    page = """<html><head><title>Bins</title><style>p {color: red}</style><script>let a = "<p>";</script></head>
    <body><nav><a href="/">Home</a></nav><h2>This   week</h2><p>Paper &amp;
    <b>glass</b>, see <a href="plan?w=2">the plan</a>.<ul><li>Monday<li>Friday</ul>
    <table><tr><th>Day<th>Bin<tr><td>Mon<td>Blue</table><!-- hidden --><![odd[ x ]]>The end"""
    assert readable_text(page, "https://town.example/bins/").splitlines() == [
        "Bins",
        "## This week",
        "Paper & glass, see the plan (https://town.example/bins/plan?w=2).",
        "- Monday",
        "- Friday",
        "Day | Bin",
        "Mon | Blue",
        "The end",
    ]


@given(st.lists(st.sampled_from(["<", ">", "<![", "<!", "</", "<a href='", "http://[", "'", "&#", "x", ";", "<pre>"])))
def test_broken_markup_keeps_the_text_before_it(pieces):
    assert readable_text("<p>Before</p>" + "".join(pieces)).startswith("Before")
