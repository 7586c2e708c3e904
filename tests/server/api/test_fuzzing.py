"""Bounded, seeded fuzzing of the HTTP routes and of the parsers that we wrote."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.sync.client import connect

from earmark.accent.expected import expect
from earmark.accent.features import tokens
from earmark.errors import EarmarkError
from earmark.telephony import ADAPTERS
from earmark.telephony.adapter import Start

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "100"))

WORDS = st.sampled_from(
    """event start media stop payload timestamp track inbound outbound tracks mediaFormat encoding
    media_format sampleRate sample_rate customParameters custom_parameters tags callSid L16 PCMU
    content-type audio/l16;rate=8000 MEDIA_START format ulaw slin16 channel_variables channels mix
    stereo rate interval_ms AAAA AA== 16k type close end_utterance byte_order stream_id""".split()  # noqa: SIM905
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    max_leaves=8,
)
FIELDS = st.dictionaries(WORDS, VALUES, max_size=4)
MEDIA = st.fixed_dictionaries(
    {"payload": st.just("AAAAAAAA") | VALUES}, optional={"timestamp": VALUES, "track": VALUES}
)
MESSAGES = st.lists(
    st.one_of(
        st.binary(max_size=9) | st.text(max_size=20),
        (VALUES | FIELDS).map(json.dumps),
        MEDIA.map(lambda media: json.dumps({"event": "media", "media": media})),
    ),
    max_size=6,
)
OPENING = {
    "event": "start",
    "start": {"media_format": {"encoding": "L16"}},
    "content-type": "audio/l16;rate=8000",
    "sampleRate": 8000,
}


@settings(max_examples=EXAMPLES)
@given(FIELDS, FIELDS, MESSAGES, st.dictionaries(WORDS, WORDS | st.text(max_size=5), max_size=2))
def test_vendors_parsers_raise_only_our_errors(outer, inner, messages, query):
    for vendor, kind in ADAPTERS.items():
        opening = {**OPENING, "start": OPENING["start"] | inner, **outer}
        if vendor == "asterisk":
            opening = {"event": "MEDIA_START", "format": "ulaw", **outer}
        adapter = kind(query)
        for message in [json.dumps(opening), *messages]:
            with suppress(EarmarkError):
                parse = adapter.text if isinstance(message, str) else adapter.binary
                for item in parse(message):
                    assert (
                        item.options.model_dump_json() if isinstance(item, Start) else item.leg < 2
                    )
        adapter.flush()


@settings(max_examples=EXAMPLES // 4)
@given(MESSAGES)
def test_any_messages_end_in_a_summary_or_a_named_error(url, messages):
    with connect(f"ws{url[4:]}/v1/stream") as socket:
        with suppress(Exception):  # the server may already have closed
            for message in [*messages, '{"type": "close"}']:
                socket.send(message)
        while (answer := json.loads(socket.recv(10)))["type"] not in ("summary", "error"):
            pass
    assert answer.get("code", "invalid_message") in ("invalid_message", "invalid_audio")


JAPANESE = st.text(
    st.sampled_from("あっゃーンァヴヶゝｶﾞ日本々'/、。[],\" 1a\n\0") | st.characters(), max_size=12
)


@settings(max_examples=EXAMPLES)
@given(JAPANESE, st.booleans(), st.just("") | st.text("012,-²", max_size=3))
def test_any_text_gives_phrases_or_a_named_error(written, as_moras, accents):
    with suppress(EarmarkError):
        phrases = expect(*(("", written) if as_moras else (written, "")), accents).phrases
        assert phrases and all(p.moras and 0 <= p.accent <= len(p.moras) for p in phrases)
        assert len(tokens(phrases)) == sum(len(p.moras) for p in phrases)


def test_schemathesis_finds_no_crash_and_no_undescribed_answer(url, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", "--seed=1"]
    command += [f"--checks={checks}", f"--max-examples={EXAMPLES // 10}"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=900)
    assert run.returncode == 0 and "passed" in run.stdout, run.stdout[-6000:] + run.stderr[-2000:]
