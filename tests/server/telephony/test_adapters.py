import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import InvalidMessageError, UnsupportedFormatError
from earmark.telephony import ADAPTERS
from earmark.telephony.adapter import Start

NAMES = """event start media payload timestamp track tracks mediaFormat media_format encoding
    sampleRate format content-type mixType customParameters callSid tags"""
WORDS = """start media stop MEDIA_START ulaw L16 PCMU stereo inbound audio/l16;rate=8000
    //// 20 nan \ud800"""
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=4)
    ),
)
MESSAGES = st.builds(
    lambda event, fields: json.dumps({"event": event, **fields, "start": fields, "media": fields}),
    st.sampled_from(["start", "media", "MEDIA_START"]),
    st.dictionaries(st.sampled_from(NAMES.split()), VALUES, max_size=5),
)


@pytest.mark.parametrize("vendor", ADAPTERS)
@settings(max_examples=60)
@given(st.lists(MESSAGES | st.text() | st.binary(), max_size=5))
def test_any_message_is_parsed_or_refused_by_name(vendor, messages):
    adapter, starts = ADAPTERS[vendor]({}), []
    for message in messages:
        with contextlib.suppress(InvalidMessageError, UnsupportedFormatError):
            parsed = adapter.text(message) if isinstance(message, str) else adapter.binary(message)
            starts += [item.options.model_dump_json() for item in parsed if isinstance(item, Start)]
    assert len(starts) == adapter.started


def test_parameters_become_tags_but_secrets_and_structures_do_not():
    metadata = {
        "sampleRate": 16000,
        "queue": "billing",
        "tries": 2,
        "sip": {"a": 1},
        "apiKey": "k",
        "authToken": "t",
    }
    (start,) = ADAPTERS["jambonz"]({"tag.carrier": "acme"}).text(json.dumps(metadata))
    assert start.options.tags == {"carrier": "acme", "queue": "billing", "tries": "2"}
    assert start.keys == ["k"]


def test_freeswitch_guesses_no_format_but_its_default():
    assert ADAPTERS["freeswitch"]({}).binary(bytes(320))[0].options.sample_rate == 8000
    with pytest.raises(UnsupportedFormatError, match="sample_rate"):
        ADAPTERS["freeswitch"]({}).binary(bytes(640))
