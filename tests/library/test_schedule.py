import itertools
import tomllib
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from pysqlq import Client, ScheduleError
from pysqlq.config.settings import Settings, check_fields
from pysqlq.schedule import Schedule
from pysqlq.schedule.ticks import _zone_names, find_zone
from pysqlq.tasks.recurring import define
from pysqlq.values.records import iso, moment
from tests.support.manual import PROJECT

A_WEDNESDAY = "2028-06-14T15:41:07Z"


def ticks(text, after=A_WEDNESDAY, count=3, zone="UTC"):
    following = Schedule(text, zone).following(datetime.fromisoformat(after).timestamp())
    return [iso(moment(tick)).removeprefix("2028-").removesuffix(":00Z") for tick in itertools.islice(following, count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*/15 * * * *", "06-14T15:45 06-14T16:00 06-14T16:15"),
        ("50/5 * * * *", "06-14T15:50 06-14T15:55 06-14T16:50"),
        ("5 40 15 * * *", "06-15T15:40:05Z 06-16T15:40:05Z 06-17T15:40:05Z"),
        ("0 23-1 * * *", "06-14T23:00 06-15T00:00 06-15T01:00"),
        ("0 6 * * FRI-mon", "06-16T06:00 06-17T06:00 06-18T06:00"),
        ("0 6 * * 6-7", "06-17T06:00 06-18T06:00 06-24T06:00"),
        ("0 6 20 * 4", "06-15T06:00 06-20T06:00 06-22T06:00"),
        ("0 6 15,L * *", "06-15T06:00 06-30T06:00 07-15T06:00"),
        ("0 6 31 * *", "07-31T06:00 08-31T06:00 10-31T06:00"),
        ("0 6 * * tue#1,sun#last", "06-25T06:00 07-04T06:00 07-30T06:00"),
        ("0 6 * 2 tue#5", "2056-02-29T06:00 2084-02-29T06:00 2124-02-29T06:00"),
        ("0 6 1 sep-oct *", "09-01T06:00 10-01T06:00 2029-09-01T06:00"),
        ("0 6 * * * asia/kathmandu", "06-15T00:15 06-16T00:15 06-17T00:15"),
        ("0 6 * * * -03:30", "06-15T09:30 06-16T09:30 06-17T09:30"),
        ("@weekly Asia/Tokyo", "06-17T15:00 06-24T15:00 07-01T15:00"),
        ("every day at 9:15 and 17:30", "06-14T17:30 06-15T09:15 06-15T17:30"),
    ],
)
def test_ticks(text, expected):
    assert ticks(text) == expected.split()


@pytest.mark.parametrize(
    ("english", "cron"),
    [
        ("every 15s", "*/15 * * * * *"),
        ("every thirty seconds", "*/30 * * * * *"),
        ("every 120 secs", "*/2 * * * *"),
        ("every five mins", "*/5 * * * *"),
        ("every half hour", "*/30 * * * *"),
        ("every minute at second 20", "20 * * * * *"),
        ("every 60 minutes", "0 * * * *"),
        ("hourly at :05 and :35", "5,35 * * * *"),
        ("every hour on the hour", "0 * * * *"),
        ("every other hour", "0 */2 * * *"),
        ("every 8h at minute 5", "5 */8 * * *"),
        ("every twenty-four hours", "0 0 * * *"),
        ("every hour from 9am to 5pm on weekdays", "0 9-17 * * 1-5"),
        ("every 20 minutes between 09:00 and 11:00", "*/20 9-10 * * *"),
        ("daily at 3 p.m.", "0 15 * * *"),
        ("EVERY DAY AT 12:05AM", "5 0 * * *"),
        ("every day at twelve noon", "0 12 * * *"),
        ("every day at five thirty pm", "30 17 * * *"),
        ("every day at 6am, noon and 6pm", "0 6,12,18 * * *"),
        ("every day at 01:02:03", "3 2 1 * * *"),
        ("at 8pm every weekend", "0 20 * * 6,0"),
        ("every mon, wed and thurs at 7", "0 7 * * 1,3,4"),
        ("every Friday through Monday", "0 0 * * 5,6,0,1"),
        ("every tue-thu at noon in Europe/Rome", "0 12 * * 2-4 Europe/Rome"),
        ("every week on wednesday at 2am", "0 2 * * 3"),
        ("every 7 days", "0 0 * * 0"),
        ("every 4M", "0 0 1 1,5,9 *"),
        ("EVERY 1 M ON THE 3RD AT 3 P.M.", "0 15 3 * *"),
        ("every M", "0 0 1 * *"),
        ("every 4m", "*/4 * * * *"),
        ("every second of the month at 9am", "0 9 2 * *"),
        ("every weekday and on saturday", "0 0 * * 1-6"),
        ("every day at 9am in CET", "0 9 * * * Europe/Brussels"),
        ("every 3 months", "0 0 1 1,4,7,10 *"),
        ("every month on days 2, 12 and 22", "0 0 2,12,22 * *"),
        ("every month on the twenty-first", "0 0 21 * *"),
        ("every month on the last day at 11pm", "0 23 L * *"),
        ("every last day of the month", "0 0 L * *"),
        ("every second tuesday of the month at 9am", "0 9 * * 2#2"),
        ("on the last friday of every month", "0 0 * * 5#last"),
        ("every year on march 3rd at 8am", "0 8 3 3 *"),
        ("every january and july", "0 0 1 1,7 *"),
        ("every day in december at 6am", "0 6 * 12 *"),
        ("every day at 0am", "0 0 * * *"),
        ("every sunday at 00:40 AM", "40 0 * * 0"),
        ("every day at 12:20 midnight", "20 0 * * *"),
        ("at noon", "0 12 * * *"),
        ("at 9am", "0 9 * * *"),
        ("at minute 7", "7 * * * *"),
        ("at 6:10pm on friday", "10 18 * * 5"),
        ("from tuesday to saturday at 4", "0 4 * * 2-6"),
        ("7pm every day", "0 19 * * *"),
        ("every monday 18:24", "24 18 * * 1"),
        ("every mon and thu, 6am and 6pm", "0 6,18 * * 1,4"),
        ("every saturday 7", "0 7 * * 6"),
        ("every day noon", "0 12 * * *"),
        ("every month on the 2nd 3:15", "15 3 2 * *"),
        ("every day in june 9am", "0 9 * 6 *"),
        ("every weekday 8am to 5pm", "0 8-17 * * 1-5"),
        ("every day from 10pm to 2am", "0 22-2 * * *"),
        ("every 3 months 9 to 11", "0 9-11 1 */3 *"),
        ("every friday 9am-11am on the hour", "0 9-11 * * 5"),
        ("every friday 9am to 11am on minute 5 and 45", "5,45 9-10 * * 5"),
        ("every friday 9am to 10am on the minute", "* 9 * * 5"),
        ("every 30 minutes, 9am to 11am", "*/30 9-10 * * *"),
        ("every monday 18:24 CET", "24 18 * * 1 Europe/Brussels"),
        ("at 5am EET every day", "0 5 * * * Europe/Athens"),
        ("at 5am in Asia/Tokyo, every monday", "0 5 * * 1 Asia/Tokyo"),
    ],
)
def test_english_means_its_cron(english, cron):
    assert ticks(english, count=30) == ticks(cron, count=30)


@pytest.mark.parametrize(
    "text",
    [
        "every 90 minutes",
        "every 7 hours",
        "every 45 seconds",
        "every 2 days",
        "every 2 days on monday",
        "every 2 weeks",
        "every 5 months",
        "every 0 minutes",
        "every other monday",
        "every second monday",
        "every 2nd day",
        "every 5",
        "every 15th minute",
        "*/90 * * * *",
        "every hour at 9am",
        "every day at minute 5",
        "every day at 5 and 7pm",
        "every day at 13pm",
        "every day at 9:5",
        "every day at 9am sharp",
        "every month on monday",
        "every year on february 30",
        "on march 3rd at 9am",
        "in 5",
        "every day at 9 15",
        "every month 15",
        "every weekday 8:30 to 17:30",
        "every weekday 8am to 5pm at noon",
        "at 9am CET every day UTC",
        "0 0 * * mon%0",
        "0 0 * * mon%54",
        "0 0 * * mon%2+",
        "0 0 * * mon#1%2",
        "0 0 1%2 * *",
        "0 0 -0 * *",
        "0 0 -32 * *",
        "0 0 -1--7 * *",
        "0 0 -30 2 *",
        "0 0 30 2 mon&",
        "0 0 1 * mon#2&",
        "0 0 * * mon#-6",
        "every",
        "",
        "* * * *",
        "* * * * * * *",
        "0 0 31 4,6 *",
        "0 0 * * 8",
        "0 0 * * mon#6",
        "@reboot",
        "0 0 * * * Europe/Pariss",
        "٣ * * * *",
        "every day " * 100,
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_kept_exactly_is_refused(text):
    with pytest.raises(ScheduleError):
        Schedule(text)


@pytest.mark.parametrize(
    ("field", "weekdays", "weeks", "remainder"),
    [
        ("mon%2", [1], 2, 0),
        ("1%2+1", [1], 2, 1),
        ("SUN%2", [7], 2, 0),
        ("7%3+5", [7], 3, 2),
        ("tue-wed%4+1", [2, 3], 4, 1),
    ],
)
def test_weeks_are_counted_from_the_last_monday_of_2018(field, weekdays, weeks, remainder):
    days = [date(2028, 6, 15) + timedelta(ahead) for ahead in range(400)]
    days = [day for day in days if day.isoweekday() in weekdays]
    expected = [day for day in days if (day - date(2018, 12, 31)).days // 7 % weeks == remainder]
    following = Schedule(f"30 0 * * {field} Asia/Tokyo").following(datetime.fromisoformat(A_WEDNESDAY).timestamp())
    found = itertools.islice(following, len(expected))
    assert [datetime.fromtimestamp(tick, ZoneInfo("Asia/Tokyo")).date() for tick in found] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 0 -2 * *", ["06-29", "07-30", "08-30"]),
        ("0 0 -2-L * *", ["06-29", "06-30", "07-30"]),
        ("0 0 -3--2,1 * *", ["06-28", "06-29", "07-01"]),
        ("0 0 30-L * *", ["06-30", "07-30", "07-31"]),
        ("0 0 -31 * *", ["07-01", "08-01", "10-01"]),
        ("0 0 -29 2 *", ["2032-02-01", "2036-02-01", "2040-02-01"]),
        ("0 0 * * fri#-2", ["06-23", "07-21", "08-18"]),
        ("0 0 * * mon#-5", ["07-03", "10-02", "2029-01-01"]),
        ("0 0 1-7 * mon&", ["07-03", "08-07", "09-04"]),
        ("0 0 L& * sat,sun", ["09-30", "12-31", "2029-03-31"]),
        ("0 0 /10 * *", ["06-21", "07-01", "07-11"]),
    ],
)
def test_days_from_the_end_and_days_that_need_both_fields(text, expected):
    assert ticks(text) == [f"{day}T00:00" for day in expected]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("every 2 days at 3am", "0 3 */2 * *"),
        ("every 45 minutes", "*/45 * * * *"),
        ("every 5 hours at minute 10", "10 */5 * * *"),
        ("every 45 seconds", "*/45 * * * * *"),
        ("every 5 months", "0 0 1 */5 *"),
        ("every 3 weeks", "0 9 * * mon%3"),
        ("every other friday", "0 9 * * fri%2"),
    ],
)
def test_an_uneven_interval_is_refused_with_the_nearest_cron_line(text, line):
    with pytest.raises(ScheduleError) as refusal:
        Schedule(text)
    assert f'"{line}"' in str(refusal.value)
    assert Schedule(line).after(0) > 0


def test_a_fortnight_goes_with_other_days_and_with_months():
    assert ticks("0 6 * * mon%2") == ["06-19T06:00", "07-03T06:00", "07-17T06:00"]
    assert ticks("0 6 20 * mon%2,fri#4") == ["06-19T06:00", "06-20T06:00", "06-23T06:00"]
    assert ticks("0 6 * aug mon%2") == ["08-14T06:00", "08-28T06:00", "2029-08-13T06:00"]


@pytest.mark.parametrize("text", ["every day at 9am PST", "0 9 * * * CEST"])
def test_an_abbreviation_that_is_no_zone_is_named(text):
    with pytest.raises(ScheduleError, match="not a known time zone; name a place"):
        Schedule(text)


def test_cet_is_known_on_a_system_that_has_only_the_names_of_places(monkeypatch):
    monkeypatch.setattr("pysqlq.schedule.ticks.available_timezones", lambda: {"Europe/Brussels"})
    monkeypatch.setattr("pysqlq.schedule.ticks._zone_names", _zone_names.__wrapped__)
    assert ticks("at noon CET", "2028-10-28T00:00Z", count=2) == ["10-28T10:00", "10-29T11:00"]


def test_months_that_do_not_divide_the_year_are_refused():
    with pytest.raises(ScheduleError, match="every 15 months"):
        Schedule("every 15M")


@pytest.mark.parametrize("text", ["0 9 * * *", "0 0 9 * * mon", "@daily", "every monday at 9"])
def test_every_zone_that_the_setting_takes_can_be_read_back_from_a_schedule(text):
    job = Client().job("task")
    for zone in (*available_timezones(), "cet", "utc", "Z", "+0530", "-03:30"):
        check_fields(Settings, {"time_zone": zone})
        assert Schedule(define("name", text, job, None, zone).schedule).zone == find_zone(zone)


@pytest.mark.parametrize("zone", ["+0\N{ARABIC-INDIC DIGIT FIVE}:30", "Asia/\N{KELVIN SIGN}olkata"])
def test_a_zone_that_no_schedule_could_hold_is_refused_as_a_setting(zone):
    with pytest.raises(ScheduleError, match="not a known time zone"):
        check_fields(Settings, {"time_zone": zone})


def test_a_schedule_that_its_zone_makes_too_long_is_refused():
    with pytest.raises(ScheduleError, match="at most 255"):
        define("name", f"{'0,' * 122}0 9 * * *", Client().job("task"), None, "Europe/Paris")


def test_the_first_of_march_is_not_skipped_by_any_croniter_that_may_be_installed():
    assert ticks("0 0 1,31 * *", "2028-02-02T00:00Z") == ["03-01T00:00", "03-31T00:00", "04-01T00:00"]
    needs = map(Requirement, tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"])
    (croniter,) = (need for need in needs if need.name == "croniter")
    assert "6.0.0" not in croniter.specifier


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("15,45 2 * * *", "2028-03-25T12:00Z", "03-26T01:00 03-27T00:15 03-27T00:45"),
        ("30 2 * * *", "2028-10-28T12:00Z", "10-29T00:30 10-30T01:30 10-31T01:30"),
        ("30 2 * * *", "2028-10-29T01:10Z", "10-30T01:30 10-31T01:30 11-01T01:30"),
        ("30 * * * *", "2028-10-29T00:00Z", "10-29T00:30 10-29T01:30 10-29T02:30"),
        ("30 * * * *", "2028-03-26T00:00Z", "03-26T00:30 03-26T01:30 03-26T02:30"),
        ("30 2 26 3 *", "2028-01-01T00:00Z", "03-26T01:00 2029-03-26T00:30 2030-03-26T01:30"),
    ],
)
def test_changing_clocks(text, after, expected):
    assert ticks(text, after, zone="Europe/Paris") == expected.split()


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca"])
@pytest.mark.parametrize("time", ["0 0", "30 1", "15 2", "30 23"])
def test_a_daily_task_runs_once_on_every_day_of_a_year(zone, time):
    following = Schedule(f"{time} * * * {zone}").following(datetime.fromisoformat(A_WEDNESDAY).timestamp())
    days = [datetime.fromtimestamp(tick, ZoneInfo(zone)).toordinal() for tick in itertools.islice(following, 366)]
    assert days == list(range(days[0], days[0] + 366))


def test_the_latest_tick_is_found_without_visiting_the_others():
    assert Schedule("every second").latest(0, 1_900_000_000.5) == 1_900_000_000
    assert Schedule("every hour").latest(3600, 7199) is None
    assert Schedule("every hour").latest(3599, 7200) == 7200


FRAGMENTS = (
    "every at on in the of and to from , : - / * # @daily L last day days month week year hour minute second other "
    "0 1 5 12 15 29 31 60 99999 1st 2nd five twenty noon am pm mon friday weekday feb UTC Europe/Paris */5 1-5 2#5 "
    "%2 mon%53+1 CET & -29 5#-5"
).split()


@settings(derandomize=True, database=None, deadline=None, max_examples=1500)
@given(
    st.text(max_size=30)
    | st.builds(
        lambda start, words, glue: start + glue.join(words),
        st.sampled_from(["", "every ", "every day ", "every month on ", "0 0 ", "0 0 * "]),
        st.lists(st.sampled_from(FRAGMENTS), max_size=5),
        st.sampled_from([" ", " ", ""]),
    )
)
def test_any_text_gives_a_schedule_or_a_clean_refusal(text):
    try:
        schedule = Schedule(text)
    except ScheduleError as error:
        assert "schedule" in str(error)
    else:
        first, second = itertools.islice(schedule.following(1_900_000_000), 2)
        assert 1_900_000_000 < first < second
        assert schedule.latest(1_900_000_000, second - 1) == first
