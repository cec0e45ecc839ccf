"""Sees that two databases are fit for a copy, installs the queue in the target, and then copies."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from pysqlq.db.connect import connect, is_missing_file
from pysqlq.db.identity import is_same_queue
from pysqlq.db.install.check import check_installed, refuse_live_processes, refuse_unfit_settings
from pysqlq.db.install.migrate import long_timeout, migrate
from pysqlq.db.install.plan import next_plan
from pysqlq.db.install.survey import Survey
from pysqlq.db.link import Link
from pysqlq.db.moving.transfer import Progress, refuse_target_in_use, transfer
from pysqlq.db.url import Url, parse_url
from pysqlq.errors import ConfigError, DatabaseError, PysqlqError, SchemaError


def copy_queue(source_url: str, target_url: str, progress: Progress, tell: Callable[[str], None]) -> int:
    """Returns the number of jobs."""
    source_place, target_place = parse_url(source_url), parse_url(target_url)
    if is_missing_file(source_place):
        raise ConfigError(f"the source, the {source_place}, does not exist")
    if is_same_queue(source_url, target_url):
        raise ConfigError(f"the source and the target are the same queue, in the {source_place}")
    with closing(connect(source_place, long_timeout(source_place))) as source:
        with _about("the source", source_place):
            check_installed(_survey(source))
        refuse_live_processes(source, "the source")
        with closing(connect(target_place, long_timeout(target_place))) as target:
            with _about("the target", target_place):
                _install(target, target_place, tell)
            try:
                return transfer(source, target, progress)
            except DatabaseError as error:
                raise PysqlqError(f"the copy did not finish, and can be run again: {error}") from error


@contextmanager
def _about(role: str, url: Url) -> Iterator[None]:
    try:
        yield
    except (DatabaseError, ConfigError) as error:
        raise PysqlqError(f"{role}, the {url}, can't be used: {error}") from error


def _survey(link: Link) -> Survey:
    survey = Survey(link)
    if survey.is_from_later_release:  # It may have tables and columns that this release does not know.
        raise SchemaError(f"a later release has installed its queue; copy with pysqlq {survey.ledger.release}")
    return survey


def _install(target: Link, url: Url, tell: Callable[[str], None]) -> None:
    refuse_unfit_settings(target)
    survey = _survey(target)
    if not survey.ledger.has_unfinished_copy:
        # A queue that is in use must be neither upgraded nor locked. One that is half installed is looked at later.
        with suppress(SchemaError):
            refuse_target_in_use(target)
        migrate(url, tell=tell)
    elif next_plan(survey).changes:
        raise SchemaError(
            "it has an unfinished copy that is damaged or from an older release; "
            "run: pysqlq uninstall --database TARGET_URL"
        )
