import json
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from shelf.text import masked

ENCODINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(text, safe="!*'()"),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    lambda text: quote(quote(text)),
]


@given(st.text('ab1 /+=&"\\\n%é🍪!', min_size=4, max_size=12), st.sampled_from(ENCODINGS))
def test_a_secret_is_masked_however_it_is_encoded(middle, encode):
    secret = f"s{middle}t"
    assert masked(f"<{encode(secret)}>", [secret]) == "<***>"
