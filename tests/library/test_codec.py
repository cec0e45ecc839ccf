import enum
import itertools
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysqlq import ArgumentError, RecordGone
from pysqlq.codec import Codec
from pysqlq.tasks.keys import key_text

LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.just(-(10**400)),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(),
    st.binary(),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, UTC])).map(lambda value: value.replace(fold=0)),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.uuids(),
)
NAMES = st.sampled_from(["a", "b", "$type", "value", "$args", "$kwargs", "😀"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(NAMES, inner), max_leaves=8
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(VALUES, max_size=2), st.dictionaries(NAMES, VALUES, max_size=2))
def test_a_call_comes_back_equal_in_value_type_and_order(args, kwargs):
    codec = Codec()
    decoded_args, decoded_kwargs = codec.decode_call(codec.encode_call(args, kwargs))
    assert repr((list(decoded_args), decoded_kwargs)) == repr((args, kwargs))


def test_a_named_zone_and_the_repeated_hour_survive():
    second_time = datetime(2027, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"), fold=1)
    assert repr(Codec().decode(Codec().encode(second_time))) == repr(second_time)


def test_the_stored_forms_are_the_documented_ones():
    values = [date(2027, 1, 2), timedelta(1, 2), Decimal("1.50"), UUID(int=1), b"hi", (1,)]
    assert Codec().encode_call(values, {"a": 1}) == (
        '{"$args":[{"$type":"date","value":"2027-01-02"},{"$type":"timedelta","value":[1,2,0]},'
        '{"$type":"decimal","value":"1.50"},{"$type":"uuid","value":"00000000-0000-0000-0000-000000000001"},'
        '{"$type":"bytes","value":"aGk="},{"$type":"tuple","value":[1]}],"$kwargs":{"a":1}}'
    )


def _loop():
    looped = []
    looped.append(looped)
    return looped


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (float("nan"), "NaN"),
        ({1}, "a set can't be stored"),
        (enum.IntEnum("Colour", "red").red, "a Colour can't be stored"),
        ({1: 2}, "keys must be str"),
        ("\ud800", "lone surrogate"),
        ("é" * 2**20, "larger than"),
        (_loop(), "nested more than 30"),
    ],
    ids=range(7),
)
def test_what_cannot_come_back_equal_is_refused(value, message):
    with pytest.raises(ArgumentError, match=message):
        Codec().encode([value])


@pytest.mark.parametrize(
    "text",
    [
        '[{"$type": "date", "value": 5}]',
        '[{"$type": "date"}]',
        '[{"$type": "os.system", "value": "x"}]',
        '{"$args": 1}',
        '{"$args": [], "x": 1}',
    ],
)
def test_damaged_arguments_are_an_error(text):
    with pytest.raises(ArgumentError):
        Codec().decode_call(text)


@dataclass
class Account:
    id: int | None


def test_a_registered_type_is_stored_by_id_and_loaded_fresh():
    codec, accounts = Codec(), {7: Account(7)}
    codec.register(Account, "Account", lambda account: account.id, accounts.__getitem__)
    text = codec.encode(Account(7))
    assert codec.decode(text) is accounts[7]
    assert [key_text(codec, value) for value in (7, "7", Account(7), (1, "a"))] == ["7", "7", "Account:7", "1/a"]
    accounts.clear()
    with pytest.raises(RecordGone, match=r"^the Account that was stored by its id no longer exists$"):
        codec.decode(text)
    with pytest.raises(ArgumentError, match="save it first"):
        codec.encode(Account(None))


def keying_codec():
    codec = Codec()
    codec.register(Account, "Account", lambda account: account.id, Account)
    return codec


def test_tuples_whose_parts_have_a_slash_get_keys_of_their_own():
    codec = keying_codec()
    parts = ["a", "b", "", "/", "a/", "/b", "a/b", "a%2Fb", "a\\", "a\\/b", '["a/b"]', Account("a"), Account("a/b")]
    tuples = [each for size in (1, 2, 3) for each in itertools.product(parts, repeat=size)]
    tuples += [(("a/b", "c"), "d"), ("a/b", ("c", "d")), (("a", "b/c"), "d"), (Account(("a/b", "c")),)]
    tuples += [(Account(("a", "b/c")),), ("é" * 999, "a/b"), ("é" * 999, "a/c")]
    assert len({key_text(codec, each) for each in tuples}) == len(tuples)
    assert key_text(codec, (7, "a/b")) == key_text(codec, ["7", "a/b"])
    # Stored keys outlive a release, so this text must stay as it is.
    assert key_text(codec, ("a/b", "c")) == "a/b/c#bd74e7a93e0671f4c4bba154fa42a1f6"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("a/b", "a/b"),
        (("50%", "a\\b", "%2F"), "50%/a\\b/%2F"),
        ((("a", "b"), ["c"], ()), "a/b/c/"),
        (Account("a/b"), "Account:a/b"),
        ((Account(["shop.user", 1]), 2), "Account:shop.user/1/2"),
        ((b"\xff", None), '{"$type":"bytes","value":"/w=="}/null'),
    ],
)
def test_other_keys_are_their_parts_joined_by_slashes(value, text):
    assert key_text(keying_codec(), value) == text


def test_a_type_for_all_objects_leaves_the_keys_of_numbers_as_they_are():
    codec = Codec()
    codec.register(object, "any", repr, str)
    assert key_text(codec, (7, "a")) == "7/a"
